// Package harness deploys the project's template, with the real binaries, on
// the emulator that `make e2e` starts. Every stack has its own bucket, so tests
// can run in parallel.
package harness

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"hudi-sentinel/internal/awstest"
)

// patience is how long Eventually waits. It bounds a failure and times nothing.
const patience = 3 * time.Minute

// Stack is a lake bucket and, after Deploy, the stack beside it. Its methods
// fail the test that made it.
type Stack struct {
	Name     string
	Bucket   string
	Endpoint string     // the emulator's URL
	Config   aws.Config // an administrator's
	S3       *s3.Client
	Outputs  map[string]string

	t       *testing.T
	account string
	inbox   *inbox
}

// Main runs a package's tests and removes the binaries that they built.
func Main(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "hudi-sentinel-e2e"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(buildDir) }()
	m.Run()
}

// New makes an empty bucket, or skips the test if there is no emulator.
func New(t *testing.T) *Stack {
	t.Helper()
	return newStack(t, awstest.Emulator(t), awstest.UniqueName("sentinel"), Account)
}

// Elsewhere is New for a stack of the same name in another account and region.
// The emulator takes an access key of twelve digits for an account.
func (s *Stack) Elsewhere(account, region string) *Stack {
	s.t.Helper()
	cfg := s.Config.Copy()
	cfg.Region, cfg.Credentials = region, credentials.NewStaticCredentialsProvider(account, "testing", "")
	return newStack(s.t, cfg, s.Name, account)
}

func newStack(t *testing.T, cfg aws.Config, name, account string) *Stack {
	t.Helper()
	s := &Stack{
		Name:     name,
		Endpoint: *cfg.BaseEndpoint,
		Config:   cfg,
		S3:       s3.NewFromConfig(cfg, func(o *s3.Options) { o.UsePathStyle = true }),
		t:        t,
		account:  account,
	}
	s.Bucket = s.NewBucket()
	return s
}

// Root returns the checkout's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Eventually waits until done reports true.
func Eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(300 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (s *Stack) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

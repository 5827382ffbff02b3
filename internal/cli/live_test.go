package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/cli/screen"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/s3test"
)

// These tests act while a command runs, which a script cannot.

type ended struct {
	code           int
	stdout, stderr string
}

func noVariables(string) string { return "" }

func runHere(ctx context.Context, args ...string) ended {
	var stdout, stderr bytes.Buffer
	code := Run(ctx, Process{Args: args, Stdout: &stdout, Stderr: &stderr, Getenv: noVariables})
	return ended{code, stdout.String(), stderr.String()}
}

func (e ended) expect(t *testing.T, code int, output ...string) {
	t.Helper()
	if e.code != code {
		t.Errorf("exit code %d, want %d:\n%s%s", e.code, code, e.stdout, e.stderr)
	}
	for _, text := range output {
		if !strings.Contains(e.stdout+e.stderr, text) {
			t.Errorf("%q is not in:\n%s%s", text, e.stdout, e.stderr)
		}
	}
}

// onWrite is a writer that only tells that it was written to.
type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

// waitAtGate starts a gate and returns once it is waiting.
func waitAtGate(ctx context.Context, state string) (code <-chan int) {
	waiting, done := make(chan struct{}), make(chan int, 1)
	go func() {
		done <- Run(ctx, Process{
			Args:   []string{"gate", "sound", "--state", state, "--wait", "1h", "--audited-after", "now"},
			Stdout: io.Discard, Stderr: onWrite(sync.OnceFunc(func() { close(waiting) })), Getenv: noVariables,
		})
	}()
	<-waiting
	return done
}

func TestAWaitingGateLetsARunInAndThenOpens(t *testing.T) {
	table, state := fixturetest.Table(t, "sound", time.Now()), filepath.Join(t.TempDir(), "state.db")
	runHere(t.Context(), "run", table, "--state", state).expect(t, 0)
	gate := waitAtGate(t.Context(), state)
	runHere(t.Context(), "run", table, "--state", state).expect(t, 0)
	if code := <-gate; code != 0 {
		t.Errorf("the gate exited with %d", code)
	}
}

func TestAnInterruptedGateIsNotOpen(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	gate := waitAtGate(ctx, filepath.Join(t.TempDir(), "state.db"))
	interrupt()
	if code := <-gate; code != int(usage.ExitFailed) {
		t.Errorf("the gate exited with %d", code)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestAResultThatCannotBeWrittenIsAFailure(t *testing.T) {
	table, state := fixturetest.Table(t, "sound", time.Now()), filepath.Join(t.TempDir(), "state.db")
	for _, command := range [][]string{
		{"run", table}, {"audit", table}, {"doctor", table}, {"discover", table}, {"explain"},
		{"status"}, {"status", "sound"}, {"gate", "sound"}, {"history", "sound"}, {"report", "--out", "-"},
	} {
		for _, format := range []string{screen.FormatText, screen.FormatJSON} {
			args := append(command, "--state", state, "--format", format)
			if code := Run(t.Context(), Process{Args: args, Stdout: fullDisk{}, Stderr: io.Discard, Getenv: noVariables}); code != int(usage.ExitFailed) {
				t.Errorf("%q exited with %d", args, code)
			}
		}
	}
}

// lakeOnS3 serves a sound table at s3://lake/orders.
func lakeOnS3(t *testing.T) *s3test.Server {
	t.Helper()
	server := s3test.Start(t, "lake")
	awstest.IsolateAt(t, server.URL)
	server.Upload(folder.New(fixturetest.Table(t, "sound", time.Now())), storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"})
	return server
}

func TestAnInterruptedRunStoresNothing(t *testing.T) {
	server, state := lakeOnS3(t), filepath.Join(t.TempDir(), "state.db")
	runHere(t.Context(), "run", "s3://lake/orders", "--state", state).expect(t, 0)

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		interrupt()
		<-r.Context().Done()
		return true
	})
	runHere(ctx, "run", "s3://lake/orders", "s3://lake/other", "--parallel", "1", "--state", state).expect(t, 3, "interrupted")
	runHere(t.Context(), "status", "--state", state).expect(t, 0, "1 table: 1 healthy")
}

func TestS3WithAnEndpointAndAConfigInTheBucket(t *testing.T) {
	server := lakeOnS3(t)
	server.Put("lake", "conf/sentinel.yaml", []byte("tables: [{location: s3a://lake/orders/, table_name: named}]"), time.Time{})
	runHere(t.Context(), "audit", "--config", "s3://lake/conf/sentinel.yaml").expect(t, 0, "HEALTHY  named")
	runHere(t.Context(), "audit", "--config", "s3://lake/conf/missing.yaml").expect(t, 2, "missing.yaml")

	awstest.Isolate(t)
	runHere(t.Context(), "audit", "s3://lake", "--endpoint-url", server.URL).
		expect(t, 3, "`hudi-sentinel audit s3://lake/orders --endpoint-url "+server.URL+"`")
}

func TestAMistypedLocationGetsNoRecordInDynamoDB(t *testing.T) {
	lakeOnS3(t)
	var writes atomic.Int32
	empty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".TransactWriteItems") {
			writes.Add(1)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	defer empty.Close()
	t.Setenv("AWS_ENDPOINT_URL_DYNAMODB", empty.URL)

	runHere(t.Context(), "run", "s3://lake/ordrs", "--health-table", "health").expect(t, 3, "UNKNOWN  ordrs", "nothing was stored")
	if writes.Load() > 0 {
		t.Error("the mistyped location was stored")
	}
	runHere(t.Context(), "run", "s3://lake/orders", "--health-table", "health")
	if writes.Load() == 0 {
		t.Error("the table was not stored")
	}
}

func TestDoctorPassesNothingThatItCouldNotRead(t *testing.T) {
	server := lakeOnS3(t)
	refuse := func(status int, code string, when func(*http.Request) bool) {
		server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			return when(r) && s3test.Refuse(w, status, code, "No.")
		})
	}
	asksForLifecycle := func(r *http.Request) bool { return r.URL.Query().Has("lifecycle") }

	refuse(http.StatusNotFound, "NoSuchLifecycleConfiguration", asksForLifecycle)
	runHere(t.Context(), "doctor", "s3://lake/orders").expect(t, 0, "3 passed", "Without --stack")
	runHere(t.Context(), "doctor", "s3://lake/typo").expect(t, 1, "There is no table at s3://lake/typo")

	refuse(http.StatusForbidden, "AccessDenied", asksForLifecycle)
	runHere(t.Context(), "doctor", "s3://lake/orders").expect(t, 3, "unchecked  lifecycle", "s3:GetLifecycleConfiguration")

	refuse(http.StatusForbidden, "AccessDenied", func(r *http.Request) bool { return !s3test.IsList(r) })
	runHere(t.Context(), "doctor", "s3://lake/orders").expect(t, 3, "fail       permissions")
}

// A listing shows such a file as readable, so doctor sends people to verify.
func TestVerifyFindsAFileInIntelligentTieringsArchive(t *testing.T) {
	server := lakeOnS3(t)
	runHere(t.Context(), "verify", "s3://lake/orders").expect(t, 0, "HEALTHY")
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return strings.Contains(r.URL.Path, "/orders/lima/") && strings.HasSuffix(r.URL.Path, ".parquet") &&
			s3test.Refuse(w, http.StatusForbidden, "InvalidObjectState", "The operation is not valid for the object's access tier")
	})
	runHere(t.Context(), "verify", "s3://lake/orders").expect(t, 1, "Readable: no", "critical: archived-file", "lima/", "Intelligent-Tiering's")
}

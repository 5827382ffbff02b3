// Package awstest keeps tests away from real AWS and finds the emulator.
package awstest

import (
	"crypto/rand"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// EndpointVariable names the environment variable that holds the emulator's URL.
const EndpointVariable = "HUDI_SENTINEL_TEST_ENDPOINT"

const (
	region = "us-east-1"
	dummy  = "testing"
	// nowhere refuses connections, so a call that a test did not plan fails here.
	nowhere = "http://127.0.0.1:9"
)

// Environment returns the variables, as NAME=value, that tie the SDK to
// endpoint with dummy credentials, no profile and no instance metadata. They also send GCS
// and Azure nowhere, so that neither looks for its default credentials.
func Environment(endpoint string) []string {
	return []string{
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + dummy, "AWS_SECRET_ACCESS_KEY=" + dummy,
		"AWS_REGION=" + region, "AWS_DEFAULT_REGION=" + region,
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_ENDPOINT_URL=" + endpoint,
		"STORAGE_EMULATOR_HOST=" + nowhere,
		"AZURE_STORAGE_CONNECTION_STRING=AccountName=" + dummy + ";SharedAccessSignature=sig=" + dummy + ";BlobEndpoint=" + nowhere,
	}
}

// Isolate replaces the process's AWS settings, for the length of the test, with
// dummy credentials and a loopback endpoint where nothing listens. Like
// t.Setenv, it rules out t.Parallel.
func Isolate(t testing.TB) { IsolateAt(t, nowhere) }

// IsolateAt is Isolate with the endpoint of a loopback server.
func IsolateAt(t testing.TB, endpoint string) {
	t.Helper()
	requireLoopback(t, endpoint)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // so that it is restored
			if err := os.Unsetenv(name); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, variable := range Environment(endpoint) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// Config returns a configuration for a loopback server. It reads nothing from
// the environment, so it suits parallel tests.
func Config(t testing.TB, endpoint string) aws.Config {
	t.Helper()
	requireLoopback(t, endpoint)
	return aws.Config{
		Region:       region,
		BaseEndpoint: &endpoint,
		Credentials:  credentials.NewStaticCredentialsProvider(dummy, dummy, ""),
	}
}

// Emulator returns a configuration for the emulator, whose URL is then
// *cfg.BaseEndpoint, or skips the test if there is none.
func Emulator(t testing.TB) aws.Config {
	t.Helper()
	endpoint := os.Getenv(EndpointVariable)
	if endpoint == "" {
		t.Skipf("needs an AWS emulator: run `make e2e`, or set %s", EndpointVariable)
	}
	return Config(t, endpoint)
}

// UniqueName returns a resource name that no other test on a shared emulator uses.
func UniqueName(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:10]) }

func requireLoopback(t testing.TB, endpoint string) {
	t.Helper()
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Hostname() != "localhost" && !net.ParseIP(parsed.Hostname()).IsLoopback() {
		t.Fatalf("tests talk only to loopback servers, not %q", endpoint)
	}
}

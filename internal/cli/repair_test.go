package cli

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"hudi-sentinel/internal/awsclient"
	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/s3test"
)

func TestALocalJobReachesTheStoreThatTheGuardRead(t *testing.T) {
	if _, err := exec.LookPath("echo"); err != nil {
		t.Skip("no echo to stand in for spark-submit")
	}
	server := s3test.Start(t, "lake")
	awstest.IsolateAt(t, server.URL)
	server.Upload(folder.New(fixturetest.Table(t, "crashed-writer", time.Now().Add(-100*time.Hour))), storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"})
	repair := func(args ...string) (usage.ExitCode, string) {
		var stdout, stderr bytes.Buffer
		args = append([]string{"repair", "s3://lake/orders", "--apply", "--spark-submit", "echo", "--writer-timezone", "UTC"}, args...)
		code := Run(t.Context(), Process{Args: args, Stdout: &stdout, Stderr: &stderr, Getenv: func(string) string { return "" }})
		return usage.ExitCode(code), stderr.String()
	}

	role := []string{"--role-arn", "arn:aws:iam::123456789012:role/lake"}
	if code, said := repair(role...); code != usage.ExitUsage || !strings.Contains(said, "--spark-conf") {
		t.Errorf("with a role that Spark would not assume: exit code %d\n%s", code, said)
	}
	// This server has no STS, so the guard gets as far as asking for the role.
	if code, said := repair(append(role, "--spark-conf", "spark.hadoop.fs.s3a.assumed.role.arn="+role[1])...); code != usage.ExitFailed {
		t.Errorf("with a role that Spark has too: exit code %d\n%s", code, said)
	}

	profile := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(profile, []byte("[default]\nendpoint_url = "+server.URL+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CONFIG_FILE", profile)
	t.Setenv("AWS_REGION", "garage")
	for _, name := range []string{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"} {
		t.Setenv(name, "") // to have it restored
		if err := os.Unsetenv(name); err != nil {
			t.Fatal(err)
		}
	}
	if cfg, err := awsclient.Load(t.Context(), ""); err != nil || aws.ToString(cfg.BaseEndpoint) != server.URL {
		t.Fatalf("the profile is not in use, so requests would leave this machine: %v", err)
	}
	_, said := repair()
	for _, want := range []string{"--table-path s3a://lake/orders", "fs.s3a.endpoint=" + server.URL, "fs.s3a.path.style.access=true", "fs.s3a.endpoint.region=garage"} {
		if !strings.Contains(said, want) {
			t.Errorf("with the endpoint in a profile, spark-submit did not get %s:\n%s", want, said)
		}
	}
}

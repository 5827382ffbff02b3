package cli

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/s3test"
	"hudi-sentinel/internal/sweep"
)

func TestSweepOnS3(t *testing.T) {
	const stubborn = "orders/lima/stubborn-0_0-0-0_20991231000000000.parquet"
	server, old := s3test.Start(t, "lake"), time.Now().Add(-100*time.Hour)
	awstest.IsolateAt(t, server.URL)
	server.Upload(folder.New(fixturetest.Table(t, "sound", old)), storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"})
	server.Put("lake", stubborn, []byte("orphan"), old)
	server.Put("lake", "orders/oslo/large-0_0-0-0_20991231000000000.parquet", make([]byte, 1<<20), old)
	server.Put("lake", "orders/oslo/\x1b[2Jnotes", nil, old)
	var requests atomic.Int64
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		requests.Add(1)
		if r.URL.Query().Get("prefix") == ".hoodie/" {
			return s3test.Refuse(w, http.StatusForbidden, "AccessDenied", "")
		}
		return r.Method == http.MethodDelete && r.URL.Path == "/lake/"+stubborn && s3test.Refuse(w, http.StatusForbidden, "AccessDenied", "")
	})
	var stdout, stderr bytes.Buffer
	run := func(want usage.ExitCode, args ...string) {
		t.Helper()
		stdout.Reset()
		stderr.Reset()
		process := Process{Args: append([]string{"sweep", "s3://lake/orders"}, args...), Stdout: &stdout, Stderr: &stderr, Getenv: func(string) string { return "" }}
		if code := Run(t.Context(), process); code != int(want) {
			t.Fatalf("%q: exit code %d, want %d\n%s%s", args, code, want, &stdout, &stderr)
		}
	}

	server.Put("lake", "dw/customers/.hoodie/hoodie.properties", nil, old)
	run(usage.ExitUsage, "--apply", "--quarantine", "s3://lake/dw/customers/2025/trash")

	// A policy that does not reach above the quarantine is enough.
	run(usage.ExitFailed, "--apply", "--quarantine", "s3://lake/trash")
	if !strings.Contains(stderr.String(), "add --allow-large") || !strings.Contains(stdout.String(), "Nothing was changed") || strings.Contains(stdout.String(), "\x1b") {
		t.Errorf("over the cap:\n%q\n%s", &stdout, &stderr)
	}

	log := filepath.Join(t.TempDir(), "audit.jsonl")
	if err := os.WriteFile(log, []byte(`{"torn`), 0o600); err != nil {
		t.Fatal(err)
	}
	requests.Store(0)
	started := time.Now()
	run(usage.ExitFailed, "--apply", "--quarantine", "s3://lake/trash", "--allow-large", "--format", "json", "--audit-log", log, "--max-requests-per-second", "50")
	// A lower bound, which a slow machine cannot break. The first five requests are a burst.
	if least := time.Duration(requests.Load()-5) * time.Second / 50; time.Since(started) < least {
		t.Errorf("%d requests took only %v", requests.Load(), time.Since(started))
	}
	var plan sweep.Plan
	if err := json.Unmarshal(stdout.Bytes(), &plan); err != nil || !plan.Applied || plan.Summary.Deleted != 1 || plan.Summary.Failed != 1 {
		t.Errorf("with one file denied: %s, error %v", &stdout, err)
	}
	if lines, err := os.ReadFile(log); err != nil || !bytes.HasPrefix(lines, []byte("{\"torn\n{\"schema_version\":1,")) {
		t.Errorf("the log is %s, error %v", lines, err)
	}

	run(usage.ExitDone, "--restore", "s3://lake/trash")
	if !strings.Contains(stdout.String(), "Restored 1 file") || !strings.Contains(stdout.String(), "1 already present") {
		t.Error(&stdout)
	}
}

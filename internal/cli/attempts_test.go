package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/s3test"
)

func TestRunRemembersRepairAttemptsInTheEmbeddedStore(t *testing.T) {
	for status, wantAlerts := range map[string]int{"FAILED": 1, "RUNNING": 0} {
		var starts atomic.Int32
		stepFunctions := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".StartExecution") {
				starts.Add(1)
			}
			_ = json.NewEncoder(w).Encode(map[string]string{"status": status})
		}))
		t.Cleanup(stepFunctions.Close)
		awstest.IsolateAt(t, stepFunctions.URL)
		args := []string{
			"run", fixturetest.Table(t, "crashed-writer", time.Now().Add(-100*time.Hour)), "--writer-timezone", "UTC",
			"--state", filepath.Join(t.TempDir(), "state.db"), "--trigger-rollback-flow",
			"--rollback-state-machine-arn", "arn:aws:states:us-east-1:123456789012:stateMachine:mine",
		}
		said := ""
		for range 3 {
			said += runHere(t.Context(), args...).stderr
		}
		got := fmt.Sprint(starts.Load(), " start, ", strings.Count(said, "The execution failed"), " alert")
		if want := fmt.Sprint("1 start, ", wantAlerts, " alert"); got != want {
			t.Errorf("with the execution %s: %s, want %s:\n%s", status, got, want, said)
		}
	}
}

func TestTwoServersNeverShareRepairAttempts(t *testing.T) {
	var (
		mu      sync.Mutex
		started []string
	)
	stepFunctions := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var call struct{ Name string }
		if _ = json.NewDecoder(r.Body).Decode(&call); call.Name != "" {
			mu.Lock()
			defer mu.Unlock()
			started = append(started, call.Name)
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"status": "RUNNING"})
	}))
	t.Cleanup(stepFunctions.Close)
	table := folder.New(fixturetest.Table(t, "crashed-writer", time.Now().Add(-100*time.Hour)))
	servers := []*s3test.Server{s3test.Start(t, "lake"), s3test.Start(t, "lake")}
	awstest.IsolateAt(t, stepFunctions.URL)
	state := filepath.Join(t.TempDir(), "state.db")
	for i, server := range servers {
		server.Upload(table, storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"})
		for range 2 {
			runHere(t.Context(), "run", "s3://lake/orders", "--endpoint-url", server.URL, "--table-name", fmt.Sprint("copy", i),
				"--writer-timezone", "UTC", "--state", state, "--trigger-rollback-flow",
				"--rollback-state-machine-arn", "arn:aws:states:us-east-1:123456789012:stateMachine:mine",
			).expect(t, 1, "its repair is the execution")
		}
	}
	mu.Lock()
	names := slices.Clone(started)
	mu.Unlock()
	if len(names) != 2 || names[0] == names[1] {
		t.Fatalf("started %q, want one execution for each server", names)
	}
	file := filepath.Join(t.TempDir(), "sentinel.yaml")
	if err := os.WriteFile(file, []byte("rollback_state_machine_arn: 'arn:aws:states:us-east-1:123456789012:stateMachine:mine'"), 0o600); err != nil {
		t.Fatal(err)
	}
	for i, server := range servers {
		runHere(t.Context(), "repair", "s3://lake/orders", "--endpoint-url", server.URL, "--apply", "--writer-timezone", "UTC", "--state", state, "--config", file).
			expect(t, 3, names[i]+" is still open")
	}
}

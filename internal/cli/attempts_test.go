package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/fixture/fixturetest"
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

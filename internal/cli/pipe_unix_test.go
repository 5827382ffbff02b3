//go:build unix

package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/fixture/fixturetest"
)

func TestARunOutlivesItsReader(t *testing.T) {
	state := filepath.Join(t.TempDir(), "state.db")
	args := []string{"run", "--state", state, "--parallel", "1"}
	for _, name := range []string{"sound", "cleaner-behind", "long-cow-v6", "crashed-writer"} {
		args = append(args, fixturetest.Table(t, name, time.Now().Add(-6*time.Hour)))
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	_ = reader.Close()
	defer func() { _ = writer.Close() }()

	run := exec.CommandContext(t.Context(), "hudi-sentinel", args...) // TestMain puts it on the PATH
	run.Stdout, run.Env = writer, []string{"GORACE=atexit_sleep_ms=0"}
	if err := run.Run(); run.ProcessState.ExitCode() != int(usage.ExitFailed) {
		t.Errorf("the run ended with %v", err)
	}
	runHere(t.Context(), "status", "--state", state).expect(t, 0, "4 tables: 1 critical")
}

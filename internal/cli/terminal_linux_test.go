package cli

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"hudi-sentinel/internal/cli/screen"
	"hudi-sentinel/internal/fixture/fixturetest"
)

// onTerminal runs a command on a pseudo-terminal of 80 columns and returns what
// it showed. firstOutput, if any, is called when something first appears.
func onTerminal(t *testing.T, variables map[string]string, firstOutput func(), args ...string) string {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skipf("no pseudo-terminal here: %v", err)
	}
	defer func() { _ = screen.Close() }()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	fd := int(screen.Fd())
	must(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	must(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	must(err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	go func() {
		Run(t.Context(), Process{Args: args, Stdout: terminal, Stderr: terminal, Getenv: func(name string) string { return variables[name] }})
		_ = terminal.Close()
	}()
	var shown strings.Builder
	var to io.Writer = &shown
	if firstOutput != nil {
		to = io.MultiWriter(to, onWrite(sync.OnceFunc(firstOutput)))
	}
	_, _ = io.Copy(to, screen) // it ends with an error when the other side closes
	return shown.String()
}

func TestColourOnATerminalUnlessRefused(t *testing.T) {
	table := fixturetest.Table(t, "sound", time.Now())
	if shown := onTerminal(t, nil, nil, "audit", table); !strings.Contains(shown, "\x1b[32mHEALTHY") {
		t.Errorf("no colour: %q", shown)
	}
	for _, refusal := range []map[string]string{{"NO_COLOR": "1"}, {"TERM": "dumb"}} {
		if shown := onTerminal(t, refusal, nil, "audit", table); strings.Contains(shown, "\x1b") || !strings.Contains(shown, "HEALTHY") {
			t.Errorf("with %v: %q", refusal, shown)
		}
	}
}

func TestASlowAuditShowsProgressAndClearsIt(t *testing.T) {
	seen := make(chan struct{})
	lakeOnS3(t).Intercept(func(http.ResponseWriter, *http.Request) bool {
		<-seen
		return false
	})
	shown := onTerminal(t, map[string]string{"NO_COLOR": "1"}, func() { close(seen) }, "audit", "s3://lake/orders")
	if !strings.HasPrefix(shown, "\rAuditing: 0 objects listed") || !strings.Contains(shown, "     \rHEALTHY") {
		t.Errorf("got %q", shown)
	}
}

func TestAFleetFitsTheScreenWithItsWorstOnTop(t *testing.T) {
	state := filepath.Join(t.TempDir(), "state.db")
	args := []string{"run", "--state", state, fixturetest.Table(t, "crashed-writer", time.Now().Add(-6*time.Hour))}
	sound := fixturetest.Table(t, "sound", time.Now())
	config := "tables:\n"
	for i := range 24 {
		link := filepath.Join(t.TempDir(), "table")
		if err := os.Symlink(sound, link); err != nil {
			t.Fatal(err)
		}
		config += fmt.Sprintf("  - {location: %q, table_name: 注文%02d}\n", link, i)
		args = append(args, link)
	}
	file := filepath.Join(t.TempDir(), "sentinel.yaml")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	runHere(t.Context(), append(args, "--config", file)...).expect(t, 1, "25 tables: 1 critical, 24 healthy", "注文23")

	shown := onTerminal(t, map[string]string{"NO_COLOR": "1"}, nil, "status", "--state", state)
	if !strings.Contains(shown, "and 5 healthy") || !strings.Contains(shown, "CAUSE\r\nCRITICAL") || !strings.Contains(shown, "注文00          ") {
		t.Errorf("got\n%s", shown)
	}
	for line := range strings.Lines(shown) {
		if line = strings.TrimSpace(line); screen.Columns(line) > 80 && !strings.Contains(line, "`hudi-sentinel") {
			t.Errorf("too wide: %s", line)
		}
	}
	if shown := onTerminal(t, nil, nil, "status", "--all", "--state", state); !strings.Contains(shown, "注文23") {
		t.Errorf("--all left tables out:\n%s", shown)
	}
}

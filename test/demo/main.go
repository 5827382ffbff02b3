// Command demo runs the real command line on three tables that Hudi wrote, and
// leaves them in ./demo to try things on. It needs no network and no AWS account.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"hudi-sentinel/internal/cli"
	"hudi-sentinel/internal/fixture"
)

const settings = `tables:
  - location: lake/sound
    table_name: customers
    owner: payments
  - location: lake/crashed-writer
    table_name: orders
    owner: payments
  - location: lake/cleaner-behind
    table_name: clicks
    owner: growth
`

// tables are the bundled ones that the demo lays out, each last written that long ago.
// The default timeout is 4 hours.
var tables = []struct {
	fixture, dir string
	age          time.Duration
}{
	{"sound", "demo/lake/sound", 10 * time.Minute},
	{"crashed-writer", "demo/lake/crashed-writer", 6 * time.Hour},
	{"cleaner-behind", "demo/lake/cleaner-behind", 10 * time.Minute},
	{"long-mor-v8", "demo/uncompacted", 50 * time.Hour}, // only docs/guide.md uses it
}

// environment is all that the commands see, so the user's own stack and store stay out of it.
var environment = map[string]string{
	"HUDI_SENTINEL_CONFIG": "demo/sentinel.yaml",
	"HUDI_SENTINEL_STATE":  "demo/state.db",
}

// step is a command, why it is run, and the exit code that it must have.
type step struct {
	says    string
	command string
	exits   int
}

var steps = []step{
	{"Audit three tables: one sound, one whose writer was killed, one whose cleaner is behind.\n" +
		"Each verdict is stored, and each new problem raises an ALERT.", "run --every 8h --brief", 1},
	{"Run again. Nothing has changed, so nobody is alerted twice.", "run --every 8h --brief", 1},
	{"Look at the worst table.", "status orders", 0},
	{"Plan the dead write's rollback. Carrying it out takes Spark; planning does not.", "repair orders", 0},
	{"A pipeline asks the gate before it uses a table.", "gate customers", 0},
	{"", "gate orders", 1},
	{"Readers ignore a dead write, so a dashboard can ask for less.", "gate orders --require readable", 0},
	{"Write the fleet as one page.", "report --out demo/fleet.html", 0},
}

// suggestions are left for the user, with their exit codes for the test.
var suggestions = []step{
	{"", "status clicks", 0},
	{"", "audit demo/lake/sound", 0},
	{"", "audit demo/lake/crashed-writer --format json", 1},
	{"", "explain abandoned-write", 0},
	{"", "snooze clicks --for 2d --reason known", 0},
}

const exports = "export HUDI_SENTINEL_CONFIG=demo/sentinel.yaml HUDI_SENTINEL_STATE=demo/state.db"

func main() {
	if err := demonstrate(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func demonstrate(ctx context.Context, out io.Writer) error {
	if err := keepOffAWS(); err != nil {
		return err
	}
	if err := layOutTables(time.Now()); err != nil {
		return err
	}
	fmt.Fprintf(out, "$ %s\n", exports)
	for _, s := range steps {
		if err := s.run(ctx, out); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "\n# Open demo/fleet.html in a browser. The tables stay in demo/lake: follow docs/guide.md, or try:\n\n  %s\n", exports)
	for _, s := range suggestions {
		fmt.Fprintf(out, "  bin/hudi-sentinel %s\n", s.command)
	}
	return nil
}

// keepOffAWS makes sure of what is true anyway: no command here calls AWS.
func keepOffAWS() error {
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
		"AWS_ACCESS_KEY_ID": "demo", "AWS_SECRET_ACCESS_KEY": "demo",
	} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

// layOutTables replaces what an earlier demo left, and nothing else in the folder.
func layOutTables(now time.Time) error {
	for _, table := range tables {
		if err := os.RemoveAll(table.dir); err != nil {
			return err
		}
		if err := fixture.Extract(table.fixture, table.dir, now.Add(-table.age)); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(environment["HUDI_SENTINEL_STATE"]); err != nil {
		return err
	}
	return os.WriteFile(environment["HUDI_SENTINEL_CONFIG"], []byte(settings), 0o644)
}

func (s step) run(ctx context.Context, out io.Writer) error {
	if s.says != "" {
		fmt.Fprintf(out, "\n# %s\n", strings.ReplaceAll(s.says, "\n", "\n# "))
	}
	fmt.Fprintf(out, "$ bin/hudi-sentinel %s\n", s.command)
	code := cli.Run(ctx, cli.Process{Args: strings.Fields(s.command), Stdout: out, Stderr: out, Getenv: getenv})
	if code != s.exits {
		return fmt.Errorf("%q exited with %d, not %d", s.command, code, s.exits)
	}
	fmt.Fprintf(out, "(exit code %d)\n", code)
	return nil
}

func getenv(name string) string {
	if strings.HasPrefix(name, "HUDI_SENTINEL_") {
		return environment[name]
	}
	return os.Getenv(name)
}

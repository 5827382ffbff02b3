package cli

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/alert/alerttest"
	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/fixture"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/s3test"
)

// cron is a machine without AWS that runs the sentinel, with Slack and PagerDuty.
type cron struct {
	t     *testing.T
	dir   string
	env   map[string]string
	slack *alerttest.Slack
	pager *alerttest.PagerDuty
}

func newCron(t *testing.T) *cron {
	awstest.Isolate(t)
	c := &cron{t: t, dir: t.TempDir(), slack: alerttest.NewSlack(t), pager: alerttest.NewPagerDuty(t)}
	t.Chdir(c.dir)
	c.env = map[string]string{
		"HUDI_SENTINEL_STATE":                 "state.db",
		"HUDI_SENTINEL_SLACK_WEBHOOK_URL":     c.slack.URL,
		"HUDI_SENTINEL_PAGERDUTY_URL":         c.pager.URL,
		"HUDI_SENTINEL_PAGERDUTY_ROUTING_KEY": fmt.Sprintf(`{"default": %q, "owners": {"sales": %q}}`, alerttest.Key("all"), alerttest.Key("sales")),
	}
	return c
}

func (c *cron) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// lake extracts fixtures by name, each last written that many days ago, and lists them in the config.
func (c *cron) lake(config string, tables ...[3]any) {
	config += "\ntables:\n"
	for _, table := range tables {
		name := table[0].(string)
		c.must(fixture.Extract(table[1].(string), filepath.Join(c.dir, name), time.Now().AddDate(0, 0, -table[2].(int))))
		config += "  - {location: " + name + ", table_name: " + name + "}\n"
	}
	c.must(os.WriteFile("sentinel.yaml", []byte(config), 0o600))
	c.env["HUDI_SENTINEL_CONFIG"] = "sentinel.yaml"
}

func (c *cron) run(args ...string) ended {
	c.t.Helper()
	var stdout, stderr bytes.Buffer
	code := Run(c.t.Context(), Process{Args: args, Stdout: &stdout, Stderr: &stderr, Getenv: func(name string) string { return c.env[name] }})
	if said := stdout.String() + stderr.String(); strings.Contains(said, alerttest.SlackToken) || strings.Contains(said, alerttest.Key("all")) || strings.Contains(said, alerttest.Key("sales")) {
		c.t.Errorf("%q printed a secret:\n%s", args, said)
	}
	return ended{code, stdout.String(), stderr.String()}
}

func (c *cron) expect(posts int, incidents string) {
	c.t.Helper()
	if len(c.slack.Posts()) != posts || c.pager.Story() != incidents {
		c.t.Fatalf("PagerDuty has %q, want %q; Slack has %q, want %d", c.pager.Story(), incidents, c.slack.Posts(), posts)
	}
}

var pasted = regexp.MustCompile("`(hudi-sentinel [^`]*)`")

// paste runs the last command of the newest post in a shell that shares nothing with the run's.
func (c *cron) paste() ended {
	c.t.Helper()
	posts := c.slack.Posts()
	commands := pasted.FindAllStringSubmatch(posts[len(posts)-1], -1)
	if len(commands) == 0 {
		c.t.Fatalf("no command in %s", posts[len(posts)-1])
	}
	var stdout, stderr bytes.Buffer
	shell := exec.Command("sh", "-c", commands[len(commands)-1][1])
	shell.Dir, shell.Stdout, shell.Stderr = c.t.TempDir(), &stdout, &stderr
	shell.Env = append(os.Environ(), "HOME="+shell.Dir, "XDG_CONFIG_HOME="+shell.Dir)
	if err := shell.Run(); shell.ProcessState == nil {
		c.t.Skipf("needs a POSIX shell: %v", err)
	}
	return ended{shell.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func TestAnIncidentWithoutAWS(t *testing.T) {
	c := newCron(t)
	c.lake("owner: sales\nlabels: {runbook: 'https://wiki.example.com/orders'}", [3]any{"orders", "sound", 0})
	c.run("run").expect(t, 0, "HEALTHY")
	c.must(os.RemoveAll("orders/lima"))

	c.slack.SetDown(true)
	c.run("run").expect(t, 3, "HTTP 503")
	c.expect(0, "sales: orders, open")
	c.slack.SetDown(false)
	if again := c.run("run"); again.code != 1 || again.stderr != "" {
		t.Errorf("exit code %d, and it printed again: %s", again.code, again.stderr)
	}
	c.expect(1, "sales: orders, open")
	if post, incident := c.slack.Posts()[0], c.pager.Incidents()[0]; strings.Count(post, "\n") > 6 || !strings.Contains(post, "\nOwner: sales\nRunbook: <https://wiki") ||
		incident.Payload.Severity != "critical" || len(incident.Links) != 1 || !pasted.MatchString(incident.Payload.Details.Text) {
		t.Errorf("Slack has %s\nPagerDuty has %+v", post, incident)
	}

	c.run("run", "--owner", "ads").expect(t, 1)
	c.expect(1, "sales: orders, resolved; all: orders, open")
	c.must(os.RemoveAll("orders"))
	c.run("retire", "orders", "--reason", "dropped").expect(t, 0)
	c.run("run")
	c.expect(2, "sales: orders, resolved; all: orders, resolved")
}

func TestAnAlertsCommandWorksAsPasted(t *testing.T) {
	_, crashed, _, _ := twoServers(t)
	c := newCron(t)
	c.env["HUDI_SENTINEL_ENDPOINT_URL"], c.env["HUDI_SENTINEL_WRITER_TIMEZONE"] = crashed, "UTC"
	c.run("run", "s3://lake/orders").expect(t, 1)
	c.paste().expect(t, 0, "Nothing was changed")

	// Another server has lost files at the same location.
	lossy, table := s3test.Start(t, "lake"), fixturetest.Table(t, "sound", time.Now())
	c.must(os.RemoveAll(filepath.Join(table, "lima")))
	lossy.Upload(folder.New(table), storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"})
	c.env["HUDI_SENTINEL_ENDPOINT_URL"] = lossy.URL
	c.run("run", "s3://lake/orders").expect(t, 1)
	c.paste().expect(t, 0, "Accepted missing-file")

	delete(c.env, "HUDI_SENTINEL_ENDPOINT_URL")
	c.lake("max_staleness_hours: 1", [3]any{"it's late", "sound", 1})
	c.run("run").expect(t, 0)
	c.paste().expect(t, 0, "stale-table")

	c.must(os.WriteFile("sentinel.yaml", []byte("tabels: []"), 0o600))
	c.run("run")
	c.paste().expect(t, 2, `unknown key "tabels"`)
}

func TestAFirstDayWithoutAWS(t *testing.T) {
	c := newCron(t)
	sales := alerttest.NewSlack(t)
	c.env["HUDI_SENTINEL_SLACK_WEBHOOK_URL"] = fmt.Sprintf(`{"default": %q, "owners": {"sales": %q}}`, c.slack.URL, sales.URL)
	c.lake("alert_reminder_hours: 0.00000001\ndiscover: [{prefix: orders, owner: sales}]",
		[3]any{"archive", "crashed-writer", 90}, [3]any{"clicks", "cleaner-behind", 2}, [3]any{"orders", "crashed-writer", 1}, [3]any{"users", "sound", 0})
	c.run("run").expect(t, 1)
	c.expect(1, "sales: orders, open")
	want := `[first-day] 3 new tables already had a problem
Live and critical: orders (abandoned-write, owner sales).
Live, with warnings: clicks (clean-overdue).
Dormant: archive (abandoned-write).
Next step: `
	if post, own := c.slack.Posts()[0], sales.Posts(); !strings.HasPrefix(post, want) || len(own) != 1 || !strings.Contains(own[0], "orders") || strings.Contains(own[0], "clicks") {
		t.Errorf("everyone got:\n%s\nand sales %q", post, own)
	}
	c.paste().expect(t, 0, "archive", "users")

	c.run("run").expect(t, 1)
	if c.expect(2, "sales: orders, open"); !strings.HasPrefix(c.slack.Posts()[1], "[reminder] clicks") || len(sales.Posts()) != 2 {
		t.Errorf("the reminders are %q and %q", c.slack.Posts()[1:], sales.Posts()[1:])
	}
}

func TestATestAlertTriesEveryDestination(t *testing.T) {
	c := newCron(t)
	c.run("run", "--test-alert").expect(t, 0, "ALERT Test alert")
	c.expect(1, "all: Test, resolved")
	c.env["HUDI_SENTINEL_PAGERDUTY_ROUTING_KEY"] = "https://example.com/" + alerttest.Key("all")
	c.run("run", "--test-alert").expect(t, 3, "HUDI_SENTINEL_PAGERDUTY_ROUTING_KEY", "is not an integration key")
	c.expect(2, "all: Test, resolved")
}

//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/alert/alerttest"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/test/e2e/harness"
)

// onCall is a stack with every destination.
type onCall struct {
	*harness.Stack
	t     *testing.T
	mail  *harness.Stack
	slack *harness.Slack
	pager *alerttest.PagerDuty
}

func deployOnCall(t *testing.T, s *harness.Stack, config string) onCall {
	o := onCall{Stack: s, t: t, slack: s.NewSlack(), pager: alerttest.NewPagerDuty(t)}
	s.Put("conf/sentinel.yaml", []byte(config))
	s.Deploy(harness.Parameters{
		"ConfigUri": s.Location("conf/sentinel.yaml"), "WriterTimezone": "UTC",
		"MailTo": "on-call@example.com", "SlackSecretArn": s.NewSecret(o.slack.URL),
		"PagerDutySecretArn": s.NewSecret(fmt.Sprintf(`{"default": %q, "owners": {"sales": %q}, "url": %q}`, alerttest.Key("all"), alerttest.Key("sales"), o.pager.URL)),
	})
	o.mail = s.Reading("MailTopicArn")
	return o
}

// await waits for that many messages to people, and for the incidents. It returns the newest mail.
func (o onCall) await(messages int, incidents string) string {
	o.t.Helper()
	harness.Eventually(o.t, fmt.Sprint(messages, " messages and ", incidents), func() bool {
		return len(o.slack.Posts()) >= messages && len(o.mail.Alerts()) >= messages && o.pager.Story() == incidents
	})
	if posts, mails := o.slack.Posts(), o.mail.Alerts(); len(posts) != messages || len(mails) != messages {
		o.t.Fatalf("want %d of each; Slack has %q, and mail %v", messages, posts, mails)
	}
	return o.mail.Alerts()[messages-1].Message
}

// paste runs a message's command of that name in a shell that is set to another region.
func (o onCall) paste(name, message string) harness.Result {
	o.t.Helper()
	commands := regexp.MustCompile("`(hudi-sentinel "+name+" [^`]*)`").FindAllStringSubmatch(message, -1)
	if len(commands) != 1 {
		o.t.Fatalf("%d commands in %s", len(commands), message)
	}
	shell := exec.Command("sh", "-c", commands[0][1])
	shell.Env = []string{"AWS_REGION=ap-south-1", "AWS_DEFAULT_REGION=ap-south-1"}
	return o.Run(shell)
}

func TestAnIncidentFromOpenToResolved(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	orders := s.UploadFixture("crashed-writer", "lake/orders", longDead)
	o := deployOnCall(t, s, "tables: [{location: "+orders+", table_name: orders, owner: sales, labels: {runbook: 'https://wiki.example.com/orders'}}]")
	s.RunSchedule(report.DepthFull)
	mail := o.await(1, "sales: orders, open")
	if strings.Count(mail, "\n") != 5 || !strings.Contains(mail, "\nOwner: sales\nRunbook: https://wiki.example.com/orders\n") || o.mail.Alerts()[0].Attribute("owner") != "sales" {
		t.Errorf("the mail is:\n%s", mail)
	}
	expectExit(t, o.paste("repair", mail), 0, "Nothing was changed")

	// The write goes while PagerDuty is down. People hear at once, and only once.
	instant := s.Record("orders").AbandonedInstants[0]
	for _, key := range s.Keys("lake/orders/") {
		if strings.Contains(key, instant) {
			s.Delete(key)
		}
	}
	o.pager.SetDown(true)
	if _, err := s.Invoke(map[string]string{"location": orders}); err == nil || !strings.Contains(err.Error(), "HTTP 503") {
		t.Errorf("the audit ended with %v", err)
	}
	o.await(2, "sales: orders, open")
	o.pager.SetDown(false)
	s.RunSchedule(report.DepthTimeline)
	o.await(2, "sales: orders, resolved")
	for _, alert := range s.Alerts() {
		if key := decodeJSON[map[string]any](t, alert.Message)["incident_key"]; !strings.HasPrefix(o.pager.Incidents()[0].DedupKey, fmt.Sprint(key, "-")) {
			t.Errorf("%s has the key %v", alert.Subject, key)
		}
	}

	s.Publish(`{"AlarmName":"it has stopped auditing","OldStateValue":"OK","NewStateValue":"ALARM"}`)
	o.await(3, "sales: orders, resolved; all: [ALARM], open")
	s.Publish(`{"AlarmName":"it has stopped auditing","OldStateValue":"ALARM","NewStateValue":"OK"}`)
	o.await(4, "sales: orders, resolved; all: [ALARM], resolved")

	logs := strings.Join(slices.Concat(s.Logs("audit"), s.Logs("slack"), s.Logs("pagerduty")), "\n")
	for _, secret := range []string{alerttest.Key("all"), alerttest.Key("sales"), alerttest.SlackToken, o.pager.URL} {
		if strings.Contains(logs, secret) || !strings.Contains(logs, "HTTP 503") {
			t.Errorf("the logs hold %s, or lack the failure:\n%s", secret, logs)
		}
	}
}

func TestAFirstDay(t *testing.T) {
	t.Parallel()
	const longAgo = 90 * 24 * time.Hour
	s := harness.New(t)
	o := deployOnCall(t, s, fmt.Sprintf(`tables:
  - {table_name: archive, location: %q}
  - {table_name: clicks, location: %q}
  - {table_name: orders, location: %q, owner: sales}
  - {table_name: users, location: %q}`,
		s.UploadFixture("crashed-writer", "lake/archive", longAgo), s.UploadFixture("cleaner-behind", "lake/clicks", longDead),
		s.UploadFixture("crashed-writer", "lake/orders", longDead), s.UploadFixture("sound", "lake/users", longAgo)))
	s.RunSchedule(report.DepthTimeline)
	s.RunSchedule(report.DepthTimeline)
	summary := o.await(1, "sales: orders, open")
	if !regexp.MustCompile(`3 new tables .*\nLive and critical: orders .*\nLive, with warnings: clicks .*\nDormant: archive `).MatchString(summary) {
		t.Errorf("the summary is:\n%s", summary)
	}
	expectExit(t, o.paste("status", summary), 0, "archive", "users")
	if got := transitions(s); !slices.Equal(got, []string{"archive opened", "clicks opened", "first-day", "orders opened"}) {
		t.Errorf("programs got %q", got)
	}

	// New damage pages, even on a table that nobody writes.
	for _, key := range s.Keys("lake/users/lima/") {
		s.Delete(key)
	}
	s.RunSchedule(report.DepthFull)
	lost := o.await(2, "sales: orders, open; all: users, open")
	if undelete := o.paste("undelete", lost); !strings.Contains(undelete.Stdout+undelete.Stderr, "version") {
		t.Errorf("undelete did not reach the bucket: %+v", undelete)
	}
	expectExit(t, o.paste("accept", lost), 0, "Accepted missing-file")
	expectExit(t, s.CLI("snooze", "users", "--for", "1h", "--reason", "rebuilding its index", "--stack", s.Name), 0)
	s.RunSchedule(report.DepthTimeline)
	if story := o.pager.Story(); story != "sales: orders, open; all: users, resolved" {
		t.Errorf("PagerDuty has %s", story)
	}
}

func TestDoctorCountsTheMailTopicsReadersAndNotItsFunction(t *testing.T) {
	t.Parallel()
	s := harness.New(t).Deploy(harness.Parameters{"MailTo": "on-call@example.com"})
	s.Reading("MailTopicArn")
	// They are the test's two queues and the address, which the emulator confirms by itself.
	if said := s.CLI("doctor", "--stack", s.Name).Stdout; !strings.Contains(said, "Alerts go to 3 subscribers") {
		t.Errorf("doctor said:\n%s", said)
	}
}

package alert_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/report"
)

func messageOf(t *testing.T, a health.Audit) (alert.Message, string) {
	t.Helper()
	o := newOffice(t)
	o.save(a)
	o.deliver()
	body, err := o.inbox[0].Encode()
	o.must(err)
	return o.inbox[0], string(body)
}

func TestAnAlertIsFiveLines(t *testing.T) {
	lost := findings["missing"]
	lost.Hurts = []report.Party{report.Readers, report.Writers}
	lost.Remedy = "Pause the writers. Run `hudi-sentinel repair " + orders + "`."
	a := healthtest.Finished(orders, report.DepthFull, minute(0), findings["stale"], lost)
	a.Owner, a.Labels = "sales", map[string]string{"runbook": "https://wiki.example.com/orders"}
	m, body := messageOf(t, a)
	if want := "[opened] orders is CRITICAL_TABLE_DAMAGED (missing-file)"; m.Subject != want || fmt.Sprint(m.Codes) != "[missing-file stale-table]" {
		t.Errorf("subject %s, codes %s", m.Subject, m.Codes)
	}
	want := []string{
		"New problem: Summary of missing-file. Also open: stale-table.",
		"Hurt at s3://lake/orders: readers get errors or wrong rows; writers cannot safely go on; pipelines that gate on its status wait.",
		"Owner: sales",
		"Runbook: https://wiki.example.com/orders",
		"Next step: Pause the writers. Run `hudi-sentinel repair s3://lake/orders --writer spark --stack prod`.",
	}
	if diff := cmp.Diff(want, m.Text); diff != "" || !strings.HasPrefix(body, "{\"text\": [\n\""+want[0]) {
		t.Errorf("%s\n%s", diff, body)
	}
	decoded, err := alert.Decode(body)
	if diff := cmp.Diff(m, decoded); err != nil || diff != "" {
		t.Errorf("decoding: %v %s", err, diff)
	}
}

func TestAnyTableGivesAMessageThatFits(t *testing.T) {
	a := healthtest.Huge(orders, report.DepthFull, minute(0))
	a.Report.TableName = "a\r\nBcc: b\x1b[2J"
	m, body := messageOf(t, a)
	if !json.Valid([]byte(body)) || strings.ContainsAny(m.Subject+strings.Join(m.Text, ""), "\r\n\x1b\x01") {
		t.Errorf("subject %q", m.Subject)
	}
	long := alert.Notice{Title: "x", Lines: strings.Split(strings.Repeat("line\n", 100_000), "\n"), Report: &a.Report}
	if body, err := long.Message().Encode(); err != nil || !json.Valid(body) || !strings.Contains(string(body), "The rest is cut") {
		t.Errorf("a long notice: %v", err)
	}
}

// The sample is a message of the first release. It is never regenerated.
func TestVersion1LosesNoField(t *testing.T) {
	sample, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(strings.NewReader(string(sample)))
	decoder.DisallowUnknownFields()
	var m alert.Message
	if err := decoder.Decode(&m); err != nil || m.Report.Status != report.StatusAbandonedWrite {
		t.Errorf("%+v, %v", m, err)
	}
	newer := strings.Replace(string(sample), `"schema_version":1`, `"schema_version":2`, 1)
	if _, err := alert.Decode(newer); err == nil || !strings.Contains(err.Error(), "schema version 2") {
		t.Errorf("a newer message: %v", err)
	}
}

func TestThePrinterShowsANotice(t *testing.T) {
	var out strings.Builder
	notice := alert.Notice{Title: "Repaired\x1b", Lines: []string{"One write is gone."}, NextStep: "nothing"}
	want := "ALERT Repaired\\x1b\n  | Repaired\\x1b\n  |\n  | One write is gone.\n  |\n  | Next step: nothing\n"
	if err := alert.NewPrinter(&out).Publish(t.Context(), notice.Message()); err != nil || out.String() != want {
		t.Errorf("printed %q, %v", out.String(), err)
	}
}

func TestAnAlertLeadsWithTheCauseOrWithWhatIsNew(t *testing.T) {
	o := newOffice(t)
	o.save(healthtest.Finished(orders, report.DepthFull, minute(0), findings["blocked"], findings["dead"]))
	o.save(healthtest.Finished(orders, report.DepthFull, minute(1), findings["blocked"], findings["dead"], findings["stale"]))
	o.deliver()
	for i, code := range []string{"abandoned-write", "stale-table"} {
		m, text := o.inbox[i], strings.Join(o.inbox[i].Text, "\n")
		if !strings.HasSuffix(m.Subject, "("+code+")") || !strings.Contains(m.Text[0], "Summary of "+code) || m.IncidentKey != o.inbox[0].IncidentKey ||
			!strings.HasSuffix(text, "`hudi-sentinel status s3://lake/orders --stack prod`\nNext step: Remedy for "+code+".") {
			t.Errorf("%s\n%s", m.Subject, text)
		}
	}
}

func TestAnAlertThatWaitedKeepsItsCommand(t *testing.T) {
	f := findings["missing"]
	f.Remedy = strings.Repeat("Think first. ", 40) + "Run `hudi-sentinel repair " + orders + "`."
	f.Evidence = slices.Repeat([]string{strings.Repeat("x", 500)}, report.MaxSample)
	o := newOffice(t)
	o.save(healthtest.Finished(orders, report.DepthFull, minute(0), f))
	o.save(healthtest.Finished(orders, report.DepthFull, minute(1)))
	o.deliver()
	if text := o.inbox[0].Text; !health.WasCut(*o.inbox[0].Report) || !strings.HasSuffix(text[len(text)-1], "--stack prod`.") {
		t.Errorf("%q", text)
	}
}

func TestAMessageBlamesOnlyWhatDecidesTheStatus(t *testing.T) {
	o := newOffice(t)
	o.save(healthtest.Finished(orders, report.DepthFull, minute(0), findings["dead"]))
	o.save(healthtest.Finished(orders, report.DepthFull, minute(1), findings["dead"], findings["stale"]))
	lowered := healthtest.Finished(orders, report.DepthFull, minute(2), healthtest.Finding(report.CodeStaleTable, report.SeverityInfo))
	lowered.Report.Fresh = report.AnswerNo
	o.save(lowered)
	o.deliver()
	if got, want := o.inbox[1].Subject, "[worsened] orders is CRITICAL_INFLIGHT_CORRUPTION (abandoned-write), and has a new problem (stale-table)"; got != want {
		t.Errorf("the subject is %q, want %q", got, want)
	}
	if end := o.inbox[2]; end.Transition != alert.Resolved || strings.Contains(strings.Join(end.Text, "\n"), "Hurt") {
		t.Errorf("%s: %q", end.Subject, end.Text)
	}
}

func TestAnAlarmPagesUnlessItWasJustMade(t *testing.T) {
	for before, want := range map[string]alert.Page{"INSUFFICIENT_DATA": "", "OK": alert.Trigger} {
		m := alert.Read("", `{"AlarmName":"prod has stopped auditing","OldStateValue":"`+before+`","NewStateValue":"ALARM"}`)
		if m.Page != want || !m.ForPeople() {
			t.Errorf("after %s it is %+v", before, m)
		}
	}
}

package render

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/report"
)

var noon = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

func healthy(name string) report.Report {
	r := report.New(name, "s3://lake/"+name, report.DepthFull, noon)
	r.Status, r.Severity, r.RemediationAction = report.StatusHealthy, report.SeverityOK, report.ActionNone
	r.Readable, r.Writable = report.AnswerYes, report.AnswerYes
	return r
}

func finding(code string, severity report.Severity, causedBy string) report.Finding {
	return report.Finding{Code: code, Severity: severity, CausedBy: causedBy, Summary: "Summary of " + code + ".", Remedy: "Remedy of " + code + "."}
}

func crashed(name string) report.Report {
	r := healthy(name)
	r.Status, r.Severity = report.StatusAbandonedWrite, report.SeverityCritical
	r.Findings = []report.Finding{
		finding("abandoned-write", report.SeverityCritical, ""),
		finding("clean-overdue", report.SeverityWarning, "abandoned-write"),
		finding("small-files", report.SeverityInfo, ""),
	}
	return r
}

func text(t *testing.T, s Standing, opts TextOptions) string {
	t.Helper()
	var out bytes.Buffer
	if err := s.Text(&out, opts); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTextGoesFromVerdictThroughCauseToNextStep(t *testing.T) {
	r := crashed("orders")
	r.Findings[0].Evidence = []string{"Its heartbeat stopped."}
	r.Notes = []string{"The copy reset the times."}
	const want = `CRITICAL_INFLIGHT_CORRUPTION  orders
Readable: yes. Writable: yes. Fresh: unknown.

critical: abandoned-write
  Summary of abandoned-write.
  Evidence       Its heartbeat stopped.
  Effect, warning: clean-overdue
    Summary of clean-overdue.

info: small-files
  Summary of small-files.

Location       s3://lake/orders
Audited        2030-01-31T12:00:00Z, full depth

Note           The copy reset the times.

Next step: Remedy of abandoned-write.
`
	if diff := cmp.Diff(want, text(t, Standing{Report: r}, TextOptions{})); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedAuditOutranksAllButCriticalFindings(t *testing.T) {
	r := crashed("orders")
	r.Failure = &report.Failure{Kind: report.FailureTimeLimit, Message: "Out of time.", Remedy: "Allow more."}
	if got := NextStep(r); got != "Remedy of abandoned-write." {
		t.Errorf("with a critical finding the next step is %q", got)
	}
	if out := text(t, Standing{Report: r}, TextOptions{}); !strings.Contains(out, "Out of time.") || !strings.Contains(out, "Allow more.") {
		t.Errorf("the failure is not shown:\n%s", out)
	}
	r.Findings = r.Findings[1:]
	if got := Headline(r) + NextStep(r); got != "The audit could not finish: Out of time.Allow more." {
		t.Errorf("with only a warning it says %q", got)
	}
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	const hostile = "x\x1b[2J\nHEALTHY\r\u202e"
	r := crashed(hostile)
	r.Findings[0] = report.Finding{
		Code: hostile, Severity: hostile, Summary: hostile, Remedy: hostile, Threshold: hostile, DoNotDelete: hostile,
		Instants: []string{hostile}, Paths: []string{hostile}, Evidence: []string{hostile},
	}
	r.Pending = []report.Pending{{Instant: hostile, Action: hostile, Reason: hostile}}
	r.Failure = &report.Failure{Kind: hostile, Message: hostile, Remedy: hostile}
	r.Notes, r.LatestCleanInstant = []string{hostile}, new(hostile)
	out := text(t, Standing{Report: r, Owner: hostile, Snoozes: []string{hostile}}, TextOptions{Verbose: true})
	if strings.ContainsAny(out, "\x1b\r\u202e") || strings.Contains(out, "\nHEALTHY") {
		t.Errorf("got %q", out)
	}
}

func TestColourAndWrappingOnlyWhenAsked(t *testing.T) {
	const command = "`hudi-sentinel repair 's3://a lake/with a very long/path to the orders' --apply`"
	r := crashed("orders")
	r.Findings[0].Remedy = "Make sure that the writer is gone for good, then run " + command + " and wait."
	out := text(t, Standing{Report: r}, TextOptions{Style: Style{Color: true, Width: 60}})
	if !strings.HasPrefix(out, "\x1b[1;31mCRITICAL") || !strings.Contains(out, "\n           "+command+"\n") {
		t.Errorf("want a red verdict and the command whole on its own line, got\n%s", out)
	}
	if out := text(t, Standing{Report: r}, TextOptions{}); !strings.Contains(out, r.Findings[0].Remedy) || strings.Contains(out, "\x1b") {
		t.Errorf("want plain unbroken lines, got\n%s", out)
	}
}

func TestExpiryVoidsGoodNewsAndKeepsBad(t *testing.T) {
	expired := func(r report.Report) Standing {
		return Standing{Report: r, Expired: true, ValidUntil: noon.Add(time.Hour), Flags: " --stack prod"}
	}
	out := text(t, expired(healthy("orders")), TextOptions{})
	if !strings.HasPrefix(out, "EXPIRED  orders\n") || strings.Contains(out, "yes") || !strings.Contains(out, "`hudi-sentinel run orders --stack prod`") {
		t.Errorf("got\n%s", out)
	}
	tables := []Standing{{Report: healthy("a")}, expired(healthy("b")), expired(crashed("c"))}
	slices.SortFunc(tables, WorstFirst)
	got := []string{tables[0].Status(), tables[1].Status(), tables[2].Status()}
	if want := []string{"CRITICAL_INFLIGHT_CORRUPTION", "EXPIRED", "HEALTHY"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUnits(t *testing.T) {
	for _, c := range [][2]string{
		{Bytes(1023), "1023 B"}, {Bytes(1536), "1.5 KiB"}, {Bytes(1<<20 - 1), "1.0 MiB"}, {Bytes(1<<63 - 1), "8.0 EiB"},
		{Number(999), "999"}, {Number(-123456), "-123,456"}, {Count(1, "file"), "1 file"}, {Count(1204, "file"), "1,204 files"},
		{Hours(0.2), "12 min"}, {Hours(5.5), "5.5 h"}, {Hours(72), "3 days"},
		{Ago(noon, noon.Add(time.Hour)), "1 h ago"}, {Ago(noon.Add(time.Hour), noon), "in 1 h"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

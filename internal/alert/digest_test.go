package alert_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var monday = time.Date(2030, 1, 7, 2, 0, 0, 0, time.UTC)

// reviewed was healthy a week ago. Its sizes are in GiB.
func reviewed(name string, weekAgo, size, cleanable int64) render.Reviewed {
	r := report.New(name, "s3://lake/"+name, report.DepthFull, monday)
	r.Status, r.Severity = report.StatusHealthy, report.SeverityOK
	r.Storage = &report.Storage{Total: report.Usage{Bytes: size << 30}, Cleanable: report.Usage{Bytes: cleanable << 30}}
	return render.Reviewed{
		Standing: render.Standing{Report: r, FullAuditedAt: &monday},
		History:  []render.Moment{{At: monday.Add(-render.Week), Severity: report.SeverityOK, Bytes: new(weekAgo << 30)}},
	}
}

func moment(hoursAgo int, severity report.Severity, cause string) render.Moment {
	return render.Moment{At: monday.Add(-time.Duration(hoursAgo) * time.Hour), Severity: severity, Cause: cause}
}

func advice(code string, worth int64) report.Finding {
	return report.Finding{Code: code, Severity: report.SeverityInfo, Summary: "It is slow.", Worth: worth}
}

func TestADigestTellsTheWeek(t *testing.T) {
	orders, clicks := reviewed("orders", 1000, 1200, 100), reviewed("my clicks", 500, 450, 0)
	archive, lapsed, fresh := reviewed("archive", 4096, 4096, 0), reviewed("lapsed", 1, 1, 0), reviewed("fresh", 0, 10, 5)
	// One incident that worsens and improves, and one that ended before the week.
	orders.History = append([]render.Moment{moment(180, report.SeverityCritical, "old-news")}, orders.History[0],
		moment(80, report.SeverityWarning, "stale-table"), moment(78, report.SeverityCritical, "abandoned-write"),
		moment(76, report.SeverityWarning, "stale-table"), moment(75, report.SeverityOK, ""))
	orders.History[1].At = orders.History[1].At.Add(-time.Hour)
	orders.Report.Findings = []report.Finding{advice("small-files", 60), advice("write-amplification", 7200)}
	clicks.Report.Status, clicks.Report.Severity, clicks.Snoozes = report.StatusDegraded, report.SeverityWarning, []string{"moving"}
	clicks.Report.Findings = []report.Finding{{Code: "clean-overdue", Severity: report.SeverityWarning}, advice("slow-writes", 600), advice("partition-skew", 59)}
	clicks.History = append(clicks.History, moment(30, report.SeverityWarning, "clean-overdue"))
	archive.Dormant, fresh.History = true, nil
	archive.Report.Findings = []report.Finding{advice("for-a-writer-that-is-gone", 1e6)}
	lapsed.Report.AuditTimestamp, lapsed.FullAuditedAt = monday.Add(-2*render.Day), new(monday.Add(-2*render.Day))
	lapsed.Expired, lapsed.ValidUntil, lapsed.Report.Findings = true, monday.Add(-render.Day), []report.Finding{advice("outdated", 1e6)}

	m := alert.Digest{Owner: "sales eu", Tables: []render.Reviewed{orders, clicks, archive, lapsed, fresh}}.Message(alert.Flags{Store: " --stack prod"}, "", monday)
	want := strings.ReplaceAll(`[weekly-digest] sales eu: 3 incidents in 5 tables, 2 still open

Incidents of the last seven days:
- lapsed: unknown (expired), open for 24 h.
- my clicks: a warning (clean-overdue), open for 30 h, snoozed.
- orders: critical (abandoned-write), over after 5 h on Thursday.
The history of 1 table covers only part of the week.

Size: 5.6 TiB, or $132 a month at S3 Standard's price.
Growth: +150.0 GiB, in 3 of 5 tables. Most in orders (+200.0 GiB).
Reclaimable: 105.0 GiB, or $2.42 a month. Most in orders (100.0 GiB), fresh (5.0 GiB).
Dormant: 1 table with 4.0 TiB, or $94.21 a month. Most in archive (4.0 TiB).

The advice that is worth most:
1. orders (write-amplification): It is slow. That costs about 2 h of work a day. ~hudi-sentinel status s3://lake/orders --stack prod~ says what to change.
2. my clicks (slow-writes): It is slow. That costs about 10 min of work a day. ~hudi-sentinel status 's3://lake/my clicks' --stack prod~ says what to change.
3. orders (small-files): It is slow. That costs about 1 min of work a day. ~hudi-sentinel status s3://lake/orders --stack prod~ says what to change.

Owner: sales eu

Next step: ~hudi-sentinel report --out week.html --since 7d --owner 'sales eu' --stack prod~ writes the page with every table.`, "~", "`")
	if diff := cmp.Diff(strings.Split(want, "\n"), m.Text); diff != "" {
		t.Error(diff)
	}
	details, _ := json.Marshal(m.Details)
	if want := `{"bytes":6181531680768,"growth_bytes":161061273600,"incidents":3,"open_incidents":2,"reclaimable_bytes":112742891520,"tables":5}`; string(details) != want {
		t.Errorf("the details are %s", details)
	}
}

func TestADigestGivesNoFigureThatWasNotMeasured(t *testing.T) {
	table := reviewed("a\nb", 1, 1, 0)
	table.Report.Storage, table.Report.Findings = nil, []report.Finding{advice("slow-writes", 1)}
	m := alert.Digest{Tables: []render.Reviewed{table}}.Message(alert.Flags{}, "", monday)
	details, _ := json.Marshal(m.Details)
	text := strings.Join(m.Text, "|")
	if !strings.Contains(text, "|Size: not measured") || strings.Contains(text, "\n") || !strings.Contains(string(details), `"reclaimable_bytes":null`) {
		t.Errorf("got %s with %s", text, details)
	}
}

func TestTheDigestOfALargeFleetFitsOnePost(t *testing.T) {
	var digest alert.Digest
	for i := range int64(5000) {
		table := reviewed(fmt.Sprintf("%060d", i), 1, 2+i, 1+i)
		table.History = append(table.History, moment(50, report.SeverityCritical, "abandoned-write"))
		table.Dormant, table.Report.Findings = true, []report.Finding{advice("write-amplification", 1+i)}
		table.Report.Findings[0].Summary = strings.Repeat("long ", 30)
		digest.Tables = append(digest.Tables, table)
	}
	text := strings.Join(digest.Message(alert.Flags{Store: alert.StackFlags("hudi-sentinel", "ap-southeast-2")}, "", monday).Text, "\n")
	if len(text) > 3900 || !strings.Contains(text, "- and 4,994 more.") {
		t.Errorf("got %d bytes:\n%s", len(text), text)
	}
}

func TestADigestTellsTablesOfOneNameApart(t *testing.T) {
	raw, gold := reviewed("orders", 1, 3, 0), reviewed("orders", 1, 2, 0)
	raw.Key, gold.Key = "s3://lake/raw/orders", "s3://lake/gold/orders"
	gold.Report.Findings = []report.Finding{advice("small-files", 60)}
	raw.History = append(raw.History, moment(2, report.SeverityWarning, "stale-table"))
	text := strings.Join(alert.Digest{Tables: []render.Reviewed{raw, gold}}.Message(alert.Flags{}, "", monday).Text, "\n")
	for _, want := range []string{"- s3://lake/raw/orders: a warning", "Most in s3://lake/raw/orders (+2.0 GiB), s3://lake/gold/orders (", "1. s3://lake/gold/orders (", "status s3://lake/gold/orders`"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

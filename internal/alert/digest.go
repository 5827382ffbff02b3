package alert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// WeeklyDigest is the transition of a Digest's notice.
const WeeklyDigest = "weekly-digest"

// What a digest names, so that it fits one post in Slack.
const (
	digestIncidents = 6
	digestTables    = 3
	digestAdvice    = 3
)

// Digest is the week of one owner's tables.
type Digest struct {
	// Series tells this digest from any other of the same owner: those of other weeks, days and configs.
	Series string
	Owner  string
	Tables []render.Reviewed
	// Unread counts the owner's other tables, whose record or history could not be read.
	Unread int
}

// ID is the same whenever the digest is sent again, whatever its tables say by then.
func (d Digest) ID() string { return newID(WeeklyDigest, d.Series, d.Owner) }

// Message words the seven days up to now.
func (d Digest) Message(flags Flags, requestID string, now time.Time) Message {
	details := map[string]any{"tables": len(d.Tables)}
	d.Tables = labelled(d.Tables)
	summary, incidents := d.incidents(now, details)
	lines, only := slices.Concat(incidents, []string{""}, d.storage(now, details), []string{""}, d.advice(flags)), ""
	if d.Owner != "" {
		lines, only = append(lines, ""), " --owner "+render.ShellQuote(d.Owner)
	}
	return Notice{
		ID: d.ID(), Event: WeeklyDigest, Owner: d.Owner, RequestID: requestID, At: now, Details: details,
		Title:    fmt.Sprintf("[%s] %s: %s", WeeklyDigest, cmp.Or(d.Owner, "No owner"), summary),
		Lines:    lines,
		NextStep: "`hudi-sentinel report --out week.html --since 7d" + only + flags.Store + "` writes the page with every table.",
	}.Message()
}

// labelled returns the tables under names that tell them apart.
func labelled(tables []render.Reviewed) []render.Reviewed {
	standings := make([]render.Standing, len(tables))
	for i, table := range tables {
		standings[i] = table.Standing
	}
	tables = slices.Clone(tables)
	for i, label := range render.Labels(standings) {
		tables[i].Report.TableName = label
	}
	return tables
}

func (d Digest) incidents(now time.Time, details map[string]any) (summary string, lines []string) {
	type incident struct {
		render.Incident
		table *render.Reviewed
	}
	var all []incident
	open, young := 0, 0
	for i := range d.Tables {
		table := &d.Tables[i]
		for _, found := range table.Incidents(now) {
			all = append(all, incident{found, table})
			open += oneIf(found.Open)
		}
		young += oneIf(now.Sub(table.Course()[0].At) < render.Week-render.Day)
	}
	slices.SortStableFunc(all, func(a, b incident) int {
		return cmp.Or(oneIf(b.Open)-oneIf(a.Open), b.Severity.Rank()-a.Severity.Rank(), cmp.Compare(b.Lasted, a.Lasted))
	})
	details["incidents"], details["open_incidents"] = len(all), open

	summary, lines = "no incidents", []string{"No audit found a problem in the last seven days."}
	if len(all) > 0 {
		summary, lines = render.Count(len(all), "incident"), []string{"Incidents of the last seven days:"}
	}
	if summary += " in " + render.Count(len(d.Tables), "table"); open > 0 {
		summary += ", " + render.Number(open) + " still open"
	}
	for _, i := range all[:min(len(all), digestIncidents)] {
		lines = append(lines, "- "+incidentLine(*i.table, i.Incident))
	}
	if more := len(all) - digestIncidents; more > 0 {
		lines = append(lines, "- and "+render.Number(more)+" more.")
	}
	if d.Unread > 0 {
		summary += ", and " + render.Number(d.Unread) + " not read"
		lines = append(lines, "This digest leaves out "+render.Count(d.Unread, "table")+" whose record or history could not be read.")
	}
	if young > 0 {
		lines = append(lines, "The history of "+render.Count(young, "table")+" covers only part of the week.")
	}
	return summary, lines
}

func incidentLine(table render.Reviewed, i render.Incident) string {
	what := map[report.Severity]string{report.SeverityCritical: "critical", report.SeverityWarning: "a warning"}[i.Severity]
	line := fmt.Sprintf("%s: %s (%s), ", table.Report.TableName, cmp.Or(what, "unknown"), i.Cause)
	switch {
	case !i.Open:
		return line + "over after " + render.Duration(i.Lasted) + " on " + i.Ended.UTC().Weekday().String() + "."
	case i.Lasted >= render.Week:
		line += "open all week"
	default:
		line += "open for " + render.Duration(i.Lasted)
	}
	if len(table.Snoozes) > 0 {
		line += ", snoozed"
	}
	return line + "."
}

// amounts is some bytes of each of the tables for which they are known.
type amounts struct {
	total  int64
	tables []amount
}

type amount struct {
	name  string
	bytes int64
}

func (a *amounts) add(table render.Reviewed, bytes int64) {
	a.total, a.tables = a.total+bytes, append(a.tables, amount{table.Report.TableName, bytes})
}

// known is the total for programs, which is null if no table was measured.
func (a *amounts) known() *int64 {
	if len(a.tables) == 0 {
		return nil
	}
	return &a.total
}

func (a *amounts) among(all int) string {
	if len(a.tables) == all {
		return ""
	}
	return ", in " + render.Number(len(a.tables)) + " of " + render.Count(all, "table")
}

func (a *amounts) priced() string {
	return render.Bytes(a.total) + ", or " + render.Price(a.total, render.S3StandardPrice) + " a month"
}

func (a *amounts) largest(format func(int64) string) string {
	slices.SortStableFunc(a.tables, func(x, y amount) int { return cmp.Compare(y.bytes, x.bytes) })
	var named []string
	for _, t := range a.tables[:min(len(a.tables), digestTables)] {
		if t.bytes > 0 {
			named = append(named, t.name+" ("+format(t.bytes)+")")
		}
	}
	if len(named) == 0 {
		return ""
	}
	return " Most in " + strings.Join(named, ", ") + "."
}

func (d Digest) storage(now time.Time, details map[string]any) []string {
	var size, growth, reclaimable, dormant amounts
	for _, table := range d.Tables {
		if s := table.Report.Storage; s != nil {
			size.add(table, s.Total.Bytes)
			if reclaimable.add(table, render.Reclaimable(*s)); table.Dormant {
				dormant.add(table, s.Total.Bytes)
			}
		}
		if bytes, known := table.Growth(now); known {
			growth.add(table, bytes)
		}
	}
	details["bytes"], details["growth_bytes"], details["reclaimable_bytes"] = size.known(), growth.known(), reclaimable.known()
	if size.known() == nil {
		return []string{"Size: not measured, since that takes a finished full audit."}
	}
	lines := []string{
		"Size: " + size.priced() + " at S3 Standard's price" + size.among(len(d.Tables)) + ".",
		"Growth: not known, since that takes a full audit at each end of the week.",
		"Reclaimable: nothing.",
	}
	if growth.known() != nil {
		lines[1] = "Growth: " + render.Change(growth.total) + growth.among(len(d.Tables)) + "." + growth.largest(render.Change)
	}
	if reclaimable.total > 0 {
		lines[2] = "Reclaimable: " + reclaimable.priced() + "." + reclaimable.largest(render.Bytes)
	}
	if dormant.total > 0 {
		lines = append(lines, "Dormant: "+render.Count(len(dormant.tables), "table")+" with "+dormant.priced()+"."+dormant.largest(render.Bytes))
	}
	return lines
}

// advice gives no remedy itself: a digest may be read days later, when only a new look at the table is safe to follow.
func (d Digest) advice(flags Flags) []string {
	type piece struct {
		table, key string
		report.Finding
	}
	var all []piece
	for _, table := range d.Tables {
		for _, f := range table.Report.Findings {
			// Remedies are settings for a writer, and a dormant table has none.
			if f.Worth > 0 && !table.Expired && !table.Dormant {
				all = append(all, piece{table.Report.TableName, cmp.Or(table.Key, table.Report.Location), f})
			}
		}
	}
	if len(all) == 0 {
		return []string{"Advice: none."}
	}
	slices.SortStableFunc(all, func(a, b piece) int { return cmp.Compare(b.Worth, a.Worth) })
	lines := []string{"The advice that is worth most:"}
	for i, p := range all[:min(len(all), digestAdvice)] {
		lines = append(lines, fmt.Sprintf("%d. %s (%s): %s That costs about %s of work a day. `hudi-sentinel status %s%s` says what to change.",
			i+1, p.table, p.Code, p.Summary, render.Seconds(float64(p.Worth)), render.ShellQuote(p.key), flags.Store))
	}
	return lines
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

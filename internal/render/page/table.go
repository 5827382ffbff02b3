package page

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// text is users' text, which the page shows as the terminal does.
type text string

func (t text) MarshalText() ([]byte, error) { return []byte(render.Plain(string(t))), nil }

func texts(all []string) []text {
	return mapped(all, func(s string) text { return text(s) })
}

// mapped never returns nil, so the script meets no null in place of a list.
func mapped[T, U any](all []T, convert func(T) U) []U {
	out := make([]U, len(all))
	for i, item := range all {
		out[i] = convert(item)
	}
	return out
}

// tableData is one table for the script. No field may be omitted, since each becomes a column.
type tableData struct {
	Name     text   `json:"name"`
	Key      text   `json:"key"`
	Stack    text   `json:"stack"`
	Owner    text   `json:"owner"`
	Labels   []text `json:"labels"`
	Status   text   `json:"status"`
	Severity text   `json:"severity"`
	Cause    text   `json:"cause"`
	// Headline and Next are empty where the first finding says the same.
	Headline text    `json:"headline"`
	Next     text    `json:"next"`
	Answers  [3]text `json:"answers"`
	Audited  int64   `json:"audited"`
	// Expired is the stored status, if the record has expired.
	Expired text   `json:"expired"`
	Snoozes []text `json:"snoozes"`
	Dormant bool   `json:"dormant"`

	Findings []findingData `json:"findings"`
	Pending  []pendingData `json:"pending"`
	Notes    []text        `json:"notes"`
	Facts    [][2]text     `json:"facts"`
	Timeline *timelineData `json:"timeline"`
	Rhythm   *rhythmData   `json:"rhythm"`
	// SchemaChanges holds each one's minutes before now, its severity and what it did, newest first.
	SchemaChanges [][3]any `json:"schemaChanges"`

	// Shares holds the files and bytes of each of render.Shares, and last of the files that are left out. It is null if not measured.
	Shares     [][2]int64 `json:"shares"`
	Growth     *int64     `json:"growth"`
	Partitions int        `json:"partitions"`
	// Heaviest holds each partition's name, bytes and reclaimable bytes.
	Heaviest  [][3]any `json:"heaviest"`
	FileSizes []int    `json:"fileSizes"`
	// Checked is the percentage of the live bytes whose contents audits have read.
	Checked *int64 `json:"checked"`

	Periods [][3]any `json:"periods"`
	Sizes   []int64  `json:"sizes"`

	Abridged bool `json:"abridged"`
}

type findingData struct {
	Code        text   `json:"code"`
	Severity    text   `json:"severity"`
	Effect      bool   `json:"effect,omitempty"` // of the finding before it that is none
	Worth       int64  `json:"worth,omitempty"`
	Summary     text   `json:"summary"`
	Remedy      text   `json:"remedy"`
	Threshold   text   `json:"threshold,omitempty"`
	DoNotDelete text   `json:"doNotDelete,omitempty"`
	Evidence    []text `json:"evidence,omitempty"`
	Instants    []text `json:"instants,omitempty"`
	Paths       []text `json:"paths,omitempty"`
}

type pendingData struct {
	Tone   report.Severity `json:"tone"`
	Line   text            `json:"line"`
	Reason text            `json:"reason"`
}

func newTableData(table Table, now time.Time, axis axis) tableData {
	r := table.Current()
	d := tableData{
		Name: text(r.TableName), Key: text(cmp.Or(table.Key, r.Location)), Stack: text(table.Stack), Owner: text(table.Owner),
		Labels: mapped(slices.Sorted(maps.Keys(table.Labels)), func(key string) text { return text(key + "=" + table.Labels[key]) }),
		Status: text(table.Status()), Severity: text(table.Severity()), Cause: text(table.Cause()),
		Headline: text(table.Headline()), Next: text(table.NextStep()),
		Answers: [3]text{text(r.Readable), text(r.Writable), text(r.Fresh)},
		Audited: secondsBefore(now, r.AuditTimestamp), Snoozes: texts(table.Snoozes), Dormant: table.Dormant,
		Findings: findings(table.Standing), Notes: texts(r.Notes), Timeline: newTimelineData(r, now), Rhythm: newRhythmData(r.Writes, now),
		Pending: mapped(r.Pending[:min(len(r.Pending), report.MaxSample)], func(p report.Pending) pendingData {
			return pendingData{tone(p.Verdict), text(render.PendingLine(p)), text(p.Reason)}
		}),
		Periods: periods(table, now), Sizes: axis.sizes(table, now),
	}
	if table.Expired {
		d.Expired = text(table.Report.Status)
	}
	if len(d.Findings) > 0 && d.Findings[0].Summary == d.Headline && d.Findings[0].Remedy == d.Next {
		d.Headline, d.Next = "", ""
	}
	for _, fact := range table.Facts() {
		if fact.Value != string(d.Key) {
			d.Facts = append(d.Facts, [2]text{text(fact.Label), text(fact.Value)})
		}
	}
	if s := r.Storage; s != nil {
		d.Shares = mapped(append(render.Shares(*s), render.Share{Usage: s.Foreign}), func(s render.Share) [2]int64 { return [2]int64{int64(s.Files), s.Bytes} })
		d.Partitions = s.Partitions
		d.Heaviest = mapped(s.HeaviestPartitions, func(p report.PartitionUsage) [3]any {
			return [3]any{text(p.Partition), p.Total.Bytes, p.Uncleaned.Bytes}
		})
	}
	if p := r.Performance; p != nil && p.FileSizes != nil {
		d.FileSizes = p.FileSizes.Histogram
	}
	if r.Schema != nil {
		d.SchemaChanges = mapped(r.Schema.Changes, func(c report.SchemaChange) [3]any {
			return [3]any{secondsBefore(now, c.At) / 60, text(c.Severity), text(c.String())}
		})
		slices.Reverse(d.SchemaChanges)
	}
	if growth, known := table.Growth(now); known {
		d.Growth = &growth
	}
	if v := r.Verified; v != nil && v.LiveBytes > 0 {
		d.Checked = new(100 * (v.LiveBytes - v.UnreadBytes) / v.LiveBytes)
	}
	return d
}

// findings lists a failure and the incidents, whichever leads the headline first. Advice comes by its worth.
func findings(table render.Standing) []findingData {
	all, incidents := []findingData{}, verdict.Incidents(table.Report.Findings)
	if mild := slices.IndexFunc(incidents, func(i verdict.Incident) bool { return i.Severity() == report.SeverityInfo }); mild >= 0 {
		slices.SortStableFunc(incidents[mild:], func(a, b verdict.Incident) int { return cmp.Compare(b.Cause.Worth, a.Cause.Worth) })
	}
	for _, incident := range incidents {
		for i, f := range append([]report.Finding{incident.Cause}, incident.Effects...) {
			all = append(all, findingData{
				Code: text(f.Code), Severity: text(f.Severity), Effect: i > 0, Worth: f.Worth, Summary: text(f.Summary), Remedy: text(table.Remedy(f.Remedy)),
				Threshold: text(f.Threshold), DoNotDelete: text(f.DoNotDelete), Evidence: texts(f.Evidence), Instants: texts(f.Instants), Paths: texts(f.Paths),
			})
		}
	}
	if f := table.Report.Failure; f != nil {
		at := len(all)
		if table.Cause() == string(f.Kind) {
			at = 0
		}
		all = slices.Insert(all, at, findingData{Code: text(f.Kind), Severity: text(report.SeverityUnknown), Summary: text(render.Unfinished + f.Message), Remedy: text(table.Remedy(f.Remedy))})
	}
	return all
}

// abridge drops the details and samples, which are most of a table's bytes, and keeps every verdict, remedy and total.
func (d *tableData) abridge() {
	d.Abridged = true
	for i := range d.Findings {
		f := &d.Findings[i]
		f.Evidence, f.Instants, f.Paths = nil, nil, nil
	}
	for i := range d.Pending {
		d.Pending[i].Reason = ""
	}
	d.Facts, d.Timeline, d.Rhythm, d.Heaviest, d.FileSizes = [][2]text{}, nil, nil, nil, nil
}

func secondsBefore(now, t time.Time) int64 { return now.Unix() - t.Unix() }

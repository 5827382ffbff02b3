package render

import (
	"cmp"
	"encoding/json"
	"io"
	"strconv"
	"time"

	"hudi-sentinel/internal/report"
)

// Namespace holds the sentinel's CloudWatch metrics.
const Namespace = "HudiSentinel"

const maxDimensionLength = 1024

// EMFOptions adjusts EMF.
type EMFOptions struct {
	Stack string
	// PerTable adds metrics with a Table dimension. CloudWatch bills for each.
	PerTable bool
	// Duration is how long the audit took, or 0 if it was not timed.
	Duration time.Duration
	// Now stamps the metrics. The zero time means the report's own.
	Now time.Time
}

// EMF writes one log line that CloudWatch turns into the metrics of one audit.
func EMF(w io.Writer, r report.Report, opts EMFOptions) error {
	line := newEMFLine(opts.Stack)
	fleet := []metric{
		{"Audits", "Count", 1},
		{"AuditFailures", "Count", oneIf(r.Failure != nil)},
		{"CriticalAudits", "Count", oneIf(r.Severity == report.SeverityCritical)},
		{"WarningAudits", "Count", oneIf(r.Severity == report.SeverityWarning)},
	}
	if opts.Duration > 0 {
		fleet = append(fleet, metric{"AuditSeconds", "Seconds", opts.Duration.Seconds()})
	}
	line.add([]string{"Stack"}, fleet)
	// Without the dimension, Table is still a free field to search the logs by.
	line.fields["Table"] = dimension(r.TableName)
	if opts.PerTable {
		line.add([]string{"Stack", "Table"}, tableMetrics(r))
	}
	if opts.Now.IsZero() {
		opts.Now = r.AuditTimestamp
	}
	return line.write(w, opts.Now)
}

// ScheduleEMF writes the metrics of one run of the schedule, which queued that
// many tables.
func ScheduleEMF(w io.Writer, stack string, tables int, now time.Time) error {
	line := newEMFLine(stack)
	line.add([]string{"Stack"}, []metric{{"ScheduleRuns", "Count", 1}, {"TablesScheduled", "Count", float64(tables)}})
	return line.write(w, now)
}

func tableMetrics(r report.Report) []metric {
	metrics := []metric{{"Severity", "None", severityLevel(r.Severity)}}
	if r.AbandonedInflightsCount != nil {
		metrics = append(metrics, metric{"AbandonedWrites", "Count", float64(*r.AbandonedInflightsCount)})
	}
	if s := r.Storage; s != nil {
		metrics = append(metrics,
			metric{"TotalBytes", "Bytes", float64(s.Total.Bytes)},
			metric{"UncleanedBytes", "Bytes", float64(s.Cleanable.Bytes + s.Failed.Bytes)})
	}
	if r.LastWrite != nil {
		metrics = append(metrics, metric{"SecondsSinceLastWrite", "Seconds", max(0, r.AuditTimestamp.Sub(*r.LastWrite).Seconds())})
	}
	return append(metrics, writeMetrics(r)...)
}

// severityLevel numbers a report's severity so that an alarm can use a threshold.
func severityLevel(s report.Severity) float64 {
	return float64(max(0, s.Rank()-report.SeverityInfo.Rank()))
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

type metric struct {
	Name  string
	Unit  string
	Value float64 `json:"-"`
}

type emfDirective struct {
	Namespace  string
	Dimensions [][]string
	Metrics    []metric
}

type emfLine struct {
	fields     map[string]any
	directives []emfDirective
}

func newEMFLine(stack string) *emfLine {
	return &emfLine{fields: map[string]any{"Stack": dimension(stack)}}
}

func (l *emfLine) add(dimensions []string, metrics []metric) {
	l.directives = append(l.directives, emfDirective{Namespace, [][]string{dimensions}, metrics})
	for _, m := range metrics {
		l.fields[m.Name] = m.Value
	}
}

func (l *emfLine) write(w io.Writer, at time.Time) error {
	l.fields["_aws"] = map[string]any{"Timestamp": at.UnixMilli(), "CloudWatchMetrics": l.directives}
	return json.NewEncoder(w).Encode(l.fields)
}

// dimension fits a name to CloudWatch, which drops the whole line over a value
// that is empty, too long or not printable ASCII.
func dimension(name string) string {
	quoted := strconv.QuoteToASCII(name)
	ascii := quoted[1 : len(quoted)-1]
	return cmp.Or(ascii[:min(len(ascii), maxDimensionLength)], "unnamed")
}

package render

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// Prometheus writes gauges in the text exposition format. What was not measured
// has no sample. Each table may appear only once.
func Prometheus(w io.Writer, tables []Standing) error {
	var out strings.Builder
	for _, gauge := range gauges {
		name := "hudi_sentinel_" + gauge.name
		header := fmt.Sprintf("# HELP %s %s\n# TYPE %s gauge\n", name, gauge.help, name)
		for _, table := range tables {
			gauge.collect(table, func(value float64, labels ...string) {
				labels = append([]string{"table", table.Report.TableName, "location", locationLabel(table)}, labels...)
				if table.Stack != "" {
					labels = append(labels, "stack", table.Stack)
				}
				fmt.Fprintf(&out, "%s%s{%s} %s\n", header, name, labelSet(labels), strconv.FormatFloat(value, 'f', -1, 64))
				header = ""
			})
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// locationLabel names the server too, where another server's table has the
// location. The two may have one name, and their series would be the same.
func locationLabel(s Standing) string {
	if s.Key != "" && s.Key != storage.AsTyped(s.Report.Location) {
		return s.Key
	}
	return s.Report.Location
}

// sample records one value, with label names and values in turn.
type sample func(value float64, labels ...string)

var gauges = []struct {
	name, help string
	collect    func(Standing, sample)
}{
	{"severity", "0 ok, 1 warning, 2 unknown or expired, 3 critical.", func(s Standing, emit sample) {
		emit(severityLevel(s.Severity()))
	}},
	{"table_info", "Always 1. Its labels hold the status and the owner.", func(s Standing, emit sample) {
		emit(1, "status", s.Status(), "owner", s.Owner)
	}},
	{"answer", "1 for yes and 0 for no. An unknown or expired answer has no sample.", func(s Standing, emit sample) {
		for i, answer := range []report.Answer{s.Report.Readable, s.Report.Writable, s.Report.Fresh} {
			if !s.Expired && answer != report.AnswerUnknown {
				emit(oneIf(answer == report.AnswerYes), "question", []string{"readable", "writable", "fresh"}[i])
			}
		}
	}},
	{"findings", "Findings by code and severity.", func(s Standing, emit sample) {
		countBy(s.Report.Findings, emit, func(f report.Finding) [4]string {
			return [4]string{"code", f.Code, "severity", string(f.Severity)}
		})
	}},
	{"pending_instants", "Pending instants by action and verdict.", func(s Standing, emit sample) {
		countBy(s.Report.Pending, emit, func(p report.Pending) [4]string {
			return [4]string{"action", p.Action, "verdict", string(p.Verdict)}
		})
	}},
	{"storage_bytes", "Bytes of data files by what keeps them.", storageGauge(func(u report.Usage) float64 { return float64(u.Bytes) })},
	{"storage_files", "Data files by what keeps them.", storageGauge(func(u report.Usage) float64 { return float64(u.Files) })},
	{"commits_since_clean", "Commits since the last clean.", func(s Standing, emit sample) {
		if commits := s.Report.CommitsSinceLastClean; commits != nil {
			emit(float64(*commits))
		}
	}},
	{"last_write_timestamp_seconds", "When data was last written.", func(s Standing, emit sample) {
		if at := s.Report.LastWrite; at != nil {
			emit(seconds(*at))
		}
	}},
	{"next_write_due_timestamp_seconds", "When the table's rhythm expects the next write.", nextDue.gauge},
	{"rows", "The table's rows, where that is exact.", rowCount.gauge},
	{"commit_duration_seconds", "How long the newest write took.", commitSeconds.gauge},
	{"event_time_timestamp_seconds", "The latest event time that was committed.", eventTime.gauge},
	{"event_lag_seconds", "How far that was behind when the audit started.", eventLag.gauge},
	{"checkpoint_position", "A streaming writer's position as one number.", checkpointGauge},
	{"audit_timestamp_seconds", "When the audit started.", func(s Standing, emit sample) {
		emit(seconds(s.Report.AuditTimestamp))
	}},
	{"valid_until_timestamp_seconds", "When the stored record expires.", func(s Standing, emit sample) {
		if !s.ValidUntil.IsZero() {
			emit(seconds(s.ValidUntil))
		}
	}},
}

func storageGauge(measure func(report.Usage) float64) func(Standing, sample) {
	return func(s Standing, emit sample) {
		if s.Report.Storage == nil {
			return
		}
		for _, share := range Shares(*s.Report.Storage) {
			emit(measure(share.Usage), "class", share.Class)
		}
	}
}

// countBy emits one sample for each pair of labels, since a repeated series
// makes Prometheus refuse the whole scrape.
func countBy[T any](items []T, emit sample, labelsOf func(T) [4]string) {
	counts := map[[4]string]float64{}
	for _, item := range items {
		counts[labelsOf(item)]++
	}
	for _, item := range items {
		if labels := labelsOf(item); counts[labels] > 0 {
			emit(counts[labels], labels[:]...)
			delete(counts, labels)
		}
	}
}

func seconds(t time.Time) float64 { return float64(t.Unix()) }

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func labelSet(labels []string) string {
	pairs := make([]string, 0, len(labels)/2)
	for i := 0; i+1 < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+`="`+labelEscaper.Replace(Plain(labels[i+1]))+`"`)
	}
	return strings.Join(pairs, ",")
}

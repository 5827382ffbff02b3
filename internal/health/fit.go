package health

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"hudi-sentinel/internal/report"
)

// MaxReportBytes bounds a stored report's JSON. A state holds four of them.
const MaxReportBytes = 48 << 10

const (
	maxLabels     = 50
	maxLabelBytes = 256
	cutNote       = "Shortened to fit the store"
)

// cut is one degree of shortening: how many of each thing stay.
type cut struct{ findings, instants, samples, text int }

// The third degree still keeps a finding of every code, and so the verdict, and
// is always below MaxReportBytes. The last is for alerts that wait in the outbox.
var cuts = []cut{
	{findings: 60, instants: 50, samples: report.MaxSample, text: 2000},
	{findings: 40, instants: 20, samples: 3, text: 600},
	{findings: 30, instants: 5, samples: 1, text: 160},
	{findings: 2, instants: 1, samples: 0, text: 100},
}

// Fit returns r, shortened if its JSON exceeds limit bytes. Counts, figures and
// the verdict stay exact, and a note says what was cut. It does not modify r.
func Fit(r report.Report, limit int) report.Report {
	fitted := r
	for _, c := range cuts {
		if data, err := json.Marshal(fitted); err == nil && len(data) <= limit {
			break
		}
		fitted = c.apply(r)
	}
	return fitted
}

// WasCut reports whether Fit shortened r.
func WasCut(r report.Report) bool {
	return slices.ContainsFunc(r.Notes, func(note string) bool { return strings.HasPrefix(note, cutNote) })
}

func (c cut) apply(whole report.Report) report.Report {
	r := whole
	r.TableName, r.QualifiedName = storedName(r.TableName), storedName(r.QualifiedName)
	r.TableType, r.LatestCleanInstant = c.optional(r.TableType), c.optional(r.LatestCleanInstant)
	if f := r.Failure; f != nil {
		r.Failure = &report.Failure{Kind: f.Kind, Message: c.line(f.Message), Remedy: c.line(f.Remedy)}
	}
	if id := r.Identity; id != nil {
		// Half an identity would read as a changed one, so it stays whole or goes.
		if data, err := json.Marshal(id); err != nil || len(data) > 16*c.text {
			r.Identity = nil
		}
	}
	r.Schema = c.schema(r.Schema)
	r.Findings = mapped(keepFindings(r.Findings, c.findings), c.finding)
	r.Pending = mapped(keepPending(r.Pending, c.instants), func(p report.Pending) report.Pending {
		p.Instant, p.Action, p.Reason, p.Target = c.line(p.Instant), c.line(p.Action), c.line(p.Reason), c.line(p.Target)
		return p
	})
	r.AbandonedInstants = c.lines(r.AbandonedInstants, c.instants)
	r.AbandonedInflightsDetail = mapped(first(r.AbandonedInflightsDetail, c.instants), func(d report.AbandonedInflight) report.AbandonedInflight {
		d.Instant, d.Action, d.File = c.line(d.Instant), c.line(d.Action), c.line(d.File)
		return d
	})
	r.Timeline = mapped(r.Timeline[max(0, len(r.Timeline)-c.instants):], func(i report.Instant) report.Instant {
		i.Instant, i.Action = c.line(i.Instant), c.line(i.Action)
		return i
	})
	if c.samples == 0 {
		r.Writes = nil // no gate reads an alert
	}
	r.AffectedPartitions = c.lines(r.AffectedPartitions, c.samples)
	if r.Storage != nil {
		storage := *r.Storage
		storage.HeaviestPartitions = mapped(first(storage.HeaviestPartitions, c.samples), func(p report.PartitionUsage) report.PartitionUsage {
			p.Partition = c.line(p.Partition)
			return p
		})
		r.Storage = &storage
	}
	r.Notes = append(c.lines(r.Notes, c.samples), fmt.Sprintf(
		"%s: it keeps %d of %d findings, %d of %d pending instants, %d of each sample and %d bytes of each text. `hudi-sentinel audit` shows everything.",
		cutNote, len(r.Findings), len(whole.Findings), len(r.Pending), len(whole.Pending), c.samples, c.text))
	return r
}

func (c cut) finding(f report.Finding) report.Finding {
	f.Summary, f.Remedy = c.line(f.Summary), c.line(f.Remedy)
	f.Threshold, f.DoNotDelete = c.line(f.Threshold), c.line(f.DoNotDelete)
	f.Instants, f.Paths, f.Evidence = c.lines(f.Instants, c.samples), c.lines(f.Paths, c.samples), c.lines(f.Evidence, c.samples)
	if f.Partitions != nil {
		f.Partitions = c.lines(f.Partitions, c.samples)
	}
	return f
}

func (c cut) line(s string) string { return clip(s, c.text) }

func (c cut) lines(all []string, n int) []string { return mapped(first(all, n), c.line) }

func (c cut) optional(s *string) *string {
	if s == nil {
		return nil
	}
	return new(c.line(*s))
}

// keepFindings prefers one finding of each sort to a second of any.
func keepFindings(all []report.Finding, n int) []report.Finding {
	type sort struct {
		code, cause string
		severity    report.Severity
	}
	seen := map[sort]bool{}
	return keep(all, n, func(f report.Finding) bool {
		key := sort{f.Code, f.CausedBy, f.Severity}
		isNew := !seen[key]
		seen[key] = true
		return isNew
	})
}

// keepPending prefers the instants that are not abandoned, up to half of the
// room: a flood of dead writes must not hide the one that is alive.
func keepPending(all []report.Pending, n int) []report.Pending {
	room := n / 2
	return keep(all, n, func(p report.Pending) bool {
		if p.Verdict == report.VerdictAbandoned {
			return false
		}
		room--
		return room >= 0
	})
}

// keep returns n items in their order, the preferred ones before any other.
func keep[T any](all []T, n int, preferred func(T) bool) []T {
	chosen := make([]bool, len(all))
	for i, item := range all {
		if n > 0 && preferred(item) {
			chosen[i] = true
			n--
		}
	}
	var kept []T
	for i, item := range all {
		if !chosen[i] && n > 0 {
			chosen[i] = true
			n--
		}
		if chosen[i] {
			kept = append(kept, item)
		}
	}
	return kept
}

func first[T any](all []T, n int) []T { return all[:min(len(all), n)] }

// mapped never returns nil, since a report's lists are never null.
func mapped[T, U any](all []T, f func(T) U) []U {
	out := make([]U, len(all))
	for i, item := range all {
		out[i] = f(item)
	}
	return out
}

// clip returns valid UTF-8 that takes about limit bytes at most inside JSON.
func clip(s string, limit int) string {
	s = strings.ToValidUTF8(s, "\uFFFD")
	size := 0
	for i, r := range s {
		switch {
		case r < ' ' || strings.ContainsRune("<>&\u2028\u2029", r):
			size += len(`\u0000`)
		case r == '"' || r == '\\':
			size += 2
		default:
			size += utf8.RuneLen(r)
		}
		if size > limit {
			return s[:i] + "…"
		}
	}
	return s
}

func fitLabels(all map[string]string) map[string]string {
	if len(all) == 0 {
		return nil
	}
	labels := map[string]string{}
	for _, key := range first(slices.Sorted(maps.Keys(all)), maxLabels) {
		if key != "" {
			labels[clip(key, maxLabelBytes/2)] = clip(all[key], maxLabelBytes)
		}
	}
	return labels
}

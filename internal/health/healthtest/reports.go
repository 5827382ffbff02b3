package healthtest

import (
	"path"
	"strings"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// Start is the time from which tests count.
var Start = time.Date(2026, 3, 7, 12, 0, 0, 0, time.UTC)

// Minute returns the time that many minutes after Start.
func Minute(n int) time.Time { return Start.Add(time.Duration(n) * time.Minute) }

// Finished returns an audit that read the table at location, which is named
// after its folder, and found just those findings.
func Finished(location string, depth report.Depth, at time.Time, findings ...report.Finding) health.Audit {
	r := report.New(path.Base(location), location, depth, at)
	r.Findings, r.Identity = findings, &report.Identity{RecordKey: "id", MetadataIndexes: []string{}, Changes: []report.Change{}}
	if depth == report.DepthFull {
		r.Storage = &report.Storage{Total: report.Usage{Files: 3, Bytes: 1<<53 + 1}, HeaviestPartitions: []report.PartitionUsage{}}
		r.UncleanedStorageMB = new(0.25)
	}
	verdict.Conclude(&r)
	return health.Audit{Report: r, NameKnown: true}
}

// Failed returns an audit that could not read the table, nor its name.
func Failed(location string, depth report.Depth, at time.Time, kind report.FailureKind) health.Audit {
	r := report.New(path.Base(location), location, depth, at)
	r.Failure = &report.Failure{Kind: kind, Message: "The audit failed.", Remedy: "Mend the cause."}
	return health.Audit{Report: r}
}

// Finding returns a finding that either depth can raise and clear.
func Finding(code string, severity report.Severity, instants ...string) report.Finding {
	return report.Finding{
		Code: code, Severity: severity, Summary: "Summary of " + code + ".", Remedy: "Remedy for " + code + ".",
		Instants: append([]string{}, instants...), Paths: []string{}, Evidence: []string{}, Hurts: []report.Party{},
		Count: 1, Depth: report.DepthTimeline,
	}
}

// Huge returns an audit with far more of everything than an item can hold, in
// text that JSON makes six times longer.
func Huge(location string, depth report.Depth, at time.Time) health.Audit {
	long := strings.Repeat("<\x01é", 200)
	many := make([]string, 100)
	for i := range many {
		many[i] = long
	}
	findings := make([]report.Finding, 70)
	for i := range findings {
		f := Finding("code-"+strings.Repeat("x", i%23), report.SeverityCritical, many[:report.MaxSample]...)
		f.Summary, f.Remedy, f.Threshold, f.DoNotDelete, f.Paths, f.Evidence = long, long, long, long, many[:3], many[:3]
		findings[i] = f
	}
	a := Finished(location, depth, at, findings...)
	r := &a.Report
	r.Notes, r.AffectedPartitions, r.AbandonedInstants, r.AbandonedInflightsCount = many, many, many, new(len(many))
	r.Identity.RecordKey, r.TableType, a.Owner, a.Labels = long+long, &long, long, map[string]string{}
	r.Schema = &report.Schema{Columns: map[string]string{long: long}}
	for i := range many {
		r.Schema.Changes = append(r.Schema.Changes, report.SchemaChange{Column: long, Was: long, From: long, To: long})
		r.Pending = append(r.Pending, report.Pending{Instant: long, Verdict: report.VerdictAbandoned, Reason: long})
		r.Timeline = append(r.Timeline, report.Instant{Instant: long})
		r.AbandonedInflightsDetail = append(r.AbandonedInflightsDetail, report.AbandonedInflight{File: long})
		a.Labels[strings.Repeat("k", i)] = long
	}
	return a
}

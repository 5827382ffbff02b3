package audit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// drawnInstants is how many of the newest instants a report carries.
const drawnInstants = 40

// outcome judges what was read before err stopped the reading.
func (r *reader) outcome(err error) Outcome {
	if r.judged {
		r.followWrites()
	}
	outcome := Outcome{Report: r.report(err)}
	if r.judged {
		outcome.Review = check.ReviewLosses(&r.facts)
	}
	if r.history != nil {
		outcome.Archive = r.history.Summaries
	}
	if outcome.Review.Full {
		outcome.Memo = new(r.nextMemo())
		outcome.Review.Include(r.Seen)
		outcome.Memo.Writes, outcome.Memo.Counted = r.writeLog, r.facts.Writes.Through
	}
	loss.Restate(&outcome.Report, loss.Reconcile(r.Losses, outcome.Review))
	check.BlameClock(&r.facts, outcome.Report.Findings)
	verdict.Conclude(&outcome.Report)
	if outcome.Memo != nil {
		outcome.Memo.Old = r.nextVoucher(outcome.Report)
	}
	return outcome
}

func (r *reader) report(err error) report.Report {
	f := &r.facts
	remembered := ""
	if r.Previous != nil {
		remembered = r.Previous.TableName
	}
	name, qualified := Names(r.Settings, f.Properties, remembered)
	out := report.New(name, r.Settings.Location.String(), r.Depth, f.Now)
	out.QualifiedName = qualified
	out.Notes = append(out.Notes, r.notes...)
	out.SeverityOverrides = r.Settings.SeverityOverrides()
	if r.Previous != nil {
		out.Identity = r.Previous.Identity
	}
	if f.Properties != nil {
		out.TableType, out.TableVersion = &f.Properties.Type, &f.Properties.Version
	}
	if restore, running := f.RunningRestore(); running && err == nil {
		err = fmt.Errorf("restore %s %w", restore, errRestoring)
	}
	if err != nil {
		out.Failure = FailureOf(err)
		if errors.Is(err, errNoTable) && !r.Settings.Location.IsLocal() {
			out.Failure.Remedy = loss.OfferUndelete(out.Failure.Remedy+" If it was deleted by accident, look in the bucket's versions.", out.Location)
		}
		for i := range f.Pending {
			if pending := &f.Pending[i]; pending.RollbackSafe {
				pending.RollbackSafe, pending.Reason = false, pending.Reason+"; no rollback, because the audit did not finish"
			}
		}
	}
	if r.judged || f.PropertiesErr != nil || len(f.Archived) > 0 {
		out.Findings = check.Run(f)
	}
	if r.judged {
		describeTimeline(&out, f)
		r.describeRows(out.Timeline, err == nil)
		describePending(&out, f)
		out.MetadataTableStatus = new(metadataStatus(f, out.Findings))
	}
	if out.Writes = f.Writes; err != nil || !r.judged {
		out.Writes = r.previousWrites()
	}
	if f.Schema != nil && err == nil {
		out.Schema = new(*f.Schema)
		out.Schema.Changes = report.WorstChanges(check.RecentChanges(f), report.MaxSchemaChanges)
	}
	if r.judged && r.skimmed {
		r.recallTheRest(&out)
	}
	if f.Files != nil {
		describeStorage(&out, f)
	}
	return out
}

const lateInstants = 5

func describeTimeline(out *report.Report, f *check.Facts) {
	out.Identity, out.Fresh = f.Identity, check.Fresh(f)
	out.Retention = &report.Retention{Policy: f.Retention.Name, Value: f.Retention.Value, Source: f.Retention.Source}
	if !f.LastWrite.IsZero() {
		out.LastWrite = new(f.LastWrite.UTC())
	}
	age := check.SinceLastClean(f.Ledger.Timeline)
	out.LatestCleanInstant, out.CommitsSinceLastClean = new(cmp.Or(age.Instant, "none")), &age.Commits
	if age.Instant != "" {
		out.CleanAgeHours = twoDecimals(max(f.Now.Sub(age.Since), 0).Hours())
	}
	instants := f.Latest.Timeline.Instants
	first := max(len(instants)-drawnInstants, 0)
	// An older instant that completed late must show, to end the findings that it caused.
	late := slices.DeleteFunc(slices.Clone(instants[:first]), func(i timeline.Instant) bool {
		return !i.Done() || !i.Modified().After(instants[first].Modified())
	})
	for _, instant := range slices.Concat(late[:min(len(late), lateInstants)], instants[first:]) {
		out.Timeline = append(out.Timeline, report.Instant{
			Instant: instant.Time, Action: string(instant.Action), State: string(instant.State), Modified: instant.Modified().UTC(),
		})
	}
}

func describePending(out *report.Report, f *check.Facts) {
	out.Pending = f.Pending
	for _, pending := range f.Pending {
		if pending.Verdict != report.VerdictAbandoned {
			continue
		}
		instant, _ := f.Latest.Timeline.Find(pending.Instant, timeline.Action(pending.Action))
		out.AbandonedInstants = append(out.AbandonedInstants, pending.Instant)
		out.AbandonedInflightsDetail = append(out.AbandonedInflightsDetail, report.AbandonedInflight{
			Instant: pending.Instant, Action: pending.Action, State: pending.State, AgeHours: pending.IdleHours, File: instant.File().Key,
		})
	}
	out.AbandonedInflightsCount = new(len(out.AbandonedInstants))
}

func describeStorage(out *report.Report, f *check.Facts) {
	usage, partitions := f.Files.Storage, f.Files.Uncleaned
	uncleaned := float64(usage.Cleanable.Bytes + usage.Failed.Bytes)
	out.StorageFigures = report.StorageFigures{
		CleanSLABreached:        new(raised(out.Findings, report.CodeCleanOverdue)),
		UncleanedFilesCount:     new(usage.Cleanable.Files + usage.Failed.Files),
		UncleanedStorageMB:      twoDecimals(uncleaned / (1 << 20)),
		BloatRatioPercent:       twoDecimals(100 * uncleaned / float64(max(usage.Total.Bytes, 1))),
		AffectedPartitions:      append([]string{}, partitions[:min(len(partitions), report.MaxPartitions)]...),
		AffectedPartitionsCount: new(len(partitions)),
		Storage:                 &usage,
		Performance:             check.Measure(f),
	}
	if f.Contents != nil {
		out.Verified = &f.Contents.Read
	}
}

func metadataStatus(f *check.Facts, findings []report.Finding) report.MetadataStatus {
	switch {
	case f.Metadata == nil:
		return report.MetadataAbsent
	case raised(findings, report.CodeMetadataDrift):
		return report.MetadataInconsistent
	case raised(findings, report.CodeMetadataLag):
		return report.MetadataLagging
	case f.Files == nil || f.Files.Drift == nil:
		return report.MetadataUnverified
	default:
		return report.MetadataHealthy
	}
}

func raised(findings []report.Finding, code string) bool {
	return slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Code == code && f.Severity != report.SeverityInfo })
}

func twoDecimals(value float64) *float64 { return new(math.Round(value*100) / 100) }

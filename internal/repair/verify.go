package repair

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

// baselineCommits keeps a baseline well inside a workflow's payload limit.
const baselineCommits = 3000

func (v *view) baseline() Baseline {
	b := Baseline{
		TableVersion:    *v.report.TableVersion,
		MetadataIndexes: sortedSet(v.report.Identity.MetadataIndexes),
		Damage:          damage(v.report),
		Newest:          lastTime(v.data.Instants),
		Cleanable:       v.report.Storage.Cleanable.Files,
	}
	commits := v.data.Commits()
	for _, commit := range commits[max(0, len(commits)-baselineCommits):] {
		b.Commits = append(b.Commits, commit.Time)
	}
	for _, instant := range v.metadata.Instants {
		if instant.Modified().After(b.MetadataWritten) {
			b.MetadataWritten = instant.Modified()
		}
	}
	for _, p := range v.report.Pending {
		if p.Action == "clean" {
			b.StoppedCleans = append(b.StoppedCleans, p.Instant)
		}
	}
	return b
}

func damage(r report.Report) map[string]int {
	counts := map[string]int{}
	for _, f := range r.Findings {
		// A dead writer's lock outlasts the rollback of its write, and harms no data.
		if f.Severity == report.SeverityCritical && f.Code != report.CodeStaleLock && f.Code != report.CodeAbandonedWrite && f.CausedBy != report.CodeAbandonedWrite {
			counts[f.Code] += max(f.Count, 1)
		}
	}
	return counts
}

// JobEnd is what the engine says of a job. It explains a verdict and never decides one in the job's favour.
type JobEnd struct {
	// Problem is empty if the job reported success.
	Problem string
	// Refused is true if the job's own checks stopped it.
	Refused bool
}

// Verify audits the table again and judges the repair from storage.
func Verify(ctx context.Context, table Table, cleared Clearance, job JobEnd) Verdict {
	v, err := table.look(ctx, cleared.Instants)
	if err != nil {
		return Verdict{Result: Unverified, Reason: strings.TrimSpace(fmt.Sprintf("The table could not be read after the job: %v. %s", err, job.Problem))}
	}
	if harm := v.harm(cleared); harm != "" {
		return Verdict{Result: Unverified, Reason: strings.TrimSpace(harm + " " + job.Problem), Harm: true}
	}
	var done, undone string
	switch cleared.Operation {
	case Rollback:
		done, undone = v.rolledBack(cleared.Instants)
	case Clean:
		done, undone = v.cleaned(cleared.Before)
	default:
		done, undone = v.rebuilt(cleared.Before)
	}
	switch {
	case undone == "":
		return Verdict{Result: Repaired, Reason: done}
	case job.Refused:
		return Verdict{Result: Refused, Reason: job.Problem}
	case job.Problem != "":
		return Verdict{Result: Failed, Reason: job.Problem + " " + undone}
	default:
		return Verdict{Result: Unverified, Reason: "The job reported success, but storage disagrees. " + undone}
	}
}

// harm names the first thing that the table has lost, if any.
func (v *view) harm(cleared Clearance) string {
	before, now := cleared.Before, v.baseline()
	for _, instant := range cleared.Instants {
		if v.committed(instant) && v.undoneBy[instant] != "" {
			return fmt.Sprintf("%s completed while rollback %s undid it, so its data may be gone. Write it again.", instant, v.undoneBy[instant])
		}
	}
	for _, commit := range before.Commits {
		// Compaction and clustering retry under one time, so an old rollback may name a sound commit.
		undone := v.undoneBy[commit] > before.Newest
		if undone || !v.committed(commit) && !v.maybeArchived(commit) {
			return fmt.Sprintf("Commit %s was lost while the job ran.", commit)
		}
	}
	if now.TableVersion != before.TableVersion {
		return fmt.Sprintf("The table version changed from %d to %d while the job ran.", before.TableVersion, now.TableVersion)
	}
	if !slices.Equal(now.MetadataIndexes, before.MetadataIndexes) {
		return fmt.Sprintf("The metadata table's partitions changed from %v to %v while the job ran.", before.MetadataIndexes, now.MetadataIndexes)
	}
	for _, code := range slices.Sorted(maps.Keys(now.Damage)) {
		if now.Damage[code] > before.Damage[code] {
			return fmt.Sprintf("The table has new damage (%s): %s", code, summarize(v.report, "", code))
		}
	}
	return ""
}

// The next three return either what was done or what was not.

func (v *view) rolledBack(instants []string) (done, undone string) {
	var proofs []string
	for _, instant := range instants {
		_, pending := v.data.Write(instant)
		switch left := v.leftovers[instant]; {
		case v.committed(instant):
			return "", fmt.Sprintf("%s completed after all, and was not rolled back.", instant)
		case pending:
			return "", fmt.Sprintf("%s is still on the timeline.", instant)
		case v.undoneBy[instant] == "":
			return "", fmt.Sprintf("No completed rollback names %s.", instant)
		case left.count > 0:
			return "", fmt.Sprintf("Data files of %s remain (%d, such as %s); `hudi-sentinel sweep` can remove them.", instant, left.count, left.example)
		}
		proofs = append(proofs, fmt.Sprintf("Rollback %s undid %s.", v.undoneBy[instant], instant))
	}
	return strings.Join(proofs, " ") + " The files are gone, and the commits, table version and indexes are as before.", ""
}

func (v *view) cleaned(before Baseline) (done, undone string) {
	for _, clean := range before.StoppedCleans {
		if instant, ok := v.data.Find(clean, timeline.ActionClean); ok && !instant.Done() {
			return "", fmt.Sprintf("Clean %s is still pending.", clean)
		}
	}
	left, latest := v.report.Storage.Cleanable.Files, lastTime(v.data.Completed(timeline.ActionClean))
	switch {
	case latest <= before.Newest && !slices.Contains(before.StoppedCleans, latest):
		return "", "No new clean has completed."
	// A write since the baseline makes more files cleanable, so the counts no longer compare.
	case left > 0 && left >= before.Cleanable && lastTime(v.data.Commits()) <= before.Newest:
		return "", fmt.Sprintf("%d files are still cleanable.", left)
	}
	return fmt.Sprintf("Clean %s completed. Cleanable files went from %d to %d, and no commit was lost.", latest, before.Cleanable, left), ""
}

func (v *view) rebuilt(before Baseline) (done, undone string) {
	old := slices.ContainsFunc(v.metadata.Instants, func(i timeline.Instant) bool { return !i.Modified().After(before.MetadataWritten) })
	switch status := v.report.MetadataTableStatus; {
	case old:
		return "", "The old metadata table is still there."
	case status == nil || *status != report.MetadataHealthy:
		return "", "The new metadata table could not be shown to agree with storage."
	}
	return "The metadata table is new, has the same indexes, and agrees with storage.", ""
}

package repair

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/report"
)

// baselineCommits keeps a baseline well inside a workflow's payload limit.
const baselineCommits = 3000

func (v *view) baseline() Baseline {
	b := Baseline{
		TableVersion:    *v.report.TableVersion,
		MetadataIndexes: sortedSet(v.report.Identity.MetadataIndexes),
		Damage:          damage(v.report),
		ReadAll:         v.report.Verified != nil && v.report.Verified.UnreadFiles == 0,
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
	if cleared.Operation.kind() == nil {
		return Verdict{Result: Unverified, Reason: fmt.Sprintf("This release cannot verify the operation %q.", cleared.Operation)}
	}
	v, err := table.look(ctx, cleared.Instants)
	if err != nil {
		return Verdict{Result: Unverified, Reason: strings.TrimSpace(fmt.Sprintf("The table could not be read after the job: %v. %s", err, job.Problem))}
	}
	k := cleared.Operation.kind()
	if harm := cmp.Or(k.harm(v, cleared), v.harm(cleared.Before)); harm != "" {
		return Verdict{Result: Unverified, Reason: strings.TrimSpace(harm + " " + job.Problem), Harm: true}
	}
	done, undone := k.verify(v, cleared)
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
func (v *view) harm(before Baseline) string {
	now := v.baseline()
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
		if now.Damage[code] > before.Damage[code] && !v.mayBeOld(code, before) {
			return fmt.Sprintf("The table has new damage (%s): %s", code, summarize(v.report, "", code))
		}
	}
	return ""
}

// mayBeOld reports whether a finding could rest on contents that the guard's audit did not reach.
func (v *view) mayBeOld(code string, before Baseline) bool {
	if before.ReadAll || code != report.CodeCorruptFile && code != report.CodeDuplicateKeys {
		return false
	}
	finding, _ := find(v.report.Findings, func(f report.Finding) bool { return f.Code == code })
	for _, files := range v.written {
		if code == report.CodeCorruptFile && len(Without(finding.Paths, files)) < len(finding.Paths) {
			return false
		}
	}
	return true
}

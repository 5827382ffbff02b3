package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// Advice is held to the guard's rules: a finding names a repair only if the guard
// would allow it, and otherwise says what stands in the way.

// draft is the report that some findings and losses would make. Without a listing of its own,
// an audit goes by what the last full one found.
func (f *Facts) draft(findings []report.Finding, losses []loss.Loss) report.Report {
	if f.Ledger == nil {
		return report.Report{}
	}
	r := report.Report{Identity: f.Identity, TableVersion: &f.Properties.Version, Pending: f.Pending, Findings: slices.Clone(findings)}
	loss.Restate(&r, losses)
	if f.Files == nil && f.Previous != nil {
		for _, earlier := range f.Previous.Findings {
			if earlier.Depth == report.DepthFull {
				r.Findings = append(r.Findings, earlier)
			}
		}
	}
	verdict.Conclude(&r)
	return r
}

// lacksData reports whether committed files or rows are gone, so that old versions and failed writes may hold their only copy.
func (f *Facts) lacksData() bool {
	return slices.ContainsFunc(f.standing.Findings, func(other report.Finding) bool {
		bookkeeping := other.Severity == report.SeverityWarning && !other.Loss // a file of the archive, or a marker
		return other.Code == report.CodeMissingFile && !bookkeeping || other.Code == report.CodeCorruptFile || other.Loss && other.Severity == report.SeverityCritical
	})
}

// against returns why nobody should repair the table now, with whatever tool, or "".
func (f *Facts) against(rules func(report.Report) *verdict.Obstacle) string {
	if len(f.ForeignPlans) > 0 {
		return "No repair is safe while a pending plan names another place."
	}
	if obstacle := cmp.Or(verdict.AgainstAnyRepair(f.standing), rules(f.standing)); obstacle != nil {
		return obstacle.Reason
	}
	return ""
}

// offer returns ours, which names a repair, if the job can run it. A table that is too old for the job gets theirs.
func (f *Facts) offer(ours, theirs string) string {
	switch obstacle := verdict.AgainstTheJob(f.standing, f.Settings.HoodieProperties); {
	case obstacle != nil && obstacle.Rule == verdict.RuleVersion:
		return theirs
	case obstacle != nil:
		return obstacle.Reason + " Then audit again for the repair."
	case !f.Properties.UTC() && f.Settings.WriterTimezone == "":
		return ours + " Add `--writer-timezone` with the zone of the writer's JVM."
	default:
		return ours
	}
}

// rollbackAdvice says how to undo a write. Naming it to the command vouches that its writer will never commit it.
func (f *Facts) rollbackAdvice(lead string, named ...string) string {
	switch reason := f.against(verdict.AgainstRollback); {
	case reason != "":
		return reason
	case f.lacksData():
		return "Stop the writers, and roll nothing back while committed data is missing: this write's files may hold the only copy."
	case len(f.Latest.Timeline.Unknown) > 0:
		return "Leave it to the writer's own Hudi release: the timeline holds an action that this release does not know."
	}
	var flags []string
	for _, instant := range named {
		flags = append(flags, "--instant", instant)
	}
	return f.offer(lead+": "+f.command("repair", flags...)+" prints the plan, and `--apply` carries it out.",
		fmt.Sprintf("%s by running a write on the writer's own Hudi release, which undoes failed ones. A newer release would upgrade this version %d table.", lead, f.Properties.Version))
}

// unlessUnsafeToClean returns advice that leads to a clean, or else what stands in its way.
func (f *Facts) unlessUnsafeToClean(advice string) string {
	if f.lacksData() {
		return "Keep the cleaner paused while committed data is missing: old versions may hold the only copy."
	}
	return cmp.Or(f.against(verdict.AgainstClean), advice)
}

// rebuildAdvice says how to get a new metadata table.
func (f *Facts) rebuildAdvice(lead string) string {
	if f.lacksData() {
		return "Settle the missing data first: a rebuild would hide the loss."
	}
	if f.Files == nil {
		return "A full audit says whether it is safe to rebuild the metadata table: " + f.command("audit") + "."
	}
	if reason := f.against(verdict.AgainstRebuild); reason != "" {
		return "The metadata table needs a rebuild, which cannot run yet. " + reason
	}
	byHand := lead + " with the writer's own Hudi release: run `metadata delete` in hudi-cli, and the next write builds a new one."
	if len(f.Identity.MetadataIndexes) == 0 {
		return byHand
	}
	return f.offer(lead+": "+f.command("repair", "--operation", "rebuild-metadata")+".", byHand)
}

// aboutForeignPlan rewrites a finding on pending instants if the plan of one names another place.
func (f *Facts) aboutForeignPlan(finding *report.Finding) bool {
	for _, plan := range f.ForeignPlans {
		if slices.Contains(finding.Instants, plan.Time) {
			finding.Summary = fmt.Sprintf("The %s %s is pending, and its plan names files in %.300s, not in this table.", plan.Action, plan.Time, plan.Place)
			finding.Remedy = fmt.Sprintf("Do not resume it, and run no writer or cleaner here: Hudi resumes the stored plan as it stands, and would change %.300s. "+
				"If this table was copied or moved from there, let the %s finish there and copy again, or move that instant's pending files out of this table's timeline so that Hudi plans anew. "+
				"If that place is another name for this table, audit it by that name.", plan.Place, plan.Action)
			finding.Evidence = slices.Insert(finding.Evidence, 0, fmt.Sprintf("its plan names %.300s", plan.Path))
			finding.DoNotDelete = "The files that the plan names. They belong to the other table."
			return true
		}
	}
	return false
}

// warnOfForeignPlan goes before every other remedy, because any Hudi job would resume that plan.
func (f *Facts) warnOfForeignPlan(findings []report.Finding) {
	warning := f.ForeignPlanWarning()
	for i, finding := range findings {
		if warning != "" && finding.Severity != report.SeverityInfo && !strings.HasPrefix(finding.Remedy, "Do not resume it") {
			findings[i].Remedy = warning + " " + finding.Remedy
		}
	}
}

// ForeignPlanWarning names a pending plan that would act in another place, or is "".
func (f *Facts) ForeignPlanWarning() string {
	if len(f.ForeignPlans) == 0 {
		return ""
	}
	plan := f.ForeignPlans[0]
	return fmt.Sprintf("The plan %s names files in %.300s, and Hudi would resume it there. If this table is a copy, run no Hudi job on it until you have moved that %s's pending files out of its timeline.",
		plan.RequestedFile.Key, plan.Place, plan.Action)
}

// IndexBuild is a build of the metadata table's indexes that a write began before its own work.
type IndexBuild struct {
	// Indexes are the unfinished ones, if their folders or the properties name them.
	Indexes []string
	// Pending is its instant in the metadata table, if it got that far.
	Pending *timeline.Instant
}

// blameIndexBuild rewrites a finding on failed writes if the writer died building an index.
func (f *Facts) blameIndexBuild(finding *report.Finding) bool {
	build := f.IndexBuild
	if build == nil {
		return false
	}
	index := "the metadata table's " + cmp.Or(strings.Join(build.Indexes, " and "), "new index")
	finding.Summary += " The writer died while it was building " + index + "."
	finding.Remedy = "A rollback alone will not help: each retry starts that index build again. Find in the writer's log why it died. " +
		"Then give the job more memory and time, or switch that index off in the writer" + f.from(hudi011, " and build it apart with `HoodieIndexer`.", ".") +
		" The next write undoes the failed one."
	evidence := "hoodie.properties says that " + index + " is being built, and no indexing is pending"
	if build.Pending != nil {
		evidence = "the build is pending as " + build.Pending.File().Key
	}
	finding.Evidence = slices.Insert(finding.Evidence, 0, evidence)
	return true
}

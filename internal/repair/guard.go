package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi/storedplan"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// Guard audits the table afresh and decides what part of the plan may run.
// Exactly one of its results is nil.
func Guard(ctx context.Context, table Table, plan Plan) (*Clearance, *Refusal) {
	v, err := table.look(ctx, nil)
	if err != nil {
		return nil, refuse(RuleUnreadable, "The table could not be read in full: %v.", err)
	}
	return v.guard(ctx, table, plan)
}

func (v *view) guard(ctx context.Context, table Table, plan Plan) (*Clearance, *Refusal) {
	if refusal := admit(v.report, table.Settings); refusal != nil {
		return nil, refusal
	}
	if refusal := checkStoredPlans(ctx, table, v); refusal != nil {
		return nil, refusal
	}
	cleared := &Clearance{
		Operation: plan.Operation,
		TableName: v.report.TableName,
		Instants:  []string{},
		Named:     []string{},
		LocalTime: localTime(v.report),
		Before:    v.baseline(),
	}
	var refusal *Refusal
	switch plan.Operation {
	case Rollback:
		refusal = cleared.rollback(v, plan)
	case Clean:
		refusal = cleared.clean(v.report, table.Settings)
	case RebuildMetadata:
		refusal = cleared.rebuild(v)
	default:
		refusal = refuse(RuleBadPlan, "Unknown operation %q.", plan.Operation)
	}
	if refusal == nil {
		refusal = (*Refusal)(verdict.AgainstTheJob(v.report, table.Settings.HoodieProperties))
	}
	if refusal != nil {
		return nil, refusal
	}
	return cleared, nil
}

// admit holds the rules for every operation.
func admit(r report.Report, s config.Settings) *Refusal {
	if against := verdict.AgainstAnyRepair(r); against != nil {
		return (*Refusal)(against)
	}
	if against := verdict.AgainstTheJob(r, s.HoodieProperties); against != nil && against.Rule == RuleVersion {
		return (*Refusal)(against)
	}
	if localTime(r) && s.WriterTimezone == "" {
		return refuse(RuleTimezone, "The table's instants are in its writer's local time, and a repair in another zone can hide later commits. "+
			"Set writer_timezone (--writer-timezone) to the zone of the writer's JVM, such as UTC.")
	}
	return nil
}

// checkStoredPlans looks at the metadata table's plans too, because every repair writes there.
func checkStoredPlans(ctx context.Context, table Table, v *view) *Refusal {
	var (
		foreign     []storedplan.Foreign
		damage, err error
	)
	crash := survive(func() { foreign, damage, err = storedplan.Outside(ctx, table.Settings.Location, v.data, v.metadata) })
	if err = cmp.Or(crash, err, damage); err != nil {
		return refuse(RuleUnreadable, "A stored plan could not be checked: %v.", err)
	}
	if len(foreign) > 0 {
		return refuse(RuleForeignPlan, "The stored plan of %s %s names %.300s, which is outside the table, and Hudi would resume it there. Was the table copied or moved?",
			foreign[0].Action, foreign[0].Time, foreign[0].Path)
	}
	return nil
}

func localTime(r report.Report) bool { return r.Identity.TimelineTimezone != "UTC" }

func (c *Clearance) rollback(v *view, plan Plan) *Refusal {
	if against := verdict.AgainstRollback(v.report); against != nil {
		return (*Refusal)(against)
	}
	var reasons []string
	rule := RuleNotNeeded
	c.ProvenDead = true
	for _, instant := range plan.TargetInstants {
		pending, onWord, refusal := v.judge(instant, slices.Contains(plan.NamedInstants, instant))
		if refusal != nil {
			reasons = append(reasons, refusal.Reason)
			if refusal.Rule != RuleNotNeeded {
				rule = refusal.Rule
			}
			continue
		}
		c.Instants = append(c.Instants, instant)
		if onWord {
			c.Named = append(c.Named, instant)
		}
		c.ProvenDead = c.ProvenDead && pending.ProvenDead && !onWord
		c.Evidence = append(c.Evidence, describe(pending))
	}
	if len(c.Instants) == 0 {
		return &Refusal{Rule: rule, Reason: firstFew(reasons)}
	}
	return nil
}

// judge decides on one target. A write passes if it is rollback_safe on an
// otherwise undamaged table. Three kinds pass only if a person named them: an
// undecided write, a safe one on a damaged table, and the vanished target of a
// stalled rollback. Nothing else passes on anybody's word.
func (v *view) judge(instant string, named bool) (p report.Pending, onWord bool, refusal *Refusal) {
	if v.committed(instant) {
		return p, false, refuse(RuleNotSafe, "%s has completed: rolling it back would undo committed data.", instant)
	}
	p, pending := find(v.report.Pending, func(p report.Pending) bool { return p.Instant == instant })
	safe := p.RollbackSafe && p.Verdict == report.VerdictAbandoned
	_, savepointed := v.data.Find(instant, timeline.ActionSavepoint)
	var doubt string
	switch {
	case !pending:
		var stalled bool
		p, stalled = find(v.report.Pending, func(p report.Pending) bool { return p.Action == "rollback" && p.Target == instant })
		switch {
		case !stalled && v.undoneBy[instant] != "":
			return p, false, refuse(RuleNotNeeded, "%s was rolled back already, by %s.", instant, v.undoneBy[instant])
		case !stalled:
			return p, false, refuse(RuleNotSafe, "%s is not a pending write.", instant)
		case v.maybeArchived(instant):
			return p, false, refuse(RuleNotSafe, "%s is older than the active timeline, so it may be an archived commit.", instant)
		}
		doubt = fmt.Sprintf("Rollback %s stopped after it took %s off the timeline.", p.Instant, instant)
	case p.OnceCompleted, !safe && p.Verdict != report.VerdictUndecided:
		return p, false, refuse(RuleNotSafe, "%s", describe(p))
	case !v.unchanged(p):
		return p, false, refuse(RuleNotSafe, "%s changed while it was being checked.", instant)
	case savepointed:
		return p, false, refuse(RuleNotSafe, "A savepoint shows that %s once completed.", instant)
	case len(v.data.Unknown) > 0:
		return p, false, refuse(RuleNotSafe, "The timeline holds %s, an action that this release does not know.", v.data.Unknown[0])
	case !safe:
		doubt = describe(p)
	case v.report.Status == report.StatusDamaged:
		doubt = fmt.Sprintf("%s is abandoned, but the table has other damage to look into first.", instant)
	default:
		return p, false, nil
	}
	if !named {
		return p, false, refuse(RuleNotSafe, "%s It is rolled back only if a person names it, with --instant %s.", doubt, instant)
	}
	return p, true, nil
}

func describe(p report.Pending) string {
	return fmt.Sprintf("The %s at %s is %s: %s.", p.Action, p.Instant, p.Verdict, strings.TrimSuffix(p.Reason, "."))
}

func (c *Clearance) clean(r report.Report, s config.Settings) *Refusal {
	stopped, pending := find(r.Pending, func(p report.Pending) bool { return p.Action == "clean" })
	switch against := verdict.AgainstClean(r); {
	case retention(s) == "":
		return refuse(RuleNoRetention, "A clean needs the writer's retention, and a guess could delete versions that it keeps. "+
			"Set retain_commits, retain_hours or max_retained_versions.")
	case against != nil:
		return (*Refusal)(against)
	case pending:
		c.Evidence = append(c.Evidence, describe(stopped))
	case !hasCleanable(r):
		return refuse(RuleNotNeeded, "With the retention %s there is nothing to clean.", retention(s))
	}
	c.Evidence = append(c.Evidence, fmt.Sprintf("With the retention %s, the cleaner would delete %d files.", retention(s), c.Before.Cleanable))
	return nil
}

func (c *Clearance) rebuild(v *view) *Refusal {
	r := v.report
	if len(r.Identity.MetadataIndexes) == 0 {
		return refuse(RuleNotSafe, "The table declares no metadata table. A writer that enables one builds it.")
	}
	if len(v.data.Commits()) == 0 && r.Status == report.StatusDamaged {
		return refuse(RuleDamaged, "The timeline has lost its commits, and the metadata table may be their only record. Put the timeline back first.")
	}
	if against := verdict.AgainstRebuild(r); against != nil {
		return (*Refusal)(against)
	}
	c.Evidence = []string{
		summarize(r, "The audit found no fault in the metadata table.", report.CodeMetadataDrift, report.CodeMetadataLag),
		"The job deletes the metadata table and builds these indexes again: " + strings.Join(r.Identity.MetadataIndexes, ", ") + ". Stop the writers first.",
	}
	return nil
}

func find[T any](values []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(values, match); i >= 0 {
		return values[i], true
	}
	return found, false
}

package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi/storedplan"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// Guard audits the table afresh and decides what part of the plan may run.
// Exactly one of its results is nil.
func Guard(ctx context.Context, table Table, plan Plan) (*Clearance, *Refusal) {
	v, err := table.lookBefore(ctx, plan.Operation)
	if err != nil {
		return nil, Refuse(RuleUnreadable, "The table could not be read in full: %v.", err)
	}
	return v.guard(ctx, table, plan)
}

func (v *view) guard(ctx context.Context, table Table, plan Plan) (*Clearance, *Refusal) {
	k := plan.Operation.kind()
	if k == nil {
		return nil, Refuse(RuleBadPlan, "Unknown operation %q.", plan.Operation)
	}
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
	refusal := k.guard(cleared, v, plan)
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
		return Refuse(RuleTimezone, "The table's instants are in its writer's local time, and a repair in another zone can hide later commits. "+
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
		return Refuse(RuleUnreadable, "A stored plan could not be checked: %v.", err)
	}
	if len(foreign) > 0 {
		return Refuse(RuleForeignPlan, "The stored plan of %s %s names %.300s, which is outside the table, and Hudi would resume it there. Was the table copied or moved?",
			foreign[0].Action, foreign[0].Time, foreign[0].Path)
	}
	return nil
}

func localTime(r report.Report) bool { return r.Identity.TimelineTimezone != "UTC" }

// pass clears those of a plan's instants that may be acted on, and refuses if there are none.
func (c *Clearance) pass(v *view, t targets, plan Plan) *Refusal {
	var reasons []string
	rule := RuleNotNeeded
	c.ProvenDead = true
	for _, instant := range plan.TargetInstants {
		pending, onWord, refusal := t.judge(v, instant, slices.Contains(plan.NamedInstants, instant))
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

func describe(p report.Pending) string {
	return fmt.Sprintf("The %s at %s is %s: %s.", p.Action, p.Instant, p.Verdict, strings.TrimSuffix(p.Reason, "."))
}

func find[T any](values []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(values, match); i >= 0 {
		return values[i], true
	}
	return found, false
}

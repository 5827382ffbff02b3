package repair

import (
	"context"
	"slices"
	"strings"

	"hudi-sentinel/internal/report"
)

// Preview is a person's repair, planned and guarded from one audit.
type Preview struct {
	// Plan targets only writes that may be rolled back.
	Plan Plan
	// Exactly one of Cleared and Refusal is set.
	Cleared *Clearance
	Refusal *Refusal
	// Held says why other idle writes are not in the plan.
	Held []string
}

// Prepare audits a table and plans an operation. A rollback takes the instants
// given, all or none, or with none given every write that is safe. A person
// vouches for the named ones, and not for the others.
func Prepare(ctx context.Context, table Table, op Operation, named []string, others ...string) (Preview, error) {
	v, err := table.look(ctx, nil)
	if err != nil {
		return Preview{}, err
	}
	p := Preview{Plan: propose(v.report, table.Settings, op)}
	if op == Rollback {
		p.choose(v, sortedSet(slices.Concat(named, others)), named)
	}
	if p.Refusal == nil {
		p.Cleared, p.Refusal = v.guard(ctx, table, p.Plan)
	}
	return p, nil
}

func (p *Preview) choose(v *view, given, named []string) {
	candidates := given
	if len(given) == 0 {
		candidates = idleWrites(v.report)
	}
	plan := &p.Plan
	plan.TargetInstants = []string{}
	var done []string
	for _, instant := range candidates {
		switch _, onWord, refusal := v.judge(instant, slices.Contains(named, instant)); {
		case refusal != nil && refusal.Rule == RuleNotNeeded:
			done = append(done, refusal.Reason)
		case refusal != nil:
			p.Held = append(p.Held, refusal.Reason)
		case len(plan.TargetInstants) == MaxInstants:
			p.Held = append(p.Held, instant+" does not fit in this rollback: run another afterwards.")
		default:
			plan.TargetInstants = append(plan.TargetInstants, instant)
			if onWord {
				plan.NamedInstants = append(plan.NamedInstants, instant)
			}
		}
	}
	switch {
	case len(p.Held) > 0 && (len(given) > 0 || len(plan.TargetInstants) == 0):
		plan.TargetInstants, plan.NamedInstants = []string{}, []string{}
		p.Refusal, p.Held = &Refusal{Rule: RuleNotSafe, Reason: firstFew(p.Held)}, nil
	case len(plan.TargetInstants) == 0:
		p.Refusal = &Refusal{Rule: RuleNotNeeded, Reason: firstFew(append(done, "The table has no abandoned write."))}
	}
	plan.Reason = rollbackReason(*plan)
}

// idleWrites are the writes that a person may have in mind.
func idleWrites(r report.Report) []string {
	var instants []string
	for _, p := range r.Pending {
		switch {
		case p.Verdict == report.VerdictAbandoned, p.Verdict == report.VerdictUndecided:
			instants = append(instants, p.Instant)
		case p.Action == "rollback" && p.Verdict == report.VerdictStalled && p.Target != "":
			instants = append(instants, p.Target)
		}
	}
	slices.Sort(instants)
	return slices.Compact(instants)
}

// firstFew joins sentences, as many as an alert can carry.
func firstFew(sentences []string) string {
	return strings.Join(sentences[:min(len(sentences), 5)], " ")
}

package repair

import (
	"context"
	"slices"
	"strings"
)

// Preview is a person's repair, planned and guarded from one audit.
type Preview struct {
	// Plan targets only instants that pass the guard.
	Plan Plan
	// Exactly one of Cleared and Refusal is set.
	Cleared *Clearance
	Refusal *Refusal
	// Held says why other candidates are not in the plan.
	Held []string
}

// Prepare audits a table and plans an operation. It takes the instants given,
// all or none, or with none given every one that is safe. A person
// vouches for the named ones, and not for the others.
func Prepare(ctx context.Context, table Table, op Operation, named []string, others ...string) (Preview, error) {
	v, err := table.lookBefore(ctx, op)
	if err != nil {
		return Preview{}, err
	}
	p := Preview{Plan: propose(v.report, table.Settings, op)}
	if t := op.kind().targets(); t != nil {
		p.choose(v, t, sortedSet(slices.Concat(named, others)), named)
	}
	if p.Refusal == nil {
		p.Cleared, p.Refusal = v.guard(ctx, table, p.Plan)
	}
	return p, nil
}

func (p *Preview) choose(v *view, t targets, given, named []string) {
	candidates := given
	if len(given) == 0 {
		candidates = t.candidates(v.report)
	}
	plan := &p.Plan
	plan.TargetInstants = []string{}
	var done []string
	for _, instant := range candidates {
		switch _, onWord, refusal := t.judge(v, instant, slices.Contains(named, instant)); {
		case refusal != nil && refusal.Rule == RuleNotNeeded:
			done = append(done, refusal.Reason)
		case refusal != nil:
			p.Held = append(p.Held, refusal.Reason)
		case len(plan.TargetInstants) == MaxInstants:
			p.Held = append(p.Held, instant+" does not fit in this "+plan.Operation.Noun()+": run another afterwards.")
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
		p.Refusal = &Refusal{Rule: RuleNotNeeded, Reason: firstFew(append(done, t.none()))}
	}
	plan.Reason = t.reason(*plan)
}

// firstFew joins sentences, as many as an alert can carry.
func firstFew(sentences []string) string {
	return strings.Join(sentences[:min(len(sentences), 5)], " ")
}

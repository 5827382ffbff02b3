package repair

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// service runs a plan that Hudi has stored. Compaction and clustering differ only in name here.
type service struct {
	op     Operation
	action timeline.Action
}

func (k service) operation() Operation { return k.op }
func (k service) noun() string         { return string(k.action) }
func (k service) targets() targets     { return k }
func (k service) none() string         { return "The table has no " + k.noun() + " that waits or has stopped." }
func (service) sequel() Sequel         { return Sequel{Retried: true} }

func (service) flags(config.Settings) (map[string]string, []string) { return nil, nil }

func (service) optIn(s config.Settings) (string, bool) {
	return "trigger_service_flow", s.TriggerServiceFlow
}

// leastContentsMB goes to a stalled plan's inputs first. Rewriting a corrupt one would bury it.
func (service) leastContentsMB() float64 { return 1024 }

// owns takes a replacecommit for a clustering. An overwrite has that name too, but never waits or stalls.
func (k service) owns(p report.Pending) bool {
	action := timeline.Action(p.Action)
	return action == k.action || k.action == timeline.ActionClustering && action == timeline.ActionReplaceCommit
}

func (k service) plans(r report.Report, verdicts ...report.Verdict) []string {
	var instants []string
	for _, p := range r.Pending {
		if k.owns(p) && slices.Contains(verdicts, p.Verdict) {
			instants = append(instants, p.Instant)
		}
	}
	return sortedSet(instants)
}

func (k service) candidates(r report.Report) []string {
	return k.plans(r, report.VerdictStalled, report.VerdictScheduled)
}

// due leaves a plan that is not yet overdue to the job that is meant to run it.
func (k service) due(r report.Report, _ config.Settings) bool {
	return len(k.plans(r, report.VerdictStalled)) > 0 && verdict.AgainstService(r) == nil
}

func (k service) propose(plan *Plan, r report.Report, _ config.Settings) {
	*plan = plan.Narrowed(k.plans(r, report.VerdictStalled))
}

func (k service) reason(p Plan) string {
	if len(p.TargetInstants) == 0 {
		return k.none()
	}
	return "These " + k.noun() + " plans have not completed: " + strings.Join(p.TargetInstants, ", ") + "."
}

func (k service) guard(c *Clearance, v *view, plan Plan) *Refusal {
	if refusal := c.pass(v, k, plan); refusal != nil {
		return refusal
	}
	if against := cmp.Or(verdict.AgainstService(v.report), verdict.AgainstRewriting(v.properties.Get, v.flink)); against != nil {
		return (*Refusal)(against)
	}
	// Nobody is at work on a plan that is overdue and never began.
	c.ProvenDead = !slices.ContainsFunc(v.report.Pending, func(p report.Pending) bool {
		return slices.Contains(c.Instants, p.Instant) && (p.Verdict != report.VerdictStalled || p.State != string(timeline.Requested))
	})
	return nil
}

// judge passes a plan that waits or has stopped. Naming one vouches for nothing more.
func (k service) judge(v *view, instant string, _ bool) (p report.Pending, onWord bool, refusal *Refusal) {
	p, pending := find(v.report.Pending, func(p report.Pending) bool { return p.Instant == instant })
	switch {
	case v.committed(instant):
		return p, false, Refuse(RuleNotNeeded, "%s has completed.", instant)
	case !pending || !k.owns(p):
		return p, false, Refuse(RuleNotSafe, "%s is not a pending %s.", instant, k.noun())
	case !slices.Contains(k.candidates(v.report), instant):
		return p, false, Refuse(RuleNotSafe, "%s", describe(p))
	case !v.unchanged(p):
		return p, false, Refuse(RuleNotSafe, "%s changed while it was being checked.", instant)
	case len(v.data.Unknown) > 0:
		return p, false, Refuse(RuleNotSafe, "The timeline holds %s, an action that this release does not know.", v.data.Unknown[0])
	}
	return p, false, nil
}

func (k service) approval(c Clearance, s config.Settings) string {
	if c.ProvenDead || s.RollbackApproval == config.ApprovalNever {
		return ""
	}
	return "Storage cannot show that no other job is running this " + k.noun() + ", or is about to. Make sure of that."
}

// harm does not mind a rollback that names the plan, since every retry begins with one.
// It minds files that the commit does not name, because readers that list storage would take them too.
func (k service) harm(v *view, c Clearance) string {
	for _, instant := range c.Instants {
		if strays := Without(v.namedAfter[instant], v.written[instant]); v.committed(instant) && len(strays) > 0 {
			return fmt.Sprintf("The %s %s completed beside files of another attempt (%d, such as %s), and readers may see their rows twice.", k.noun(), instant, len(strays), strays[0])
		}
	}
	return ""
}

func (k service) verify(v *view, c Clearance) (done, undone string) {
	var proofs []string
	for _, instant := range c.Instants {
		if !v.committed(instant) {
			return "", fmt.Sprintf("The %s %s has not completed.", k.noun(), instant)
		}
		proofs = append(proofs, fmt.Sprintf("The %s %s completed with %s.", k.noun(), instant, render.Count(len(v.written[instant]), "file")))
	}
	return strings.Join(proofs, " ") + " The audit finds no new damage, and the commits, table version and indexes are as before.", ""
}

package repair

import (
	"fmt"
	"strings"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

// Operation names a kind of repair.
type Operation string

// Operations.
const (
	Rollback        Operation = "rollback"
	Clean           Operation = "clean"
	RebuildMetadata Operation = "rebuild-metadata"
	Compact         Operation = "compact"
	Cluster         Operation = "cluster"
)

// kinds are in the order in which an audit starts them.
var kinds = []kind{rollback{}, clean{}, rebuild{}, service{Compact, timeline.ActionCompaction}, service{Cluster, timeline.ActionClustering}}

// kind is all that one operation does differently from the others. No method has
// a default, so a new kind does not compile until it has answered each.
type kind interface {
	operation() Operation
	// noun names it in a headline.
	noun() string
	// targets is nil for a kind that acts on the whole table.
	targets() targets
	// optIn returns the setting that lets an audit start it, and its value.
	optIn(config.Settings) (setting string, on bool)
	// due reports whether an audit's report calls for it.
	due(report.Report, config.Settings) bool
	// propose completes a plan from a report.
	propose(*Plan, report.Report, config.Settings)
	// leastContentsMB is how much of the contents the guard reads, even if verify_mb is lower.
	leastContentsMB() float64
	// guard completes a clearance, or refuses.
	guard(*Clearance, *view, Plan) *Refusal
	// approval says why a cleared repair needs a person although the table has opted in, or "".
	approval(Clearance, config.Settings) string
	// flags carry the settings that only this kind uses: to the job, and to the command that a person runs.
	flags(config.Settings) (job map[string]string, command []string)
	// harm names a loss that only this kind can cause, or is "".
	harm(*view, Clearance) string
	// verify returns either what storage shows done, or what it does not.
	verify(*view, Clearance) (done, undone string)
	sequel() Sequel
}

// targets is how a kind picks the instants that it acts on.
type targets interface {
	// candidates are the instants that a person may have in mind.
	candidates(report.Report) []string
	// judge decides on one instant. onWord is true if it passes only because a person named it.
	judge(v *view, instant string, named bool) (p report.Pending, onWord bool, refusal *Refusal)
	// reason says why a plan has its instants.
	reason(Plan) string
	// none says that there is nothing to act on.
	none() string
}

// Sequel is what follows an attempt.
type Sequel struct {
	// Rest is the wait after a success, for a repair that the table will need again. Zero closes its target.
	Rest time.Duration
	// Retried is true if a failed attempt is followed by another.
	Retried bool
	// Pages is true if it is critical that the repair is left to a person.
	Pages bool
}

// Operations lists every operation.
func Operations() []Operation {
	var all []Operation
	for _, k := range kinds {
		all = append(all, k.operation())
	}
	return all
}

// ParseOperation checks the name of an operation.
func ParseOperation(name string) (Operation, error) {
	var names []string
	for _, op := range Operations() {
		if string(op) == name {
			return op, nil
		}
		names = append(names, string(op))
	}
	return "", fmt.Errorf("unknown operation %q: use %s or %s", name, strings.Join(names[:len(names)-1], ", "), names[len(names)-1])
}

// kind is nil for an unknown operation, which a bad plan or a later release's stored item may hold.
func (op Operation) kind() kind {
	k, _ := find(kinds, func(k kind) bool { return k.operation() == op })
	return k
}

// Noun names the operation in a headline.
func (op Operation) Noun() string {
	if k := op.kind(); k != nil {
		return k.noun()
	}
	return "repair"
}

// TakesInstants reports whether the operation's plans have target_instants.
func (op Operation) TakesInstants() bool { return op.kind() != nil && op.kind().targets() != nil }

// Sequel says what follows an attempt at the operation.
func (op Operation) Sequel() Sequel {
	if k := op.kind(); k != nil {
		return k.sequel()
	}
	return Sequel{Pages: true}
}

// JobFlags are the Spark job's arguments that only this operation has.
func (op Operation) JobFlags(s config.Settings) (job map[string]string) {
	if k := op.kind(); k != nil {
		job, _ = k.flags(s)
	}
	return job
}

// NotOptedIn refuses a plan that no person asked for, unless the table lets audits start its kind.
func (p Plan) NotOptedIn(s config.Settings) *Refusal {
	switch setting, on := p.Operation.kind().optIn(s); {
	case on || p.RequestedBy != "":
		return nil
	case setting == "":
		return Refuse(RuleNotOptedIn, "A %s never starts by itself, and the plan has no requested_by.", p.Operation.Noun())
	default:
		return Refuse(RuleNotOptedIn, "The table has not opted in to this repair (%s), and the plan has no requested_by.", setting)
	}
}

// WhyApprove says why a cleared repair needs a person, or "" if it does not.
func (c Clearance) WhyApprove(s config.Settings) string {
	k := c.Operation.kind()
	setting, on := k.optIn(s)
	switch {
	case len(c.Named) > 0:
		return "Storage cannot show that this " + k.noun() + " is safe, so it needs a person's word."
	case setting == "":
		return k.approval(c, s)
	case !on:
		return "The table has not opted in to automatic repairs of this kind."
	case s.RollbackApproval == config.ApprovalAlways:
		return "The table's rollback_approval is always."
	default:
		return k.approval(c, s)
	}
}

package dispatch

import (
	"maps"
	"slices"
	"time"

	"hudi-sentinel/internal/repair"
)

const (
	// DefaultMaxAttempts is how often a repair may fail before it is left to a person.
	DefaultMaxAttempts = 3

	firstRetry = 15 * time.Minute
	// slowestRetry caps the wait after refusals, whose cause may pass.
	slowestRetry = 24 * time.Hour
	// harmPause stops a table's automatic repairs after one that did harm.
	harmPause = 7 * 24 * time.Hour

	// maxJobRefusals bounds the refusals that each cost a Spark job: about four days of them.
	maxJobRefusals = 10

	keptOutcomes = 20
	keptTargets  = 1000
)

// ledger is the account of one table's repairs. It counts by write, not by
// execution, so a write that turns up in another set of instants is still known.
type ledger struct {
	stamp
	// Open is the one execution that may be running.
	Open *claim `json:"open"`
	// Targets are keyed by instant, or by operation where there is none.
	Targets     map[string]target `json:"targets"`
	PausedUntil time.Time         `json:"paused_until,omitzero"`
	// Outcomes are the newest ones, oldest first.
	Outcomes []entry `json:"outcomes"`
}

func ledgerKey(table string) string { return "repair#table#" + table }

// claim is stored before its execution starts, so a crash between the two
// starts the same execution later, never another.
type claim struct {
	Name         string      `json:"name"`
	StateMachine string      `json:"state_machine"`
	Plan         repair.Plan `json:"plan"`
	Claimed      time.Time   `json:"claimed"`
	Started      bool        `json:"started"`
}

type target struct {
	Attempts int `json:"attempts"` // executions claimed; only ever grows
	Failures int `json:"failures"`
	Refusals int `json:"refusals"` // in a row
	// Refusal is the rule that last refused, so that a repeat stays quiet.
	Refusal   string    `json:"refusal,omitempty"`
	Closed    bool      `json:"closed"` // repaired, or left to a person
	NotBefore time.Time `json:"not_before,omitzero"`
	// LatestClean is the table's newest clean when a clean was last claimed.
	LatestClean string    `json:"latest_clean,omitempty"`
	Updated     time.Time `json:"updated"`
}

// entry is an outcome in the outbox: it is stored first and announced after.
type entry struct {
	Outcome     repair.Outcome `json:"outcome"`
	Unannounced bool           `json:"unannounced"`
}

func targetKeys(op repair.Operation, instants []string) []string {
	if op.TakesInstants() {
		return instants
	}
	return []string{string(op)}
}

// current returns a target. A newer clean, whoever ran it, ends the incident
// that earlier attempts were about.
func (l *ledger) current(key string, plan repair.Plan) target {
	t := l.Targets[key]
	if t.LatestClean < plan.LatestCleanInstant {
		t = target{Attempts: t.Attempts, NotBefore: t.NotBefore, LatestClean: plan.LatestCleanInstant}
	}
	return t
}

// claim opens the next attempt at those of the plan's targets that are due. A
// person's request waits for nothing.
func (l *ledger) claim(plan repair.Plan, stateMachine string, now time.Time) bool {
	keys := slices.DeleteFunc(slices.Clone(targetKeys(plan.Operation, plan.TargetInstants)), func(key string) bool {
		t := l.current(key, plan)
		return plan.RequestedBy == "" && (t.Closed || now.Before(t.NotBefore) || now.Before(l.PausedUntil))
	})
	if l.Open != nil || len(keys) == 0 {
		return false
	}
	keys = keys[:min(len(keys), repair.MaxInstants)]
	if plan.Operation.TakesInstants() {
		plan = plan.Narrowed(keys)
	}
	plan.Attempt = max(plan.Attempt, 1)
	for _, key := range keys {
		plan.Attempt = max(plan.Attempt, l.Targets[key].Attempts+1)
	}
	for _, key := range keys {
		t := l.current(key, plan)
		t.Attempts = plan.Attempt
		l.put(key, t, now)
	}
	l.Open = &claim{Name: plan.ExecutionName(), StateMachine: stateMachine, Plan: plan, Claimed: now.UTC()}
	return true
}

// settle records an execution's outcome, once, and decides what follows it.
func (l *ledger) settle(o repair.Outcome, maxAttempts int, announce bool) bool {
	if l.outcomeOf(o.Execution) != nil {
		return false
	}
	if l.Open != nil && l.Open.Name == o.Execution {
		l.Open = nil
	}
	news := o.Refusal == "" // a rule that refuses again is not
	for _, key := range targetKeys(o.Operation, o.Instants) {
		before := l.Targets[key]
		after := before.after(o, maxAttempts)
		l.put(key, after, o.Finished)
		news = news || before.Refusal != o.Refusal || before.Closed != after.Closed
		o.LeftToPerson = o.LeftToPerson || after.Closed && o.Result != repair.Repaired
		if !after.Closed && o.Result != repair.Repaired {
			o.RetryAfter = after.NotBefore
		}
	}
	for _, key := range o.Skipped {
		l.put(key, l.Targets[key].after(repair.Outcome{Result: repair.Refused, Finished: o.Finished}, maxAttempts), o.Finished)
	}
	if o.Harm {
		l.PausedUntil = o.Finished.Add(harmPause)
	}
	l.Outcomes = append(l.Outcomes, entry{Outcome: o, Unannounced: announce && news})
	l.Outcomes = l.Outcomes[max(0, len(l.Outcomes)-keptOutcomes):]
	return true
}

func (t target) after(o repair.Outcome, maxAttempts int) target {
	if o.Result == repair.Refused || o.Result == repair.NothingToDo {
		t.NotBefore = o.Finished.Add(backoff(t.Refusals))
		t.Refusals++
		t.Refusal = o.Refusal
		t.Closed = t.Closed || o.Refusal == repair.RuleJob && t.Refusals >= maxJobRefusals
		return t
	}
	t.Refusals, t.Refusal = 0, ""
	switch sequel := o.Operation.Sequel(); {
	case o.Result == repair.Repaired && sequel.Rest > 0:
		t.Failures, t.Closed, t.NotBefore = 0, false, o.Finished.Add(sequel.Rest)
	case !o.Harm && (o.Result == repair.Failed || o.Result == repair.Unverified || o.Result == repair.Expired):
		t.NotBefore = o.Finished.Add(backoff(t.Failures))
		t.Failures++
		t.Closed = t.Closed || t.Failures >= maxAttempts || !sequel.Retried
	default:
		t.Closed = true
	}
	return t
}

func backoff(earlier int) time.Duration { return min(firstRetry<<min(earlier, 10), slowestRetry) }

func (l *ledger) put(key string, t target, now time.Time) {
	if l.Targets == nil {
		l.Targets = map[string]target{}
	}
	t.Updated = now.UTC()
	l.Targets[key] = t
	if len(l.Targets) > keptTargets {
		delete(l.Targets, slices.MinFunc(slices.Collect(maps.Keys(l.Targets)), func(a, b string) int {
			return l.Targets[a].Updated.Compare(l.Targets[b].Updated)
		}))
	}
}

func (l *ledger) outcomeOf(execution string) *entry {
	for i := range l.Outcomes {
		if l.Outcomes[i].Outcome.Execution == execution {
			return &l.Outcomes[i]
		}
	}
	return nil
}

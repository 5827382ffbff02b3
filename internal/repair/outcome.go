package repair

import (
	"cmp"
	"time"
)

// Result says how a repair ended.
type Result string

// Results. Only Repaired claims that the table was mended.
const (
	Repaired    Result = "repaired"      // storage shows the repair
	NothingToDo Result = "nothing-to-do" // the table no longer needs it
	Refused     Result = "refused"       // the guard said no, and nothing was changed
	Rejected    Result = "rejected"      // a person said no, or stopped the execution
	Expired     Result = "expired"       // nobody answered the request for approval
	Manual      Result = "manual"        // no engine can run the job: a person must
	HandedOff   Result = "handed-off"    // the table's own state machine succeeded
	Failed      Result = "failed"        // the job or the workflow failed
	Unverified  Result = "unverified"    // storage does not show a sound repair
)

// Outcome is the end of one attempt, as it is stored and announced.
type Outcome struct {
	SchemaVersion int       `json:"schema_version"`
	Result        Result    `json:"outcome"`
	Reason        string    `json:"reason"`
	Operation     Operation `json:"operation"`
	TableName     string    `json:"table_name"`
	Location      string    `json:"location"`
	// Record is the plan's.
	Record string `json:"record,omitempty"`
	// Instants are the writes that Result is about. Skipped are the plan's
	// others, which the guard did not pass.
	Instants  []string  `json:"instants"`
	Skipped   []string  `json:"skipped_instants"`
	Execution string    `json:"execution,omitempty"`
	Attempt   int       `json:"attempt"`
	Finished  time.Time `json:"finished"`
	// Refusal names the rule behind a refusal.
	Refusal string `json:"refusal,omitempty"`
	// Harm is true when the table lost something while the job ran.
	Harm bool `json:"harm"`
	// Command runs the repair by hand.
	Command string `json:"command,omitempty"`
	// LeftToPerson is true when no further attempt will start by itself.
	LeftToPerson bool `json:"left_to_person"`
	// RetryAfter is the earliest time for the next attempt, if one may follow.
	RetryAfter time.Time `json:"retry_after,omitzero"`
	Routing
}

// Key is its plan's.
func (o Outcome) Key() string { return cmp.Or(o.Record, o.Location) }

// Outcome starts the outcome of a plan.
func (p Plan) Outcome(result Result, reason string, now time.Time) Outcome {
	return Outcome{
		SchemaVersion: SchemaVersion,
		Result:        result,
		Reason:        reason,
		Operation:     p.Operation,
		TableName:     p.TableName,
		Location:      p.Location,
		Record:        p.Record,
		Instants:      sortedSet(p.TargetInstants),
		Skipped:       []string{},
		Attempt:       p.Attempt,
		Finished:      now.UTC(),
	}
}

// Refused is the outcome of a plan that the guard did not pass.
func (p Plan) Refused(r *Refusal, now time.Time) Outcome {
	o := p.Outcome(r.result(), r.Reason, now)
	o.Refusal = r.Rule
	return o
}

// About narrows an outcome to what the guard passed.
func (o Outcome) About(cleared Clearance) Outcome {
	o.TableName = cleared.TableName
	o.Instants, o.Skipped = cleared.Instants, Without(o.Instants, cleared.Instants)
	return o
}

// Verdict is what storage shows after a job.
type Verdict struct {
	Result Result
	Reason string
	Harm   bool
}

// Verified is the outcome of a job that ran.
func (p Plan) Verified(cleared Clearance, v Verdict, now time.Time) Outcome {
	o := p.Outcome(v.Result, v.Reason, now).About(cleared)
	o.Harm = v.Harm
	if v.Result == Refused {
		o.Refusal = RuleJob
	}
	return o
}

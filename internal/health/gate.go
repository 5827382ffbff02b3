package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// Question is something that a pipeline needs of a table.
type Question string

// The questions that a record answers.
const (
	Readable Question = "readable"
	Writable Question = "writable"
	Fresh    Question = "fresh"
)

// Requirements are what a pipeline asks of a record.
type Requirements struct {
	// Answers must each be yes. With none, the record must not be critical.
	Answers []Question
	// AuditedAfter, unless zero, needs a finished audit that started after it.
	AuditedAfter time.Time
	// Full says that only a full audit counts.
	Full bool
	// Data are the conditions on the table's contents.
	Data []Condition
}

// Condition tests a record that is current. What the record does not know must fail it.
type Condition func(Record) Outcome

// Outcome is what one condition found.
type Outcome struct {
	// Condition is the name of its flag, or "health".
	Condition string `json:"condition"`
	Met       bool   `json:"met"`
	// Found is a clause that gives the record's value.
	Found string `json:"found"`
}

// Outcomes are those of all of a gate's conditions.
type Outcomes []Outcome

// Open reports whether every condition is met.
func (all Outcomes) Open() bool {
	return len(all) > 0 && !slices.ContainsFunc(all, func(o Outcome) bool { return !o.Met })
}

// String says all that an open gate found, and of a shut one what failed.
func (all Outcomes) String() string {
	var clauses []string
	for _, outcome := range all {
		if outcome.Met == all.Open() {
			clauses = append(clauses, outcome.Found)
		}
	}
	if all.Open() {
		return strings.Join(clauses, ", ")
	}
	return strings.Join(clauses, "; ")
}

// Gate returns nil if a pipeline may go on, or else the reasons why not.
func Gate(r Record, need Requirements, now time.Time) error {
	if outcomes := Judge(r, need, now); !outcomes.Open() {
		return errors.New(outcomes.String())
	}
	return nil
}

// Judge tests each requirement. An expired record or a failed audit shuts the gate
// whatever is required, and its facts are not looked at. No snooze opens a gate.
func Judge(r Record, need Requirements, now time.Time) Outcomes {
	if err := r.current(now); err != nil {
		return Outcomes{{Condition: "health", Found: err.Error()}}
	}
	outcomes := Outcomes{{"health", true, fmt.Sprintf("%s, audited %s", r.Status, render.Ago(r.AuditTimestamp, now))}}
	if len(need.Answers) == 0 && r.Severity == report.SeverityCritical {
		outcomes[0].Met = false
		outcomes[0].Found = fmt.Sprintf("the table is %s%s", r.Status, r.because(func(f report.Finding) bool { return f.Severity == report.SeverityCritical }))
	}
	if need.Full || !need.AuditedAfter.IsZero() {
		outcomes = append(outcomes, r.auditedAfter(need.AuditedAfter, need.Full))
	}
	for _, q := range need.Answers {
		outcome := Outcome{"require", true, string(q)}
		if err := r.ask(q); err != nil {
			outcome.Met, outcome.Found = false, err.Error()
		}
		outcomes = append(outcomes, outcome)
	}
	for _, condition := range need.Data {
		outcomes = append(outcomes, condition(r))
	}
	return outcomes
}

func (r Record) current(now time.Time) error {
	switch {
	case r.Failure != nil:
		return fmt.Errorf("the last audit gave no verdict (%s): %s", r.Failure.Kind, r.Failure.Message)
	case r.Severity.Rank() == report.SeverityUnknown.Rank() || r.AuditedAt == nil:
		return errors.New("the table's health is unknown")
	case r.Expired(now):
		return fmt.Errorf("the record expired at %s; %s", stamp(time.Unix(r.ValidUntil, 0)), r.lastAudits())
	case FromTheFuture(*r.AuditedAt, now):
		return fmt.Errorf("the last audit is dated %s, so its clock or this one is wrong", stamp(*r.AuditedAt))
	default:
		return nil
	}
}

func (r Record) auditedAfter(t time.Time, full bool) Outcome {
	kind, started := "audit", r.AuditedAt
	if full {
		kind, started = "full audit", r.FullAuditedAt
	}
	switch {
	case started == nil:
		return Outcome{"depth", false, r.lastAudits()}
	case !started.After(t):
		return Outcome{"audited-after", false, fmt.Sprintf("no %s has finished that started after %s; %s", kind, stamp(t), r.lastAudits())}
	case t.IsZero():
		return Outcome{"depth", true, "the last full audit started at " + stamp(*started)}
	default:
		return Outcome{"audited-after", true, "the last " + kind + " started at " + stamp(*started)}
	}
}

func (r Record) ask(q Question) error {
	answer, why := report.AnswerUnknown, ""
	switch q {
	case Readable:
		answer, why = r.Readable, r.because(func(f report.Finding) bool { return slices.Contains(f.Hurts, report.Readers) })
	case Writable:
		answer, why = r.Writable, r.because(func(f report.Finding) bool { return slices.Contains(f.Hurts, report.Writers) })
	case Fresh:
		answer, why = r.Fresh, r.because(func(f report.Finding) bool { return f.Code == report.CodeStaleTable })
	}
	switch {
	case answer == report.AnswerYes:
		return nil
	case answer == report.AnswerNo:
		return fmt.Errorf("the table is not %s%s", q, why)
	case q == Fresh:
		return errors.New("whether the table is fresh is unknown; its writes show no rhythm yet, and max_staleness_hours is not set")
	default:
		return fmt.Errorf("whether the table is %s is unknown; %s", q, r.lastAudits())
	}
}

func (r Record) because(explains func(report.Finding) bool) string {
	if i := slices.IndexFunc(r.Findings, explains); i >= 0 {
		return fmt.Sprintf(" (%s): %s", r.Findings[i].Code, r.Findings[i].Summary)
	}
	return ""
}

func (r Record) lastAudits() string {
	last := "the last audit started at " + stamp(*r.AuditedAt)
	switch {
	case r.FullAuditedAt == nil:
		return last + ", and no full audit has finished"
	case r.FullAuditedAt.Equal(*r.AuditedAt):
		return last
	default:
		return last + ", the last full one at " + stamp(*r.FullAuditedAt)
	}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

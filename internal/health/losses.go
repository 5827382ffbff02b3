package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// ErrNothingOpen means that a table has no loss that could be accepted.
var ErrNothingOpen = errors.New("nothing to accept")

// Acceptance is a person's word that the losses which were open are known.
type Acceptance struct {
	At     time.Time `json:"at"`
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	// Codes are those of the findings that it ended.
	Codes []string `json:"codes"`
}

// String says who accepted what, and why.
func (a Acceptance) String() string {
	return fmt.Sprintf("%s accepted %s: %s", a.By, strings.Join(a.Codes, " and "), a.Reason)
}

// Accepted is the outcome of Store.Accept.
type Accepted struct {
	Record Record
	// Findings are what the record no longer says.
	Findings []report.Finding
}

// Accept ends a table's open losses and its warning about the schema, or with a code
// one of those, and writes that in its history. decide sees the result, and may add an alert to store with it.
func (s *Store) Accept(ctx context.Context, table, code string, a Acceptance, schedule Schedule, decide func(*State, time.Time)) (Accepted, error) {
	if err := checkReason(a.Reason); err != nil {
		return Accepted{}, err
	}
	location, err := s.Locate(ctx, table)
	if err != nil {
		return Accepted{}, err
	}
	a.At, a.By = a.At.UTC(), clip(a.By, maxLabelBytes)
	var ended report.Report
	state, err := s.transact(ctx, location, a.At, step{accepts: true, keepHistory: schedule.WithDefaults().KeepHistory, change: func(state *State) error {
		switch {
		case !state.Exists() || state.Retired != nil:
			return fmt.Errorf("%w for %s", ErrNoRecord, location)
		// A write can land although its answer is lost. What has opened since is not covered.
		case state.Acceptance != nil && state.Acceptance.At.Equal(a.At) && state.Acceptance.By == a.By:
			return kv.ErrUnchanged
		}
		all, accepted := loss.Accept(state.Losses, code)
		changes := state.acceptSchema(code)
		if len(accepted)+len(changes) == 0 {
			return state.whyNothingToAccept(code)
		}
		ended = report.Report{Location: state.Merged.Location}
		loss.Restate(&ended, accepted)
		ended.Findings = append(ended.Findings, changes...)
		a.Codes = entryOf(ended).Codes
		state.Losses, state.Acceptance = loss.Fit(all), &a
		state.merge()
		decide(state, a.At)
		return nil
	}})
	if err != nil {
		return Accepted{}, err
	}
	return Accepted{Record: state.Record(), Findings: ended.Findings}, nil
}

func (s State) whyNothingToAccept(code string) error {
	for _, open := range loss.Open(s.Losses) {
		if code == "" || code == open.Kind.Code() {
			return fmt.Errorf("%w: queries still fail on the files of %s that are cut short. Put them back or remove them, and audit again", ErrNothingOpen, s.Name)
		}
	}
	unreadable := func(f report.Finding) bool { return f.Code == report.CodeSchemaChanged && len(f.Hurts) > 0 }
	if (code == "" || code == report.CodeSchemaChanged) && slices.ContainsFunc(s.Merged.Findings, unreadable) {
		return fmt.Errorf("%w: queries still fail on the files of %s that have a column's earlier type. Write them again, and audit again", ErrNothingOpen, s.Name)
	}
	if code != "" {
		return fmt.Errorf("%w: %s has no open loss with the code %s", ErrNothingOpen, s.Name, code)
	}
	return fmt.Errorf("%w: %s has no open loss", ErrNothingOpen, s.Name)
}

// review takes in what an audit learned of losses, unless a newer full audit knows better.
func (s *State) review(review loss.Review, started time.Time) {
	if !started.Before(s.Full.Succeeded) {
		s.Losses = loss.Fit(loss.Reconcile(s.Losses, review))
	}
}

// merge derives the verdict from both depths and the account of losses, which
// may have changed since either audit read it.
func (s *State) merge() {
	restated := func(r *report.Report) *report.Report {
		if r != nil {
			r = new(*r)
			loss.Restate(r, s.Losses)
			s.withoutAccepted(r)
		}
		return r
	}
	merged := verdict.Merge(restated(s.Timeline.Report), restated(s.Full.Report))
	s.blameDeletion(&merged)
	s.Merged = Fit(merged, MaxReportBytes)
}

package alert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// FirstDay is the transition of the notice that sums up what was wrong with new tables.
const FirstDay = "first-day"

const (
	// IntakeTables is how many tables must come under watch at once to be summed up.
	IntakeTables = 4
	// longestIntake is how long a summary waits for audits.
	longestIntake = time.Hour
	// summaryOverdue is when a table that no summary has named speaks for itself.
	summaryOverdue = 3 * longestIntake
	namedPerLine   = 8
)

// OpenIntake begins to hold back from people what the first audits of tables find.
func (f Fleet) OpenIntake(ctx context.Context, now time.Time) error {
	_, err := f.Store.UpdateOutages(ctx, now, func(all *health.Outages) (bool, error) {
		if !all.Intake.IsZero() {
			return false, nil
		}
		all.Intake = now.UTC()
		return true, nil
	})
	return err
}

// InIntake reports whether a summary is still to come. In doubt it is not.
func (f Fleet) InIntake(ctx context.Context) bool {
	all, err := f.Store.Outages(ctx)
	return err == nil && !all.Intake.IsZero()
}

// CloseIntake puts the summary in the fleet's outbox, if anything was wrong. It
// waits, up to a limit, while done is false of some table. It reports whether it closed one.
func (f Fleet) CloseIntake(ctx context.Context, done func(health.State) bool, requestID string, now time.Time) (bool, error) {
	var (
		held   []health.State
		closed bool
	)
	_, err := f.Store.UpdateOutages(ctx, now, func(all *health.Outages) (bool, error) {
		if all.Intake.IsZero() {
			return false, nil
		}
		states, err := f.Store.States(ctx)
		waiting := len(states) == 0 || slices.ContainsFunc(states, func(s health.State) bool { return !done(s) })
		if err != nil || waiting && now.Sub(all.Intake).Abs() < longestIntake {
			return false, err
		}
		held = slices.DeleteFunc(states, func(s health.State) bool { return !s.Announced.InSummary })
		if len(held) > 0 {
			all.Post(summarise(held, newID(FirstDay, all.Intake.UnixNano()), requestID, now))
		}
		all.Intake, closed = time.Time{}, true
		return true, nil
	})
	if err != nil {
		return false, err
	}
	for _, named := range held {
		_, clearErr := f.Store.Update(ctx, named.Location, now, func(s *health.State) (bool, error) {
			same := s.Announced.Count == named.Announced.Count
			s.Announced.InSummary = false
			return same, nil
		})
		err = errors.Join(err, clearErr)
	}
	return closed, err
}

func summarise(held []health.State, id, requestID string, now time.Time) health.OutageChange {
	tables := make([]health.SummaryTable, len(held))
	for i, s := range held {
		r := s.Verdict()
		tables[i] = health.SummaryTable{Name: s.Name, Owner: s.Owner, Severity: r.Severity, Cause: render.Standing{Report: r}.Cause(), Dormant: s.Announced.Dormant}
	}
	slices.SortFunc(tables, func(a, b health.SummaryTable) int {
		return cmp.Or(groupOf(a)-groupOf(b), b.Severity.Rank()-a.Severity.Rank(), strings.Compare(a.Name, b.Name))
	})
	change := health.OutageChange{Kind: FirstDay, At: now.UTC(), RequestID: requestID, Summary: health.NewSummary(tables)}
	change.ID = id
	if len(held) == 1 {
		change.Example, change.Record, change.Labels = health.Gist(held[0].Verdict()), held[0].Location, held[0].Labels
	}
	return change
}

var groups = []string{"Live and critical", "Live, and cannot be audited", "Live, with warnings", "Dormant"}

func groupOf(t health.SummaryTable) int {
	switch {
	case t.Dormant:
		return 3
	case t.Severity == report.SeverityCritical:
		return 0
	case t.Severity == report.SeverityUnknown:
		return 1
	default:
		return 2
	}
}

func summaryMessage(c health.OutageChange, flags Flags) Message {
	m := Notice{ID: c.ID, Event: FirstDay, RequestID: c.RequestID, At: c.At}.Message()
	m.Summary = c.Summary
	for _, t := range c.Summary.Tables {
		if t.Owner != "" && !slices.Contains(m.Owners, t.Owner) && len(m.Owners) < maxOwners {
			m.Owners = append(m.Owners, t.Owner)
		}
	}
	m.Subject, m.Text = summaryText(*c.Summary, "Next step: `hudi-sentinel status"+flags.Store+"` lists them all, worst first.")
	if c.Record != "" { // one table has room for all that its own alert says
		r := c.Example
		m.Subject += render.Plain(fmt.Sprintf(": %s is %s", r.TableName, r.Status))
		m.Labels, m.Codes = orEmpty(c.Labels), codesOf(r)
		m.Text = tableText(c.Record, c.Summary.Tables[0].Owner, c.Labels, health.Transition{Kind: Opened, Report: r}, flags)
	}
	return m
}

func summaryText(summary health.Summary, nextStep string) (subject string, text []string) {
	named := make([][]string, len(groups))
	for _, t := range summary.Tables {
		about := t.Cause
		if t.Owner != "" {
			about += ", owner " + t.Owner
		}
		named[groupOf(t)] = append(named[groupOf(t)], t.Name+" ("+about+")")
	}
	for i, names := range named {
		if more := len(names) - namedPerLine; more > 0 {
			names = append(names[:namedPerLine], "and "+render.Number(more)+" more")
		}
		if len(names) > 0 {
			text = append(text, groups[i]+": "+strings.Join(names, "; ")+".")
		}
	}
	if cut := summary.Count - len(summary.Tables); cut > 0 {
		text = append(text, "Less urgent than those: "+render.Count(cut, "table")+".")
	}
	return "[" + FirstDay + "] " + render.Count(summary.Count, "new table") + " already had a problem", plain(append(text, nextStep))
}

// PartFor returns a summary with only the tables of one owner.
func (m Message) PartFor(owner string) Message {
	own := slices.DeleteFunc(slices.Clone(m.Summary.Tables), func(t health.SummaryTable) bool { return t.Owner != owner })
	if len(own) < m.Summary.Count {
		m.Subject, m.Text = summaryText(health.Summary{Count: len(own), Tables: own}, m.Text[len(m.Text)-1])
	}
	return m
}

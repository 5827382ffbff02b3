package alert

import (
	"context"
	"slices"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
)

// Two denied tables are too few for an outage, and programs that read the topic count on
// an alert from each. So both alert, and people hear only the first, which names the second.

// Pairing is a table's part in such a pair.
type Pairing struct {
	// SpeaksFor is the name of the table that this one's alert stands for too.
	SpeaksFor string
	// Speaker is the location of the table whose alert stands for this one, for as long as it does.
	Speaker string
}

// Consult completes a policy with what other tables' failures mean for this one's.
// With an error the table alerts by itself: twice is better than never.
func (f Fleet) Consult(ctx context.Context, s health.State, p *Policy) (err error) {
	p.InOutage, p.Pairing = false, Pairing{}
	switch {
	case FailureDue(s, *p):
		if p.InOutage, err = f.covers(ctx, s, *p); err == nil && !p.InOutage && isDenied(s) {
			p.Pairing, err = f.pair(ctx, s, *p)
		}
	case s.Announced.Speaker != "" && isDenied(s):
		var speaker health.State
		speaker, err = f.Store.Load(ctx, s.Announced.Speaker)
		if isDenied(speaker) && speaker.Announced.Failure && speaker.Retired == nil && !snoozed(speaker.Snoozes, "", p.Now) {
			p.Speaker = s.Announced.Speaker
		}
	}
	return err
}

func isDenied(s health.State) bool {
	failure := s.Verdict().Failure
	return failure != nil && failure.Kind == report.FailureAccessDenied
}

// pair settles who speaks in one item, because the schedule audits both tables at once.
func (f Fleet) pair(ctx context.Context, s health.State, p Policy) (part Pairing, err error) {
	_, err = f.Store.UpdateOutages(ctx, p.Now, func(all *health.Outages) (bool, error) {
		part = Pairing{}
		if pair := all.Pair; pair.Other == s.Location && pair.Since.Equal(s.FailingSince) {
			if pair.Paged || !p.pages(report.SeverityUnknown) {
				part.Speaker = pair.Speaker
			}
			return false, nil
		}
		window, _ := f.outageOf(s, all.Open, p.Now)
		others, err := f.Store.Failing(ctx, window, outageTables)
		others = slices.DeleteFunc(others, func(other health.State) bool { return other.Location == s.Location })
		// Another owner has another channel, and would hear nothing.
		if len(others) != 1 || others[0].Owner != s.Owner {
			return false, err
		}
		if other := others[0]; other.Announced.Failure && other.Announced.Speaker != s.Location { // else this is a second try to store the alert
			return false, nil
		}
		part.SpeaksFor = others[0].Name
		all.Pair = health.Pair{Speaker: s.Location, Other: others[0].Location, Since: others[0].FailingSince, Paged: p.pages(report.SeverityUnknown) && !s.Announced.Dormant}
		return true, nil
	})
	if err != nil {
		return Pairing{}, err
	}
	return part, nil
}

// speakerAfter returns the table that speaks for this one after a transition of some kind, or
// none, and whether people are spared that transition. Any news but the denial ends the pairing.
func speakerAfter(told health.Announced, kind string, onlyFailed bool, p Policy) (speaker string, spared bool) {
	switch {
	case onlyFailed:
		return p.Speaker, p.Speaker != ""
	case kind == "" && p.Speaker != "":
		return told.Speaker, false
	default:
		return "", kind == Resolved && told.Speaker != "" && rank(told.Status) == 0
	}
}

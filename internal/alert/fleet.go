package alert

import (
	"context"
	"slices"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
)

const (
	// outageTables is how many tables must fail alike to be one outage.
	outageTables = 3
	maxCounted   = 1000
	maxNamed     = 10
	maxOwners    = 50
	maxOutages   = 16
)

// Fleet folds one fault across many tables into one alert and one recovery.
//
// A table alerts on its second failure. By then its neighbours have stored their
// first, so the store's index tells a fault of the fleet from one of the table.
type Fleet struct {
	Store    *health.Store
	Schedule health.Schedule
}

// covers reports whether an outage stands for the table's failure, and opens
// one if enough tables began to fail in the same way at about the same time.
func (f Fleet) covers(ctx context.Context, s health.State, p Policy) (bool, error) {
	covered := false
	_, err := f.Store.UpdateOutages(ctx, p.Now, func(all *health.Outages) (bool, error) {
		outage, exists := f.outageOf(s, all.Open, p.Now)
		if covered = exists; exists && !outage.Paged && p.pages(report.SeverityUnknown) {
			return f.pageFor(ctx, all, slices.IndexFunc(all.Open, func(o health.Outage) bool { return o.Kind == outage.Kind && o.From.Equal(outage.From) }), p)
		}
		if exists || len(all.Open) >= maxOutages {
			return false, nil
		}
		failing, err := f.Store.Failing(ctx, outage, maxCounted)
		if covered = len(failing) >= outageTables; !covered {
			return false, err
		}
		outage.Paged = p.pages(report.SeverityUnknown)
		announce(all, &outage, Opened, failing, p)
		all.Open = append(all.Open, outage)
		return true, nil
	})
	return covered && err == nil, err
}

// pageFor opens the incident of an outage that began with tables which do not page.
func (f Fleet) pageFor(ctx context.Context, all *health.Outages, open int, p Policy) (bool, error) {
	outage := &all.Open[open]
	failing, err := f.Store.Failing(ctx, *outage, maxCounted)
	if len(failing) < outageTables {
		return false, err
	}
	outage.Paged = true
	announce(all, outage, Opened, failing, p)
	all.Outbox[len(all.Outbox)-1].Delivered = []string{Topic, Slack} // they have heard of it
	return true, nil
}

// outageOf returns the open outage of a failing table, or the one it would open.
// An outage spans a window of time, so that a few tables which stay broken for
// weeks cannot swallow the failure of another.
func (f Fleet) outageOf(s health.State, open []health.Outage, now time.Time) (health.Outage, bool) {
	schedule := f.Schedule.WithDefaults()
	window := 2 * schedule.TimelineInterval
	if s.Timeline.Failures == 0 && s.Full.Failures > 0 {
		window = schedule.FullInterval
	}
	since := s.FailingSince
	own := health.Outage{Kind: s.Verdict().Failure.Kind, From: since.Add(-window), Until: now.Add(window).UTC(), Opened: now.UTC()}
	for _, other := range open {
		switch {
		case other.Kind != own.Kind:
		case since.After(other.Until):
			if !own.From.After(other.Until) {
				own.From = other.Until.Add(time.Nanosecond)
			}
		case since.Before(other.From):
			if !own.Until.Before(other.From) {
				own.Until = other.From.Add(-time.Nanosecond)
			}
		default:
			return other, true
		}
	}
	return own, false
}

// Review resolves the outages that are over and reminds of the others. It
// reports whether alerts about the fleet wait to be published. Every audit calls
// it, so no crash can leave an outage open.
func (f Fleet) Review(ctx context.Context, p Policy) (bool, error) {
	all, err := f.Store.UpdateOutages(ctx, p.Now, func(all *health.Outages) (bool, error) {
		before := all.Count
		var open []health.Outage
		for _, outage := range all.Open {
			remind := p.Reminder > 0 && p.Now.Sub(outage.Announced) >= p.Reminder && !unheard(all.Outbox, ofOutage)
			limit := outageTables
			if remind {
				limit = maxCounted
			}
			failing, err := f.Store.Failing(ctx, outage, limit)
			if err != nil {
				return false, err
			}
			if len(failing) < outageTables {
				announce(all, &outage, Resolved, failing, p)
				continue
			}
			if remind {
				announce(all, &outage, Reminder, failing, p)
			}
			open = append(open, outage)
		}
		all.Open = open
		return all.Count != before, nil
	})
	return len(all.Outbox) > 0, err
}

func announce(all *health.Outages, outage *health.Outage, kind string, failing []health.State, p Policy) {
	all.Count++
	change := health.OutageChange{
		Delivery:  health.Delivery{ID: newID(KindFleet, outage.Opened.UnixNano(), all.Count)},
		Kind:      kind,
		At:        p.Now.UTC(),
		RequestID: p.RequestID,
		Failing:   len(failing),
		Tables:    []string{},
	}
	if !change.At.After(outage.Announced) {
		change.At = outage.Announced.Add(time.Millisecond)
	}
	for _, s := range failing {
		change.Tables = append(change.Tables, s.Name)
		if s.Owner != "" && !slices.Contains(outage.Owners, s.Owner) && len(outage.Owners) < maxOwners {
			outage.Owners = append(outage.Owners, s.Owner)
		}
	}
	slices.Sort(change.Tables)
	change.Tables = change.Tables[:min(len(failing), maxNamed)]
	if kind != Resolved {
		change.Example, change.Record = failing[0].Verdict(), failing[0].Location
	}
	outage.Announced = change.At
	change.Outage = *outage
	all.Post(change)
}

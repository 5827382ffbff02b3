package simulation

import (
	"context"
	"slices"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/report"
)

// outlets is what Slack and PagerDuty have received.
type outlets struct {
	posts []alert.Message
	pages []string
	// incidents are open or not, by key.
	incidents map[string]bool
}

type chat struct{ client }

func (c chat) Publish(ctx context.Context, m alert.Message) error {
	return c.call(ctx, c.run, slack, m.Subject, func() error {
		if !slices.Contains(ids(c.posts), m.AlertID) {
			c.posts = append(c.posts, m)
		} else if c.faultless {
			c.fail("Slack got %q again without any fault of its own", m.Subject)
		}
		return nil
	})
}

type pager struct{ client }

func (p pager) Publish(ctx context.Context, m alert.Message) error {
	if m.Page == "" {
		return nil
	}
	return p.call(ctx, p.run, pagerDuty, string(m.Page)+" "+m.Location, func() error {
		if p.faultless && slices.Contains(p.pages, m.AlertID) {
			p.fail("PagerDuty got %q again without any fault of its own", m.Subject)
		}
		p.counts["pages: "+string(m.Page)]++
		p.pages, p.incidents[m.IncidentKey] = append(p.pages, m.AlertID), m.Page == alert.Trigger
		return nil
	})
}

func ids(messages []alert.Message) (all []string) {
	for _, m := range messages {
		all = append(all, m.AlertID)
	}
	return all
}

// checkNotHeldBack requires that what a job decided has reached the outlets that are alive.
func (w *world) checkNotHeldBack(run *invocation) {
	if !w.faultless || w.deadOutlet == "" {
		return
	}
	s := w.tableAt(run.job.Settings.Location.String()).state
	for _, t := range s.Outbox {
		if t.RequestID != run.job.RequestID {
			continue
		}
		w.counts["alerts that passed a dead outlet"]++
		if w.deadOutlet != sns && !slices.Contains(ids(w.messages), t.ID) || w.deadOutlet != slack && !slices.Contains(ids(w.posts), t.ID) {
			w.fail("#%d: %s held back an alert", run.id, w.deadOutlet)
		}
	}
	if due := s.Pager.Due; due != nil && due.RequestID == run.job.RequestID && w.deadOutlet != pagerDuty && !slices.Contains(w.pages, due.ID) {
		w.fail("#%d: %s held back a page", run.id, w.deadOutlet)
	}
}

// checkOutlets requires that Slack has the topic's alerts in their order, and that
// the open incidents are the critical tables.
func (w *world) checkOutlets() {
	locations := []string{""}
	for _, t := range w.tables {
		locations = append(locations, t.Location())
		open, messages := false, w.about(t.Location())
		for _, m := range messages {
			if open = w.incidents[m.IncidentKey]; m.IncidentKey != messages[0].IncidentKey {
				w.fail("%s: its incident's key changed", t.Location())
			}
		}
		// A table that cannot be audited keeps the incident that it had.
		if critical := t.state.Merged.Severity == report.SeverityCritical; open != critical && (critical || !t.denied) {
			w.fail("%s is %s, and its incident is open: %v", t.Location(), t.state.Merged.Status, open)
		}
	}
	for _, location := range locations {
		posts := slices.DeleteFunc(slices.Clone(w.posts), func(m alert.Message) bool { return m.Location != location })
		if !slices.Equal(ids(posts), ids(w.about(location))) {
			w.fail("about %q Slack has %v, and the topic %v", location, ids(posts), ids(w.about(location)))
		}
	}
}

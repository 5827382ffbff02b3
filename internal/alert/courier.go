package alert

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"hudi-sentinel/internal/health"
)

const (
	publishTimeout = 8 * time.Second
	// leaseTime outlasts one attempt to publish.
	leaseTime = 10 * time.Second
	firstPoll = 250 * time.Millisecond
)

// Courier empties outboxes in order, for one outlet after another. It notes an
// alert as delivered only once it is published, so a crash repeats at most that
// one, with the same id.
type Courier struct {
	Store *health.Store
	// Publisher is the outlet Topic.
	Publisher Publisher
	Others    []Outlet
	Flags     Flags
	Now       func() time.Time
	// Sleep waits for another courier.
	Sleep func(context.Context, time.Duration) error
}

// opener reads an outbox, and stores it if change returns true.
type opener func(ctx context.Context, change func(outbox) bool) error

// Outlets returns those that the courier serves. The topic is first, since the others may keep it waiting.
func (c Courier) Outlets() []Outlet {
	return slices.DeleteFunc(c.all(), func(o Outlet) bool { return o.Publisher == nil })
}

func (c Courier) all() []Outlet {
	return append([]Outlet{{Name: Topic, Publisher: c.Publisher}}, c.Others...)
}

// HasPager reports whether one of the outlets pages. If not, a table's page waits for a courier that has one.
func (c Courier) HasPager() bool { return slices.ContainsFunc(c.Outlets(), isPager) }

// Owes reports whether Deliver has work to do for the table.
func (c Courier) Owes(s health.State) bool {
	return len(s.Outbox) > 0 || s.Pager.Due != nil && c.HasPager()
}

// Deliver publishes a table's outbox and returns what it published to the topic. Without
// an error the outbox was empty at the end, by this courier's work or another's.
func (c Courier) Deliver(ctx context.Context, location string) ([]Message, error) {
	readers := slices.DeleteFunc(c.all(), isPager)
	return c.toEach(ctx, func(ctx context.Context, to Outlet, change func(outbox) bool) error {
		_, err := c.Store.Update(ctx, location, c.Now(), func(s *health.State) (bool, error) {
			if isPager(to) {
				return change(pagerOutbox(s, c.Flags)), nil
			}
			word := func(t health.Transition) Message { return tableMessage(*s, t, c.Flags) }
			return change(queue(&s.Outbox, &s.Lease, to.Name, readers, ofTransition, word)), nil
		})
		return err
	})
}

// DeliverOutages is Deliver for the fleet's outbox.
func (c Courier) DeliverOutages(ctx context.Context) ([]Message, error) {
	word := func(change health.OutageChange) Message { return outageMessage(change, c.Flags) }
	return c.toEach(ctx, func(ctx context.Context, to Outlet, change func(outbox) bool) error {
		_, err := c.Store.UpdateOutages(ctx, c.Now(), func(all *health.Outages) (bool, error) {
			return change(queue(&all.Outbox, &all.Lease, to.Name, c.all(), ofOutage, word)), nil
		})
		return err
	})
}

func (c Courier) toEach(ctx context.Context, open func(context.Context, Outlet, func(outbox) bool) error) (published []Message, err error) {
	for _, to := range c.Outlets() {
		sent, drainErr := c.drain(ctx, to, func(ctx context.Context, change func(outbox) bool) error { return open(ctx, to, change) })
		if err = errors.Join(err, drainErr); to.Name == Topic {
			published = sent
		}
	}
	return published, err
}

func (c Courier) drain(ctx context.Context, to Outlet, open opener) ([]Message, error) {
	if to.Turns != nil {
		to.Turns.Lock()
		defer to.Turns.Unlock()
	}
	var (
		published []Message
		turn      = turn{me: rand.Text()}
	)
	for {
		if err := open(ctx, func(box outbox) bool { return turn.take(box, c.Now()) }); err != nil {
			return published, err
		}
		turn.done = ""
		switch {
		case turn.next == nil:
			return published, nil
		case turn.lease.Holder != turn.me:
			pause := max(firstPoll, min(turn.waited, leaseTime-turn.waited))
			if err := c.Sleep(ctx, pause); err != nil {
				return published, err
			}
			turn.waited += pause
		default:
			if err := to.Send(ctx, *turn.next); err != nil {
				return published, errors.Join(err, open(ctx, turn.giveUp))
			}
			published, turn.done = append(published, *turn.next), turn.next.AlertID
		}
	}
}

// Send publishes a message, and gives up in time for the other outlets.
func (o Outlet) Send(ctx context.Context, m Message) error {
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	return o.Publish(ctx, m)
}

// turn is one courier's view of an outbox.
type turn struct {
	me string
	// done is an alert that is published and not yet settled.
	done  string
	next  *Message
	lease health.Lease
	// waited is how long lease has stood still. It ends a dead courier's lease
	// even if that courier's clock was ahead.
	waited time.Duration
}

// take settles what is done and claims the next alert, unless another courier has.
func (t *turn) take(box outbox, now time.Time) bool {
	changed := box.settle(t.done)
	held := *box.lease
	if held.Holder != t.lease.Holder || !held.Until.Equal(t.lease.Until) {
		t.waited = 0
	}
	t.next = box.next()
	mine := t.next != nil && (held.Holder == t.me || !now.Before(held.Until) || t.waited >= leaseTime)
	if mine {
		*box.lease = health.Lease{Holder: t.me, Until: now.Add(leaseTime).UTC()}
	} else if t.next == nil && held.Holder == t.me {
		*box.lease = health.Lease{}
	}
	t.lease = *box.lease
	return mine || changed || !held.Until.Equal(t.lease.Until)
}

// giveUp spares the next courier the wait.
func (t *turn) giveUp(box outbox) bool {
	if box.lease.Holder != t.me {
		return false
	}
	*box.lease = health.Lease{}
	return true
}

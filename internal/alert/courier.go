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

// Courier empties outboxes in order. It removes an alert only once it is
// published, so a crash repeats at most that one, with the same id.
type Courier struct {
	Store     *health.Store
	Publisher Publisher
	// Flags point the commands in an alert at this store.
	Flags string
	Now   func() time.Time
	// Sleep waits for another courier.
	Sleep func(context.Context, time.Duration) error
}

// outbox is a table's or the fleet's, for the length of one update.
type outbox struct {
	lease  *health.Lease
	remove func(id string)
	next   func() *Message
}

// opener reads an outbox, and stores it if change returns true.
type opener func(ctx context.Context, change func(outbox) bool) error

// Deliver publishes a table's outbox and returns what it published. Without an
// error the outbox was empty at the end, by this courier's work or another's.
func (c Courier) Deliver(ctx context.Context, location string) ([]Message, error) {
	return c.drain(ctx, func(ctx context.Context, change func(outbox) bool) error {
		_, err := c.Store.Update(ctx, location, c.Now(), func(s *health.State) (bool, error) {
			return change(outbox{
				lease: &s.Lease,
				remove: func(id string) {
					s.Outbox = slices.DeleteFunc(s.Outbox, func(t health.Transition) bool { return t.ID == id })
				},
				next: func() *Message {
					if len(s.Outbox) == 0 {
						return nil
					}
					return new(tableMessage(*s, s.Outbox[0], c.Flags))
				},
			}), nil
		})
		return err
	})
}

// DeliverOutages is Deliver for the fleet's outbox.
func (c Courier) DeliverOutages(ctx context.Context) ([]Message, error) {
	return c.drain(ctx, func(ctx context.Context, change func(outbox) bool) error {
		_, err := c.Store.UpdateOutages(ctx, c.Now(), func(all *health.Outages) (bool, error) {
			return change(outbox{
				lease: &all.Lease,
				remove: func(id string) {
					all.Outbox = slices.DeleteFunc(all.Outbox, func(c health.OutageChange) bool { return c.ID == id })
				},
				next: func() *Message {
					if len(all.Outbox) == 0 {
						return nil
					}
					return new(outageMessage(all.Outbox[0]))
				},
			}), nil
		})
		return err
	})
}

func (c Courier) drain(ctx context.Context, open opener) ([]Message, error) {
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
			if err := c.publish(ctx, *turn.next); err != nil {
				return published, errors.Join(err, open(ctx, turn.giveUp))
			}
			published, turn.done = append(published, *turn.next), turn.next.AlertID
		}
	}
}

func (c Courier) publish(ctx context.Context, m Message) error {
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	return c.Publisher.Publish(ctx, m)
}

// turn is one courier's view of an outbox.
type turn struct {
	me string
	// done is an alert that is published and not yet removed.
	done  string
	next  *Message
	lease health.Lease
	// waited is how long lease has stood still. It ends a dead courier's lease
	// even if that courier's clock was ahead.
	waited time.Duration
}

// take removes what is done and claims the next alert, unless another courier has.
func (t *turn) take(box outbox, now time.Time) bool {
	if t.done != "" {
		box.remove(t.done)
	}
	held := *box.lease
	if held.Holder != t.lease.Holder || !held.Until.Equal(t.lease.Until) {
		t.waited = 0
	}
	t.next = box.next()
	mine := t.next != nil && (held.Holder == t.me || !now.Before(held.Until) || t.waited >= leaseTime)
	if mine {
		*box.lease = health.Lease{Holder: t.me, Until: now.Add(leaseTime).UTC()}
	} else if t.next == nil {
		*box.lease = health.Lease{}
	}
	t.lease = *box.lease
	return mine || t.done != ""
}

// giveUp spares the next courier the wait.
func (t *turn) giveUp(box outbox) bool {
	if box.lease.Holder != t.me {
		return false
	}
	*box.lease = health.Lease{}
	return true
}

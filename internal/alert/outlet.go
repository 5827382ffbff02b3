package alert

import (
	"slices"
	"sync"

	"hudi-sentinel/internal/health"
)

// Names of outlets. Outboxes store them.
const (
	// Topic gets every message: SNS, or the terminal in its place.
	Topic = "topic"
	Slack = "slack"
	Pager = "pager"
)

// Outlet is a destination with its own place in each outbox, so that one which
// is dead neither holds back another nor makes it repeat.
type Outlet struct {
	Name string
	// Publisher is nil if another courier serves the outlet. Its alerts are then kept.
	Publisher
	// Turns, if set, lets one outbox be emptied at a time, where parallel posts would only be throttled.
	Turns *sync.Mutex
}

// outbox is one outlet's view of a table's alerts or the fleet's, for the length of one update.
type outbox struct {
	lease *health.Lease
	// settle notes that an alert, if any, is delivered, and reports whether the outbox changed.
	settle func(id string) bool
	next   func() *Message
}

// queue is the outbox of a list whose items stay until each of the outlets has them.
func queue[T any](items *[]T, lease *health.Lease, to string, all []Outlet, delivery func(*T) *health.Delivery, word func(T) Message) outbox {
	lacks := func(item T, outlet string) bool { return !slices.Contains(delivery(&item).Delivered, outlet) }
	return outbox{
		lease: lease,
		settle: func(id string) bool {
			before := len(*items)
			*items = slices.Clone(*items)
			for i, item := range *items {
				if d := delivery(&(*items)[i]); d.ID == id && lacks(item, to) {
					d.Delivered = append(slices.Clone(d.Delivered), to)
				}
			}
			*items = slices.DeleteFunc(*items, func(item T) bool {
				return !slices.ContainsFunc(all, func(o Outlet) bool { return lacks(item, o.Name) })
			})
			return id != "" || len(*items) < before
		},
		next: func() *Message {
			if i := slices.IndexFunc(*items, func(item T) bool { return lacks(item, to) }); i >= 0 {
				return new(word((*items)[i]))
			}
			return nil
		},
	}
}

// pagerOutbox holds the one event that a table's pager is owed.
func pagerOutbox(s *health.State, flags Flags) outbox {
	return outbox{
		lease: &s.Lease,
		settle: func(id string) bool {
			if s.Pager.Due != nil && s.Pager.Due.ID == id {
				s.Pager.Shown, s.Pager.Due, s.Pager.FormerOwners = s.Pager.Open, nil, nil
			}
			return id != ""
		},
		next: func() *Message {
			if s.Pager.Due == nil {
				return nil
			}
			return new(pageMessage(*s, flags))
		},
	}
}

func isPager(o Outlet) bool { return o.Name == Pager }

// unheard reports whether an alert waits that has reached no outlet. A reminder would only queue behind it.
func unheard[T any](items []T, delivery func(*T) *health.Delivery) bool {
	return slices.ContainsFunc(items, func(item T) bool { return len(delivery(&item).Delivered) == 0 })
}

func ofTransition(t *health.Transition) *health.Delivery { return &t.Delivery }
func ofOutage(c *health.OutageChange) *health.Delivery   { return &c.Delivery }

package dispatch

import (
	"context"
	"fmt"
	"maps"
	"time"

	"hudi-sentinel/internal/kv"
)

// A job is stopped three ways before its lease ends: by the engine after
// JobTimeout, by the workflow after JobDeadline, which covers time in the
// engine's queue, and by the job itself at that same deadline. The first two
// are also written in the state machine's definition.
const (
	JobTimeout    = 120 * time.Minute
	JobDeadline   = 130 * time.Minute
	LeaseDuration = 150 * time.Minute
)

const leasesKey = "repair#leases"

// leases is one item for the whole fleet, so that a single conditional write
// enforces both the cap and one repair per table.
type leases struct {
	stamp
	Held map[string]lease `json:"held"` // by location
}

type lease struct {
	Holder  string    `json:"holder"`
	Expires time.Time `json:"expires"`
}

// Acquire takes or renews a table's lease. If it cannot, it says why.
func Acquire(ctx context.Context, items kv.Backend, location, holder string, limit int, now time.Time) (string, error) {
	var busy string
	_, err := update(ctx, leasesFormat, items, leasesKey, time.Time{}, func(l *leases) bool {
		maps.DeleteFunc(l.Held, func(_ string, held lease) bool { return !now.Before(held.Expires) })
		switch held, taken := l.Held[location]; {
		case taken && held.Holder != holder:
			busy = fmt.Sprintf("%s holds the table's lease", held.Holder)
		case !taken && len(l.Held) >= limit:
			busy = fmt.Sprintf("the fleet is at its limit of %d concurrent repairs", limit)
		default:
			busy = ""
			if l.Held == nil {
				l.Held = map[string]lease{}
			}
			l.Held[location] = lease{Holder: holder, Expires: now.Add(LeaseDuration).UTC()}
		}
		return busy == ""
	})
	return busy, err
}

// Release gives up a lease, if holder still has it.
func Release(ctx context.Context, items kv.Backend, location, holder string) error {
	_, err := update(ctx, leasesFormat, items, leasesKey, time.Time{}, func(l *leases) bool {
		mine := l.Held[location].Holder == holder
		if mine {
			delete(l.Held, location)
		}
		return mine
	})
	return err
}

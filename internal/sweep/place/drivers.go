package place

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/time/rate"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/storage"
)

// Driver connects to one scheme with a table's settings. The places that one
// connection returns share a rate limit.
type Driver func(context.Context, config.Settings) (Connection, error)

// Connection returns the place at a location of its scheme.
type Connection func(storage.Location) Place

// Drivers holds the Driver of each scheme that a program may change. They are
// apart from lake.Drivers, so that a program which only reads links none.
type Drivers map[storage.Scheme]Driver

// Opener returns a function that opens places with one table's settings, over
// one connection for each scheme. It is not safe for concurrent use.
func (d Drivers) Opener(settings config.Settings) func(context.Context, storage.Location) (Place, error) {
	connections := map[storage.Scheme]Connection{}
	return func(ctx context.Context, location storage.Location) (_ Place, err error) {
		scheme := location.Scheme
		if d[scheme] == nil {
			return nil, fmt.Errorf("sweep and undelete do not work on %s: they need S3, or for a sweep a folder", location)
		}
		if connections[scheme] == nil {
			if connections[scheme], err = d[scheme](ctx, settings); err != nil {
				return nil, err
			}
		}
		return connections[scheme](location), nil
	}
}

// Folders is the Driver of storage.Local.
func Folders(_ context.Context, settings config.Settings) (Connection, error) {
	limiter := rate.NewLimiter(cmp.Or(rate.Limit(settings.MaxRequestsPerSecond), rate.Inf), 1)
	return func(location storage.Location) Place { return Limited(NewFolder(location.Path), limiter) }, nil
}

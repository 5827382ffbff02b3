package awsclient

import (
	"context"
	"sync"
	"time"
)

// CacheSecret returns read with each value kept for a minute, so that a rotated
// secret takes effect soon and callers cannot run up the bill for reading it.
func CacheSecret(read func(context.Context) (string, error), now func() time.Time) func(context.Context) (string, error) {
	var (
		mu      sync.Mutex
		secret  string
		expires time.Time
	)
	return func(ctx context.Context) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		if !now().Before(expires) {
			fresh, err := read(ctx)
			if err != nil {
				return "", err
			}
			secret, expires = fresh, now().Add(time.Minute)
		}
		return secret, nil
	}
}

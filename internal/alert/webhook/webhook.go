// Package webhook posts JSON to a service whose URLs or keys are secrets. No
// error or log line holds one.
package webhook

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"hudi-sentinel/internal/alert"
)

// secretLifetime is how soon a changed secret takes effect.
const secretLifetime = 5 * time.Minute

// Client reaches one service. It is safe for concurrent use.
type Client struct {
	// Secret returns one destination, or Routes as JSON.
	Secret func(context.Context) (string, error)
	Log    *slog.Logger
	Now    func() time.Time
	Sleep  func(context.Context, time.Duration) error
	// Rest is how long a URL that was found dead is not tried again. It spares each
	// table of a long run the same wait.
	Rest time.Duration

	mu      sync.Mutex
	routes  Routes
	expires time.Time
	dead    map[string]death
}

// New returns a client on the real clock.
func New(secret func(context.Context) (string, error), log *slog.Logger) *Client {
	return &Client{Secret: secret, Log: log, Now: time.Now, Sleep: alert.Sleep}
}

type death struct {
	err   error
	until time.Time
}

func (c *Client) resting(url string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d := c.dead[url]; c.Now().Before(d.until) {
		return d.err
	}
	return nil
}

func (c *Client) rest(url string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dead == nil {
		c.dead = map[string]death{}
	}
	c.dead[url] = death{err, c.Now().Add(c.Rest)}
}

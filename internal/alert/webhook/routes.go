package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"
)

// Routes is the secret: a destination for each owner that has one, and one for all else.
type Routes struct {
	Default string            `json:"default"`
	Owners  map[string]string `json:"owners"`
	// URL is the service's, where destinations are keys.
	URL string `json:"url"`
}

// Service says what a secret must hold.
type Service struct {
	Name string
	// Shape describes the secret, for an error that must not quote it.
	Shape string
	// Check says what is wrong with a destination, without quoting it.
	Check func(destination string) error
}

// Routes reads the secret, or returns what it read lately.
func (c *Client) Routes(ctx context.Context, of Service) (Routes, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Now().Before(c.expires) {
		return c.routes, nil
	}
	secret, err := c.Secret(ctx)
	if err != nil {
		return Routes{}, err
	}
	if c.routes, err = of.parse(secret); err != nil {
		return Routes{}, err
	}
	c.expires = c.Now().Add(secretLifetime)
	return c.routes, nil
}

// forgetSecret lets the next attempt see a destination that was just replaced.
func (c *Client) forgetSecret() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expires = time.Time{}
}

func (s Service) parse(secret string) (Routes, error) {
	secret = strings.TrimSpace(strings.TrimPrefix(secret, "\uFEFF"))
	r := Routes{Default: secret}
	if strings.HasPrefix(secret, "{") {
		r = Routes{}
		decoder := json.NewDecoder(strings.NewReader(secret))
		decoder.DisallowUnknownFields()
		if decoder.Decode(&r) != nil {
			return Routes{}, fmt.Errorf("the %s secret must be %s", s.Name, s.Shape)
		}
	}
	r.Default = strings.TrimSpace(r.Default)
	for owner, destination := range r.Owners {
		r.Owners[owner] = strings.TrimSpace(destination)
	}
	if err := s.Check(r.Default); err != nil {
		return Routes{}, fmt.Errorf("the %s secret's default destination %w; the secret must be %s", s.Name, err, s.Shape)
	}
	return r, nil
}

// Route sends to the owner's destination. It sends to the default one if the
// owner has none, or with refused set if that one will never take it.
func (c *Client) Route(ctx context.Context, of Service, to Routes, owner string, send func(destination string, refused bool) error) error {
	own, listed := to.Owners[owner]
	if listed = listed && owner != ""; listed {
		switch err := send(own, false); {
		case err == nil:
			return nil
		case !errors.Is(err, ErrRefused):
			return fmt.Errorf("post to the %s of %q: %w", of.Name, owner, err)
		default:
			c.Log.WarnContext(ctx, "an owner's "+of.Name+" is unusable, so the default one is used", "owner", owner, "error", err.Error())
		}
	}
	if err := send(to.Default, listed); err != nil {
		return fmt.Errorf("post to the default %s: %w", of.Name, err)
	}
	return nil
}

// CheckURL accepts plain HTTP, which would show the secret to the network, only
// for a relay on the same machine.
func CheckURL(raw string) error {
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" {
		return errors.New("is not a URL")
	}
	local := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	if u.Scheme != "https" && (u.Scheme != "http" || !local) {
		return errors.New("does not start with https://")
	}
	return nil
}

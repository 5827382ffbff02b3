// Package pagerduty opens and resolves incidents through PagerDuty's Events API v2.
package pagerduty

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/alert/webhook"
)

const eventsURL = "https://events.pagerduty.com/v2/enqueue"

var keyShape = regexp.MustCompile(`^[\w-]+$`)

// Service describes the secret.
var Service = webhook.Service{
	Name:  "PagerDuty service",
	Shape: `an integration key, or {"default": KEY, "owners": {"NAME": KEY}, "url": URL}`,
	Check: func(key string) error {
		if !keyShape.MatchString(key) {
			return errors.New("is not an integration key")
		}
		return nil
	},
}

// Publisher is an alert.Publisher that takes only what pages. It is safe for concurrent use.
type Publisher struct {
	*webhook.Client
	// URL, if set, outranks the secret's and PagerDuty's own.
	URL string
	// Stack, if set, is named in each incident.
	Stack string
	// Identity, if set, names the store that knows which incidents are open. A stack's name would not do: other accounts have it too.
	Identity string
}

// Publish opens or resolves the message's incident. A test alert does both.
func (p Publisher) Publish(ctx context.Context, m alert.Message) error {
	test := m.Transition == alert.Test
	if m.Page == "" && !test {
		return nil
	}
	to, err := p.Routes(ctx, Service)
	if err != nil {
		return err
	}
	url := cmp.Or(p.URL, to.URL, eventsURL)
	if m.OwnKey && p.Identity != "" {
		m.IncidentKey += fmt.Sprintf("-%.8x", sha256.Sum256([]byte(p.Identity)))
	}
	// An incident may be with any of these: its owner has changed, or has since been given a key.
	stale := []string{to.Default, to.Owners[m.Owner()]}
	for _, owner := range m.FormerOwners {
		stale = append(stale, to.Owners[owner])
	}
	if m.Page != alert.Resolve {
		var holder string
		err := p.Route(ctx, Service, to, m.Owner(), func(key string, _ bool) error {
			holder = key
			return p.Post(ctx, url, trigger(key, m, p.Stack))
		})
		if err != nil || len(m.FormerOwners) == 0 && !test {
			return err
		}
		stale = slices.DeleteFunc(stale, func(key string) bool { return key == holder && !test })
	}
	var errs []error
	for _, key := range slices.Compact(slices.Sorted(slices.Values(stale))) {
		if key == "" {
			continue
		}
		// An owner's key that is refused has opened nothing.
		if err := p.Post(ctx, url, resolve(key, m)); err != nil && (key == to.Default || !errors.Is(err, webhook.ErrRefused)) {
			errs = append(errs, fmt.Errorf("resolve the PagerDuty incident: %w", err))
		}
	}
	return errors.Join(errs...)
}

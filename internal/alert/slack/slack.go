// Package slack posts alerts to Slack's incoming webhooks.
package slack

import (
	"context"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/alert/webhook"
)

// Service describes the secret.
var Service = webhook.Service{
	Name:  "Slack webhook",
	Shape: `a webhook URL, or {"default": URL, "owners": {"NAME": URL}}`,
	Check: webhook.CheckURL,
}

// Publisher is an alert.Publisher for a workspace. It is safe for concurrent use.
type Publisher struct {
	*webhook.Client
	// Stack, if set, follows each subject.
	Stack string
}

// Publish posts a message to its owner's webhook. It goes to the default one if
// the owner has none, or that one does not take it.
func (p Publisher) Publish(ctx context.Context, m alert.Message) error {
	if !m.ForPeople() {
		return nil
	}
	to, err := p.Routes(ctx, Service)
	if err != nil {
		return err
	}
	owner := m.Owner()
	err = p.Route(ctx, Service, to, owner, func(url string, refused bool) error {
		if refused {
			return p.Post(ctx, url, payload(m, p.Stack, "Meant for "+owner+", whose webhook is unusable."))
		}
		return p.Post(ctx, url, payload(m, p.Stack))
	})
	if err == nil && m.Summary != nil {
		p.share(ctx, m, to)
	}
	return err
}

// share gives each owner's channel its part of a summary. The default channel
// has the whole, which another attempt would repeat, so a failure is only logged.
func (p Publisher) share(ctx context.Context, summary alert.Message, to webhook.Routes) {
	for _, owner := range summary.Owners {
		if url, listed := to.Owners[owner]; listed && url != to.Default {
			if err := p.Post(ctx, url, payload(summary.PartFor(owner), p.Stack)); err != nil {
				p.Log.WarnContext(ctx, "an owner's part of the summary was not posted", "owner", owner, "error", err.Error())
			}
		}
	}
}

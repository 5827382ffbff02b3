package sns

import (
	"context"
	"slices"
	"strings"

	"hudi-sentinel/internal/alert"
)

// Mail is an alert.Publisher for a topic that only people read. It is a topic of
// its own because SNS sends no attributes, and so applies no filter policy, where
// the body differs by protocol.
type Mail struct {
	Topic *Publisher
	// Stack signs each mail.
	Stack string
}

// Publish sends the message's text alone, with the attributes of the JSON.
func (p Mail) Publish(ctx context.Context, m alert.Message) error {
	if !m.ForPeople() {
		return nil
	}
	// The subject is repeated because SNS cuts it, and keeps it to ASCII.
	body := strings.Join(slices.Concat([]string{m.Subject + " - " + p.Stack}, m.Lines()), "\n")
	return p.Topic.send(ctx, m, strings.ToValidUTF8(body[:min(len(body), alert.MaxBodyBytes)], ""))
}

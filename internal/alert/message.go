// Package alert decides what people are told and words it.
//
// [Decide] compares a table's new verdict with what was last announced and puts
// any transition in the table's outbox. [Fleet] folds one fault across many
// tables into one alert. A [Courier] takes the resulting [Message] to each [Outlet].
package alert

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
)

// SchemaVersion changes only when a field of Message changes its meaning.
const SchemaVersion = 1

// Transitions of a table or of the fleet. A Notice has its own.
const (
	Opened   = "opened"
	Worsened = "worsened"
	Improved = "improved" // better, and not yet healthy
	Resolved = "resolved"
	Reminder = "reminder"
)

// What a message is about.
const (
	KindTable  = "table"
	KindFleet  = "fleet"
	KindNotice = "notice"
)

// Publisher delivers messages. An error means that the message may not have
// arrived and will be published again, with the same AlertID.
type Publisher interface {
	Publish(ctx context.Context, m Message) error
}

// Message is one alert, for people and for machines.
type Message struct {
	// Text is the whole alert in lines of plain text.
	Text    []string `json:"text,omitempty"`
	Subject string   `json:"subject"`

	SchemaVersion int    `json:"schema_version"`
	AlertID       string `json:"alert_id"`
	// IncidentKey is the same from the alert that opens a problem to the one that ends it.
	IncidentKey string    `json:"incident_key"`
	Kind        string    `json:"kind"`
	Transition  string    `json:"transition"`
	RequestID   string    `json:"request_id"`
	At          time.Time `json:"at"`

	TableName      string          `json:"table_name"`
	Location       string          `json:"location"`
	Status         report.Status   `json:"status"`
	PreviousStatus report.Status   `json:"previous_status,omitempty"`
	Severity       report.Severity `json:"severity"`
	// Codes are those of the warnings and critical findings, worst first.
	Codes []string `json:"codes"`
	// Owners has one entry at most, unless the message is about the fleet or is a summary.
	Owners []string          `json:"owners"`
	Labels map[string]string `json:"labels"`

	// Report is null in a notice without one. For the fleet it is one table's.
	Report *report.Report `json:"report"`
	// Details are further facts of a notice or an outage.
	Details map[string]any `json:"details,omitempty"`

	// InSummary is true if people hear of this by another message: a later Summary, or the alert of a table that was denied with it.
	InSummary bool            `json:"in_summary,omitempty"`
	Summary   *health.Summary `json:"summary,omitempty"`

	// Page, FormerOwners and OwnKey are for the pager alone, which gets them from no topic.
	Page         Page     `json:"-"`
	FormerOwners []string `json:"-"`
	// OwnKey keeps the incident apart from one that another stack has under the same IncidentKey.
	OwnKey bool `json:"-"`
	// NoNews marks what Read found that nobody needs to read.
	NoNews bool `json:"-"`
}

// Owner returns the one team that the message is for, or "".
func (m Message) Owner() string {
	if m.Kind == KindFleet || m.Summary != nil || len(m.Owners) != 1 {
		return ""
	}
	return m.Owners[0]
}

// newID returns the same id for the same parts.
func newID(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", fmt.Sprintln(parts...)))
	return hex.EncodeToString(sum[:16])
}

func owners(owner string) []string {
	if owner == "" {
		return []string{}
	}
	return []string{owner}
}

func orEmpty(labels map[string]string) map[string]string {
	if labels == nil {
		return map[string]string{}
	}
	return labels
}

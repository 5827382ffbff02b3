package pagerduty

import (
	"cmp"
	"strings"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/report"
)

// maxSummary is PagerDuty's limit. A stored report's own limits keep an event far below its 512 KB.
const maxSummary = 1024

type event struct {
	RoutingKey string     `json:"routing_key"`
	Action     alert.Page `json:"event_action"`
	DedupKey   string     `json:"dedup_key"`
	Payload    *payload   `json:"payload,omitempty"`
	Links      []link     `json:"links,omitempty"`
}

type payload struct {
	Summary   string         `json:"summary"`
	Source    string         `json:"source"`
	Severity  string         `json:"severity"`
	Component string         `json:"component,omitempty"`
	Group     string         `json:"group,omitempty"`
	Class     string         `json:"class,omitempty"`
	Details   map[string]any `json:"custom_details"`
}

type link struct {
	Href string `json:"href"`
	Text string `json:"text"`
}

var severities = map[report.Severity]string{report.SeverityCritical: "critical", report.SeverityUnknown: "error", report.SeverityWarning: "warning"}

func resolve(key string, m alert.Message) event {
	return event{RoutingKey: key, Action: alert.Resolve, DedupKey: m.IncidentKey}
}

func trigger(key string, m alert.Message, stack string) event {
	// An incident's title outlasts the transition that opened it.
	summary := strings.TrimPrefix(m.Subject, "["+m.Transition+"] ")
	if len(summary) > maxSummary {
		summary = strings.ToValidUTF8(summary[:maxSummary], "")
	}
	e := event{RoutingKey: key, Action: alert.Trigger, DedupKey: m.IncidentKey, Payload: &payload{
		Summary:   summary,
		Source:    cmp.Or(m.Location, stack, "hudi-sentinel"),
		Severity:  cmp.Or(severities[m.Severity], "info"),
		Component: m.TableName,
		Group:     m.Owner(),
		Class:     string(m.Status),
		Details:   map[string]any{"text": strings.Join(m.Lines(), "\n"), "codes": m.Codes, "labels": m.Labels, "stack": stack},
	}}
	if runbook := m.RunbookURL(); runbook != "" {
		e.Links = []link{{runbook, "Runbook"}}
	}
	return e
}

package alert

import (
	"cmp"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// Test is the event of TestNotice.
const Test = "test"

// Notice is an announcement that is no change of health, such as the outcome of
// a repair. It goes through no outbox and no snooze.
type Notice struct {
	// ID is the same whenever this notice is sent again.
	ID string
	// Incident names the fault that it opens or ends. Without one, it belongs to its table's incident.
	Incident string
	// Event becomes the message's transition, such as "repair-failed".
	Event    string
	Severity report.Severity // info if empty
	Title    string
	// Lines are the body. They and the title may hold users' text.
	Lines []string
	// NextStep, if any, ends the text.
	NextStep string

	TableName, Location, Owner string
	Labels                     map[string]string
	RequestID                  string
	At                         time.Time
	Report                     *report.Report
	Details                    map[string]any
}

// Message words the notice.
func (n Notice) Message() Message {
	m := Message{
		Text:          []string{render.Plain(n.Title)},
		Subject:       render.Plain(n.Title),
		SchemaVersion: SchemaVersion,
		AlertID:       cmp.Or(n.ID, newID(n.Event, n.Location, n.Title, n.At.UnixNano())),
		Kind:          KindNotice,
		Transition:    n.Event,
		RequestID:     n.RequestID,
		At:            n.At.UTC(),
		TableName:     n.TableName,
		Location:      n.Location,
		Severity:      cmp.Or(n.Severity, report.SeverityInfo),
		Codes:         []string{},
		Owners:        owners(n.Owner),
		Labels:        orEmpty(n.Labels),
		Details:       n.Details,
	}
	switch {
	case n.Incident != "":
		m.IncidentKey = newID(KindNotice, n.Incident)
	case n.Location != "":
		m.IncidentKey = tableIncident(n.Location)
	default:
		m.IncidentKey = m.AlertID
	}
	if len(n.Lines) > 0 {
		m.Text = append(m.Text, "")
	}
	for _, line := range n.Lines {
		m.Text = append(m.Text, render.Plain(line))
	}
	if n.Owner != "" {
		m.Text = append(m.Text, "Owner: "+render.Plain(n.Owner))
	}
	m.Text = append(m.Text, plain(runbookLines(n.Labels))...)
	if n.NextStep != "" {
		m.Text = append(m.Text, "", "Next step: "+render.Plain(n.NextStep))
	}
	if n.Report != nil {
		m.Report, m.Status, m.Codes = new(health.Fit(*n.Report, health.MaxReportBytes)), n.Report.Status, codesOf(*n.Report)
	}
	return m
}

// TestNotice is the notice with which a person checks that alerts arrive.
func TestNotice(requestID string, now time.Time) Notice {
	return Notice{
		Event:     Test,
		Title:     "Test alert from hudi-sentinel",
		Lines:     []string{"Someone asked for this message. Alerts reach you here; no table is affected."},
		RequestID: requestID,
		At:        now,
	}
}

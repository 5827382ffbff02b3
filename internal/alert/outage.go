package alert

import (
	"cmp"
	"fmt"
	"strings"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// outageMessage words an alert from the fleet's outbox.
func outageMessage(c health.OutageChange, flags Flags) Message {
	if c.Summary != nil {
		return summaryMessage(c, flags)
	}
	kind, since := render.Plain(string(c.Outage.Kind)), render.Time(c.Outage.Opened)
	tables := render.Count(c.Failing, "table")
	if c.Failing >= maxCounted {
		tables = "at least " + tables
	}
	names := strings.Join(c.Tables, ", ")
	if c.Failing > len(c.Tables) {
		names += " and more"
	}
	m := Message{
		SchemaVersion: SchemaVersion,
		AlertID:       c.ID,
		IncidentKey:   newID(KindFleet, c.Outage.Kind, c.Outage.Opened.UnixNano()),
		Kind:          KindFleet,
		Transition:    c.Kind,
		RequestID:     c.RequestID,
		At:            c.At,
		Codes:         []string{},
		Owners:        append([]string{}, c.Outage.Owners...),
		Labels:        map[string]string{},
		Details:       map[string]any{"failure_kind": c.Outage.Kind, "failing": c.Failing, "tables": c.Tables, "opened": c.Outage.Opened},
	}
	if c.Outage.Paged {
		m.Page = pageFor(c.Kind)
	}
	if c.Kind == Resolved {
		// No status: that the tables can be audited does not make them healthy.
		m.PreviousStatus, m.Severity = report.StatusUnknown, report.SeverityOK
		m.Subject = fmt.Sprintf("[%s] audits across the fleet succeed again (%s)", c.Kind, kind)
		m.Text = []string{fmt.Sprintf("The fault (%s) that was announced at %s no longer fails audits across the fleet.", kind, since)}
		if c.Failing > 0 {
			m.Text = append(m.Text, "Still waiting for a successful audit: "+names+". A table that fails again gets its own alert.")
		}
		m.Text = plain(append(m.Text, "Next step: `hudi-sentinel status"+flags.Store+"` shows each table's health."))
		return m
	}
	m.Status, m.Severity, m.Report = report.StatusUnknown, report.SeverityUnknown, &c.Example
	m.Subject = fmt.Sprintf("[%s] %s cannot be audited (%s)", c.Kind, tables, kind)
	m.Text = []string{
		fmt.Sprintf("Audits of %s fail in the same way (%s). This alert stands for all of them, and for others that follow.", tables, kind),
		"Hurt: pipelines that gate on " + names + " wait.",
	}
	if len(m.Owners) > 0 {
		m.Text = append(m.Text, "Owners: "+strings.Join(m.Owners, ", "))
	}
	if failure := c.Example.Failure; failure != nil {
		m.Text = append(m.Text, "For example, "+c.Example.Location+": "+failure.Message)
		m.Text = append(m.Text, nextStep(cmp.Or(c.Record, c.Example.Location), c.Example, failure.Remedy, flags)...)
	}
	m.Text = plain(m.Text)
	return m
}

package alert

import (
	"fmt"
	"strings"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// tableMessage words a transition of the table in s.
func tableMessage(s health.State, t health.Transition, flags string) Message {
	r := t.Report
	subject := fmt.Sprintf("[%s] %s is %s", t.Kind, r.TableName, r.Status)
	if cause := causeOf(r); cause != "" {
		subject += " (" + cause + ")"
	}
	text := []string{fmt.Sprintf("%s: %s", lead(t), render.Plain(r.Location))}
	for _, remark := range t.Remarks {
		text = append(text, render.Plain(remark))
	}
	if t.Omitted > 0 {
		text = append(text, render.Count(t.Omitted, "earlier alert")+" could not be delivered; `hudi-sentinel history` has the changes.")
	}
	var body strings.Builder
	_ = render.Standing{Report: r, Flags: flags}.Text(&body, render.TextOptions{}) // A strings.Builder cannot fail.
	text = append(append(text, ""), strings.Split(strings.TrimSuffix(body.String(), "\n"), "\n")...)

	m := Message{
		Text:           text,
		Subject:        render.Plain(subject),
		SchemaVersion:  SchemaVersion,
		AlertID:        t.ID,
		Kind:           KindTable,
		Transition:     t.Kind,
		RequestID:      t.RequestID,
		At:             t.At,
		TableName:      r.TableName,
		Location:       r.Location,
		Status:         r.Status,
		PreviousStatus: t.From,
		Severity:       r.Severity,
		Owners:         owners(s.Owner),
		Labels:         orEmpty(s.Labels),
		Report:         &r,
	}
	if t.Retired != nil {
		return asRetired(m, *t.Retired)
	}
	return m
}

func lead(t health.Transition) string {
	switch t.Kind {
	case Opened:
		return "New problem"
	case Worsened:
		return "Worse than before (" + string(t.From) + ")"
	case Improved:
		return "Better than before (" + string(t.From) + "), not yet healthy"
	case Resolved:
		return "Resolved (it was " + string(t.From) + ")"
	default:
		return "Still unresolved"
	}
}

func causeOf(r report.Report) string {
	if r.Status == report.StatusUnknown && r.Failure != nil {
		return string(r.Failure.Kind)
	}
	if incidents := verdict.Incidents(r.Findings); len(incidents) > 0 && r.Status != report.StatusHealthy {
		return incidents[0].Cause.Code
	}
	return ""
}

// outageMessage words a change of an outage.
func outageMessage(c health.OutageChange) Message {
	kind, since := render.Plain(string(c.Outage.Kind)), render.Time(c.Outage.Opened)
	tables := render.Count(c.Failing, "table")
	if c.Failing >= maxCounted {
		tables = "at least " + tables
	}
	names := render.Plain(strings.Join(c.Tables, ", "))
	if c.Failing > len(c.Tables) {
		names += " and more"
	}
	m := Message{
		SchemaVersion: SchemaVersion,
		AlertID:       c.ID,
		Kind:          KindFleet,
		Transition:    c.Kind,
		RequestID:     c.RequestID,
		At:            c.At,
		Owners:        append([]string{}, c.Outage.Owners...),
		Labels:        map[string]string{},
		Details:       map[string]any{"failure_kind": c.Outage.Kind, "failing": c.Failing, "tables": c.Tables, "opened": c.Outage.Opened},
	}
	if c.Kind == Resolved {
		// No status: that the tables can be audited does not make them healthy.
		m.PreviousStatus, m.Severity = report.StatusUnknown, report.SeverityOK
		m.Subject = fmt.Sprintf("[%s] audits across the fleet succeed again (%s)", c.Kind, kind)
		m.Text = []string{fmt.Sprintf("The fault (%s) that was announced at %s no longer fails audits across the fleet.", kind, since)}
		if c.Failing > 0 {
			m.Text = append(m.Text, "Still waiting for a successful audit: "+names+". A table that fails again gets its own alert.")
		}
		m.Text = append(m.Text, "", "Next step: `hudi-sentinel status` shows each table's health.")
		return m
	}
	m.Status, m.Severity, m.Report = report.StatusUnknown, report.SeverityUnknown, &c.Example
	m.Subject = fmt.Sprintf("[%s] %s cannot be audited (%s)", c.Kind, tables, kind)
	m.Text = []string{
		fmt.Sprintf("Audits of %s fail in the same way (%s), so one fault is the likely cause. Their gates are shut.", tables, kind),
		"This alert stands for all of them, and for others that follow.",
		"",
		"Tables: " + names,
	}
	if failure := c.Example.Failure; failure != nil {
		m.Text = append(m.Text, render.Plain("For example, "+c.Example.Location+": "+failure.Message), "", "Next step: "+render.Plain(failure.Remedy))
	}
	return m
}

package alert

import (
	"cmp"
	"encoding/json"
	"strings"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// kindAlarm is the Kind that Read gives a CloudWatch alarm about the sentinel itself.
const kindAlarm = "alarm"

// Read takes whatever the topic carries: an alert, an alarm, or any text. Nothing is dropped for its shape.
func Read(subject, body string) Message {
	if m, err := Decode(body); err == nil {
		return m
	}
	var alarm struct{ AlarmName, AlarmArn, AlarmDescription, OldStateValue, NewStateValue, NewStateReason string }
	if json.Unmarshal([]byte(body), &alarm) != nil || alarm.AlarmName == "" {
		return Message{Subject: render.Plain(subject), Text: plain(strings.Split(body, "\n"))}
	}
	m := Message{
		Subject:     render.Plain("[" + alarm.NewStateValue + "] " + alarm.AlarmName),
		Text:        plain(append(strings.Split(alarm.AlarmDescription, "\n"), alarm.NewStateReason)),
		Kind:        kindAlarm,
		IncidentKey: newID(kindAlarm, cmp.Or(alarm.AlarmArn, alarm.AlarmName)),
	}
	justMade := alarm.OldStateValue == "INSUFFICIENT_DATA"
	switch alarm.NewStateValue {
	case "ALARM":
		m.Transition, m.Severity = Opened, report.SeverityCritical
		if !justMade { // a new stack has yet to finish its first audit
			m.Page = Trigger
		}
	case "OK": // its name and description state the fault
		m.Transition, m.Severity, m.Page = Resolved, report.SeverityOK, Resolve
		m.Subject, m.Text = render.Plain("[OK] Not in alarm: "+alarm.AlarmName), plain([]string{alarm.NewStateReason})
		m.NoNews = justMade
	}
	return m
}

// ForPeople reports whether mail and chat should carry the message.
func (m Message) ForPeople() bool { return !m.InSummary && !m.NoNews }

// Lines returns the text without a first line that only repeats the subject.
func (m Message) Lines() []string {
	if len(m.Text) > 0 && m.Text[0] == m.Subject {
		return m.Text[1:]
	}
	return m.Text
}

package alert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// runbookLabel is the label whose value an alert gives as its runbook.
const runbookLabel = "runbook"

// Flags make the commands in an alert work wherever they are pasted. Each flag starts with a space.
type Flags struct {
	// Store names the store, as in " --stack prod --stack-region eu-west-1".
	Store string
	// Lake holds the settings with which the table was read.
	Lake string
}

// StackFlags is the Flags.Store of a stack. Without a name it is empty.
func StackFlags(stack, region string) string {
	switch {
	case stack == "":
		return ""
	case region == "":
		return " --stack " + render.ShellQuote(stack)
	default:
		return " --stack " + render.ShellQuote(stack) + " --stack-region " + render.ShellQuote(region)
	}
}

// tableMessage words a transition of the table in s.
func tableMessage(s health.State, t health.Transition, flags Flags) Message {
	r := t.Report
	subject := fmt.Sprintf("[%s] %s is %s", t.Kind, r.TableName, r.Status)
	cause := render.Standing{Report: r}.Cause()
	if cause != "" {
		subject += " (" + cause + ")"
	}
	if t.News != "" && t.News != cause {
		subject += ", and has a new problem (" + t.News + ")"
	}
	m := Message{
		Text:           tableText(s.Location, s.Owner, s.Labels, t, flags),
		Subject:        render.Plain(subject),
		SchemaVersion:  SchemaVersion,
		AlertID:        t.ID,
		IncidentKey:    tableIncident(s.Location),
		Kind:           KindTable,
		Transition:     t.Kind,
		RequestID:      t.RequestID,
		At:             t.At,
		TableName:      r.TableName,
		Location:       r.Location,
		Status:         r.Status,
		PreviousStatus: t.From,
		Severity:       r.Severity,
		Codes:          codesOf(r),
		Owners:         owners(s.Owner),
		Labels:         orEmpty(s.Labels),
		InSummary:      t.InSummary,
		Report:         &r,
	}
	if t.Retired != nil {
		return asRetired(m, *t.Retired)
	}
	return m
}

func tableIncident(key string) string { return newID(KindTable, key) }

// tableText says what is wrong, who is hurt, whose it is, and last what to do.
func tableText(key, owner string, labels map[string]string, t health.Transition, flags Flags) []string {
	r := t.Report
	headline, remedy, shown := leadOf(r, t.News)
	if others := slices.DeleteFunc(codesOf(r), func(code string) bool { return code == shown }); len(others) > 0 {
		headline += " Also open: " + strings.Join(others, ", ") + "."
	}
	text := append([]string{lead(t) + ": " + headline}, t.Remarks...)
	if t.Omitted > 0 {
		text = append(text, render.Count(t.Omitted, "earlier alert")+" could not be delivered; the table's history has the changes.")
	}
	if i := slices.IndexFunc(r.Notes, func(note string) bool { return strings.HasPrefix(note, mutedNote) }); i >= 0 {
		text = append(text, r.Notes[i])
	}
	text = append(text, impact(r), "Owner: "+cmp.Or(owner, "none is set"))
	if r.Status != report.StatusHealthy {
		text = slices.Concat(text, runbookLines(labels), nextStep(key, r, remedy, flags))
	}
	return plain(text)
}

// leadOf returns what an alert is about: the finding that is news, or else what decides the status.
func leadOf(r report.Report, news string) (headline, remedy, code string) {
	for _, incident := range verdict.Incidents(r.Findings) {
		for _, f := range incident.Findings() {
			if f.Code == news && f.Severity != report.SeverityInfo {
				return f.Summary, incident.Cause.Remedy, news
			}
		}
	}
	return render.Headline(r), render.NextStep(r), render.Standing{Report: r}.Cause()
}

func lead(t health.Transition) string {
	switch t.Kind {
	case Opened:
		return "New problem"
	case Worsened:
		return "Worse than before"
	case Improved:
		return "Better than before, not yet healthy"
	case Resolved:
		return "Resolved (it was " + string(t.From) + ")"
	default:
		return "Still unresolved"
	}
}

func impact(r report.Report) string {
	var hurt []string
	if r.Readable == report.AnswerNo {
		hurt = append(hurt, "readers get errors or wrong rows")
	} else if slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
		return f.Code == report.CodeStaleTable && f.Severity != report.SeverityInfo
	}) {
		hurt = append(hurt, "readers get stale data")
	}
	if r.Writable == report.AnswerNo {
		hurt = append(hurt, "writers cannot safely go on")
	}
	if r.Failure != nil || r.Severity == report.SeverityCritical {
		hurt = append(hurt, "pipelines that gate on its status wait")
	}
	if len(hurt) == 0 {
		return "Nobody who uses " + r.Location + " is known to be hurt."
	}
	return "Hurt at " + r.Location + ": " + strings.Join(hurt, "; ") + "."
}

// webLink has no character with which text could pass for markup.
var webLink = regexp.MustCompile(`^https?://[\w.~:/?#\[\]@!$&'()*+,;=%-]+$`)

// RunbookURL returns the label runbook if it is a link, or else "".
func (m Message) RunbookURL() string { return webLink.FindString(m.Labels[runbookLabel]) }

func runbookLines(labels map[string]string) []string {
	if labels[runbookLabel] == "" {
		return nil
	}
	return []string{"Runbook: " + labels[runbookLabel]}
}

// nextStep ends an alert with its remedy. If that has no command, the one that shows the evidence goes before it.
func nextStep(key string, r report.Report, remedy string, flags Flags) []string {
	step := "Next step: " + render.Standing{Report: r, Flags: flags.Lake + flags.Store}.Remedy(remedy)
	if strings.Contains(step, "`hudi-sentinel ") && strings.Contains(step, " "+render.QuoteLocation(r.Location)) {
		return []string{step}
	}
	return []string{"Evidence: `hudi-sentinel status " + render.QuoteLocation(key) + flags.Store + "`", step}
}

// codesOf returns the codes of the findings that can alert, worst first.
func codesOf(r report.Report) []string {
	codes := []string{}
	for _, f := range r.Findings {
		if f.Severity != report.SeverityInfo && !slices.Contains(codes, f.Code) {
			codes = append(codes, f.Code)
		}
	}
	return codes
}

func plain(lines []string) []string {
	for i, line := range lines {
		lines[i] = render.Plain(line)
	}
	return lines
}

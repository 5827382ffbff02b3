package render

import (
	"fmt"
	"io"
	"strings"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// TextOptions adjusts Text. The zero value suits mail.
type TextOptions struct {
	Style
	// Verbose shows every sampled path and instant, and effects in full.
	Verbose bool
}

const (
	labelWidth  = 15
	shortSample = 3
)

// Text writes a report for a person: the verdict first, then each cause with
// its effects below it, the figures, and last the next step.
func Text(w io.Writer, r report.Report, opts TextOptions) error {
	return Standing{Report: r}.Text(w, opts)
}

// Text is the package's Text, with the record's expiry, owner and snoozes.
func (s Standing) Text(w io.Writer, opts TextOptions) error {
	r := s.Current()
	t := &textWriter{TextOptions: opts, table: s, next: s.NextStep()}
	t.verdict(s)
	for _, incident := range verdict.Incidents(r.Findings) {
		t.incident(incident)
	}
	t.pending(r.Pending)
	t.blank()
	for _, fact := range s.Facts() {
		t.field(0, fact.Label, fact.Value)
	}
	t.field(0, "Owner", s.Owner)
	t.field(0, "Stack", s.Stack)
	t.field(0, "Snoozed", s.Snoozes...)
	t.storage(r.Storage)
	if len(r.Notes) > 0 {
		t.blank()
		t.field(0, "Note", r.Notes...)
	}
	t.blank()
	t.hanging(t.Bold("Next step:")+" ", len("Next step: "), t.next)
	_, err := io.WriteString(w, t.out.String())
	return err
}

type textWriter struct {
	TextOptions
	table Standing
	next  string
	// evidence has been shown, and is not repeated.
	evidence string
	out      strings.Builder
}

func (t *textWriter) verdict(s Standing) {
	r := s.Current()
	fmt.Fprintf(&t.out, "%s  %s\n", t.Severity(r.Severity, Plain(s.Status())), t.Bold(Plain(r.TableName)))
	if s.Expired {
		t.paragraph(0, fmt.Sprintf("This record expired at %s. What follows is from the last audit, which found %s.", Time(s.ValidUntil), s.Report.Status))
	}
	t.paragraph(0, fmt.Sprintf("Readable: %s. Writable: %s. Fresh: %s.", r.Readable, r.Writable, r.Fresh))
	if r.Status == report.StatusHealthy {
		t.paragraph(0, Headline(r))
	}
	if r.Failure != nil {
		t.blank()
		fmt.Fprintf(&t.out, "%s the audit could not finish (%s)\n", t.Severity(report.SeverityUnknown, "unknown:"), Plain(string(r.Failure.Kind)))
		t.paragraph(2, r.Failure.Message)
		t.remedy(2, r.Failure.Remedy)
	}
}

func (t *textWriter) incident(incident verdict.Incident) {
	t.blank()
	// Advice would be in the way during an incident.
	advice := incident.Cause.Worth > 0 && t.table.Report.Status == report.StatusHealthy
	t.finding(0, "", incident.Cause, t.Verbose || advice || incident.Severity() != report.SeverityInfo)
	for _, effect := range incident.Effects {
		t.finding(2, "Effect, ", effect, t.Verbose || effect.Severity == report.SeverityCritical)
	}
}

func (t *textWriter) finding(indent int, role string, f report.Finding, inFull bool) {
	fmt.Fprintf(&t.out, "%*s%s%s %s\n", indent, "", role, t.Severity(f.Severity, Plain(string(f.Severity))+":"), t.Bold(Plain(f.Code)))
	indent += 2
	t.paragraph(indent, f.Summary)
	if f.DefaultSeverity != "" {
		t.paragraph(indent, "Without the setting severity, this would be "+string(f.DefaultSeverity)+".")
	}
	if !inFull {
		return
	}
	t.field(indent, "Evidence", f.Evidence...)
	t.evidence += strings.Join(f.Evidence, "\n")
	t.field(indent, "Threshold", f.Threshold)
	t.field(indent, "Instants", strings.Join(t.sample(f.Instants), ", "))
	t.field(indent, "Files", t.sample(f.Paths)...)
	t.field(indent, "Do not delete", f.DoNotDelete)
	t.remedy(indent, f.Remedy)
}

// remedy leaves out the one that ends the text as its next step.
func (t *textWriter) remedy(indent int, remedy string) {
	if remedy = t.table.Remedy(remedy); remedy != t.next {
		t.field(indent, "Remedy", remedy)
	}
}

func (t *textWriter) sample(items []string) []string {
	if t.Verbose || len(items) <= shortSample+1 {
		return items
	}
	return append(items[:shortSample:shortSample], "and more")
}

func (t *textWriter) pending(all []report.Pending) {
	if len(all) == 0 {
		return
	}
	t.blank()
	t.paragraph(0, "Pending instants")
	shown := all
	if !t.Verbose {
		shown = all[:min(len(all), report.MaxSample)]
	}
	for _, p := range shown {
		t.paragraph(2, PendingLine(p))
		if !strings.Contains(t.evidence, p.Reason) {
			t.paragraph(4, p.Reason)
		}
	}
	if hidden := len(all) - len(shown); hidden > 0 {
		t.paragraph(2, "and "+Number(hidden)+" more")
	}
}

// PendingLine says what a pending instant is, and what may be done about it.
func PendingLine(p report.Pending) string {
	line := fmt.Sprintf("%s %s, %s: %s, idle %s", p.Instant, p.Action, p.State, p.Verdict, Hours(p.IdleHours))
	if p.MayHaveCompleted {
		line += ", may once have completed"
	} else if p.RollbackSafe {
		line += ", safe to roll back"
	}
	return line
}

func (t *textWriter) storage(s *report.Storage) {
	if s == nil {
		return
	}
	lines := []string{fmt.Sprintf("%s in %s and %s", Bytes(s.Total.Bytes), Count(s.Total.Files, "file"), Count(s.Partitions, "partition"))}
	for _, share := range Shares(*s) {
		if share.Files > 0 {
			lines = append(lines, fmt.Sprintf("%10s %s (%s)", Bytes(share.Bytes), share.Label, Count(share.Files, "file")))
		}
	}
	t.field(0, "Storage", append(lines, NotCounted(*s))...)
}

// field writes a label beside its values, one value a line. Without values it
// writes nothing.
func (t *textWriter) field(indent int, label string, values ...string) {
	for _, value := range values {
		if value != "" {
			t.hanging(fmt.Sprintf("%*s%-*s", indent, "", labelWidth, label), indent+labelWidth, value)
			label = ""
		}
	}
}

func (t *textWriter) paragraph(indent int, text string) {
	if text != "" {
		t.hanging(strings.Repeat(" ", indent), indent, text)
	}
}

// hanging writes users' text after a prefix that is indent columns wide.
func (t *textWriter) hanging(prefix string, indent int, text string) {
	for _, line := range t.Wrap(Plain(text), indent) {
		t.out.WriteString(prefix + line + "\n")
		prefix = strings.Repeat(" ", indent)
	}
}

func (t *textWriter) blank() { t.out.WriteByte('\n') }

package repair

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// Routing is what sends a table's announcements to its team.
type Routing struct {
	Owner  string            `json:"owner,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
}

// Announcer words outcomes and requests for approval, and publishes them.
type Announcer struct {
	Publisher alert.Publisher
	// Stack and Region complete the commands that approve and reject.
	Stack, Region string
}

// Outcome announces how a repair ended.
func (a Announcer) Outcome(ctx context.Context, o Outcome) error {
	notice := alert.Notice{
		ID:        o.Execution + "-outcome",
		Event:     "repair-" + string(o.Result),
		Severity:  o.severity(),
		Title:     o.Headline(),
		Lines:     append([]string{o.Reason, ""}, facts(o.Location, o.Instants, o.Execution)...),
		NextStep:  o.NextStep(),
		TableName: o.TableName,
		Location:  o.Location,
		Owner:     o.Owner,
		Labels:    o.Labels,
		RequestID: o.Execution,
		At:        o.Finished,
		Details:   map[string]any{"repair": o},
	}
	if len(o.Skipped) > 0 {
		notice.Lines = append(notice.Lines, "Not passed by the guard: "+strings.Join(o.Skipped, ", "))
	}
	return a.Publisher.Publish(ctx, notice.Message())
}

// Request asks a person for approval.
func (a Announcer) Request(ctx context.Context, r Request) error {
	r.Token = ""
	where := []string{r.Execution, "--stack", cmp.Or(a.Stack, "STACK")}
	if a.Region != "" {
		where = append(where, "--stack-region", a.Region)
	}
	words := append([]string{"hudi-sentinel", "approve"}, where...)
	for _, instant := range r.Named {
		words = append(words, "--instant", instant)
	}
	approve, reject := shellLine(words), shellLine(append([]string{"hudi-sentinel", "reject"}, where...))

	lines := append([]string{r.Why}, r.Evidence...)
	lines = append(append(lines, ""), facts(r.Location, r.Instants, r.Execution)...)
	lines = append(lines, "", "To approve: `"+approve+"`", "To reject: `"+reject+"`")
	return a.Publisher.Publish(ctx, alert.Notice{
		ID:        r.Execution + "-approval",
		Event:     "repair-approval",
		Severity:  report.SeverityCritical,
		Title:     fmt.Sprintf("%s: the %s needs approval", r.TableName, r.Operation.noun()),
		Lines:     lines,
		NextStep:  "Answer before " + r.Expires.Format(time.RFC3339) + ". The table is checked again after an approval.",
		TableName: r.TableName,
		Location:  r.Location,
		Owner:     r.Owner,
		Labels:    r.Labels,
		RequestID: r.Execution,
		At:        r.Asked,
		Details:   map[string]any{"request": r, "approve": approve, "reject": reject},
	}.Message())
}

func facts(location string, instants []string, execution string) []string {
	var lines []string
	if location != "" {
		lines = append(lines, "Location: "+location)
	}
	if len(instants) > 0 {
		lines = append(lines, "Instants: "+strings.Join(instants, ", "))
	}
	return append(lines, "Execution: "+execution)
}

func (op Operation) noun() string {
	if op == RebuildMetadata {
		return "metadata rebuild"
	}
	return cmp.Or(string(op), "repair")
}

var endings = map[Result]string{
	Repaired:    "is done and verified",
	NothingToDo: "is not needed",
	Refused:     "was refused",
	Rejected:    "was rejected",
	Expired:     "was not approved in time",
	Manual:      "must be run by hand",
	HandedOff:   "was handed to the table's own workflow",
	Failed:      "failed",
	Unverified:  "could not be verified",
}

// Headline is the outcome in one line.
func (o Outcome) Headline() string {
	line := fmt.Sprintf("%s: the %s %s", cmp.Or(o.TableName, o.Location, "An unknown table"), o.Operation.noun(), endings[o.Result])
	if o.LeftToPerson && o.Result != Manual && o.Result != Rejected {
		line += ", and is left to a person"
	}
	return line
}

// NextStep says what a person should do about the outcome, if anything.
func (o Outcome) NextStep() string {
	audit := "`hudi-sentinel audit " + render.QuoteLocation(o.Location) + "`"
	switch {
	case o.Harm:
		return "Stop the writers and run " + audit + ". Delete nothing by hand."
	case o.Result == Repaired, o.Result == NothingToDo, o.Location == "":
		return ""
	case o.Result == Manual:
		return "Make sure that no writer is still at work on this, then run, where Spark has the writer's Hudi release: `" + o.Command + "`"
	case o.LeftToPerson && o.Command != "":
		return "No further attempt starts by itself. Mend the cause, then run: `" + o.Command + "`"
	case o.LeftToPerson:
		return "No further attempt starts by itself. " + audit + " shows where the table stands."
	case !o.RetryAfter.IsZero():
		return "If the table still needs it and has opted in, another attempt starts after " + o.RetryAfter.Format(time.RFC3339) + "."
	}
	return audit + " shows where the table stands."
}

func (o Outcome) severity() report.Severity {
	switch {
	case o.Result == Repaired, o.Result == NothingToDo, o.Result == Rejected:
		return report.SeverityInfo
	case o.Harm, o.LeftToPerson && o.Operation != Clean:
		return report.SeverityCritical
	}
	return report.SeverityWarning
}

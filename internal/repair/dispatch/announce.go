package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/repair"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/report"
)

// Announcer words outcomes and requests for approval, and publishes them.
type Announcer struct {
	Publisher alert.Publisher
	// Stack and Region complete the commands that it prints.
	Stack, Region string
}

// Outcome announces how a repair ended.
func (a Announcer) Outcome(ctx context.Context, o repair.Outcome) error {
	notice := alert.Notice{
		ID:        o.Execution + "-outcome",
		Event:     "repair-" + string(o.Result),
		Severity:  o.Severity(),
		Title:     o.Headline(),
		Lines:     append([]string{o.Reason, ""}, facts(o.Location, o.Instants, o.Execution)...),
		NextStep:  render.Standing{Report: report.Report{Location: o.Location}, Flags: alert.StackFlags(a.Stack, a.Region)}.Remedy(o.NextStep()),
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
	approve, reject := repair.ShellLine(words), repair.ShellLine(append([]string{"hudi-sentinel", "reject"}, where...))

	lines := append([]string{r.Why}, r.Evidence...)
	lines = append(append(lines, ""), facts(r.Location, r.Instants, r.Execution)...)
	lines = append(lines, "", "To approve: `"+approve+"`", "To reject: `"+reject+"`")
	return a.Publisher.Publish(ctx, alert.Notice{
		ID:        r.Execution + "-approval",
		Event:     "repair-approval",
		Severity:  report.SeverityCritical,
		Title:     fmt.Sprintf("%s: the %s needs approval", r.TableName, r.Operation.Noun()),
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

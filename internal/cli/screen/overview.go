package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// screenful is how many rows a terminal gets, so that the worst tables do not
// scroll out of sight behind hundreds of sound ones.
const screenful = 20

// ShowCommand gives the command that shows one table in full.
type ShowCommand func(name, location string) string

// PrintOverview lists tables, which must be worst first, one a line.
func (s *Screen) PrintOverview(tables []render.Standing, now time.Time, all bool, command ShowCommand) error {
	style := s.Style()
	shown := tables
	if style.Width > 0 && !all && len(tables) > screenful+1 {
		shown = tables[:screenful]
	}
	withOwner := slices.ContainsFunc(shown, func(s render.Standing) bool { return s.Owner != "" })
	row := func(cells ...string) []string {
		if tables[0].Stack == "" {
			cells = slices.Delete(cells, 3, 4)
		}
		if !withOwner {
			cells = slices.Delete(cells, 2, 3)
		}
		return cells
	}
	labels := render.Labels(tables)
	rows := NewGrid(style, row("STATUS", "TABLE", "OWNER", "STACK", "AUDITED", "CAUSE")...)
	for i, table := range shown {
		rows.Add(table.Severity(), row(table.Status(), labels[i], cmp.Or(table.Owner, "-"), table.Stack,
			render.Ago(table.Report.AuditTimestamp, now), causeCell(table))...)
	}
	fmt.Fprintf(s.Stdout, "%s\n", TallyLine(style, tables))
	if causes := render.Causes(tables); len(shown) < len(tables) && len(causes) > 0 {
		fmt.Fprintf(s.Stdout, "Causes: %s\n", joinTallies(style, causes))
	}
	fmt.Fprintln(s.Stdout)
	if err := rows.Write(s.Stdout); err != nil {
		return err
	}
	if rest := tables[len(shown):]; len(rest) > 0 {
		fmt.Fprintf(s.Stdout, "and %s. A pipe, as in `| less`, gets every row.\n", joinTallies(style, render.Tallies(rest)))
	}
	if worst := tables[0]; worst.Severity() != report.SeverityOK {
		fmt.Fprintf(s.Stdout, "\n%s `%s`\n", style.Bold("Next step:"), command(labels[0], worst.Report.Location))
	}
	return nil
}

func causeCell(s render.Standing) string {
	var parts []string
	if len(s.Snoozes) > 0 {
		parts = append(parts, "(snoozed)")
	}
	if s.Dormant {
		parts = append(parts, "(dormant)")
	}
	if s.Expired && !s.Lapsed() {
		parts = append(parts, "(expired)")
	}
	switch {
	case s.Lapsed():
		parts = append(parts, "was "+string(s.Report.Status)+"; no audit has renewed the record")
	case s.Cause() != "":
		parts = append(parts, s.Cause()+": "+strings.TrimPrefix(s.Headline(), render.Unfinished)) // the cell is narrow
	}
	return strings.Join(parts, " ")
}

// TallyLine reads "500 tables: 2 critical, 498 healthy".
func TallyLine(style render.Style, tables []render.Standing) string {
	return render.Count(len(tables), "table") + ": " + joinTallies(style, render.Tallies(tables))
}

func joinTallies(style render.Style, tallies []render.Tally) string {
	var parts []string
	for _, tally := range tallies {
		if tally.Tables > 0 {
			parts = append(parts, style.Severity(tally.Severity, render.Number(tally.Tables)+" "+render.Plain(tally.Label)))
		}
	}
	return strings.Join(parts, ", ")
}

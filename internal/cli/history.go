package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/screen"
	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

func newHistoryCommand(a *app) *cobra.Command {
	var within usage.Span
	var limit int
	var all bool
	cmd := &cobra.Command{
		Use:     "history NAME",
		GroupID: groupWatch,
		Short:   "Show how a table's health has changed",
		Long: `Shows a table's history, newest first. There is an entry for each full audit,
each change of status, findings or schema, and each acceptance. Text folds a run
of like entries into its first; JSON gives them all.`,
		Example: `  hudi-sentinel history orders
  hudi-sentinel history orders --since 2d --all`,
		Args:              usage.OneArg("a table's NAME"),
		ValidArgsFunction: a.CompleteTableName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if limit < 0 {
				return usage.Errorf("--limit cannot be negative")
			}
			ctx, now := cmd.Context(), a.Now()
			store, err := a.HealthStore(ctx)
			if err != nil {
				return err
			}
			var since time.Time
			if within.Duration > 0 {
				since = now.Add(-within.Duration)
			}
			entries, err := store.History(ctx, args[0], since, now, limit)
			if err != nil {
				return a.ExplainLookup(ctx, store, args[0], err)
			}
			if len(entries) == 0 {
				a.Notef("%s has no history in that time.", args[0])
				return nil
			}
			name := args[0]
			if record, err := session.CurrentRecord(ctx, store, name); err == nil { // a retired table has none
				name = record.TableName
			}
			return a.printHistory(name, entries, all)
		},
	}
	cmd.Flags().Var(&within, "since", "go back only this far, such as 12h or 7d")
	cmd.Flags().IntVar(&limit, "limit", 0, "read only the newest `N` entries")
	cmd.Flags().BoolVar(&all, "all", false, "show every entry, not only the changes")
	a.AddAsOfFlag(cmd)
	return cmd
}

func (a *app) printHistory(name string, entries []health.Entry, all bool) error {
	if a.WantsJSON() {
		for _, entry := range entries {
			line := struct {
				TableName string `json:"table_name"`
				health.Entry
			}{name, entry}
			if err := a.PrintJSON(line); err != nil {
				return err
			}
		}
		return nil
	}
	rows := screen.NewGrid(a.Style(), "STATUS", "SINCE", "AGE", "ENTRIES", "CAUSE")
	run := 0
	for i, entry := range entries {
		if run++; !all && i+1 < len(entries) && alike(entry, entries[i+1]) {
			continue
		}
		cause := cmp.Or(string(entry.Failure), strings.Join(entry.Codes, ", "))
		if cause != "" {
			cause += ": " + entry.Summary
		}
		if changes := strings.Join(entry.SchemaChanges, "; "); changes != "" {
			if slices.Equal(entry.Codes, []string{report.CodeSchemaChanged}) || cause == "" {
				cause = report.CodeSchemaChanged + ": " + changes
			} else {
				cause += " Also: " + changes
			}
		}
		if entry.Accepted != nil {
			cause = entry.Accepted.String()
		}
		rows.Add(entry.Severity, string(entry.Status), render.Time(entry.At), render.Duration(a.Now().Sub(entry.At)), render.Number(run), cause)
		run = 0
	}
	return rows.Write(a.Stdout)
}

func alike(x, y health.Entry) bool {
	return x.Status == y.Status && x.Failure == y.Failure && slices.Equal(x.Codes, y.Codes) && x.Accepted == nil && y.Accepted == nil &&
		len(x.SchemaChanges) == 0
}

package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/screen"
	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
)

func newStatusCommand(a *app) *cobra.Command {
	var only session.Filter
	var all, verbose bool
	cmd := &cobra.Command{
		Use:     "status [NAME | PATTERN...]",
		GroupID: groupWatch,
		Short:   "Show the stored tables, worst first",
		Long: `Lists the stored tables, worst first. With one NAME, shows that table's whole
report. A record that no audit has renewed reads EXPIRED, never healthy.

Exits with 0 whatever the tables' health: use gate to act on it.`,
		Example: `  hudi-sentinel status --stack hudi-sentinel
  hudi-sentinel status --severity critical,unknown --owner payments
  hudi-sentinel status 'orders_*' --code clean-overdue
  hudi-sentinel status orders`,
		Annotations:       screen.WithPrometheus,
		ValidArgsFunction: a.CompleteTableName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := only.Check(); err != nil {
				return err
			}
			store, err := a.HealthStore(cmd.Context())
			if err != nil {
				return err
			}
			if len(args) == 1 && only.String() == "" {
				// A name that only looks like a pattern comes first.
				err := a.showTable(cmd.Context(), store, args[0], verbose)
				if !errors.Is(err, health.ErrNoRecord) || !session.IsPattern(args[0]) {
					return a.ExplainLookup(cmd.Context(), store, args[0], err)
				}
			}
			only.Patterns = args
			tables, err := a.StoredTables(cmd.Context(), store, &only, a.Now())
			if err != nil {
				return err
			}
			return a.printStored(tables, all)
		},
	}
	only.AddFlags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "list every table on a terminal too, not only the worst 20")
	usage.AddVerboseFlag(cmd, &verbose)
	a.AddAsOfFlag(cmd)
	return cmd
}

func (a *app) showTable(ctx context.Context, store *health.Store, name string, verbose bool) error {
	record, err := session.CurrentRecord(ctx, store, name)
	if err != nil {
		return err
	}
	if len(record.Claims) > 1 {
		a.Notef("%s", record.Failure.Message)
		tables, err := a.StoredTables(ctx, store, &session.Filter{Patterns: []string{name}}, a.Now())
		return cmp.Or(err, a.printStored(tables, true))
	}
	table := session.StoredTable{Record: record, Standing: a.Standing(record, a.Now())}
	if a.Format != screen.FormatText {
		return a.printStored([]session.StoredTable{table}, true)
	}
	return table.Text(a.Stdout, render.TextOptions{Style: a.Style(), Verbose: verbose})
}

func (a *app) printStored(tables []session.StoredTable, all bool) error {
	now := a.Now()
	var standings []render.Standing
	var err error
	for _, table := range tables {
		standings = append(standings, table.Standing)
		if a.WantsJSON() && err == nil {
			err = a.PrintJSON(a.RecordJSON(table.Record, now))
		}
	}
	switch {
	case a.WantsJSON() || len(tables) == 0:
		return err
	case a.Format == screen.FormatPrometheus:
		return render.Prometheus(a.Stdout, standings)
	default:
		return a.PrintOverview(standings, now, all, a.StatusCommand)
	}
}

package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
)

func newRetireCommand(a *app) *cobra.Command {
	var reason string
	var among session.Filter
	cmd := &cobra.Command{
		Use:     "retire NAME...",
		Aliases: []string{"forget"},
		GroupID: groupWatch,
		Short:   "Stop watching tables that are gone on purpose",
		Long: `Takes dropped or moved tables out of status and the schedule, ends their alerts,
frees their names and shuts their gates. It touches no file of a table. NAME may
be a location. Patterns, --owner and --label choose among the stored tables;
status with the same arguments shows which.

An audit that finds a table there again starts afresh. To stop watching a table
that still exists, first take it out of the config or list it under exclude.`,
		Example: `  hudi-sentinel retire orders_v1 --reason 'replaced by orders'
  hudi-sentinel retire 's3://lake/sandbox/*' --reason 'scratch copies'`,
		ValidArgsFunction: a.CompleteTableName,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if usage.Trim(reason) == "" {
				return usage.Errorf("say why, with --reason")
			}
			store, err := a.HealthStore(ctx)
			if err != nil {
				return err
			}
			among.Patterns = args
			tables, err := a.TablesToChange(ctx, store, &among)
			if err != nil {
				return err
			}
			var freed []string
			for _, table := range tables {
				names, err := a.retire(ctx, store, table, reason)
				if err != nil {
					return a.ExplainLookup(ctx, store, table, err)
				}
				freed = append(freed, names...)
			}
			// Only now, or a name could pass to a table that is retired next.
			slices.Sort(freed)
			return a.passOn(ctx, store, slices.Compact(freed))
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "`WHY`, kept with the record")
	among.AddOwnerFlags(cmd)
	return cmd
}

// retire returns the names that the table had, or shared with others.
func (a *app) retire(ctx context.Context, store *health.Store, table, reason string) ([]string, error) {
	location, err := store.Locate(ctx, table)
	if err != nil {
		return nil, err
	}
	names, err := store.NamesOf(ctx, location)
	if err != nil {
		return nil, err
	}
	if location, err = store.Retire(ctx, table, reason, a.Now()); err != nil {
		return nil, err
	}
	if a.WantsJSON() {
		return names, a.PrintJSON(map[string]any{"location": location, "retired": true, "reason": reason})
	}
	return names, a.Printf("Retired %s. Its gate is shut and it alerts no more, unless an audit finds a table there again.", location)
}

// passOn says what becomes of names that other tables want.
func (a *app) passOn(ctx context.Context, store *health.Store, names []string) error {
	for _, name := range names {
		switch heir, others, err := store.PassOn(ctx, name, a.Now()); {
		case err != nil:
			return err
		case heir != "":
			a.Notef("The name %s now stands for %s.", name, heir)
		case len(others) == 1:
			a.Notef("The name %s opens no gate now. If the table has moved to %s, hand the name over: `hudi-sentinel run %s --table-name %s%s`",
				name, others[0], render.QuoteLocation(others[0]), render.ShellQuote(name), a.Carried)
		}
	}
	return nil
}

package cli

import (
	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/usage"
)

func newRetireCommand(a *app) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:     "retire NAME",
		Aliases: []string{"forget"},
		GroupID: groupWatch,
		Short:   "Stop watching a table that is gone on purpose",
		Long: `Takes a dropped or moved table out of status and the schedule, ends its alerts,
frees its name and shuts its gate. It touches no file of the table. NAME may be
the table's location.

An audit that finds a table there again starts afresh. To stop watching a table
that still exists, first take it out of the config or list it under exclude.`,
		Example:           `  hudi-sentinel retire orders_v1 --reason 'replaced by orders'`,
		Args:              usage.OneArg("a table's NAME"),
		ValidArgsFunction: a.CompleteTableName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if usage.Trim(reason) == "" {
				return usage.Errorf("say why, with --reason")
			}
			store, err := a.HealthStore(cmd.Context())
			if err != nil {
				return err
			}
			location, err := store.Retire(cmd.Context(), args[0], reason, a.Now())
			if err != nil {
				return a.ExplainLookup(cmd.Context(), store, args[0], err)
			}
			if a.WantsJSON() {
				return a.PrintJSON(map[string]any{"location": location, "retired": true, "reason": reason})
			}
			return a.Printf("Retired %s. Its gate is shut and it alerts no more.", location)
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "`WHY`, kept with the record")
	return cmd
}

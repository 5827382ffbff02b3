package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

func newAcceptCommand(a *app) *cobra.Command {
	var word health.Acceptance
	var code string
	cmd := &cobra.Command{
		Use:     "accept NAME...",
		GroupID: groupWatch,
		Short:   "Record that a table's lost data or changed schema is known, so that it no longer counts",
		Long: `A loss stays open until its data is back. If you have loaded that data again, or
can do without it, accept the loss. The table's status and gate change at once,
and its history records who did it and why.

It also ends the warning schema-changed, which otherwise lasts a day.

This covers only what the store holds as open now. A later loss or change opens
again. Name each table: there are no patterns.`,
		Example: `  hudi-sentinel accept orders --reason 'reloaded 3 March from Kafka'
  hudi-sentinel accept orders --code write-errors --reason 'test records' --stack hudi-sentinel`,
		ValidArgsFunction: a.CompleteTableName,
		RunE: func(cmd *cobra.Command, tables []string) (err error) {
			ctx := cmd.Context()
			switch {
			case len(tables) == 0:
				return usage.Errorf("give a table's NAME")
			case usage.Trim(word.Reason) == "":
				return usage.Errorf("say why, with --reason")
			case code != "":
				if code, err = usage.KnownWord("code", code, usage.FindingCodes()); err != nil {
					return err
				}
			}
			store, err := a.HealthStore(ctx)
			if err != nil {
				return err
			}
			deployment, err := a.Deployment(ctx)
			if err != nil {
				return err
			}
			word.At, word.By = a.Now(), cmp.Or(word.By, session.UserName())
			var failures []error
			for _, table := range tables {
				if table, err = onServer(cmd, store, table); err != nil {
					return err
				}
				accepted, err := store.Accept(ctx, table, code, word, health.Schedule{KeepHistory: deployment.History}, alert.DecideAccepted)
				if err != nil {
					failures = append(failures, a.ExplainLookup(ctx, store, table, err))
				} else if err := a.printAccepted(accepted); err != nil {
					return err
				}
			}
			if errors.Is(errors.Join(failures...), health.ErrNoRecord) {
				a.Notef("Only a stored loss can be accepted. `hudi-sentinel run TABLE` stores what an audit finds, and --stack NAME uses a deployed stack's store.")
			}
			return errors.Join(failures...)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&word.Reason, "reason", "", "`WHY` the loss no longer counts")
	flags.StringVar(&code, "code", "", "accept only the finding `CODE`")
	flags.StringVar(&word.By, "by", "", "`WHO` accepted it (default: your login name)")
	usage.AddSettingFlags(cmd) // a printed command carries those of its audit
	usage.CompleteFlag(cmd, "code", func(*cobra.Command) []string { return usage.FindingCodes() })
	return cmd
}

// onServer returns the key of a location's record on the server that --endpoint-url names, and any other table as it is.
func onServer(cmd *cobra.Command, store *health.Store, table string) (string, error) {
	endpoint := cmd.Flag("endpoint-url")
	if location, notALocation := storage.ParseLocation(table); notALocation == nil && !location.IsLocal() && endpoint.Changed {
		state, err := store.LoadAt(cmd.Context(), location, endpoint.Value.String())
		if err == nil && !state.Exists() {
			err = fmt.Errorf("%w for %s on %s", health.ErrNoRecord, location, endpoint.Value)
		}
		return state.Location, err
	}
	return table, nil
}

func (a *app) printAccepted(accepted health.Accepted) error {
	record := accepted.Record
	if a.WantsJSON() {
		return a.PrintJSON(a.RecordJSON(record, a.Now()))
	}
	var lines []string
	for _, finding := range accepted.Findings {
		lines = append(lines, "Accepted "+finding.Code+": "+render.Plain(finding.Summary))
	}
	standing := a.Standing(record, a.Now())
	return a.PrintLines(append(lines, render.Plain(record.TableName+" is now "+standing.Status()+". "+standing.Headline())))
}

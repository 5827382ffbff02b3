package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/health"
)

func newSnoozeCommand(a *app) *cobra.Command {
	var snooze health.Snooze
	var length usage.Span
	var until usage.Moment
	var lift bool
	var among session.Filter
	cmd := &cobra.Command{
		Use:     "snooze NAME...",
		GroupID: groupWatch,
		Short:   "Silence a table's alerts for a stated time",
		Long: `Silences a table's alerts, or those of one finding, for at most 90 days, and
records who did and why. The status and the gate stay as they are, and repairs
still start. When it ends, the next audit announces what is still wrong.

Patterns, --owner and --label choose among the tables that are stored now. A
pattern with a slash matches locations.`,
		Example: `  hudi-sentinel snooze orders --for 4h --reason 'backfill, see the ticket'
  hudi-sentinel snooze orders --for 7d --code clean-overdue --reason 'cleaner moves to Friday'
  hudi-sentinel snooze --owner payments --for 2h --reason 'cluster upgrade'
  hudi-sentinel snooze orders --clear`,
		ValidArgsFunction: a.CompleteTableName,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx, now := cmd.Context(), a.Now()
			switch {
			case lift:
			case length.Duration == 0 && until.IsZero():
				return usage.Errorf("say for how long, as in --for 4h")
			case usage.Trim(snooze.Reason) == "":
				return usage.Errorf("say why, with --reason")
			}
			if snooze.Code != "" {
				if snooze.Code, err = usage.KnownWord("code", snooze.Code, usage.FindingCodes()); err != nil {
					return err
				}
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
			snooze.Until, snooze.By = cmp.Or(until.Time, now.Add(length.Duration)), cmp.Or(snooze.By, session.UserName())
			for _, table := range tables {
				var record health.Record
				if lift {
					record, err = store.Unsnooze(ctx, table, snooze.Code, now)
				} else {
					record, err = store.Snooze(ctx, table, snooze, now)
				}
				if err != nil {
					return a.ExplainLookup(ctx, store, table, err)
				}
				if err := a.printSnoozes(record); err != nil {
					return err
				}
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.Var(&length, "for", "how long, such as 30m, 4h or 7d")
	flags.Var(&until, "until", "or until this `TIME`, such as 2030-01-31T08:00:00Z")
	flags.StringVar(&snooze.Reason, "reason", "", "`WHY`, for whoever is on call next")
	flags.StringVar(&snooze.Code, "code", "", "silence only the finding `CODE`")
	flags.StringVar(&snooze.By, "by", "", "`WHO` snoozed it (default: your login name)")
	flags.BoolVar(&lift, "clear", false, "end the table's snoozes, or with --code that one")
	among.AddOwnerFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("for", "until", "clear")
	usage.CompleteFlag(cmd, "code", func(*cobra.Command) []string { return usage.FindingCodes() })
	return cmd
}

func (a *app) printSnoozes(record health.Record) error {
	if a.WantsJSON() {
		return a.PrintJSON(a.RecordJSON(record, a.Now()))
	}
	snoozes := a.Standing(record, a.Now()).Snoozes
	if len(snoozes) == 0 {
		return a.Printf("%s is not snoozed.", record.TableName)
	}
	for _, snooze := range snoozes {
		if err := a.Printf("Snoozed for %s: %s", record.TableName, snooze); err != nil {
			return err
		}
	}
	return nil
}

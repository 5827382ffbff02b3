package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/cloud"
	"hudi-sentinel/internal/repair/dispatch"
)

func newApproveCommand(a *app) *cobra.Command {
	decision := &dispatch.Decision{Approved: true}
	cmd := newAnswerCommand(a, "approve", decision)
	cmd.Short = "Let a waiting repair go ahead"
	cmd.Long = `Approves the repair that an alert asked about. The workflow audits the table
again, and rolls back only writes that the alert listed and that still pass.

Where storage cannot show that a rollback is safe, as with an undecided write,
--instant must name the write. That says that its writer will never commit it.`
	cmd.Flags().StringArrayVar(&decision.Named, "instant", nil, "vouch for rolling back the write at this `TIME`; repeatable")
	return cmd
}

func newRejectCommand(a *app) *cobra.Command {
	cmd := newAnswerCommand(a, "reject", &dispatch.Decision{})
	cmd.Short = "Stop a waiting repair"
	cmd.Long = `Rejects the repair that an alert asked about. It does not start by itself again;
"repair --apply" still starts it.`
	return cmd
}

func newAnswerCommand(a *app, verb string, decision *dispatch.Decision) *cobra.Command {
	cmd := &cobra.Command{
		Use:     verb + " EXECUTION",
		GroupID: groupMend,
		Example: "  hudi-sentinel " + verb + " rollback-orders-5f0c1d2e3a4b5c6d7e8f-1 --stack hudi-sentinel",
		Args:    usage.OneArg("the EXECUTION from the alert"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkInstants("--instant", decision.Named); err != nil {
				return err
			}
			ctx := cmd.Context()
			items, err := a.RepairItems(ctx)
			if err != nil {
				return err
			}
			cfg, err := a.AWSConfig(ctx)
			if err != nil {
				return err
			}
			// The console shows an ARN, which ends in the name.
			name := usage.Trim(args[0][strings.LastIndex(args[0], ":")+1:])
			decision.By = session.UserName()
			request, err := dispatch.Answer(ctx, items, cloud.NewExecutions(cfg), name, *decision, a.Now())
			if err != nil {
				return err
			}
			if a.WantsJSON() {
				return a.PrintJSON(map[string]any{"schema_version": repair.SchemaVersion, "approved": decision.Approved, "request": request})
			}
			what := usage.Trim(string(request.Operation)+" "+strings.Join(request.Instants, ", ")) + " of " + request.Location
			if decision.Approved {
				return a.Printf("Approved %s. The stack checks the table again and announces the outcome.", what)
			}
			return a.Printf("Rejected %s. Nothing was changed.", what)
		},
	}
	cmd.Flags().StringVar(&decision.Reason, "reason", "", "why, as `TEXT` for the record")
	return cmd
}

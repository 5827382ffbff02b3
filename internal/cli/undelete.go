package cli

import (
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/memory"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/sweep/place"
	"hudi-sentinel/internal/undelete"
)

func newUndeleteCommand(a *app) *cobra.Command {
	var apply bool
	var allow, also, risks []string
	for _, risk := range undelete.Risks {
		risks = append(risks, string(risk))
	}
	cmd := &cobra.Command{
		Use:     "undelete TABLE",
		GroupID: groupMend,
		Short:   "Bring deleted or overwritten files back from the bucket's versions",
		Long: `Prints a plan, and changes nothing: the files that the table's timeline needs and
that the bucket still has versions of, and those that cannot safely come back.
Nothing comes back that Hudi cleaned, archived or rolled back.

--apply brings the files back, destroys no version, and audits the table. If the
store has a record of the table, that audit renews it and so reopens its gate.
It can be killed and run again. Stop the table's writers first.

Exit codes:
  0  the plan was printed, or the table is no longer critical
  1  the table is still critical, or needs a file that cannot come back
  3  the table or the plan was refused, or a file failed`,
		Example: `  hudi-sentinel undelete s3://lake/orders
  hudi-sentinel undelete orders --apply --stack hudi-sentinel`,
		Args: usage.OneArg("a TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := a.Table(cmd, args[0])
			if err != nil {
				return err
			}
			return a.undelete(cmd, settings, apply, allow, also)
		},
	}
	cmd.Flags().BoolVar(&apply, "apply", false, "carry the plan out, and audit the table")
	usage.AddChoicesFlag(cmd, &allow, "allow", "take a risk that the plan names: "+usage.OneOf(risks), risks...)
	cmd.Flags().StringArrayVar(&also, "also", nil, "also bring back the traceless files of the plan whose paths start with `PATH`; repeatable")
	usage.AddSettingFlags(cmd, config.GroupAccess)
	return cmd
}

func (a *app) undelete(cmd *cobra.Command, settings config.Settings, apply bool, allow, also []string) error {
	ctx := cmd.Context()
	opened, err := a.Drivers.Write.Opener(settings)(ctx, settings.Location)
	if err != nil {
		return err
	}
	table, versioned := opened.(place.Versioned)
	if !versioned {
		return fmt.Errorf("%w: %s is a folder, which keeps no versions: put its files back from a copy", undelete.ErrRefused, settings.Location)
	}
	// Without the store, a loss that was accepted and loaded again would come back twice.
	store, err := a.HealthStore(ctx)
	if err != nil {
		return err
	}
	state, err := store.LoadAt(ctx, settings.Location, settings.EndpointURL)
	if err != nil {
		return fmt.Errorf("read which of the table's losses were accepted: %w", err)
	}
	undeleter := &undelete.Undeleter{Table: table, Also: also, Audit: audit.Request{
		Settings: settings, Now: a.Now, Previous: state.Previous(), Losses: state.Losses, MaxMemoryBytes: memory.Limit(session.DefaultMemoryMB),
	}}
	for _, risk := range allow {
		undeleter.Allow = append(undeleter.Allow, undelete.Rule(risk))
	}
	plan, err := undeleter.Plan(ctx)
	if err != nil {
		return err
	}
	for _, warning := range plan.Warnings {
		a.Notef("hudi-sentinel: warning: %s", warning)
	}
	result := undeleteResult{Plan: plan}
	if !apply {
		return a.printUndelete(result, allow, also)
	}
	if err = undeleter.Apply(ctx, plan); plan.Applied && ctx.Err() == nil {
		var auditErr error
		result.Audit, auditErr = a.auditAfterUndelete(cmd, plan, state, undeleter.Audit.MaxMemoryBytes)
		if err = errors.Join(err, auditErr); result.Audit != nil {
			plan.Qualify(result.Audit)
		}
	}
	switch err = errors.Join(err, a.printUndelete(result, allow, also)); {
	case err != nil:
		return err
	case result.Audit == nil || result.Audit.Failure != nil:
		return usage.ExitFailed
	case result.Audit.Severity == report.SeverityCritical || len(plan.Lacks) > 0:
		return usage.ExitVerdict
	default:
		return nil
	}
}

// auditAfterUndelete renews the table's record, if it has one, and sends the alert that this calls for. It starts no repair.
func (a *app) auditAfterUndelete(cmd *cobra.Command, plan *undelete.Plan, state health.State, listingBytes int64) (*report.Report, error) {
	ctx := cmd.Context()
	job := sentinel.Job{Settings: plan.AuditSettings(), Depth: report.DepthFull, RequestID: "cli-" + rand.Text(), Seen: plan.Evidence.Losses, Suspects: plan.Evidence.Corrupt}
	if !state.Exists() {
		reader := a.Reader()
		reader.MaxMemoryBytes = listingBytes
		return new(reader.Audit(ctx, job)), nil
	}
	service, err := a.runService(cmd, &runOptions{})
	if err != nil {
		return nil, err
	}
	service.MaxMemoryBytes = listingBytes
	result, err := service.Run(ctx, job)
	return &result.Report, err
}

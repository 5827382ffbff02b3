package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/doctor"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

func newDoctorCommand(a *app) *cobra.Command {
	var repairs bool
	cmd := &cobra.Command{
		Use:     "doctor [TABLE...]",
		GroupID: groupCheck,
		Short:   "Check a deployment, its buckets and its permissions",
		Long: `With --stack, checks that commits reach the stack, that its schedule runs, that it
can read every table, that alerts reach someone, and that no lifecycle rule would
expire a table's files. With tables, checks your own access to them and their
buckets' lifecycle rules and versions. It changes nothing.

--repairs checks instead whether a repair of each table would work: its version,
time zone and lock, and with --stack the engine, its script and its role.

Exit codes:
  0  every check passed, perhaps with warnings
  1  a check failed
  3  something could not be checked`,
		Example: `  hudi-sentinel doctor --stack hudi-sentinel
  hudi-sentinel doctor s3://lake/warehouse/orders`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if repairs {
				return a.checkRepairs(cmd, args)
			}
			ctx := cmd.Context()
			cfg, checks, err := a.checkConfig(cmd)
			if err != nil {
				return err
			}
			if a.Target.Stack != "" {
				d, err := a.deployedForDoctor(ctx, cfg)
				if err != nil {
					return err
				}
				checks = append(checks, d.Check(ctx)...)
			} else if len(checks) > 0 && checks[0].Result == doctor.Fail && len(args)+len(cfg.Tables())+len(cfg.Discovery) == 0 {
				return a.printChecks(checks)
			}
			complete := true
			if a.Target.Stack == "" || len(args) > 0 {
				if len(args)+len(cfg.Tables())+len(cfg.Discovery) == 0 {
					return usage.Errorf("doctor needs --stack NAME, a TABLE, or a --config that lists tables")
				}
				var tables []config.Settings
				if tables, complete, err = a.BatchTables(cmd, cfg, args); err != nil {
					return err
				}
				checks = append(checks, doctor.Tables(ctx, a.Drivers.Read.Open, a.Drivers.S3, tables)...)
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if a.Target.Stack == "" {
				a.Notef("Without --stack, events, the schedule and alerts are not checked.")
			}
			return usage.FailedUnless(complete, a.printChecks(checks))
		},
	}
	cmd.Flags().BoolVar(&repairs, "repairs", false, "check whether a repair of each table would work")
	usage.AddSettingFlags(cmd, config.GroupAccess, config.GroupWriter)
	a.AddAsOfFlag(cmd)
	return cmd
}

func (a *app) deployedForDoctor(ctx context.Context, cfg *config.Config) (d doctor.Deployment, err error) {
	d = doctor.Deployment{Config: cfg, S3: a.Drivers.S3, Now: a.Now()}
	if d.Stack, err = a.DeployedStack(ctx); err != nil {
		return d, err
	}
	if d.AWS, err = a.AWSConfig(ctx); err != nil {
		return d, err
	}
	if d.Settings, err = a.Deployment(ctx); err != nil {
		return d, err
	}
	if d.Store, err = a.HealthStore(ctx); err != nil {
		return d, err
	}
	return d, nil
}

var resultSeverity = map[doctor.Result]report.Severity{
	doctor.Pass: report.SeverityOK, doctor.Warn: report.SeverityWarning,
	doctor.Fail: report.SeverityCritical, doctor.Unchecked: report.SeverityUnknown,
}

func (a *app) printChecks(checks []doctor.Check) error {
	counts := map[doctor.Result]int{}
	for _, check := range checks {
		counts[check.Result]++
		if !a.WantsJSON() {
			a.printCheck(check)
		} else if err := a.PrintJSON(check); err != nil {
			return err
		}
	}
	if !a.WantsJSON() {
		if _, err := fmt.Fprintf(a.Stdout, "\n%d passed, %d with a warning, %d failed, %d could not be checked.\n",
			counts[doctor.Pass], counts[doctor.Warn], counts[doctor.Fail], counts[doctor.Unchecked]); err != nil {
			return err
		}
	}
	switch {
	case counts[doctor.Unchecked] > 0:
		return usage.ExitFailed
	case counts[doctor.Fail] > 0:
		return usage.ExitVerdict
	default:
		return nil
	}
}

func (a *app) printCheck(check doctor.Check) {
	const indent = len(doctor.Unchecked) + 2
	style := a.Style()
	fmt.Fprintf(a.Stdout, "%s%s  %s\n", style.Severity(resultSeverity[check.Result], fmt.Sprintf("%-*s", indent, check.Result)),
		style.Bold(check.Name), render.Plain(check.Subject))
	for _, text := range []string{check.Detail, check.Remedy} {
		for _, line := range style.Wrap(render.Plain(text), indent) {
			if line != "" {
				fmt.Fprintf(a.Stdout, "%*s%s\n", indent, "", line)
			}
		}
	}
}

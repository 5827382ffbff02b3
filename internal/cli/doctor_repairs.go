package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/doctor"
	"hudi-sentinel/internal/storage"
)

// checkRepairs is doctor --repairs.
func (a *app) checkRepairs(cmd *cobra.Command, args []string) error {
	cfg, err := a.UsableConfig(cmd)
	if _, badFlag := config.Load(config.Sources{Flags: cmd.Flags()}); err != nil && badFlag != nil {
		return err
	}
	if err != nil || cfg.LastGood() { // no repair starts then, whatever else is in order
		return a.printChecks([]doctor.Check{doctor.Config(cfg, err, nil)})
	}
	ctx := cmd.Context()
	var (
		checks []doctor.Check
		engine *doctor.Engine
		tables []config.Settings
	)
	complete := true
	if a.Target.Stack != "" {
		d, err := a.deployedForDoctor(ctx, cfg)
		if err != nil {
			return err
		}
		engine, checks = d.Engine(ctx, a.Drivers.Read.Open)
		if !session.NamesTables(cmd, args) {
			records, err := d.Store.List(ctx)
			if err != nil {
				return err
			}
			tables = cfg.Tables()
			for _, record := range records {
				if location, err := storage.ParseCanonical(record.Location); err == nil && !cfg.Lists(location) {
					settings, err := d.Store.Settings(ctx, cfg, location)
					if err != nil {
						return err
					}
					tables = append(tables, settings)
				}
			}
		}
	} else {
		a.Notef("Without --stack, the engine, its script and its role are not checked.")
	}
	if cfg.Mistake() != nil {
		checks = append(checks, doctor.Config(cfg, nil, nil))
	}
	if len(tables) == 0 {
		if tables, complete, err = a.BatchTables(cmd, cfg, args); err != nil {
			return err
		}
	}
	checks = append(checks, doctor.Repairs(ctx, a.Drivers.Read.Open, engine, tables, a.Now())...)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err = usage.FailedUnless(complete, a.printChecks(checks))
	// A repair that cannot work is an answer, whatever else went unchecked.
	if errors.Is(err, usage.ExitFailed) && slices.ContainsFunc(checks, func(c doctor.Check) bool { return c.Result == doctor.Fail }) {
		return usage.ExitVerdict
	}
	return err
}

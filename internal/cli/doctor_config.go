package cli

import (
	"github.com/spf13/cobra"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/doctor"
)

// checkConfig returns the config for the other checks, and its own check if there is a config
// to speak of. One that is broken gives way to the last good one, or else to the flags alone.
func (a *app) checkConfig(cmd *cobra.Command) (cfg *config.Config, checks []doctor.Check, err error) {
	var deployment config.Deployment
	if a.Target.Stack != "" {
		if deployment, err = a.Deployment(cmd.Context()); err != nil {
			return nil, nil, err
		}
	}
	cfg, err = a.UsableConfig(cmd)
	check := doctor.Config(cfg, err, deployment.Scope)
	if err != nil {
		cfg, err = config.Load(config.Sources{Flags: cmd.Flags()})
	} else if a.Target.Stack == "" && cfg.Snapshot().FileName == "" && check.Result == doctor.Pass {
		return cfg, nil, nil
	}
	return cfg, []doctor.Check{check}, err
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

var settingGroups = []config.Group{
	config.GroupTable, config.GroupAccess, config.GroupThresholds,
	config.GroupWriter, config.GroupAlerts, config.GroupRepairs,
}

// addSettingFlags gives a command a flag for every setting, so that a script can
// pass one list to all commands. The help shows only the groups that matter.
func addSettingFlags(cmd *cobra.Command, shown ...config.Group) {
	for _, group := range settingGroups {
		flags := pflag.NewFlagSet(string(group), pflag.ContinueOnError)
		config.RegisterFlags(flags, group)
		flags.VisitAll(func(flag *pflag.Flag) {
			flag.Annotations = map[string][]string{sectionAnnotation: {string(group)}}
			flag.Hidden = !slices.Contains(shown, group)
			cmd.Flags().AddFlag(flag)
		})
	}
}

// carriedFlags returns the given flags that decide which storage is read and
// whether a write counts as dead.
func carriedFlags(cmd *cobra.Command) string {
	carried := ""
	for _, name := range []string{
		"config", "aws-region", "endpoint-url", "credentials-secret-arn", "role-arn", "external-id",
		"inflight-timeout-hours", "writer", "writer-timezone",
	} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed {
			carried += " --" + name + " " + render.ShellQuote(flag.Value.String())
		}
	}
	return carried
}

// loadConfig reads every source of settings. With --stack the stack's own
// variables and config file stand in for those that are not given here, so that
// a person and the schedule judge a table alike.
func (a *app) loadConfig(cmd *cobra.Command) (*config.Config, error) {
	env, err := a.environment(cmd.Context())
	if err != nil {
		return nil, err
	}
	a.noteMisspeltVariables()
	sources := config.Sources{Env: env, Flags: cmd.Flags()}
	sources.FileName = a.configName()
	if sources.FileName == "" {
		deployment, err := config.DeploymentFromEnv(env)
		if err != nil {
			return nil, err
		}
		if deployment.ConfigURI.IsS3() {
			sources.FileName = deployment.ConfigURI.String()
		}
	}
	if sources.FileName != "" {
		if sources.File, err = a.readConfigFile(cmd.Context(), sources.FileName); err != nil {
			return nil, err
		}
	}
	return config.Load(sources)
}

// configName is the config file that was named here, if any.
func (a *app) configName() string { return expandHome(cmp.Or(a.configFile, a.variable("CONFIG"))) }

func (a *app) readConfigFile(ctx context.Context, name string) ([]byte, error) {
	location, err := storage.ParseLocation(name)
	if err != nil || location.IsLocal() {
		data, err := config.ReadFile(name)
		if err != nil {
			return nil, usageError{err}
		}
		return data, nil
	}
	data, err := config.Fetch(ctx, a.drivers.read.Open, location, a.target.region)
	if errors.Is(err, storage.ErrNotFound) || errors.Is(err, storage.ErrTooLarge) {
		return nil, usageError{err}
	}
	return data, err
}

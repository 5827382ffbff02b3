package session

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

// carriedNames are the flags that decide which storage is read and whether a write counts as dead.
var carriedNames = []string{
	"config", "aws-region", "endpoint-url", "credentials-secret-arn", "role-arn", "external-id", "requester-pays",
	"inflight-timeout-hours", "writer", "writer-timezone",
}

// carriedFlags returns those of them that were given.
func carriedFlags(cmd *cobra.Command) string {
	carried := ""
	for _, name := range carriedNames {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed {
			carried += flagText(name, flag.Value.String())
		}
	}
	return carried
}

func flagText(name, value string) string {
	if name == "requester-pays" { // a switch takes its value only so
		return " --" + name + "=" + render.ShellQuote(value)
	}
	return " --" + name + " " + render.ShellQuote(value)
}

// LoadConfig reads every source of settings. With --stack the stack's own
// variables and config file stand in for those that are not given here, so that
// a person and the schedule judge a table alike.
func (s *Session) LoadConfig(cmd *cobra.Command) (*config.Config, error) {
	return s.LoadConfigInScope(cmd, nil)
}

// LoadConfigInScope is LoadConfig as a stack with that scope would load it.
func (s *Session) LoadConfigInScope(cmd *cobra.Command, scope []storage.Location) (*config.Config, error) {
	cfg, err := s.loadConfig(cmd, scope)
	if err != nil {
		return nil, err
	}
	return cfg, cfg.Mistake()
}

func (s *Session) loadConfig(cmd *cobra.Command, scope []storage.Location) (*config.Config, error) {
	env, err := s.environment(cmd.Context())
	if err != nil {
		return nil, err
	}
	s.noteMisspeltVariables()
	sources := config.Sources{Env: env, Flags: cmd.Flags()}
	sources.FileName = s.configName()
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
		if sources.File, err = s.readConfigFile(cmd.Context(), sources.FileName); err != nil {
			return nil, err
		}
	}
	return config.LoadInScope(sources, scope)
}

// configName is the config file that was named here, if any.
func (s *Session) configName() string {
	return usage.ExpandHome(cmp.Or(s.configFile, s.variable("CONFIG")))
}

func (s *Session) readConfigFile(ctx context.Context, name string) ([]byte, error) {
	location, err := storage.ParseLocation(name)
	if err != nil || location.IsLocal() {
		data, err := config.ReadFile(name)
		if err != nil {
			return nil, usage.Error{Err: err}
		}
		return data, nil
	}
	data, err := config.Fetch(ctx, s.Drivers.Read.Open, location, s.Target.Region)
	if errors.Is(err, storage.ErrNotFound) || errors.Is(err, storage.ErrTooLarge) {
		return nil, usage.Error{Err: err}
	}
	return data, err
}

// ConfigIdentity tells this run's config from others that share the store.
func (s *Session) ConfigIdentity() string {
	if file, err := storage.ParseLocation(s.configName()); err == nil {
		return file.String()
	}
	return "variables " + s.variable("DISCOVER")
}

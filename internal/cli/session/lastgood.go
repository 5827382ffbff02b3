package session

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/sentinel"
)

// UsableConfig is LoadConfig for a command that a mistake must not stop. It returns the
// last good config that the store has, if need be; see config.Config.Mistake.
func (s *Session) UsableConfig(cmd *cobra.Command) (*config.Config, error) {
	cfg, mistake := s.loadConfig(cmd, nil)
	name, over := s.ConfigIdentity(), config.Sources{Flags: cmd.Flags()}
	switch {
	case mistake == nil:
		return cfg, nil
	case s.usesStackConfig():
		name, over.Env = sentinel.StackConfig, s.Getenv
	case !s.keepsConfig():
		return nil, mistake
	}
	service, err := s.Service(cmd.Context(), config.Deployment{})
	if err != nil {
		return nil, mistake
	}
	return service.LastGoodConfig(cmd.Context(), name, mistake, over)
}

// ConfigToRead is LoadConfig for a command that only reads. A mistake in a stack's config,
// which the person on call may not be able to mend, leaves it to judge as the stack does.
func (s *Session) ConfigToRead(cmd *cobra.Command) (*config.Config, error) {
	if !s.usesStackConfig() {
		return s.LoadConfig(cmd)
	}
	cfg, err := s.UsableConfig(cmd)
	if err == nil {
		s.NoteMistake(cfg)
	}
	return cfg, err
}

// NoteMistake says what is wrong with a config that is used all the same.
func (s *Session) NoteMistake(cfg *config.Config) {
	if cfg.Mistake() == nil {
		return
	}
	for line := range strings.SplitSeq("hudi-sentinel: "+cfg.Mistake().Error(), "\n") {
		s.Notef("%s", line)
	}
	s.Notef("%s", cfg.Meanwhile())
}

// KeepConfig stores a config file for UsableConfig. A stack keeps its own.
func (s *Session) KeepConfig(ctx context.Context, service *sentinel.Service, cfg *config.Config) error {
	if !s.keepsConfig() || cfg.LastGood() {
		return nil
	}
	good := cfg.Snapshot()
	good.FileName = s.ConfigIdentity() // the next run may start in another folder
	return service.KeepConfig(ctx, s.ConfigIdentity(), good)
}

func (s *Session) keepsConfig() bool     { return s.Target.Stack == "" && s.configName() != "" }
func (s *Session) usesStackConfig() bool { return s.Target.Stack != "" && s.configName() == "" }

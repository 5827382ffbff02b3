package session

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/storage"
)

// The variables from which run reads its own destinations, without their prefix.
const (
	SlackWebhook = "SLACK_WEBHOOK_URL"
	PagerDutyKey = "PAGERDUTY_ROUTING_KEY"
	PagerDutyURL = "PAGERDUTY_URL"
)

// Variable reads HUDI_SENTINEL_<name> from the process's environment.
func (s *Session) Variable(name string) string { return s.variable(name) }

// AlertFlags is Carried for a command that is pasted into another shell, which has
// neither this one's variables nor its working directory.
func (s *Session) AlertFlags(ctx context.Context, cmd *cobra.Command) (flags alert.Flags, err error) {
	for _, name := range carriedNames {
		value := s.variable(strings.ToUpper(strings.ReplaceAll(name, "-", "_")))
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed {
			value = flag.Value.String()
		}
		if file, err := storage.ParseLocation(s.configName()); name == "config" && value != "" && err == nil {
			value = storage.AsTyped(file.String())
		}
		flags.Lake += flagWith(name, value)
	}
	profile := flagWith("profile", s.Drivers.S3.Profile)
	if s.Target.Remote() {
		aws, err := s.AWSConfig(ctx)
		flags.Store = flagWith("stack", s.Target.Stack) + flagWith("health-table", s.Target.HealthTable) + flagWith("stack-region", aws.Region) + profile
		return flags, err
	}
	file, err := s.StateFile()
	if err == nil {
		file, err = filepath.Abs(file)
	}
	flags.Store = flagWith("state", file) + profile
	return flags, err
}

func flagWith(name, value string) string {
	if value == "" {
		return ""
	}
	return flagText(name, value)
}

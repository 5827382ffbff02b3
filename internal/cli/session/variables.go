package session

import (
	"os/user"
	"slices"
	"strings"

	"hudi-sentinel/internal/config"
)

// ownVariables are those that the command line reads beside the settings.
var ownVariables = []string{"config", "state", "stack", "stack_region", "slack_webhook_url", "pagerduty_routing_key", "pagerduty_url"}

// noteMisspeltVariables remarks on each variable of ours that nothing reads and
// that is close to a known one. Its setting would silently keep its default.
func (s *Session) noteMisspeltVariables() {
	known := slices.Clone(ownVariables)
	learn := func(name string) string {
		known = append(known, strings.ToLower(strings.TrimPrefix(name, config.EnvPrefix)))
		return ""
	}
	// Both ask for every variable that they know, and neither fails without any.
	_, _ = config.Load(config.Sources{Env: learn})
	_, _ = config.DeploymentFromEnv(learn)
	for _, variable := range s.environ {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, config.EnvPrefix) || value == "" {
			continue
		}
		nearest := config.Nearest(name, known)
		if meant := config.EnvPrefix + strings.ToUpper(nearest); nearest != "" && meant != name {
			s.Notef("%s is ignored; did you mean %s?", name, meant)
		}
	}
}

func UserName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return ""
}

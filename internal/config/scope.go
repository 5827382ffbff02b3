package config

import (
	"fmt"
	"strings"

	"hudi-sentinel/internal/storage"
)

// SearchAgain is the remedy for what Unsearched says.
const SearchAgain = "If that is not meant, add the scope under discover in the config file, or to the stack's Discover."

// Unsearched says what a stack with this scope misses if its config only lists tables, or else returns "".
func (c *Config) Unsearched(scope []storage.Location) string {
	var prefixes []string
	for _, prefix := range scope {
		if !c.Lists(prefix) {
			prefixes = append(prefixes, prefix.String())
		}
	}
	if len(c.locations) == 0 || len(c.Discovery) > 0 || len(prefixes) == 0 {
		return ""
	}
	return fmt.Sprintf("The config only lists tables, so the schedule does not search %s. Another table there is audited only once it has a record or sends an event.", strings.Join(prefixes, ", "))
}

// LoadInScope is Load for a stack. It has the scope searched if nothing names any table,
// so that adding a file for a threshold or an exclusion does not switch discovery off.
func LoadInScope(sources Sources, scope []storage.Location) (*Config, error) {
	cfg, err := Load(sources)
	if err != nil || len(cfg.locations)+len(cfg.Discovery) > 0 || len(scope) == 0 {
		return cfg, err
	}
	var prefixes []string
	for _, prefix := range scope {
		prefixes = append(prefixes, prefix.String())
	}
	env := sources.Env
	sources.Env = func(name string) string {
		if name == envName(keyDiscover) {
			return strings.Join(prefixes, ", ")
		}
		return env(name)
	}
	return Load(sources)
}

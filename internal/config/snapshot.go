package config

import (
	"cmp"
	"errors"
)

// Snapshot is a config's file and variables, from which it can be loaded again. Flags are not part of it.
type Snapshot struct {
	FileName  string
	File      []byte
	Variables map[string]string
}

// Snapshot returns what the config was loaded from.
func (c *Config) Snapshot() Snapshot { return c.snapshot }

// StandIn loads a snapshot in the place of a config that has a mistake. The Env and
// Flags of over, which may be absent, outrank it.
func (s Snapshot) StandIn(mistake error, over Sources) (*Config, error) {
	env := func(name string) string {
		if over.Env == nil {
			return s.Variables[name]
		}
		return cmp.Or(over.Env(name), s.Variables[name])
	}
	cfg, err := Load(Sources{File: s.File, FileName: s.FileName, Env: env, Flags: over.Flags})
	if err != nil {
		return nil, errors.Join(mistake, err)
	}
	cfg.mistake, cfg.lastGood = mistake, true
	return cfg, nil
}

// Mistake returns what is wrong although the config can be used, or nil. Either it is
// the LastGood one, or the feature that lacks a setting is off wherever it lacks it.
func (c *Config) Mistake() error { return c.mistake }

// LastGood reports whether the config stands in for a newer one that cannot be used.
func (c *Config) LastGood() bool { return c.lastGood }

// record notes each variable that env is asked for and has.
func (s *Snapshot) record(env func(string) string) func(string) string {
	if s.Variables = map[string]string{}; env == nil {
		return nil
	}
	return func(name string) string {
		value := env(name)
		if value != "" {
			s.Variables[name] = value
		}
		return value
	}
}

// Meanwhile says what becomes of audits and repairs while there is a Mistake.
func (c *Config) Meanwhile() string {
	if c.lastGood {
		return "Audits go on with the last good config, and no repair starts until this is mended."
	}
	return "Only that feature is off, for those tables. Audits and other repairs go on."
}

// Package deployed is what the stack's functions share at run time: their
// config, the schedule's queue and the bounds of their memory.
package deployed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/storage"
)

const (
	// refreshAfter is how long a copy of the config or of a secret is used.
	refreshAfter = time.Minute
	// outageGrace is how long the last config stands in while S3 does not answer.
	outageGrace = 15 * time.Minute
	readTimeout = 30 * time.Second
)

// Config is a function's settings: its environment and the config file in S3.
// It is safe for concurrent use.
type Config struct {
	// Now is the clock, which tests replace.
	Now func() time.Time

	uri   storage.Location
	scope []storage.Location
	env   func(string) string
	open  func(context.Context, config.Settings) (storage.Store, error)

	mu      sync.Mutex
	current *config.Config
	file    []byte
	read    time.Time
}

// NewConfig returns the config of a deployment, and reads nothing yet.
func NewConfig(d config.Deployment, env func(string) string, open func(context.Context, config.Settings) (storage.Store, error)) *Config {
	return &Config{Now: time.Now, uri: d.ConfigURI, scope: d.Scope, env: env, open: open}
}

// Get returns the current config. A file that is invalid, gone or forbidden is
// an error even if an earlier one was sound: the edit that broke it may have
// been meant to switch repairs off, and a cold function could not fall back.
func (c *Config) Get(ctx context.Context) (*config.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.Now()
	if c.current != nil && now.Sub(c.read) < refreshAfter {
		return c.current, nil
	}
	file, err := c.fetch(ctx)
	if err != nil {
		if c.current != nil && now.Sub(c.read) < outageGrace && !isAnswer(err) {
			return c.current, nil
		}
		c.current = nil
		return nil, fmt.Errorf("read the config %s: %w", c.uri, err)
	}
	if c.current == nil || !bytes.Equal(file, c.file) {
		if c.current, err = c.load(file); err != nil {
			return nil, err
		}
	}
	c.file, c.read = file, now
	return c.current, nil
}

// load has the scope searched if nothing names any table, so that adding a file
// for a threshold or an exclusion does not switch discovery off.
func (c *Config) load(file []byte) (*config.Config, error) {
	sources := config.Sources{File: file, FileName: c.uri.String(), Env: c.env}
	cfg, err := config.Load(sources)
	if err != nil || len(cfg.Tables())+len(cfg.Discovery) > 0 || len(c.scope) == 0 {
		return cfg, err
	}
	sources.Env = func(name string) string {
		if name == config.EnvPrefix+"DISCOVER" {
			return fleet.Scope(c.scope).String()
		}
		return c.env(name)
	}
	return config.Load(sources)
}

// fetch reads with the function's own role, whatever the settings say of the lake.
func (c *Config) fetch(ctx context.Context) ([]byte, error) {
	if !c.uri.IsS3() {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	settings := config.Defaults()
	settings.Location = storage.Location{Scheme: c.uri.Scheme, Bucket: c.uri.Bucket}
	store, err := c.open(ctx, settings)
	if err != nil {
		return nil, err
	}
	return storage.ReadAll(ctx, store, c.uri.Path, config.MaxFileBytes)
}

// isAnswer tells a refusal from an outage.
func isAnswer(err error) bool {
	return errors.Is(err, storage.ErrNotFound) || errors.Is(err, storage.ErrNoBucket) ||
		errors.Is(err, storage.ErrAccessDenied) || errors.Is(err, storage.ErrTooLarge)
}

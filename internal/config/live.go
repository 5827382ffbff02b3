package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"hudi-sentinel/internal/storage"
)

const (
	// refreshAfter is how long a copy of the config is used.
	refreshAfter = time.Minute
	// outageGrace is how long the last config stands in while S3 does not answer.
	outageGrace  = 15 * time.Minute
	fetchTimeout = 30 * time.Second
)

// Live is a function's settings: its environment and the config file in S3.
// It is safe for concurrent use.
type Live struct {
	// Now is the clock, which tests replace.
	Now func() time.Time

	uri   storage.Location
	scope []storage.Location
	env   func(string) string
	open  func(context.Context, Settings) (storage.Store, error)

	mu      sync.Mutex
	current *Config
	file    []byte
	read    time.Time
}

// NewLive returns the config of a deployment, and reads nothing yet.
func NewLive(d Deployment, env func(string) string, open func(context.Context, Settings) (storage.Store, error)) *Live {
	return &Live{Now: time.Now, uri: d.ConfigURI, scope: d.Scope, env: env, open: open}
}

// Get returns the current config. A file that is invalid, gone or forbidden is
// an error even if an earlier one was sound, since no repair may go by that.
// Audits go by the copy in the store, which a cold function has too.
func (c *Live) Get(ctx context.Context) (*Config, error) {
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
		return nil, err
	}
	if c.current == nil || !bytes.Equal(file, c.file) {
		if c.current, err = LoadInScope(Sources{File: file, FileName: c.uri.String(), Env: c.env}, c.scope); err != nil {
			return nil, err
		}
	}
	c.file, c.read = file, now
	return c.current, nil
}

func (c *Live) fetch(ctx context.Context) ([]byte, error) {
	if c.uri.IsLocal() { // the stack has no file
		return nil, nil
	}
	return Fetch(ctx, c.open, c.uri, "")
}

// Fetch reads a config file in a bucket. It uses the program's own credentials,
// whatever the settings say of the lake. The region may be empty.
func Fetch(ctx context.Context, open func(context.Context, Settings) (storage.Store, error), file storage.Location, region string) (data []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	settings := Defaults()
	settings.Location, settings.AWSRegion = file, region
	settings.Location.Path = ""
	bucket, err := open(ctx, settings)
	if err == nil {
		data, err = storage.ReadAll(ctx, bucket, file.Path, MaxFileBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("read the config %s: %w", file, err)
	}
	return data, nil
}

// isAnswer tells a refusal from an outage.
func isAnswer(err error) bool {
	return errors.Is(err, storage.ErrNotFound) || errors.Is(err, storage.ErrNoBucket) ||
		errors.Is(err, storage.ErrAccessDenied) || errors.Is(err, storage.ErrTooLarge)
}

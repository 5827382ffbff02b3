package config_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

func TestTheConfigFollowsItsFile(t *testing.T) {
	var (
		bucket = storagetest.NewMemory()
		outage error
		now    = time.Now()
	)
	c := config.NewLive(config.Deployment{ConfigURI: storage.Location{Scheme: storage.S3, Bucket: "ops", Path: "etc/c.yaml"}}, nil,
		func(context.Context, config.Settings) (storage.Store, error) {
			return storagetest.Intercept(bucket, func(storagetest.Call) error { return outage }), nil
		})
	c.Now = func() time.Time { return now }
	save := func(file string) { bucket.Put("etc/c.yaml", []byte(file), now) }
	expect := func(after time.Duration, want string) {
		t.Helper()
		now = now.Add(after)
		cfg, err := c.Get(t.Context())
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && "owner "+cfg.For(storage.Location{}).Owner != want {
			t.Fatalf("got %+v, %v; want %q", cfg, err, want)
		}
	}

	expect(0, "read the config s3://ops/etc/c.yaml")
	save("owner: a")
	expect(0, "owner a")
	save("owner: b")
	expect(59*time.Second, "owner a")
	expect(time.Second, "owner b")

	outage = errors.New("connection reset")
	expect(14*time.Minute, "owner b")
	expect(time.Minute, "connection reset")
	outage = nil
	expect(0, "owner b")

	save("\nownr: c")
	expect(time.Minute, "s3://ops/etc/c.yaml:2: unknown key")
	outage = errors.New("connection reset")
	expect(0, "connection reset") // never back to the config before the broken one
	outage = nil
	save("owner: c")
	expect(0, "owner c")

	bucket.Delete("etc/c.yaml")
	expect(time.Minute, "not found")
}

func TestWithoutAFileTheEnvironmentIsTheConfig(t *testing.T) {
	env := func(name string) string { return map[string]string{"HUDI_SENTINEL_TABLES": "s3://lake/a"}[name] }
	if cfg, err := config.NewLive(config.Deployment{}, env, nil).Get(t.Context()); err != nil || len(cfg.Tables()) != 1 {
		t.Errorf("got %+v, %v", cfg, err)
	}
}

func TestAFileThatNamesNoTablesLeavesTheScopeToBeSearched(t *testing.T) {
	d := config.Deployment{
		Scope:     []storage.Location{{Scheme: storage.S3, Bucket: "lake", Path: "dw"}, {Scheme: storage.S3, Bucket: "whole"}},
		ConfigURI: storage.Location{Scheme: storage.S3, Bucket: "ops", Path: "c.yaml"},
	}
	for file, want := range map[string]string{
		"exclude: scratch":         "[s3://whole s3://lake/dw]",
		"discover: s3://lake/dw/a": "[s3://lake/dw/a]",
		"tables: s3://lake/dw/a":   "[]",
	} {
		bucket := storagetest.NewMemory()
		bucket.Put("c.yaml", []byte(file), time.Time{})
		open := func(context.Context, config.Settings) (storage.Store, error) { return bucket, nil }
		cfg, err := config.NewLive(d, func(string) string { return "" }, open).Get(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(cfg.Discovery); got != want {
			t.Errorf("with %q it searches %s, want %s", file, got, want)
		}
	}
}

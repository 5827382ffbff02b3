package cli

import (
	"context"
	"slices"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/fleet/glue"
	"hudi-sentinel/internal/sentinel"
)

// reader is the service without a store, which can audit and search.
func (a *app) reader() *sentinel.Service { return a.newService(sentinel.Service{}) }

// service is the service on the store in use.
func (a *app) service(ctx context.Context, deployment config.Deployment) (*sentinel.Service, error) {
	items, err := a.items(ctx)
	if err != nil {
		return nil, err
	}
	return a.newService(sentinel.Service{Items: items, Deployment: deployment}), nil
}

func (a *app) newService(parts sentinel.Service) *sentinel.Service {
	parts.Open, parts.Now, parts.Traces = a.drivers.read.Open, a.now, a.Stderr
	return sentinel.New(parts)
}

// catalog returns Glue if the config needs it. Other configs need no AWS.
func (a *app) catalog(ctx context.Context, cfg *config.Config) (fleet.Catalog, error) {
	if !slices.ContainsFunc(cfg.Discovery, func(d config.Discovery) bool { return d.GlueDatabase != "" }) {
		return nil, nil
	}
	aws, err := a.awsConfig(ctx)
	if err != nil {
		return nil, err
	}
	return glue.New(aws), nil
}

// findTables returns the tables that the config lists and those that it discovers.
func (a *app) findTables(ctx context.Context, cfg *config.Config) (_ fleet.Found, err error) {
	service := a.reader()
	if service.Catalog, err = a.catalog(ctx, cfg); err != nil {
		return fleet.Found{}, err
	}
	return service.Find(ctx, cfg), nil
}

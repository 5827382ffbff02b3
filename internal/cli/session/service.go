package session

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/fleet/glue"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/storage"
)

// Reader is the service without a store, which can audit and search.
func (s *Session) Reader() *sentinel.Service { return s.newService(sentinel.Service{}) }

// Service is the service on the store in use.
func (s *Session) Service(ctx context.Context, deployment config.Deployment) (*sentinel.Service, error) {
	items, err := s.Items(ctx)
	if err != nil {
		return nil, err
	}
	return s.newService(sentinel.Service{Items: items, Deployment: deployment}), nil
}

func (s *Session) newService(parts sentinel.Service) *sentinel.Service {
	parts.Open, parts.Now, parts.Traces = s.Drivers.Read.Open, s.Now, s.Stderr
	parts.Entries = glue.NewEntries(func() (aws.Config, error) { return s.AWSConfig(context.Background()) })
	return sentinel.New(parts)
}

// Catalog returns Glue if the config needs it. Other configs need no AWS.
func (s *Session) Catalog(ctx context.Context, cfg *config.Config) (fleet.Catalog, error) {
	if !cfg.UsesGlue() {
		return nil, nil
	}
	cloud, err := s.AWSConfig(ctx)
	if err != nil {
		return nil, err
	}
	return glue.New(cloud), nil
}

// FindTables returns the tables that the config lists and those that it discovers.
func (s *Session) FindTables(ctx context.Context, cfg *config.Config) (_ fleet.Found, err error) {
	service := s.Reader()
	if service.Catalog, err = s.Catalog(ctx, cfg); err != nil {
		return fleet.Found{}, err
	}
	return service.Find(ctx, cfg), nil
}

// CheckConfig returns the tables of a config, and each place in it that holds none or lies outside the scope, if one is given.
func (s *Session) CheckConfig(ctx context.Context, cfg *config.Config, scope []storage.Location) (_ fleet.Found, err error) {
	service := s.newService(sentinel.Service{Deployed: len(scope) > 0, Deployment: config.Deployment{Scope: scope}})
	if service.Catalog, err = s.Catalog(ctx, cfg); err != nil {
		return fleet.Found{}, err
	}
	return service.Check(ctx, cfg), nil
}

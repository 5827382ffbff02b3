// Package sentinel is the service that the Lambda and the command line both are.
// It knows which tables to audit and what a name means, and takes each table
// through its Pipeline: audit, store the verdict, announce what changed, start a
// repair. A front end only decodes a request, calls it, and prints.
//
// Jobs arrive at least once, in any order and at the same time, and a run may
// die at any point. So whatever must follow from an audit is stored with it or
// can be derived from what is stored, and every run ends by doing what is owed,
// whichever run came to owe it.
package sentinel

import (
	"context"
	"sync/atomic"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/hudi/filecache"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/storage"
)

// Service is a Pipeline with the fleet around it. Make one with New. It is safe
// for concurrent use.
type Service struct {
	// New fills in the pipeline's Store, Stack, Region, Schedule and Cache.
	Pipeline
	// Items is the store. Audit, Find and Nearby work without one.
	Items kv.Backend
	// Catalog is needed only for a config that names a Glue database.
	Catalog    fleet.Catalog
	Deployment config.Deployment
	// Deployed says that this is the stack itself. It reads nothing outside the
	// deployment's scope, and looks after every table in the store.
	Deployed bool

	roots *roots

	met *atomic.Bool // see Meet
}

// New completes a service from the parts that a front end supplies.
func New(s Service) *Service {
	s.Store, s.Stack = health.NewStore(s.Items), s.Deployment.StackName
	s.Region, s.met = regionOf(s.Deployment.TopicARN), new(atomic.Bool)
	s.Schedule = health.Schedule{
		TimelineInterval: s.Deployment.TimelineInterval,
		FullInterval:     s.Deployment.FullInterval,
		KeepHistory:      s.Deployment.History,
	}
	s.roots = &roots{}
	if s.Deployed { // a command ends before it would meet a table again
		s.Cache = filecache.New(cacheBytes(s.MaxMemoryBytes))
	}
	// This is the only way to the lake, so no path through the service leaves the scope.
	open := s.Open
	s.Open = func(ctx context.Context, settings config.Settings) (storage.Store, error) {
		if err := s.Allow(settings.Location); err != nil {
			return nil, err
		}
		return open(ctx, settings)
	}
	return &s
}

// Allow returns fleet.ErrOutOfScope for a place that the service must not read.
func (s *Service) Allow(place storage.Location) error {
	if !s.Deployed {
		return nil
	}
	return fleet.Scope(s.Deployment.Scope).Check(place)
}

// Share returns the time that is left until ctx's deadline, divided by parts, and
// no more than most.
func Share(ctx context.Context, parts int, most time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(most, time.Until(deadline)/time.Duration(parts))
	}
	return most
}

// cacheBytes leaves nearly all of a small function's memory to the audit.
func cacheBytes(auditBytes int64) int64 {
	const most = 64 << 20
	if auditBytes == 0 {
		return most
	}
	return min(most, auditBytes/16)
}

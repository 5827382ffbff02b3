// Package handler is the audit function: it turns each event into jobs for the
// pipeline, and their outcome into the answer that the sender expects.
package handler

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/aws/aws-lambda-go/lambdacontext"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/hudi/filecache"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/trigger"
)

// Dependencies are what the function is wired to.
type Dependencies struct {
	Deployment config.Deployment
	Config     func(context.Context) (*config.Config, error)
	Open       func(context.Context, config.Settings) (storage.Store, error)
	Catalog    fleet.Catalog

	Backend   kv.Backend
	Publisher alert.Publisher
	Starter   repair.Starter
	// Send puts messages on the schedule's queue.
	Send       func(ctx context.Context, bodies []string) error
	WebhookKey func(context.Context) (string, error)

	// MaxMemoryBytes is what one audit may hold; 0 means no limit.
	MaxMemoryBytes int64
	// Output takes log lines and metrics, each in one Write, from several goroutines.
	Output io.Writer
	Now    func() time.Time
}

// Handler serves invocations. It keeps decoded instants between them.
type Handler struct {
	deps     Dependencies
	scope    fleet.Scope
	store    *health.Store
	pipeline *sentinel.Pipeline
	log      *slog.Logger
}

// New returns the handler.
func New(deps Dependencies) *Handler {
	h := &Handler{
		deps:  deps,
		scope: deps.Deployment.Scope,
		store: health.NewStore(deps.Backend),
		log:   slog.New(slog.NewJSONHandler(deps.Output, nil)),
	}
	h.pipeline = &sentinel.Pipeline{
		Store:     h.store,
		Publisher: deps.Publisher,
		Starter:   deps.Starter,
		Open:      h.open,
		Enqueue: func(ctx context.Context, job sentinel.Job) error {
			return deps.Send(ctx, []string{trigger.Encode(job.Settings.Location, job.Depth, job.EventTime)})
		},
		Schedule: health.Schedule{
			TimelineInterval: deps.Deployment.TimelineInterval,
			FullInterval:     deps.Deployment.FullInterval,
			KeepHistory:      deps.Deployment.History,
		},
		Cache:          filecache.New(cacheBytes(deps.MaxMemoryBytes)),
		MaxMemoryBytes: deps.MaxMemoryBytes,
		Log:            h.log,
		Now:            deps.Now,
	}
	return h
}

// cacheBytes leaves nearly all of a small function's memory to the audit.
func cacheBytes(auditBytes int64) int64 {
	const most = 64 << 20
	if auditBytes == 0 {
		return most
	}
	return min(most, auditBytes/16)
}

// Handle serves one invocation. events/ holds a sample of each payload.
func (h *Handler) Handle(ctx context.Context, payload json.RawMessage) (any, error) {
	event, err := trigger.Decode(payload)
	if err != nil {
		return nil, InvalidRequest{err}
	}
	switch event := event.(type) {
	case trigger.Batch:
		return h.batch(ctx, event), nil
	case trigger.Notification:
		return nil, h.process(ctx, []trigger.Message{{Requests: event.Requests}})[0]
	case trigger.Schedule:
		return h.schedule(ctx, event.Depth)
	case trigger.Request:
		return h.direct(ctx, event)
	case trigger.Call:
		return h.webhook(ctx, event), nil
	case trigger.TestAlert:
		return h.testAlert(ctx)
	}
	return nil, fmt.Errorf("nothing handles a %T", event)
}

func (h *Handler) testAlert(ctx context.Context) (any, error) {
	message := alert.TestNotice(requestID(ctx), h.deps.Now()).Message()
	if err := h.deps.Publisher.Publish(ctx, message); err != nil {
		return nil, fmt.Errorf("publish the test alert: %w", err)
	}
	return map[string]string{"alert_id": message.AlertID, "topic_arn": h.deps.Deployment.TopicARN}, nil
}

// open is the only way to the lake, so no path through the handler leaves the scope.
func (h *Handler) open(ctx context.Context, settings config.Settings) (storage.Store, error) {
	if err := h.scope.Check(settings.Location); err != nil {
		return nil, err
	}
	return h.deps.Open(ctx, settings)
}

func requestID(ctx context.Context) string {
	if invocation, ok := lambdacontext.FromContext(ctx); ok {
		return invocation.AwsRequestID
	}
	return ""
}

// share returns the time that is left before the invocation is killed, divided
// by parts, and no more than most.
func share(ctx context.Context, parts int, most time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(most, time.Until(deadline)/time.Duration(parts))
	}
	return most
}

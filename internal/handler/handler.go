// Package handler is the service's front end in Lambda: it turns each event into
// calls, and their outcome into the answer that the sender expects, in the time
// that the invocation has.
package handler

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/aws/aws-lambda-go/lambdacontext"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/catalog"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/lake"
	"hudi-sentinel/internal/repair/dispatch"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/trigger"
)

// Dependencies are what the function is wired to.
type Dependencies struct {
	Deployment config.Deployment
	Config     func(context.Context) (*config.Config, error)
	Open       lake.Opener
	Catalog    fleet.Catalog
	Entries    catalog.Reader

	Backend   kv.Backend
	Publisher alert.Publisher
	Outlets   []alert.Outlet
	Starter   dispatch.Starter
	// Send puts messages on the schedule's queue.
	Send func(ctx context.Context, bodies []string) error
	// SendLater has the queue hold one back for a while.
	SendLater  func(ctx context.Context, body string, delay time.Duration) error
	WebhookKey func(context.Context) (string, error)

	// MaxMemoryBytes is what one listing may take; 0 means no limit.
	MaxMemoryBytes int64
	// Output takes log lines and metrics, each in one Write, from several goroutines.
	Output io.Writer
	Now    func() time.Time
}

// Handler serves invocations. It keeps decoded instants between them.
type Handler struct {
	deps    Dependencies
	service *sentinel.Service
	log     *slog.Logger
	// kept is the config that the store is known to have.
	kept atomic.Pointer[config.Config]
}

// New returns the handler.
func New(deps Dependencies) *Handler {
	log := slog.New(slog.NewJSONHandler(deps.Output, nil))
	return &Handler{deps: deps, log: log, service: sentinel.New(sentinel.Service{
		Deployed:   true,
		Deployment: deps.Deployment,
		Items:      deps.Backend,
		Catalog:    deps.Catalog,
		Pipeline: sentinel.Pipeline{
			Publisher: deps.Publisher,
			Outlets:   deps.Outlets,
			Starter:   deps.Starter,
			Open:      deps.Open,
			Entries:   deps.Entries,
			Enqueue: func(ctx context.Context, job sentinel.Job) error {
				return deps.Send(ctx, []string{trigger.Encode(job.Settings.Location, job.Depth, job.EventTime)})
			},
			EnqueueLater: func(ctx context.Context, job sentinel.Job, delay time.Duration) error {
				return deps.SendLater(ctx, trigger.Encode(job.Settings.Location, job.Depth, job.EventTime), delay)
			},
			MaxMemoryBytes: deps.MaxMemoryBytes,
			Log:            log,
			Now:            deps.Now,
		},
	})}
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
		return nil, h.process(ctx, []trigger.Message{{Requests: event.Requests, Deletions: event.Deletions}})[0]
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

func requestID(ctx context.Context) string {
	if invocation, ok := lambdacontext.FromContext(ctx); ok {
		return invocation.AwsRequestID
	}
	return ""
}

package handler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"golang.org/x/sync/errgroup"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/trigger"
)

const lookUpsAtOnce = 32

// batch answers SQS with the messages to deliver again. One that can never be
// read fails too, so that it ends in the dead-letter queue and not nowhere.
func (h *Handler) batch(ctx context.Context, batch trigger.Batch) events.SQSEventResponse {
	response := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
	causes := map[string][]string{}
	for i, err := range h.process(ctx, batch.Messages) {
		if id := batch.Messages[i].ID; err != nil {
			response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: id})
			causes[err.Error()] = append(causes[err.Error()], id)
		}
	}
	for cause, ids := range causes {
		h.log.ErrorContext(ctx, "messages failed", "request_id", requestID(ctx), "count", len(ids), "first_message_id", ids[0], "error", cause)
	}
	return response
}

// process audits each table that the messages name once, and returns each
// message's error.
func (h *Handler) process(ctx context.Context, messages []trigger.Message) []error {
	h.reviewDeletions(ctx, messages)
	errs := make([]error, len(messages))
	for i, message := range messages {
		errs[i] = message.Err
	}
	fail := func(d demand, err error) {
		for _, i := range d.messages {
			errs[i] = cmp.Or(errs[i], err)
		}
	}

	subjects := gather(messages)
	if len(subjects) == 0 {
		return errs
	}
	cfg, err := h.prepare(ctx)
	if err != nil {
		for _, s := range subjects {
			fail(s.demand, err)
		}
		return errs
	}
	h.resolveAll(ctx, cfg, subjects)
	jobs := plan(subjects)
	h.welcome(ctx, cfg, subjects, jobs)
	h.runAll(ctx, cfg, jobs)
	h.callWitnesses(ctx, cfg, subjects, jobs)
	for _, s := range subjects {
		fail(s.demand, s.err)
	}
	for _, j := range jobs {
		fail(j.demand, j.err)
	}
	return errs
}

// demand is the one audit that satisfies several requests.
type demand struct {
	depth       report.Depth
	notBefore   time.Time
	redelivered bool
	messages    []int // their places in the batch
}

func (d *demand) add(other demand) {
	switch {
	case d.messages == nil, other.notBefore.IsZero():
		d.notBefore = other.notBefore
	case !d.notBefore.IsZero() && other.notBefore.After(d.notBefore):
		d.notBefore = other.notBefore
	}
	if d.depth != report.DepthFull {
		d.depth = other.depth
	}
	// With a fresh message among them, the audit is no second attempt.
	d.redelivered = other.redelivered && (d.redelivered || d.messages == nil)
	d.messages = append(d.messages, other.messages...)
}

// subject is the requests that name a table in the same words.
type subject struct {
	demand
	request trigger.Request
	tables  []storage.Location
	err     error
}

// gather groups requests before any is resolved, so a burst costs one look-up.
func gather(messages []trigger.Message) []*subject {
	subjects := map[string]*subject{}
	for i, message := range messages {
		for _, request := range message.Requests {
			key := fmt.Sprintf("%q %q %t", request.Readings, request.TableName, request.FromStorage)
			if subjects[key] == nil {
				subjects[key] = &subject{request: request}
			}
			subjects[key].add(demand{request.Depth, request.NotBefore, message.Redelivered, []int{i}})
		}
	}
	return slices.Collect(maps.Values(subjects))
}

func (h *Handler) resolveAll(ctx context.Context, cfg *config.Config, subjects []*subject) {
	ctx, cancel := context.WithTimeout(ctx, sentinel.Share(ctx, 8, 3*sentinel.ProbeTimeout))
	defer cancel()
	var group errgroup.Group
	group.SetLimit(lookUpsAtOnce)
	for _, s := range subjects {
		group.Go(func() error {
			s.tables, s.err = h.resolve(ctx, cfg, s.request)
			return nil
		})
	}
	_ = group.Wait()
}

// plan returns one job for each table, the quick timeline audits first.
func plan(subjects []*subject) []*job {
	jobs := map[storage.Location]*job{}
	for _, s := range subjects {
		for _, table := range s.tables {
			if jobs[table] == nil {
				jobs[table] = &job{table: table}
			}
			jobs[table].add(s.demand)
		}
	}
	return slices.SortedFunc(maps.Values(jobs), func(a, b *job) int {
		return cmp.Or(cmp.Compare(a.slots(), b.slots()), strings.Compare(a.table.String(), b.table.String()))
	})
}

package handler

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/trigger"
)

const (
	auditsAtOnce = 8
	// startWindow is how long into a batch an audit may still start.
	startWindow = time.Minute
)

// job is the audit of one table in a batch.
type job struct {
	demand
	table  storage.Location
	err    error
	denied bool
	// welcome is nil in a job of the schedule, which has introduced its tables.
	welcome func() error
}

// slots lets a full audit run alone, as it may need all the memory.
func (j *job) slots() int64 {
	if j.depth == report.DepthFull {
		return auditsAtOnce
	}
	return 1
}

// runAll gives every audit that it starts most of the invocation's time, so that
// running out of it says something about that table. Jobs that slow ones keep
// from starting early enough go to the schedule's queue.
func (h *Handler) runAll(ctx context.Context, cfg *config.Config, jobs []*job) {
	if len(jobs) > 1 {
		// One of these may have killed the function, and must not take the others along again.
		h.handOver(ctx, slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !j.redelivered }))
		jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.redelivered })
	}
	h.awaitEvents(ctx, jobs)
	window, cancel := context.WithTimeout(ctx, sentinel.Share(ctx, 8, startWindow))
	defer cancel()
	var running sync.WaitGroup
	defer running.Wait()
	slots := semaphore.NewWeighted(auditsAtOnce)
	for i, j := range jobs {
		// The first always starts, or a job could be handed over for ever.
		if i == 0 {
			slots.TryAcquire(j.slots())
		} else if slots.Acquire(window, j.slots()) != nil {
			h.handOver(ctx, jobs[i:])
			return
		}
		running.Go(func() {
			defer slots.Release(j.slots())
			settings, err := h.service.Store.Settings(ctx, cfg, j.table)
			if j.err = err; err != nil {
				return
			}
			result, err := h.service.Run(ctx, sentinel.Job{
				Settings: settings, Depth: j.depth, EventTime: j.notBefore, MayWait: true, Redelivered: j.redelivered, RequestID: requestID(ctx), BeforeFirst: j.welcome,
			})
			j.err, j.denied = err, result.Audit != nil && sentinel.Denied(*result.Audit)
			h.emitMetrics(ctx, result)
		})
	}
}

// awaitEvents waits until the newest event's rounded time has passed. An audit
// that started sooner would cover none of the events of that second, and each of
// a burst that arrives one by one would cost its own.
func (h *Handler) awaitEvents(ctx context.Context, jobs []*job) {
	now, wait := h.deps.Now(), time.Duration(0)
	for _, j := range jobs {
		if !j.notBefore.Before(now) {
			wait = max(wait, min(j.notBefore.Sub(now), trigger.MaxRounding)+time.Millisecond)
		}
	}
	time.Sleep(sentinel.Share(ctx, 8, wait))
}

func (h *Handler) handOver(ctx context.Context, jobs []*job) {
	if len(jobs) == 0 {
		return
	}
	bodies := make([]string, len(jobs))
	for i, j := range jobs {
		bodies[i] = trigger.Encode(j.table, j.depth, j.notBefore)
	}
	err := h.deps.Send(ctx, bodies)
	for _, j := range jobs {
		j.err = err
	}
	if err == nil {
		h.log.InfoContext(ctx, "handed tables over to the schedule's queue", "request_id", requestID(ctx), "tables", len(jobs))
	}
}

// welcome has the tables that events make known named together.
func (h *Handler) welcome(ctx context.Context, cfg *config.Config, subjects []*subject, jobs []*job) {
	var tables []storage.Location
	for _, s := range subjects {
		if s.request.FromStorage {
			tables = append(tables, s.tables...)
		}
	}
	once := h.service.Welcome(ctx, cfg, tables...)
	for _, j := range jobs {
		if slices.Contains(tables, j.table) {
			j.welcome = once
		}
	}
}

// callWitnesses has the neighbours audited of a table whose event found access denied.
// These jobs come from no event, so they call no others.
func (h *Handler) callWitnesses(ctx context.Context, cfg *config.Config, subjects []*subject, jobs []*job) {
	var denied []storage.Location
	for _, j := range jobs {
		if j.denied && slices.ContainsFunc(subjects, func(s *subject) bool { return s.request.FromStorage && slices.Contains(s.tables, j.table) }) {
			denied = append(denied, j.table)
		}
	}
	var bodies []string
	for _, table := range h.service.Witnesses(ctx, cfg, denied) {
		bodies = append(bodies, trigger.Encode(table, report.DepthTimeline, h.deps.Now()))
	}
	if len(bodies) == 0 {
		return
	}
	if err := h.deps.Send(ctx, bodies); err != nil { // the table then alerts by itself
		h.log.WarnContext(ctx, "could not ask whether other tables are denied too", "error", err.Error())
	}
}

func (h *Handler) emitMetrics(ctx context.Context, result sentinel.Result) {
	if result.Audit == nil || result.Retired {
		return
	}
	own := *result.Audit
	own.TableName = result.Report.TableName // a failed audit only guesses it, and another table may have it
	err := render.EMF(h.deps.Output, own, render.EMFOptions{
		Stack:    h.deps.Deployment.StackName,
		PerTable: h.deps.Deployment.PerTableMetrics,
		Duration: result.Duration,
		Now:      h.deps.Now(),
	})
	if err != nil {
		h.log.WarnContext(ctx, "could not write metrics", "error", err.Error())
	}
}

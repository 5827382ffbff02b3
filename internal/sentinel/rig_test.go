package sentinel_test

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"testing"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/dispatch"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/sentinel/laketest"
	"hudi-sentinel/internal/storage"
)

const (
	timeline = report.DepthTimeline
	full     = report.DepthFull
)

// rig is a pipeline whose every effect can be looked at.
type rig struct {
	sentinel.Pipeline
	t      *testing.T
	now    time.Time
	stores map[storage.Location]storage.Store
	log    bytes.Buffer

	alerts []string
	queue  []sentinel.Job
	plans  []repair.Plan
	// down fails publishing, queueing and starting.
	down error
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, now: healthtest.Start, stores: map[storage.Location]storage.Store{}}
	r.Pipeline = sentinel.Pipeline{
		Store:     health.NewStore(kvtest.NewMemory()),
		Publisher: r,
		Starter:   r,
		Open:      func(_ context.Context, s config.Settings) (storage.Store, error) { return r.stores[s.Location], nil },
		Enqueue: func(_ context.Context, job sentinel.Job) error {
			if r.down == nil {
				r.queue = append(r.queue, job)
			}
			return r.down
		},
		Now: func() time.Time { return r.now },
		Log: slog.New(slog.NewJSONHandler(&r.log, nil)),
	}
	return r
}

func (r *rig) Publish(_ context.Context, m alert.Message) error {
	if r.down == nil {
		r.alerts = append(r.alerts, m.Subject)
	}
	return r.down
}

func (r *rig) Start(_ context.Context, plan repair.Plan) (dispatch.Started, error) {
	if r.down == nil {
		r.plans = append(r.plans, plan)
	}
	return dispatch.Started{Execution: plan.ExecutionName()}, r.down
}

// table adds a sound table, last written a day ago.
func (r *rig) table(name string) *laketest.Table {
	table := laketest.New(name, r.ago(24))
	r.stores[table.Settings.Location] = table
	return table
}

func (r *rig) ago(hours int) time.Time { return r.now.Add(-time.Duration(hours) * time.Hour) }

func (r *rig) do(job sentinel.Job) sentinel.Result {
	r.t.Helper()
	r.now = r.now.Add(time.Second)
	result, err := r.Run(r.t.Context(), job)
	if err != nil {
		r.t.Fatal(err)
	}
	return result
}

func (r *rig) run(s config.Settings, depth report.Depth) sentinel.Result {
	r.t.Helper()
	return r.do(sentinel.Job{Settings: s, Depth: depth})
}

// drain runs the queued audits and returns how many there were.
func (r *rig) drain() int {
	r.t.Helper()
	n := 0
	for ; len(r.queue) > 0 && n < 1000; n++ {
		job := r.queue[0]
		r.queue = r.queue[1:]
		r.do(job)
	}
	return n
}

// tick is a quarter of an hour of the schedule, without its full audits. It
// returns how many were queued.
func (r *rig) tick(s config.Settings) int {
	r.t.Helper()
	r.now = r.now.Add(15 * time.Minute)
	r.run(s, timeline)
	return r.drain()
}

// expect checks and forgets the alerts so far.
func (r *rig) expect(subjects ...string) {
	r.t.Helper()
	if !slices.Equal(r.alerts, subjects) {
		r.t.Fatalf("alerts: %q, want %q", r.alerts, subjects)
	}
	r.alerts = nil
}

func (r *rig) gate(name string) error {
	record, err := r.Store.Current(context.Background(), name)
	if err != nil {
		r.t.Fatal(err)
	}
	return health.Gate(record, health.Requirements{}, r.now)
}

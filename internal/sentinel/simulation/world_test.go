package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/repair/dispatch"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/sentinel/laketest"
)

const (
	timeout  = 20 * time.Minute
	maxSteps = 50_000
)

// world is one schedule. The scheduler acts only while everything else rests;
// the lock orders the two for the race detector.
type world struct {
	random      *rand.Rand
	concurrency int
	faultRate   float64
	duplicates  float64
	// faultless is true if no fault is injected from start to end.
	faultless bool
	// deadOutlet refuses every call of the first act, which is no fault of the others.
	deadOutlet service
	// hidden are the jobs that failed meanwhile. They come again once it is back.
	hidden []sentinel.Job
	outlets

	tables     []*table
	health     *kvtest.Memory
	queue      []sentinel.Job
	messages   []alert.Message
	executions []*execution

	running []*invocation
	mu      sync.Mutex
	parked  []*call

	trace  []string
	counts map[string]int
	broken []string
}

// table is what is true of a table, and what the store has said of it.
type table struct {
	*laketest.Table
	denied bool
	// dead are the crashed writes that are still there.
	dead []string
	// slow is a live write whose only sign of life is its data files.
	slow     string
	everSlow []string
	mend     func()
	// doomed are writes that crashed on a table that stayed damaged ever since.
	doomed []string
	// dropped are the commits that lost a row and that nobody has accepted.
	dropped []string
	// fileAccepted says that a person accepted the file that mend puts back.
	fileAccepted bool
	observed
}

func newWorld(seed int) *world {
	time.Sleep(time.Until(healthtest.Start))
	w := &world{
		random: rand.New(rand.NewPCG(uint64(seed), 0)),
		health: kvtest.NewMemory(),
		counts: map[string]int{},
	}
	w.concurrency, w.duplicates = 2+w.random.IntN(3), 0.3*w.random.Float64()
	w.faultRate = []float64{0, 0.01, 0.025, 0.05}[w.random.IntN(4)]
	w.faultless = w.faultRate == 0
	w.deadOutlet = []service{sns, slack, pagerDuty, "", "", "", "", ""}[w.random.IntN(8)]
	w.incidents = map[string]bool{}
	for i := range []int{1, 1, 1, 2, 3}[w.random.IntN(5)] {
		t := &table{Table: laketest.New(fmt.Sprint("t", i), time.Now().Add(-time.Hour))}
		t.Settings.InflightTimeoutHours, t.Settings.TriggerRollbackFlow = timeout.Hours(), true
		w.tables = append(w.tables, t)
	}
	return w
}

// play has three acts: trouble; no more faults and no more jobs, after which
// nothing may still be owed; and two calm runs of the schedule, after which all
// must agree with the tables.
func (w *world) play() {
	for range 3 + w.random.IntN(3) {
		w.change()
		w.pass(time.Duration(1+w.random.IntN(30)) * time.Minute)
		w.schedule([]report.Depth{report.DepthTimeline, report.DepthTimeline, report.DepthFull}[w.random.IntN(3)])
		changeAt := w.random.IntN(80)
		// Now and then time passes while jobs are still in the queue.
		w.steps(func(n int) bool {
			if n == changeAt {
				w.change()
			}
			return n > 150 && len(w.running) <= 1 && w.chance(0.01)
		})
	}
	w.faultRate, w.duplicates, w.deadOutlet = 0, 0, ""
	w.queue = append(w.queue, w.hidden...)
	w.steps(nil)
	w.checkNothingOwed()

	for range 2 {
		w.pass(timeout + time.Minute)
		w.schedule(report.DepthFull)
		w.steps(nil)
	}
	w.checkNothingOwed()
	w.checkTruth()
	w.checkAnnounced()
	w.checkOutlets()
}

// steps runs until nothing is left. Once pause says so, it only finishes the
// jobs that are running.
func (w *world) steps(pause func(step int) bool) {
	var held []sentinel.Job
	paused := false
	for n := 0; w.step(); n++ {
		if n == maxSteps {
			w.fail("the jobs never end")
		}
		if paused = paused || n >= maxSteps || pause != nil && pause(n); paused {
			held, w.queue = append(held, w.queue...), nil
		}
	}
	w.queue = held
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	for _, t := range w.tables {
		if t.slow != "" {
			t.Write(t.slow, time.Now())
		}
	}
}

func (w *world) schedule(depth report.Depth) {
	for _, t := range w.tables {
		w.queue = append(w.queue, sentinel.Job{Settings: t.Settings, Depth: depth})
	}
}

func (w *world) event(t *table) {
	t.lastEvent = time.Now()
	for range 1 + w.random.IntN(2) {
		w.queue = append(w.queue, sentinel.Job{Settings: t.Settings, Depth: report.DepthTimeline, EventTime: t.lastEvent})
	}
}

// change does one thing to the lake, and may end a workflow.
func (w *world) change() {
	time.Sleep(time.Millisecond)
	t, now := w.tables[w.random.IntN(len(w.tables))], time.Now()
	switch n := w.random.IntN(15); {
	case len(w.tables) > 2 && n < 5:
		denied := !t.denied
		for _, each := range w.tables {
			each.denied = denied
		}
		w.log("every table denied: %v", denied)
	case n < 2:
		t.Commit(t.Begin(now), now)
		w.event(t)
		w.log("%s commits", t.Location())
	case n < 7:
		t.dead = append(t.dead, t.Begin(now))
		if t.mend != nil && !t.fileAccepted {
			t.doomed = append(t.doomed, t.dead[len(t.dead)-1])
		}
		w.log("%s has crashed writes %v", t.Location(), t.dead)
	case n < 9 && t.slow == "":
		t.slow = t.Begin(now)
		t.everSlow = append(t.everSlow, t.slow)
		w.log("%s has a slow write %s", t.Location(), t.slow)
	case n < 9:
		t.Commit(t.slow, now)
		t.slow = ""
		w.event(t)
		w.log("%s commits its slow write", t.Location())
	case n == 12:
		t.dropped = append(t.dropped, t.DropRow(now))
		time.Sleep(time.Millisecond)
		w.event(t)
		w.log("%s loses a row", t.Location())
	case n > 12:
		w.accept(t)
	case n < 11 && t.mend == nil && slices.ContainsFunc(t.state.Losses, func(l loss.Loss) bool { return l.Accepted && l.Kind == loss.Files }):
		// No audit has seen the accepted file back, so to the store its going again would be no news.
	case n < 11 && t.mend == nil:
		t.mend = t.Damage()
		w.log("%s loses a file", t.Location())
	case n < 11:
		t.mend()
		t.mend, t.doomed, t.fileAccepted = nil, nil, false
		w.log("%s has its file back", t.Location())
	default:
		t.denied = !t.denied
		w.log("%s denied: %v", t.Location(), t.denied)
	}
	for _, e := range w.executions {
		if e.state == dispatch.ExecutionRunning && w.chance(0.6) {
			w.end(e)
		}
	}
}

// accept covers what the store holds as open, which may be less than the table has lost.
func (w *world) accept(t *table) {
	open := loss.Open(t.state.Losses)
	// A file that came back and went again between two audits is the same loss to the store.
	if len(open) == 0 || t.mend == nil && slices.ContainsFunc(open, func(l loss.Loss) bool { return l.Kind == loss.Files }) {
		return
	}
	word := health.Acceptance{At: time.Now(), By: "on-call", Reason: "known"}
	if _, err := health.NewStore(observedStore{w.health, w}).Accept(context.Background(), t.Location(), "", word, health.Schedule{}, alert.DecideAccepted); err != nil {
		w.fail("%v", err)
	}
	for _, l := range open {
		t.dropped = slices.DeleteFunc(t.dropped, func(commit string) bool { return commit == l.First })
		if l.Kind == loss.Files {
			t.fileAccepted, t.doomed = true, nil
		}
	}
	w.counts["losses accepted"]++
	w.event(t)
	w.log("%s: %d losses are accepted", t.Location(), len(open))
}

// observedStore is the store as a person reaches it: without faults, and watched like any other writer.
type observedStore struct {
	kv.Backend
	w *world
}

func (s observedStore) Commit(ctx context.Context, now time.Time, items ...kv.Item) error {
	err := s.Backend.Commit(ctx, now, items...)
	if err == nil {
		s.w.committed(items)
	}
	return err
}

func (w *world) end(e *execution) {
	if e.state = dispatch.ExecutionFailed; e.plan.Attempt > 1 || w.chance(0.7) {
		e.state = dispatch.ExecutionSucceeded
		t := w.tableAt(e.plan.Location)
		for _, instant := range e.plan.TargetInstants {
			t.Erase(instant)
			t.dead = slices.DeleteFunc(t.dead, func(dead string) bool { return dead == instant })
		}
		w.event(t)
	}
	w.log("%s %s", e.name, e.state)
}

func (w *world) tableAt(location string) *table {
	return w.tables[slices.IndexFunc(w.tables, func(t *table) bool { return t.Location() == location })]
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

func (w *world) log(format string, args ...any) {
	w.trace = append(w.trace, time.Now().UTC().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (w *world) fail(format string, args ...any) {
	w.broken = append(w.broken, fmt.Sprintf(format, args...))
	w.log("BROKEN: "+format, args...)
}

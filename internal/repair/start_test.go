package repair

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hudi-sentinel/internal/kv/kvtest"
)

const (
	writeA = "20260301100000000"
	writeB = "20260301110000000"
)

// service is a workflow service that remembers what it started.
type service struct {
	mu     sync.Mutex
	states map[string]ExecutionState
	plans  []Plan
	// before and after fail a start on either side of its effect.
	before, after error
}

func (s *service) Start(_ context.Context, _, name string, input []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.before != nil || s.states[name] != "" {
		return s.before
	}
	var plan Plan
	if err := json.Unmarshal(input, &plan); err != nil {
		return err
	}
	s.states[name], s.plans = ExecutionRunning, append(s.plans, plan)
	return s.after
}

func (s *service) State(_ context.Context, _, name string) (ExecutionState, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.states[name] == "" {
		return ExecutionMissing, nil
	}
	return s.states[name], nil
}

type dispatch struct {
	*Dispatcher
	*service
	t         *testing.T
	now       time.Time
	announced []Outcome
	mute      error
}

func newDispatch(t *testing.T) *dispatch {
	d := &dispatch{t: t, now: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), service: &service{states: map[string]ExecutionState{}}}
	d.Dispatcher = &Dispatcher{
		Records: Records{Items: kvtest.NewMemory(), Announce: func(_ context.Context, o Outcome) error {
			if d.mute == nil {
				d.announced = append(d.announced, o)
			}
			return d.mute
		}},
		Executions:   d.service,
		StateMachine: "machine",
		Now:          func() time.Time { return d.now },
	}
	return d
}

func rollbackOf(instants ...string) Plan {
	return Plan{Operation: Rollback, Location: "s3://lake/orders", TargetInstants: instants}
}

// audit is an audit that wants a plan carried out; it reports whether an execution began.
func (d *dispatch) audit(plan Plan) bool {
	d.t.Helper()
	before := len(d.plans)
	if _, err := d.Dispatcher.Start(d.t.Context(), plan); err != nil {
		d.t.Fatal(err)
	}
	return len(d.plans) > before
}

func (d *dispatch) last() Plan { return d.plans[len(d.plans)-1] }

// end closes the newest execution as the stack's workflow does.
func (d *dispatch) end(result Result, edit ...func(*Outcome)) {
	d.t.Helper()
	o := d.last().outcome(result, "", d.now)
	o.Execution = d.last().ExecutionName()
	for _, f := range edit {
		f(&o)
	}
	l, err := d.settle(d.t.Context(), o, true)
	if err == nil {
		err = d.flush(d.t.Context(), l)
	}
	if err != nil {
		d.t.Fatal(err)
	}
	d.states[o.Execution] = ExecutionSucceeded
}

// run audits every quarter of an hour, and calls end for each execution that begins.
func (d *dispatch) run(plan Plan, days int, end func()) {
	for range days * 96 {
		if d.audit(plan) {
			end()
		}
		d.now = d.now.Add(15 * time.Minute)
	}
}

func (d *dispatch) want(executions, announcements int) {
	d.t.Helper()
	if len(d.plans) != executions || len(d.announced) != announcements {
		d.t.Fatalf("%d executions and %d announcements, want %d and %d", len(d.plans), len(d.announced), executions, announcements)
	}
}

func refusedBy(rule string) func(*Outcome) { return func(o *Outcome) { o.Refusal = rule } }

func TestConcurrentAuditsWithDifferentInstantsStartOneExecution(t *testing.T) {
	d := newDispatch(t)
	var audits sync.WaitGroup
	for i := range 24 {
		audits.Go(func() {
			if _, err := d.Dispatcher.Start(t.Context(), rollbackOf([]string{writeA, writeB}[:1+i%2]...)); err != nil {
				t.Error(err)
			}
		})
	}
	audits.Wait()
	d.want(1, 0)
}

func TestAWriteIsNotRolledBackAgainInAnotherSet(t *testing.T) {
	for _, result := range []Result{Repaired, Manual, Rejected} {
		t.Run(string(result), func(t *testing.T) {
			d := newDispatch(t)
			d.audit(rollbackOf(writeA))
			if d.audit(rollbackOf(writeA, writeB)) {
				t.Fatal("a second execution began beside the first")
			}
			d.end(result)
			d.run(rollbackOf(writeA, writeB), 3, func() { d.end(result) })
			d.want(2, 2)
			if !slices.Equal(d.last().TargetInstants, []string{writeB}) || strings.Contains(d.last().Reason, writeA) {
				t.Errorf("the second plan is %+v, want only the new write", d.last())
			}
		})
	}
}

func TestFailuresAreBoundedThenLeftToAPersonOnce(t *testing.T) {
	for _, result := range []Result{Failed, Unverified, Expired} {
		t.Run(string(result), func(t *testing.T) {
			d := newDispatch(t)
			d.run(rollbackOf(writeA), 10, func() { d.end(result) })
			d.want(3, 3)
			for i, o := range d.announced {
				if o.Attempt != i+1 || o.LeftToPerson != (i == 2) || o.RetryAfter.IsZero() != (i == 2) {
					t.Errorf("announcement %d is %+v", i, o)
				}
			}
			asked := rollbackOf(writeA)
			asked.RequestedBy = "someone"
			if !d.audit(asked) || d.last().Attempt != 4 {
				t.Errorf("a person could not start attempt 4: %+v", d.last())
			}
		})
	}
}

func TestTheEventsOfAFailedAttemptDoNotStartTheNext(t *testing.T) {
	d := newDispatch(t)
	d.audit(rollbackOf(writeA))
	d.end(Failed)
	d.now = d.now.Add(firstRetry - time.Second)
	if d.audit(rollbackOf(writeA)) {
		t.Error("the retry did not wait")
	}
}

func TestARefusalIsAnnouncedOnceAndNeverBlocksForGood(t *testing.T) {
	d := newDispatch(t)
	d.run(rollbackOf(writeA), 30, func() { d.end(Refused, refusedBy(RuleTimezone)) })
	if n := len(d.plans); n < 30 || n > 40 || len(d.announced) != 1 {
		t.Fatalf("%d executions and %d announcements in 30 days, want about one a day and one in all", n, len(d.announced))
	}
	d.run(rollbackOf(writeA), 2, func() { d.end(Repaired) })
	if len(d.announced) != 2 || d.announced[1].Result != Repaired {
		t.Errorf("once the cause had passed: %+v", d.announced)
	}
}

func TestRefusalsByTheJobAreBounded(t *testing.T) {
	d := newDispatch(t)
	d.run(rollbackOf(writeA), 30, func() { d.end(Refused, refusedBy(RuleJob)) })
	d.want(maxJobRefusals, 2)
	if !d.announced[1].LeftToPerson {
		t.Error("the last refusal was not left to a person")
	}
}

func TestAWriteThatTheGuardSkippedGetsItsOwnTurn(t *testing.T) {
	d := newDispatch(t)
	d.audit(rollbackOf(writeA, writeB))
	d.end(Repaired, func(o *Outcome) { *o = o.about(Clearance{Instants: []string{writeA}}) })
	d.run(rollbackOf(writeB), 1, func() { d.end(Repaired) })
	d.want(2, 2)
}

func TestHarmStopsTheTablesAutomaticRepairs(t *testing.T) {
	d := newDispatch(t)
	d.audit(rollbackOf(writeA))
	d.end(Unverified, func(o *Outcome) { o.Harm = true })
	d.run(rollbackOf(writeA, writeB), 6, func() { t.Fatal("a repair followed one that did harm") })
	if !d.announced[0].LeftToPerson {
		t.Error("harm was not left to a person")
	}
}

func TestAStartThatFailedIsTakenUpUnderTheSameName(t *testing.T) {
	lost := errors.New("connection lost")
	for name, fault := range map[string]func(*service){
		"before": func(s *service) { s.before = lost },
		"after":  func(s *service) { s.after = lost },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDispatch(t)
			fault(d.service)
			if _, err := d.Dispatcher.Start(t.Context(), rollbackOf(writeA)); !errors.Is(err, lost) {
				t.Fatalf("got %v", err)
			}
			d.before, d.after = nil, nil
			d.run(rollbackOf(writeA, writeB), 1, func() {})
			d.want(1, 0)
			if d.last().Attempt != 1 {
				t.Errorf("attempt %d", d.last().Attempt)
			}
		})
	}
}

func TestAStaleClaimNeverStarts(t *testing.T) {
	d := newDispatch(t)
	d.before = errors.New("denied")
	if _, err := d.Dispatcher.Start(t.Context(), rollbackOf(writeA)); err == nil {
		t.Fatal("no error")
	}
	d.before = nil
	d.run(rollbackOf(writeB), 1, func() {})
	d.want(1, 0)
	if !slices.Equal(d.last().TargetInstants, []string{writeB}) {
		t.Errorf("started %v, which the newest audit does not ask for", d.last().TargetInstants)
	}
}

func TestAUsersOwnStateMachine(t *testing.T) {
	for state, want := range map[ExecutionState][2]int{
		ExecutionRunning:   {1, 0},
		ExecutionSucceeded: {1, 0},
		ExecutionMissing:   {1, 0},
		ExecutionAborted:   {1, 1},
		ExecutionFailed:    {3, 3},
	} {
		t.Run(string(state), func(t *testing.T) {
			d := newDispatch(t)
			plan := rollbackOf(writeA)
			plan.StateMachine = "their own"
			d.run(plan, 5, func() { d.states[d.last().ExecutionName()] = state })
			d.want(want[0], want[1])
		})
	}
}

func TestAnAnnouncementThatFailedIsSentLater(t *testing.T) {
	d := newDispatch(t)
	d.audit(rollbackOf(writeA))
	d.states[d.last().ExecutionName()], d.mute = ExecutionAborted, errors.New("throttled")
	if _, err := d.Dispatcher.Start(t.Context(), rollbackOf(writeA)); !errors.Is(err, d.mute) {
		t.Fatalf("got %v", err)
	}
	d.mute = nil
	d.run(rollbackOf(writeA), 1, func() {})
	d.want(1, 1)
}

func TestCleans(t *testing.T) {
	d := newDispatch(t)
	plan := Plan{Operation: Clean, Location: "s3://lake/orders"}
	d.run(plan, 3, func() { d.end(Failed) })
	d.want(3, 3)

	// The writer cleaned in the end, and later fell behind again.
	plan.LatestCleanInstant = writeA
	d.run(plan, 1, func() { d.end(Repaired) })
	d.want(3+4, 3+4)
}

func TestTheLedgerFitsAnItem(t *testing.T) {
	d := newDispatch(t)
	for i := range 25 {
		var instants []string
		for j := range MaxInstants + 10 {
			instants = append(instants, fmt.Sprintf("2026%08d%08d", i, j))
		}
		d.audit(rollbackOf(instants...))
		if n := len(d.last().TargetInstants); n != MaxInstants {
			t.Fatalf("%d instants in one plan", n)
		}
		d.end(Failed, func(o *Outcome) { o.Reason, o.Command = strings.Repeat("r", 2000), strings.Repeat("c", 3000) })
		d.now = d.now.Add(time.Minute)
	}
	item, _ := d.Items.Get(t.Context(), ledgerKey("s3://lake/orders"))
	if len(item.Body) > 350<<10 {
		t.Errorf("the ledger has %d bytes", len(item.Body))
	}
}

package audit

import (
	"context"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/liveness"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/parallel"
)

const concurrentLists = 8

// readSigns looks for life in the pending instants, the cheapest signs first,
// and no further for an instant that has shown some.
func (r *reader) readSigns(ctx context.Context, listed bool) error {
	f := &r.facts
	f.Signs = map[string]*liveness.Signs{}
	for _, instant := range f.Ledger.Timeline.Pending() {
		if instant.Action == timeline.ActionSavepoint {
			continue
		}
		f.Signs[instant.Time] = &liveness.Signs{}
		for _, file := range instant.Files() {
			f.Signs[instant.Time].Timeline.Add(file)
		}
	}
	listed = listed && r.objects != nil
	if len(r.idle()) > 0 {
		if err := liveness.ReadHeartbeats(ctx, r.Store, f.Signs); err != nil {
			return err
		}
	}
	if err := r.readMarkers(ctx); err != nil {
		return err
	}
	var err error
	if listed && len(r.idle()) > 0 {
		if r.logWriters, err = liveness.ReadData(ctx, r.Store, r.objects, f.Ledger, f.Signs, r.vouchedFor); err != nil {
			return err
		}
	}
	f.DataRead = listed
	if len(r.idle()) > 0 && r.hasDir(hudi.AuxDir) {
		f.FlinkSign, err = liveness.FindFlink(ctx, r.Store)
	}
	return err
}

func (r *reader) readMarkers(ctx context.Context) error {
	group, ctx := parallel.NewGroup(ctx, concurrentLists)
	for _, instant := range r.idle() {
		if signs := r.facts.Signs[instant.Time]; instant.Action.WritesData() || instant.Action == timeline.ActionRollback {
			group.Go(func() (err error) {
				signs.Markers, err = liveness.ReadMarkers(ctx, r.Store, instant.Time, r.facts.Now.Add(-r.facts.Timeout()))
				return err
			})
		}
	}
	return group.Wait()
}

// idle returns the pending instants that should be working and have shown no life so far.
func (r *reader) idle() []timeline.Instant {
	f := &r.facts
	return f.Ledger.Timeline.Filter(func(i timeline.Instant) bool {
		signs := f.Signs[i.Time]
		return !i.Done() && signs != nil && signs.IdleSince(f.Now.Add(-f.Timeout())) && !f.IsWaitingPlan(i)
	})
}

package sentinel

import (
	"context"
	"errors"
	"sync"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv"
)

const (
	runningPrefix = "running#"
	heartbeat     = time.Minute
	missedBeats   = 3
)

// running is what a full audit leaves while it works. A process that is killed
// stores nothing, so only this shows that the table's verdict was in question.
type running struct {
	Version int       `json:"format_version"`
	Started time.Time `json:"started"`
	Beat    time.Time `json:"beat"`
}

var runningFormat = kv.Format[running]{Version: 1, Disposable: true, Stamp: func(r *running) *int { return &r.Version }}

// markRunning keeps the mark of a full audit fresh until end is called.
// The audit's stored outcome answers the mark, so only one that was called off removes it.
func (p *Pipeline) markRunning(ctx context.Context, location string) (end func()) {
	// An outcome that is stored at this time must count as older than the audit's own.
	started := p.now().UTC().Add(-time.Nanosecond)
	mark := func(value running) {
		ctx, cancel := bookkeeping(ctx)
		defer cancel()
		_, err := runningFormat.Update(ctx, p.Store.Backend(), runningPrefix+location, p.now(), func(stored *running, w *kv.Write) error {
			if stored.Started.After(started) && !health.FromTheFuture(stored.Started, started) {
				return kv.ErrUnchanged
			}
			*stored, w.Expires = value, started.Add(p.Schedule.WithDefaults().KeepHistory)
			return nil
		})
		if err != nil && p.Log != nil {
			p.Log.WarnContext(ctx, "could not note that a full audit is running", "location", location, "error", err.Error())
		}
	}
	mark(running{Started: started, Beat: started})
	ended := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for {
			select {
			case <-ended:
				return
			case <-time.After(heartbeat):
				mark(running{Started: started, Beat: p.now().UTC()})
			}
		}
	})
	return func() {
		close(ended)
		if beating.Wait(); errors.Is(ctx.Err(), context.Canceled) {
			mark(running{})
		}
	}
}

// killedAt returns the start of a full audit that has neither an outcome nor a heartbeat, or zero.
func (p *Pipeline) killedAt(ctx context.Context, state health.State) (time.Time, error) {
	mark, _, err := runningFormat.Load(ctx, p.Store.Backend(), runningPrefix+state.Location)
	// Retiring a table forgets the outcome that answered its mark.
	retired := state.Retired != nil || state.Full.Report == nil && mark.Started.Before(state.FirstAudit)
	if err != nil || retired || !mark.Started.After(state.Full.Started()) || p.now().Sub(mark.Beat) < missedBeats*heartbeat {
		return time.Time{}, err
	}
	return mark.Started, nil
}

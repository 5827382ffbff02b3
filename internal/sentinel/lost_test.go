package sentinel_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/storage"
)

// kill runs a job that ends, as if killed, when its audit begins.
func (r *rig) kill(job sentinel.Job) {
	r.now = r.now.Add(20 * time.Minute)
	doomed := r.Pipeline
	doomed.Open = func(context.Context, config.Settings) (storage.Store, error) {
		runtime.Goexit()
		return nil, errors.ErrUnsupported
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = doomed.Run(r.t.Context(), job)
	}()
	<-ended
}

func TestAnAuditThatIsKilledEveryTimeShutsTheGateAndPages(t *testing.T) {
	r := newRig(t)
	s := r.table("orders").Settings
	r.run(s, full)
	job := sentinel.Job{Settings: s, Depth: full, EventTime: r.now}
	r.kill(job)
	job.Redelivered = true
	if r.kill(job); r.gate("orders") == nil {
		t.Error("the gate is open")
	}
	r.expect()
	r.kill(job)
	r.expect("[opened] orders is UNKNOWN (memory-limit)")
}

func TestAnAuditThatIsKilledOncePagesNobody(t *testing.T) {
	r := newRig(t)
	s := r.table("orders").Settings
	r.run(s, full)
	job := sentinel.Job{Settings: s, Depth: full, EventTime: r.now}
	r.kill(job)
	job.Redelivered = true
	r.do(job)
	if r.kill(job); r.gate("orders") != nil {
		t.Errorf("a delivery of a job that is done shut the gate: %v", r.gate("orders"))
	}
	r.expect()
}

func TestDeliveriesThatRepeatAtOncePageNobody(t *testing.T) {
	for _, depth := range []report.Depth{timeline, full} {
		r := newRig(t)
		s := r.table("orders").Settings
		r.run(s, full)
		job, open := sentinel.Job{Settings: s, Depth: full, EventTime: r.now, Redelivered: true}, r.Open
		r.Open = func(ctx context.Context, s config.Settings) (storage.Store, error) {
			r.Open = open
			r.do(sentinel.Job{Settings: s, Depth: depth, EventTime: job.EventTime, Redelivered: true})
			return open(ctx, s)
		}
		r.do(job)
		r.expect()
		if err := r.gate("orders"); err != nil {
			t.Error(err)
		}
	}
}

func TestASecondDeliveryKeepsTheCauseThatTheFirstStored(t *testing.T) {
	r := newRig(t)
	s := r.table("orders").Settings
	r.stores[s.Location] = noListing(r.stores[s.Location], storage.ErrAccessDenied)
	job := sentinel.Job{Settings: s, Depth: full, EventTime: r.now}
	r.do(job)
	job.Redelivered = true
	r.kill(job)
	if record, err := r.Store.Current(t.Context(), "orders"); err != nil || record.Failure.Kind != report.FailureAccessDenied {
		t.Errorf("got %+v, %v", record.Failure, err)
	}
}

func TestTimelineAuditsMakeUpForAFullScheduleThatStopped(t *testing.T) {
	r := newRig(t)
	s := r.table("orders").Settings
	r.run(s, full)
	fulls := 0
	for range 4 * 24 {
		if fulls += r.tick(s); r.gate("orders") != nil {
			t.Fatal(r.gate("orders"))
		}
	}
	if fulls != 3 {
		t.Errorf("%d full audits in a day", fulls)
	}
}

func TestTheNextTimelineAuditNoticesAFullAuditThatWasKilled(t *testing.T) {
	r := newRig(t)
	table := r.table("orders")
	s := table.Settings
	r.run(s, full)
	table.Damage()
	r.kill(sentinel.Job{Settings: s, Depth: full})
	r.now = r.now.Add(5 * time.Minute)
	if got := r.run(s, timeline); r.gate("orders") == nil || got.Report.Failure == nil || !got.FullQueued {
		t.Fatalf("the gate is open, or no second try is queued: %+v", got)
	}
	r.expect()
	r.drain()
	r.expect("[opened] orders is CRITICAL_TABLE_DAMAGED (missing-file)")
}

func TestAFullAuditThatIsKilledTwicePagesWithoutARedelivery(t *testing.T) {
	r := newRig(t)
	s := r.table("orders").Settings
	r.run(s, full)
	for range 2 {
		r.expect()
		r.kill(sentinel.Job{Settings: s, Depth: full})
		r.now = r.now.Add(15 * time.Minute)
		r.run(s, timeline)
		r.run(s, timeline)
	}
	r.expect("[opened] orders is UNKNOWN (memory-limit)")
}

func TestAFullAuditThatIsSlowOrCalledOffIsNotTakenForKilled(t *testing.T) {
	for _, calledOff := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.now, r.Now = time.Now(), time.Now
			s := r.table("orders").Settings
			r.run(s, full)
			time.Sleep(time.Hour)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			look := func() {
				if time.Sleep(10 * time.Minute); r.run(s, timeline).Report.Status != report.StatusHealthy {
					t.Errorf("called off: %t: %v", calledOff, r.gate("orders"))
				}
			}
			slow := r.Pipeline
			slow.Open = func(ctx context.Context, s config.Settings) (storage.Store, error) {
				if look(); calledOff {
					cancel()
				}
				return r.Open(ctx, s)
			}
			if _, err := slow.Run(ctx, sentinel.Job{Settings: s, Depth: full}); (err != nil) != calledOff {
				t.Error(err)
			}
			look()
		})
	}
}

func TestATableThatComesBackFromRetirementIsNotTakenForKilled(t *testing.T) {
	r := newRig(t)
	s := r.table("orders").Settings
	r.run(s, full)
	r.now = r.now.Add(time.Hour)
	if _, err := r.Store.Retire(t.Context(), "orders", "moved", r.now); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if got := r.run(s, timeline); got.Report.Failure != nil {
			t.Fatalf("%+v", got.Report.Failure)
		}
	}
}

// overtaken runs something else just before the first reading of a full audit's mark.
type overtaken struct {
	kv.Backend
	by func()
}

func (o *overtaken) Get(ctx context.Context, key string) (kv.Item, error) {
	if by := o.by; by != nil && strings.HasPrefix(key, "running#") {
		o.by = nil
		by()
	}
	return o.Backend.Get(ctx, key)
}

func TestOneKillThatTwoAuditsNoticeAtOncePagesNobody(t *testing.T) {
	r := newRig(t)
	s := r.table("orders").Settings
	r.run(s, full)
	r.kill(sentinel.Job{Settings: s, Depth: full})
	r.now = r.now.Add(5 * time.Minute)
	r.Store = health.NewStore(&overtaken{r.Store.Backend(), func() { r.run(s, timeline) }})
	r.run(s, timeline)
	r.expect()
	if r.drain(); r.gate("orders") != nil {
		t.Error(r.gate("orders"))
	}
}

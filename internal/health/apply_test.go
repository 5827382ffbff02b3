package health_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/report"
)

const (
	orders   = "s3://lake/orders"
	timeline = report.DepthTimeline
	full     = report.DepthFull
)

var minute = healthtest.Minute

func ok(depth report.Depth, at int, findings ...report.Finding) health.Audit {
	return healthtest.Finished(orders, depth, minute(at), findings...)
}

func failed(depth report.Depth, at int) health.Audit {
	return healthtest.Failed(orders, depth, minute(at), report.FailureUnreadable)
}

func stateAfter(audits ...health.Audit) health.State {
	state := health.State{Location: orders}
	for _, a := range audits {
		state.Apply(a, health.Schedule{}, minute(100_000))
	}
	return state
}

func TestAFailureClearsOnlyAtItsOwnDepthOrDeeper(t *testing.T) {
	for name, c := range map[string]struct {
		audits   []health.Audit
		failures int
	}{
		"timeline by timeline":      {[]health.Audit{failed(timeline, 0), ok(timeline, 1)}, 0},
		"timeline by full":          {[]health.Audit{failed(timeline, 0), ok(full, 1)}, 0},
		"not by an older full":      {[]health.Audit{failed(timeline, 1), ok(full, 0)}, 1},
		"a late failure is cleared": {[]health.Audit{ok(full, 1), failed(timeline, 0)}, 0},
		"full not by timeline":      {[]health.Audit{failed(full, 0), ok(timeline, 1), failed(full, 2), ok(timeline, 3)}, 2},
		"both depths add up":        {[]health.Audit{failed(full, 0), failed(timeline, 1)}, 2},
	} {
		state := stateAfter(c.audits...)
		if state.Failures() != c.failures || (state.Merged.Status == report.StatusUnknown) != (c.failures > 0) {
			t.Errorf("%s: %d failures, %s", name, state.Failures(), state.Merged.Status)
		}
	}
}

func TestValidUntilFollowsTheDepthThatIsLate(t *testing.T) {
	for name, c := range map[string]struct {
		audits []health.Audit
		until  int
	}{
		"a full audit is a timeline audit too": {[]health.Audit{ok(timeline, 0), ok(full, 30)}, 75},
		"full audits stopped":                  {[]health.Audit{ok(full, 0), ok(timeline, 700)}, 720},
		"full audits never ran":                {[]health.Audit{ok(timeline, 0), ok(timeline, 700)}, 720},
		"a failure prolongs nothing":           {[]health.Audit{ok(full, 0), failed(timeline, 30)}, 45},
		"nothing ever succeeded":               {[]health.Audit{failed(full, 0)}, 0},
	} {
		if got := stateAfter(c.audits...).ValidUntil; !got.Equal(minute(c.until)) {
			t.Errorf("%s: %v", name, got.Sub(healthtest.Start))
		}
	}
}

func TestTheOrderOfArrivalDoesNotChangeTheVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		audits := make([]health.Audit, rapid.IntRange(1, 6).Draw(t, "audits"))
		for i := range audits {
			depth := rapid.SampledFrom([]report.Depth{timeline, full}).Draw(t, "depth")
			bloat := healthtest.Finding(report.CodeStorageBloat, report.SeverityWarning)
			bloat.Depth = depth
			audits[i] = []health.Audit{ok(depth, i), ok(depth, i, bloat), failed(depth, i)}[rapid.IntRange(0, 2).Draw(t, "outcome")]
		}
		want, got := stateAfter(audits...).Merged, stateAfter(rapid.Permutation(audits).Draw(t, "order")...)
		if got.Merged.Status != want.Status || !got.Merged.AuditTimestamp.Equal(want.AuditTimestamp) {
			t.Fatalf("got %s at %v, want %s at %v", got.Merged.Status, got.Merged.AuditTimestamp, want.Status, want.AuditTimestamp)
		}
		if (got.Failures() > 0) != (want.Failure != nil) {
			t.Fatalf("%d failures with %+v", got.Failures(), want.Failure)
		}
	})
}

func TestAWrongClockDoesNotFreezeTheRecord(t *testing.T) {
	for lead, counts := range map[int]bool{5: false, 365 * 24 * 60: true} {
		state := stateAfter(ok(full, lead))
		if got := state.Apply(failed(full, 0), health.Schedule{}, minute(0)); got != counts {
			t.Errorf("after an audit %d minutes ahead, the next one counted: %v", lead, got)
		}
	}
}

func TestTheNextAuditLearnsWhatAFailureCouldNotSee(t *testing.T) {
	seen := ok(full, 0)
	seen.Report.Pending = []report.Pending{{Instant: "1", Verdict: report.VerdictActive, LastActivity: minute(0)}}
	overtaking := ok(timeline, 1)
	overtaking.Report.Pending = []report.Pending{{Instant: "1", Verdict: report.VerdictAbandoned, LastActivity: minute(-500)}}
	for _, next := range []health.Audit{failed(timeline, 1), overtaking} {
		previous := stateAfter(seen, next).Previous()
		if previous.Identity == nil || len(previous.Pending) != 1 || !previous.Pending[0].LastActivity.Equal(minute(0)) {
			t.Errorf("identity %v, pending %+v", previous.Identity, previous.Pending)
		}
	}
}

// lostAnswer commits, and then reports the conflict that the SDK's retry would meet.
type lostAnswer struct{ kv.Backend }

func (b lostAnswer) Commit(ctx context.Context, now time.Time, items ...kv.Item) error {
	return errors.Join(b.Backend.Commit(ctx, now, items...), kv.ErrConflict)
}

func TestAWriteWhoseAnswerIsLostCountsOnce(t *testing.T) {
	store := health.NewStore(lostAnswer{kvtest.NewMemory()})
	state, counted, err := store.Save(t.Context(), failed(full, 0), health.Schedule{}, minute(0), nil)
	if err != nil || !counted || state.Failures() != 1 {
		t.Errorf("counted %v with %d failures: %v", counted, state.Failures(), err)
	}
}

func TestBadSnoozesAreRefused(t *testing.T) {
	store := health.NewStore(kvtest.NewMemory())
	for want, z := range map[string]health.Snooze{
		"in the future": {Until: minute(0), Reason: "x"},
		"90 days":       {Until: minute(91 * 24 * 60), Reason: "x"},
		"give a reason": {Until: minute(1), Reason: " "},
		"500 bytes":     {Until: minute(1), Reason: strings.Repeat("x", 501)},
	} {
		if _, err := store.Snooze(t.Context(), "orders", z, minute(0)); !errors.Is(err, health.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheNextAuditBuildsOnAFullOneThatWasOvertaken(t *testing.T) {
	var state health.State
	apply := func(a health.Audit, writes report.Writes) string {
		a.Report.Writes = &writes
		state.Apply(a, health.Schedule{}, minute(9))
		return state.Previous().Writes.Through
	}
	apply(ok(report.DepthTimeline, 2), report.Writes{Through: "2"})
	if through := apply(ok(full, 1), report.Writes{Through: "1", LearnedAt: minute(1)}); through != "1" || state.Record().Writes.Through != "2" {
		t.Errorf("the next audit starts from %s, and gates read %s", through, state.Record().Writes.Through)
	}
	if through := apply(ok(report.DepthTimeline, 3), report.Writes{Through: "3", LearnedAt: minute(1)}); through != "3" {
		t.Errorf("after catching up, the next audit starts from %s", through)
	}
}

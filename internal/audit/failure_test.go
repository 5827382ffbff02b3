package audit_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filecache"
	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

func (tb *table) expectUnknown(r report.Report, kind report.FailureKind, says string) {
	tb.t.Helper()
	tb.expect(r, report.StatusUnknown)
	if r.Failure.Kind != kind || !strings.Contains(r.Failure.Message, says) || r.Readable != report.AnswerUnknown || r.Writable != report.AnswerUnknown {
		tb.t.Errorf("got %+v, readable %s, writable %s; want %s saying %q", r.Failure, r.Readable, r.Writable, kind, says)
	}
}

// failEveryCall audits once for each call to storage, failing only that call.
func failEveryCall(tb *table, depth report.Depth, err error, judge func(report.Report)) {
	for at := int64(1); ; at++ {
		var calls atomic.Int64
		request := tb.request(depth)
		request.Store = storagetest.Intercept(tb.Memory, func(storagetest.Call) error {
			if calls.Add(1) == at {
				return err
			}
			return nil
		})
		r := audit.Run(tb.t.Context(), request)
		if calls.Load() < at {
			return
		}
		judge(r)
	}
}

func TestNoFailedReadIsEverHealthyOrDamage(t *testing.T) {
	eachLayout(t, []string{"rolled-back-v6", "pending-plans-v9", "long-mor-v8"}, func(_ *testing.T, tb *table) {
		tb.withoutContents()
		failEveryCall(tb, report.DepthTimeline, storage.ErrAccessDenied, func(r report.Report) {
			tb.expectUnknown(r, report.FailureAccessDenied, "access denied")
		})
		failEveryCall(tb, report.DepthFull, errors.New("connection reset"), func(r report.Report) {
			tb.expectUnknown(r, report.FailureUnreadable, "connection reset")
		})
	})
}

func TestNoRollbackIsSafeAfterAFailedRead(t *testing.T) {
	tb := load(t, "rolled-back-v6").withoutContents()
	tb.put(hudi.AuxDir+"other", nil)
	tb.crash()
	failEveryCall(tb.wait(day), report.DepthFull, storage.ErrAccessDenied, func(r report.Report) {
		for _, pending := range r.Pending {
			equal(t, "safe", pending.RollbackSafe, false)
		}
		equal(t, "failed", r.Failure != nil, true)
	})
}

func TestWhatIsNotATableIsUnknown(t *testing.T) {
	tb := load(t, "sound")
	tb.remove(``)
	tb.expectUnknown(tb.full(), report.FailureNoTable, ".hoodie")
	tb.put(".hoodie/.DS_Store", nil)
	r := tb.full()
	tb.expectUnknown(r, report.FailureNoTable, ".hoodie")
	text := string(must(json.Marshal(r)))
	for _, field := range []string{`"uncleaned_files_count":null`, `"abandoned_inflights_count":null`, `"abandoned_instants":[]`, `"table_name":"sound"`} {
		equal(t, field, strings.Contains(text, field), true)
	}
}

func TestAVersionThatIsNotKnownIsNamed(t *testing.T) {
	tb := load(t, "sound")
	tb.setProperty("hoodie.table.version", "10")
	tb.expectUnknown(tb.full(), report.FailureUnsupported, "version 10")
}

func TestATimelineInTheWrongPlaceIsNotAnEmptyTable(t *testing.T) {
	for fixture, version := range map[string]string{"sound": "6", "long-cow-v6": "8"} {
		tb := load(t, fixture)
		tb.setProperty("hoodie.table.version", version)
		tb.expectUnknown(tb.quick(), report.FailureUnreadable, "says version "+version)
	}
}

func TestRunningOutOfTimeOrMemoryIsUnknown(t *testing.T) {
	tb := load(t, "sound")
	ctx, cancel := context.WithDeadline(t.Context(), time.Unix(0, 0))
	defer cancel()
	tb.expectUnknown(audit.Run(ctx, tb.request(report.DepthFull)), report.FailureTimeLimit, "deadline")

	for i := range 5000 {
		tb.put(fmt.Sprintf("lima/%d.txt", i), nil)
	}
	request := tb.request(report.DepthFull)
	request.MaxMemoryBytes = 1000
	tb.expectUnknown(audit.Run(t.Context(), request), report.FailureMemoryLimit, "stopped after")
}

func TestATimelineAuditsRequestsDoNotGrowWithTheTable(t *testing.T) {
	eachLayout(t, append([]string{"pending-plans-v9", "rolled-back-v6"}, everyKind...), func(t *testing.T, tb *table) {
		tb.commitNothing(20).beginWrite()
		counter := storagetest.Count(tb.Memory)
		request := tb.request(report.DepthTimeline)
		request.Store, request.Cache = counter, filecache.New(1<<20)
		tb.expect(audit.Run(t.Context(), request), report.StatusHealthy)
		if counter.Lists() > 3 || counter.Gets() > 20 {
			t.Errorf("a cold audit made %d lists and %d gets", counter.Lists(), counter.Gets())
		}
		counter.Reset()
		audit.Run(t.Context(), request)
		equal(t, "gets of a warm audit", counter.Gets(), 1)
		for _, call := range counter.Calls() {
			equal(t, call.Key+" is under .hoodie", strings.HasPrefix(call.Key, hudi.MetaDir), true)
		}
	})
}

func TestAPanicInAnyGoroutineReachesTheCaller(t *testing.T) {
	tb := load(t, "long-mor-v6")
	tb.beginWrite()
	tb.wait(day)
	for crashing := int64(1); ; crashing++ {
		var calls atomic.Int64
		request := tb.request(report.DepthFull)
		request.Store = storagetest.Intercept(tb.Memory, func(storagetest.Call) error {
			if calls.Add(1) == crashing {
				panic("a decoder's bug")
			}
			return nil
		})
		caught := parallel.Catch(func() { audit.Run(t.Context(), request) })
		if calls.Load() < crashing {
			equal(t, "a panic without cause", caught, nil)
			return
		}
		if caught == nil || caught.Error() != "a decoder's bug" || !strings.Contains(string(caught.Stack), "storagetest") {
			t.Fatalf("request %d panicked, and the caller got %v", crashing, caught)
		}
	}
}

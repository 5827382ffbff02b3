package audit_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/metadata/metadatatest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

// interruptEveryCall audits a fresh table once for each call to storage, making a change just before that call.
func interruptEveryCall(t *testing.T, fixture string, prepare func(*table) (change func()), judge func(*table, report.Report)) {
	original := load(t, fixture)
	for _, depth := range []report.Depth{report.DepthTimeline, report.DepthFull} {
		for at, changed := 1, true; changed; at++ {
			tb := new(*original)
			tb.Memory, changed = storagetest.Copy(t, original.Memory), false
			change := prepare(tb)
			var mu sync.Mutex
			calls := 0
			request := tb.request(depth)
			request.Store = storagetest.Intercept(tb.Memory, func(storagetest.Call) error {
				mu.Lock()
				defer mu.Unlock()
				if calls++; calls == at {
					change()
					changed = true
				}
				return nil
			})
			r := audit.Run(t.Context(), request)
			if changed {
				t.Run(fmt.Sprint(fixture, " ", depth, " call ", at), func(t *testing.T) {
					tb.t = t
					judge(tb, r)
				})
			}
		}
	}
}

func healthy(tb *table, r report.Report) { tb.expect(r, report.StatusHealthy) }

func TestACommitAndCleanThatLandDuringTheAuditAreNoDamage(t *testing.T) {
	for _, fixture := range []string{"restored-v6", "restored-v9"} {
		interruptEveryCall(t, fixture, func(tb *table) func() {
			// Wind real Hudi's last commit and clean back, and replay them at once.
			commit, clean := tb.lastCommit(), tb.last(timeline.ActionClean)
			deleted := must(timeline.Read[timeline.Clean](t.Context(), tb.timeline(), clean)).Keys()
			later := map[storage.Object][]byte{}
			for _, object := range tb.Objects("") {
				if !object.ModTime.Before(commit.Started()) {
					later[object] = tb.read(object.Key)
					tb.Delete(object.Key)
				}
			}
			sizes := map[string]int64{}
			for _, earlier := range tb.timeline().Commits() {
				for _, stats := range must(timeline.Read[timeline.Commit](t.Context(), tb.timeline(), earlier)).Stats {
					sizes[stats[0].Path] = stats[0].Size
				}
			}
			for _, key := range deleted {
				tb.put(key, make([]byte, sizes[key]))
			}
			return func() {
				for object, data := range later {
					tb.Put(object.Key, data, object.ModTime)
				}
				for _, key := range deleted {
					tb.Delete(key)
				}
			}
		}, healthy)
	}
}

func TestAnInstantArchivedBetweenListAndGetIsNoDamage(t *testing.T) {
	interruptEveryCall(t, "bucketed-v9", func(tb *table) func() {
		return func() { tb.pruneUpTo(tb.timeline().Commits()[1].Time) }
	}, healthy)
}

func TestAnAuditOutwaitsAnArchivalThatDeletesOneInstantAtATime(t *testing.T) {
	for lasts, want := range map[time.Duration]report.Status{time.Second: report.StatusHealthy, 9 * time.Second: report.StatusHealthy, time.Minute: report.StatusUnknown} {
		for _, depth := range []report.Depth{atTimeline, atFull} {
			tb := newCounted(t, 9, hudi.CopyOnWrite)
			for latest := (version{}); len(tb.active) < 10; {
				latest = tb.insert(latest, 1)
			}
			synctest.Test(t, func(t *testing.T) {
				request, end := tb.request(depth), time.Now().Add(lasts)
				// Whichever instant the audit asks for has just gone.
				request.Store = storagetest.Intercept(tb.Memory, func(call storagetest.Call) error {
					if strings.HasSuffix(call.Key, ".commit") && time.Now().Before(end) {
						return storage.ErrNotFound
					}
					return nil
				})
				equal(t, fmt.Sprint(depth, " beside an archival of ", lasts), audit.Run(t.Context(), request).Status, want)
			})
		}
	}
}

func TestAWriteThatIsRolledBackDuringTheAuditLeavesNoOrphans(t *testing.T) {
	interruptEveryCall(t, "sound", func(tb *table) func() {
		instant := tb.withoutMetadata().beginWrite()
		key := tb.writeBase("new-0", instant)
		return func() {
			tb.Delete(key)
			tb.rollBack(instant)
		}
	}, healthy)
}

func TestACommitThatIsUndoneDuringTheAuditLosesNoFiles(t *testing.T) {
	interruptEveryCall(t, "sound", func(tb *table) func() {
		key, instant := tb.withoutMetadata().upsert("new-0"), tb.lastCommit().Time
		return func() {
			tb.Delete(key)
			tb.rollBack(instant)
		}
	}, healthy)
}

func TestASilentWriteThatCompletesBeforeTheLastReadingIsNotAbandoned(t *testing.T) {
	tb := load(t, "sound")
	instant := tb.beginWrite()
	key := tb.writeBase("new-0", instant)
	request := tb.wait(day).request(report.DepthFull)
	request.Store = storagetest.Intercept(tb.Memory, func(call storagetest.Call) error {
		if call.Key == ".hoodie/.temp/"+instant+"/" {
			tb.changeMetadata(metadatatest.Listings{"lima": {{Name: key[len("lima/"):], Size: 14}}})
			tb.finish(instant, key)
		}
		return nil
	})
	equal(t, "pending instants", len(tb.expect(audit.Run(t.Context(), request), report.StatusHealthy).Pending), 0)
}

package undelete

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

type rules = map[string]Rule

// liveIn returns the first live file that has both texts in its key.
func (w *world) liveIn(partition, kind string) string {
	live := w.live()
	return live[slices.IndexFunc(live, func(key string) bool { return strings.HasPrefix(key, partition) && strings.Contains(key, kind) })]
}

const laterInstant = "20990101000000000"

// commit completes a write of one file on a table of version 6.
func (w *world) commit(action, key, stat string) {
	id, _ := ledger.Identify(key)
	w.put(".hoodie/"+laterInstant+"."+action+".requested", nil)
	w.put(key, bytes.Repeat([]byte("x"), 100))
	w.put(".hoodie/"+laterInstant+"."+action, fmt.Appendf(nil,
		`{"operationType":"UPSERT","partitionToWriteStats":{%q:[{"fileId":%q,"path":%q,"fileSizeInBytes":100,%s}]}}`, id.Partition, id.FileID, key, stat))
}

func TestABucketWithoutVersionsIsRefused(t *testing.T) {
	w := newWorld(t, "sound")
	for versioning, want := range map[storage.Versioning]string{storage.VersioningOff: "keeps no versions", storage.VersioningSuspended: "enable it again"} {
		w.versioning = versioning
		if _, err := w.undeleter().Plan(t.Context()); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", versioning, err)
		}
	}
}

func TestAnOverwrittenFileGetsItsGoodVersion(t *testing.T) {
	for _, name := range []string{"long-mor-v6", "long-mor-v8"} {
		w := newWorld(t, name)
		base, log, touched := w.liveIn("lima", ".parquet"), w.liveIn("lima", ".log."), w.liveIn("oslo", ".parquet")
		good := map[string][]byte{base: w.read(base), log: w.read(log), hudi.PropertiesKey: w.read(hudi.PropertiesKey)}
		w.put(base, make([]byte, len(good[base])))
		w.put(log, good[log][:50])
		w.remove(log)
		w.put(hudi.PropertiesKey, nil)
		sound := w.read(touched)
		w.put(touched, []byte("garbage"))
		w.put(touched, sound) // someone has already mended this one

		w.expectFiles(name, w.apply().Restore, rules{base: Overwritten, log: Live, hudi.PropertiesKey: Properties})
		for key, want := range good {
			if !bytes.Equal(w.read(key), want) {
				t.Errorf("%s: %s has other bytes", name, key)
			}
		}
		w.expectFiles(name+" again", w.plan().Restore, rules{})
	}
}

func TestACommitGetsANewCompletionTimeOnlyIfAllowed(t *testing.T) {
	for name, risks := range map[string]int{"long-cow-v6": 1, "long-cow-v9": 0} {
		w := newWorld(t, name)
		commit := slices.Max(w.keys(`^\.hoodie/(timeline/)?[\d_]+\.commit$`))
		good := w.read(commit)
		w.put(commit, []byte("not a commit"))
		plan := w.plan()
		if err := w.undeleter().Apply(t.Context(), plan); len(plan.Risks) != risks || errors.Is(err, ErrRefused) != (risks > 0) || bytes.Equal(w.read(commit), good) != (risks == 0) {
			t.Errorf("%s: risks %v, %v", name, plan.Risks, err)
		}
		if w.apply(CompletionTime); !bytes.Equal(w.read(commit), good) {
			t.Errorf("%s: the commit is not back", name)
		}
	}
}

func TestAFileWithNoGoodVersionIsHeldWithTheRestOfItsGroup(t *testing.T) {
	w := newWorld(t, "long-mor-v6")
	base, other := w.liveIn("lima", ".parquet"), w.liveIn("oslo", ".parquet")
	want := rules{base: Mismatch, other: NoVersion}
	logs := slices.DeleteFunc(w.live(), func(key string) bool { return !strings.HasPrefix(key, "lima/.") })
	for _, log := range logs {
		want[log] = BaseHeld
	}
	w.destroy(base, other)
	w.put(base, []byte("short"))
	w.remove(append(logs, base)...)
	plan := w.apply()
	w.expectFiles("held", plan.Held, want)
	w.expectFiles("restored", plan.Restore, rules{})
}

func TestABuriedFileStaysAndItsVersionIsNamed(t *testing.T) {
	w := newWorld(t, "long-cow-v6").withoutMetadataTable()
	lost := w.liveIn("lima", "")
	version := w.versions[lost][0].ID
	w.remove(lost)
	id, older := ledger.Identify(w.liveIn("lima", ""))
	w.commit("commit", "lima/"+id.FileID+"_0-1-1_"+laterInstant+".parquet", `"prevCommit":"`+older.Instant+`","numWrites":4,"numUpdateWrites":1`)
	plan := w.apply()
	w.expectFiles("held", plan.Held, rules{lost: Buried})
	if len(plan.Restore) > 0 || plan.Held[0].VersionID != version || !strings.Contains(plan.Held[0].Detail, laterInstant) {
		t.Errorf("restored %+v and held %+v", plan.Restore, plan.Held)
	}
}

func TestAFileStaysIfItWouldHideALaterLog(t *testing.T) {
	for inOlderSlice, want := range map[bool]Rule{true: Buried, false: Live} {
		w := newWorld(t, "long-mor-v6").withoutMetadataTable()
		lost := w.liveIn("lima", ".parquet")
		id, slice := ledger.Identify(lost)
		if w.remove(lost); inOlderSlice {
			w.destroy(w.keys(`^lima/\..*_` + slice.Instant + `\.log`)...)
			_, slice = ledger.Identify(w.liveIn("lima", ".parquet"))
		}
		w.commit("deltacommit", "lima/."+id.FileID+"_"+slice.Instant+".log.99_0-1-1", `"prevCommit":"`+slice.Instant+`","numWrites":1,"numUpdateWrites":1`)
		plan := w.plan()
		files := slices.DeleteFunc(slices.Concat(plan.Restore, plan.Held), func(f File) bool { return f.Path != lost })
		w.expectFiles(fmt.Sprint("a log in the older slice: ", inOlderSlice), files, rules{lost: want})
	}
}

func TestAGroupWhoseKeysMayHaveBeenInsertedAgainIsHeld(t *testing.T) {
	for partition, held := range map[string]bool{"lima": true, "rome": false} {
		w := newWorld(t, "long-cow-v6").withoutMetadataTable()
		lost := w.liveIn("lima", "")
		w.remove(w.keys(`^lima/[^.]`)...)
		w.commit("commit", partition+"/new-0_0-1-1_"+laterInstant+".parquet", `"prevCommit":"null","numWrites":1,"numInserts":1`)
		plan := w.plan()
		if isHeld := slices.ContainsFunc(plan.Held, func(f File) bool { return f.Path == lost && f.Rule == WrittenSince }); isHeld != held || (len(plan.Restore) == 0) != held {
			t.Errorf("after an insert into %s: restored %+v, held %+v", partition, plan.Restore, plan.Held)
		}
		if w.apply(WrittenSince); w.state()[lost] == "" {
			t.Errorf("%s is not back", lost)
		}
	}
}

func TestACommitThatLaterOnesWentOnWithoutIsHeld(t *testing.T) {
	w := newWorld(t, "long-cow-v6").withoutMetadataTable()
	lost := slices.Max(w.keys(`^\.hoodie/\d+\.commit$`))
	w.remove(lost)
	w.commit("commit", "rome/new-0_0-1-1_"+laterInstant+".parquet", `"prevCommit":"null","numWrites":1,"numInserts":1`)
	w.expectFiles("held", w.plan().Held, rules{lost: WrittenSince})
	w.expectFiles("allowed", w.plan(WrittenSince).Restore, rules{lost: Timeline})
}

func TestAnAcceptedLossComesBackOnlyIfAllowed(t *testing.T) {
	w := newWorld(t, "long-cow-v9")
	accepted, open := w.liveIn("lima", ""), w.liveIn("oslo", "")
	w.remove(accepted)
	losses, _ := loss.Accept(loss.Reconcile(nil, audit.Examine(t.Context(), w.request()).Review), "")
	w.remove(open)
	u := w.undeleter()
	u.Audit.Losses = losses
	plan, err := u.Plan(t.Context())
	w.must(err)
	w.expectFiles("restored", plan.Restore, rules{open: Live})
	w.expectFiles("held", plan.Held, rules{accepted: Accepted})
	u.Allow = []Rule{Accepted}
	plan, err = u.Plan(t.Context())
	w.must(err)
	w.expectFiles("allowed", plan.Restore, rules{open: Live, accepted: Live})
}

func TestWhatWasRemovedOnPurposeStaysDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		fixture string
		stage   func(*world)
	}{
		"a savepoint":           {"restored-v6", func(w *world) { w.remove(w.keys(`\.savepoint`)...) }},
		"an unscheduled plan":   {"pending-plans-v9", func(w *world) { w.remove(w.keys(`\.clustering\.`)...) }},
		"a pruned archive":      {"long-cow-v6", func(w *world) { w.remove(w.keys(`^\.hoodie/archived/`)...) }},
		"a retried task's twin": {"long-cow-v9", func(w *world) { w.putAndRemove(strings.Replace(w.liveIn("lima", ""), "-0_", "-0_9", 1)) }},
		"a swept orphan":        {"long-cow-v6", func(w *world) { w.putAndRemove("lima/stray-0_0-1-1_" + laterInstant + ".parquet") }},
		"a temporary marker":    {"sound", func(w *world) { w.putAndRemove("lima/.hoodie_partition_metadata_0") }},
		"a nested table": {"long-cow-v6", func(w *world) {
			w.putAndRemove("copy/.hoodie/hoodie.properties", "copy/.hoodie_partition_metadata", "copy/a-0_0-1-1_20000101000000000.parquet")
		}},
		"a dropped metadata table": {"long-cow-v6", func(w *world) {
			w.remove(w.keys(`^\.hoodie/metadata/`)...)
			w.put(hudi.PropertiesKey, bytes.Replace(w.read(hudi.PropertiesKey), []byte("partitions=files"), []byte("partitions="), 1))
		}},
		"a metadata table that writers went on without": {"long-cow-v6", func(w *world) {
			w.remove(w.keys(`^\.hoodie/metadata/`)...)
			w.commit("commit", "rome/new-0_0-1-1_"+laterInstant+".parquet", `"prevCommit":"null","numWrites":1,"numInserts":1`)
		}},
		"a table that was overwritten": {"long-cow-v6", func(w *world) {
			w.startAgain(``)
			w.put("lima/.hoodie_partition_metadata", nil)
			w.commit("commit", "lima/new-0_0-1-1_"+laterInstant+".parquet", `"prevCommit":"null","numWrites":1,"numInserts":1`)
		}},
		"a table of Hudi 1.x that was overwritten": {"long-cow-v9", func(w *world) { w.startAgain(``) }},
		"a table that is being overwritten":        {"long-cow-v6", func(w *world) { w.startAgain(``) }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.fixture)
			c.stage(w)
			w.expectFiles("restored", w.plan(Risks...).Restore, rules{})
		})
	}
}

func (w *world) putAndRemove(keys ...string) {
	for _, key := range keys {
		w.putAt(key, []byte("contents of no commit"), w.now.AddDate(-1, 0, 0))
	}
	w.remove(keys...)
}

// startAgain deletes files, and makes a new table in their place as a writer would.
func (w *world) startAgain(pattern string) {
	properties := bytes.Replace(w.read(hudi.PropertiesKey), []byte("partitions=files"), []byte("partitions="), 1)
	w.remove(w.keys(pattern)...)
	w.put(hudi.PropertiesKey, properties)
}

func TestANewTimelineOverTheOldDataIsNotMerged(t *testing.T) {
	w := newWorld(t, "long-cow-v6")
	w.startAgain(`^\.hoodie/`)
	if plan := w.plan(); len(plan.Restore) > 0 || !strings.Contains(fmt.Sprint(plan.Warnings), "began a new timeline") {
		t.Errorf("restored %+v, with the warnings %q", plan.Restore, plan.Warnings)
	}
}

func TestAnOldCommitStaysIfItsReturnWouldHideAnother(t *testing.T) {
	w := newWorld(t, "restored-v6").withoutMetadataTable()
	commits := w.keys(`^\.hoodie/\d+\.commit$`)
	w.remove(w.keys(strings.TrimSuffix(commits[0], "commit"))...)
	w.destroy(w.keys(`^` + strings.TrimSuffix(commits[1], "commit"))...)
	w.expectFiles("restored", w.plan().Restore, rules{})
}

func TestAPendingWriteStopsOnlyFilesThatItCannotKnowOf(t *testing.T) {
	for _, listed := range []bool{true, false} {
		w := newWorld(t, "long-cow-v6")
		if !listed {
			w.withoutMetadataTable()
		}
		lost := w.liveIn("lima", "")
		w.remove(lost)
		w.put(".hoodie/"+laterInstant+".commit.requested", nil)
		if err := w.undeleter().Apply(t.Context(), w.plan()); (err == nil) != listed || (w.state()[lost] != "") != listed {
			t.Errorf("listed %t: %v", listed, err)
		}
		w.now = w.now.Add(5 * time.Hour) // now it is dead
		if w.apply(); w.state()[lost] == "" {
			t.Errorf("listed %t: the file is not back", listed)
		}
	}
}

func TestATimelineThatMovesStopsThePlan(t *testing.T) {
	write := func(w *world, _ string) { w.put(".hoodie/"+laterInstant+".commit.requested", nil) }
	replace := func(w *world, lost string) {
		id, _ := ledger.Identify(lost)
		w.put(".hoodie/"+laterInstant+".replacecommit", fmt.Appendf(nil, `{"partitionToReplaceFileIds":{"lima":[%q]}}`, id.FileID))
	}
	for name, c := range map[string]struct {
		listed, stops bool
		meanwhile     func(*world, string)
	}{
		"a writer that lists storage":      {false, true, write},
		"a writer with the metadata table": {true, false, write},
		"an overwrite of the file's group": {true, true, replace},
	} {
		w := newWorld(t, "long-cow-v6")
		if !c.listed {
			w.withoutMetadataTable()
		}
		lost := w.liveIn("lima", "")
		w.remove(lost)
		plan := w.plan()
		c.meanwhile(w, lost)
		if err := w.undeleter().Apply(t.Context(), plan); errors.Is(err, ErrMoved) != c.stops || (w.state()[lost] == "") != c.stops {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAWriterThatMakesANewTableMeanwhileStopsThePlan(t *testing.T) {
	w := newWorld(t, "sound")
	w.remove(w.keys(`^\.hoodie/`)...)
	plan := w.plan()
	w.put(hudi.PropertiesKey, []byte("hoodie.table.name=new"))
	if err := w.undeleter().Apply(t.Context(), plan); !errors.Is(err, ErrMoved) || len(w.keys(`^\.hoodie/`)) != 1 {
		t.Errorf("%v, with %q", err, w.keys(`^\.hoodie/`))
	}
}

func TestAFailedFileSparesItsLikeAndStopsWhatRestsOnIt(t *testing.T) {
	w := newWorld(t, "sound")
	denied, other := w.liveIn("lima", ""), w.liveIn("oslo", "")
	w.remove(denied, other, hudi.PropertiesKey)
	w.beforeChange = func(key string) error { return map[string]error{denied: storage.ErrAccessDenied}[key] }
	err := w.undeleter().Apply(t.Context(), w.plan())
	if state := w.state(); err == nil || state[other] == "" || state[hudi.PropertiesKey] != "" {
		t.Errorf("%v, with %v", err, state)
	}
}

func TestThePlanWarnsOfTheRulesThatConcernIt(t *testing.T) {
	w := newWorld(t, "sound")
	w.rules = []storage.Rule{
		{Name: "strikes", Prefix: "dw/orders/lima", Harm: "deletes files after 30 days"},
		{Name: "elsewhere", Prefix: "dw/orders/oslo", Harm: "deletes files after 30 days", KeepsOldDays: 1},
		{Name: "hurries", KeepsOldDays: 2},
		{Name: "waits", KeepsOldDays: 30},
	}
	w.remove(w.liveIn("lima", ""))
	plan := w.plan()
	if len(plan.Warnings) != 2 || !strings.Contains(plan.Warnings[0], "strikes") || !strings.Contains(plan.Warnings[1], "hurries") || plan.Forecast.Status != report.StatusHealthy {
		t.Errorf("%s, with the warnings %q", plan.Forecast.Status, plan.Warnings)
	}
}

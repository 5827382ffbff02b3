package sweep_test

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/hudi/logfile/logfiletest"
	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/hudi/metadata/metadatatest"
	"hudi-sentinel/internal/hudi/orphan"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
	"hudi-sentinel/internal/sweep"
	"hudi-sentinel/internal/sweep/place"
)

const live orphan.Rule = "" // not in the plan

// ruleCase builds on a table that has committed the groups a and b, and returns the file to look at.
type ruleCase struct {
	name      string
	want, old orphan.Rule // old, if set, is for table version 6
	build     func(w *world) string
}

func (w *world) moved(key, to string) string {
	w.files.Delete(key)
	w.put(to, []byte("moved"))
	return to
}

func (w *world) metadataTable(keys ...string) {
	files := []metadata.File{}
	for _, key := range keys {
		files = append(files, metadata.File{Name: path.Base(key), Size: 1})
	}
	for _, object := range metadatatest.Build(w.props.Version, w.commits()[0], long, metadatatest.Listings{"p": files}) {
		w.put(object.Key, object.Data)
	}
}

// retried commits a group's second attempt, and returns both attempts.
func (w *world) retried(group string) (first, second string) {
	i := w.beginWrite()
	first = w.base(i, group).key
	i.disown()
	second = w.base(i, group).key
	w.complete(i)
	return first, second
}

// stray commits a write whose failed task left a file group of its own.
func (w *world) stray(content string) string {
	i := w.beginWrite()
	key := w.base(i, "stray").key
	w.put(key, []byte(content))
	i.disown()
	w.base(i, "c")
	w.complete(i)
	return key
}

// then runs more steps after those that made key.
func then(key string, steps ...func()) string {
	for _, step := range steps {
		step()
	}
	return key
}

func (w *world) prune() { w.deleteAll(w.props.ArchiveDir()) }

var copyOnWriteCases = []ruleCase{
	{name: "the newest version", want: live, build: func(w *world) string { return w.commit("a").files[0].key }},
	{name: "an older version", want: orphan.RuleSuperseded, build: func(w *world) string { return then(w.commit("a").files[0].key, func() { w.commit("a") }) }},
	{name: "an archived write", want: live, build: func(w *world) string { return then(w.commit("a").files[0].key, w.pass) }},
	{name: "a write whose archive is pruned", want: orphan.RuleBeforeTimeline, build: func(w *world) string {
		return then(w.commit("a").files[0].key, w.pass, w.prune)
	}},
	{name: "a failed task's stub, archived", want: orphan.RuleNotInWrite, build: func(w *world) string { return then(w.stray("PAR1"), w.pass) }},
	{name: "a failed task's whole file, archived", want: live, build: func(w *world) string { return then(w.stray("PAR1 some rows PAR1"), w.pass) }},
	{name: "a committed file that was cut to a stub, archived", want: live, build: func(w *world) string {
		key := w.commit("c").files[0].key
		return then(key, func() { w.put(key, []byte("PAR1")) }, w.pass)
	}},
	{name: "a later flush than its commit names", want: orphan.RuleOnlyCopy, build: func(w *world) string {
		key := w.commit("c").files[0].key
		cut := strings.LastIndexByte(key, '_')
		key = key[:cut] + "-0" + key[cut:]
		return then(key, func() { w.put(key, []byte("PAR1 more rows PAR1")) })
	}},
	{name: "a rolled-back write", want: orphan.RuleRolledBack, build: func(w *world) string { return w.orphan("a") }},
	{name: "a pending write", want: orphan.RulePending, build: func(w *world) string { return w.base(w.beginWrite(), "a").key }},
	{name: "a write deleted by hand", want: orphan.RuleNoWrite, build: func(w *world) string {
		i := w.beginWrite()
		return then(w.base(i, "a").key, func() { w.forget(i) })
	}},
	{name: "a write deleted by hand, and then passed by archival", want: orphan.RuleBeforeTimeline, build: func(w *world) string {
		i := w.beginWrite()
		return then(w.base(i, "c").key, func() { w.forget(i) }, w.pass)
	}},
	{name: "a lost commit whose predecessor was cleaned", want: orphan.RuleOnlyCopy, build: func(w *world) string {
		i := w.commit("a")
		return then(i.files[0].key, func() { w.clean(1); w.forget(i) })
	}},
	{name: "a lost commit that a later one built on, in another group", want: orphan.RuleOnlyCopy, build: func(w *world) string {
		i := w.commit("a", "c")
		return then(i.files[1].key, func() { w.commit("a"); w.forget(i) })
	}},
	{name: "a write deleted by hand that a later one passed over", want: orphan.RuleNoWrite, build: func(w *world) string {
		i := w.beginWrite()
		w.base(i, "a")
		return then(w.base(i, "c").key, func() { w.commit("a"); w.forget(i) })
	}},
	{name: "a table that has lost its whole timeline", want: orphan.RuleBeforeTimeline, build: func(w *world) string {
		return then(w.active[0].files[0].key, func() { w.forget(w.active[0]) })
	}},
	{name: "a write archived past a savepoint", want: orphan.RuleBeforeTimeline, build: func(w *world) string {
		w.savepoint(w.start())
		return then(w.commit("a").files[0].key, w.pass, w.prune)
	}},
	{name: "a write archived past a savepoint that was then deleted", want: live, build: func(w *world) string {
		at := w.start()
		w.savepoint(at)
		return then(w.commit("a").files[0].key, w.pass, func() { w.deleteSavepoint(at) })
	}},

	{name: "a retried task's first attempt", want: orphan.RuleNotInWrite, build: func(w *world) string {
		first, _ := w.retried("a")
		return first
	}},
	{name: "a first attempt in an archived write", want: orphan.RuleNotInWrite, build: func(w *world) string {
		first, _ := w.retried("a")
		return then(first, w.pass)
	}},
	{name: "the second attempt in an archived write", want: live, build: func(w *world) string {
		_, second := w.retried("a")
		return then(second, w.pass)
	}},
	{name: "a first attempt whose second is missing", want: orphan.RuleOnlyCopy, build: func(w *world) string {
		first, second := w.retried("a")
		return then(first, func() { w.files.Delete(second) })
	}},
	{name: "a first attempt whose second is empty", want: orphan.RuleOnlyCopy, build: func(w *world) string {
		first, second := w.retried("a")
		return then(first, func() { w.put(second, nil) })
	}},
	{name: "a first attempt under another file id", want: orphan.RuleNotInWrite, build: func(w *world) string {
		return then("p/c_0-0-0_"+w.start()+".parquet", func() { w.put("p/c_0-0-0_"+w.start()+".parquet", []byte("x")) })
	}},
	{name: "a renamed file", want: orphan.RuleOnlyCopy, build: func(w *world) string {
		return w.moved(w.active[0].files[0].key, "p/c_0-0-0_"+w.start()+".parquet")
	}},
	{name: "a renamed partition", want: orphan.RuleOnlyCopy, build: func(w *world) string {
		key := w.active[0].files[0].key
		return w.moved(key, "q/"+path.Base(key))
	}},

	{name: "an exposed insert", want: orphan.RuleRolledBack, build: func(w *world) string { return then(w.orphan("c"), w.pass, func() { w.clean(1) }) }},
	{name: "an exposed overwrite", want: orphan.RuleRolledBack, build: func(w *world) string {
		i := w.begin(timeline.ActionReplaceCommit, nil)
		return then(w.base(i, "c").key, func() { w.rollBack(i); w.forget(i) }, w.pass)
	}},
	{name: "a retried clustering, pruned from an archive that then took an older, savepointed commit", want: orphan.RuleBeforeTimeline, build: func(w *world) string {
		at := w.start()
		w.savepoint(at)
		w.commit("b")
		i := w.begin(timeline.ActionReplaceCommit, nil)
		w.commit("other")
		w.rollBack(i)
		key := w.base(i, "c").key
		w.complete(i)
		w.archive(1)
		w.prune()
		w.archived = nil
		w.deleteSavepoint(at)
		return then(key, w.pass)
	}},
	{name: "an exposed file that a commit updated, as a change query reads it", want: orphan.RuleBuiltOn, build: func(w *world) string {
		return then(w.orphan("c"), w.pass, func() { w.commit("c") })
	}},
	{name: "a first attempt whose second a commit updated", want: orphan.RuleNotInWrite, build: func(w *world) string {
		first, _ := w.retried("a")
		return then(first, func() { w.commit("a") })
	}},
	{name: "an exposed update beside its predecessor", want: orphan.RuleRolledBack, build: func(w *world) string { return then(w.orphan("a"), w.pass) }},
	{name: "an exposed update whose predecessor was cleaned", want: orphan.RuleOnlyCopy, build: func(w *world) string {
		return then(w.orphan("a"), w.pass, func() { w.clean(1) })
	}},
	{name: "likewise, by a clean that is archived", want: orphan.RuleOnlyCopy, build: func(w *world) string {
		return then(w.orphan("a"), w.pass, func() { w.clean(1) }, w.pass)
	}},
	{name: "likewise, beside an older savepointed version", want: orphan.RuleOnlyCopy, build: func(w *world) string {
		w.savepoint(w.start())
		w.commit("a")
		return then(w.orphan("a"), w.pass, func() { w.clean(1) })
	}},
	{name: "an exposed file alone in its group, with the cleans pruned", want: orphan.RuleOnlyCopy, build: func(w *world) string {
		i := w.beginWrite()
		key := w.base(i, "c").key
		w.commit("other")
		w.commit("other")
		w.rollBack(i)
		return then(key, func() { w.archive(1) }, w.prune)
	}},
	{name: "an exposed file that a pending write updates", want: orphan.RulePending, build: func(w *world) string {
		return then(w.orphan("c"), w.pass, func() { w.base(w.beginWrite(), "c") })
	}},
	{name: "an exposed file in a savepoint", want: orphan.RuleInSavepoint, build: func(w *world) string {
		return then(w.orphan("c"), w.pass, func() { w.commit("other"); w.savepoint(w.commits()[1]) })
	}},

	{name: "a new orphan", want: orphan.RuleTooRecent, build: func(w *world) string {
		key := w.orphan("a")
		return then(key, func() { w.files.Put(key, []byte("x"), now.Add(-71*time.Hour)) })
	}},
	{name: "an orphan just past the cutoff", want: orphan.RuleRolledBack, build: func(w *world) string {
		key := w.orphan("a")
		return then(key, func() { w.files.Put(key, []byte("x"), now.Add(-73*time.Hour)) })
	}},
	{name: "an orphan without a time", want: orphan.RuleNoModTime, build: func(w *world) string {
		key := w.orphan("a")
		return then(key, func() { w.files.Put(key, []byte("x"), time.Time{}) })
	}},
	{name: "an orphan that the metadata table lists", want: orphan.RuleInMetadata, build: func(w *world) string {
		key := w.orphan("a")
		return then(key, func() { w.metadataTable(key) })
	}},
	{name: "an orphan that the metadata table omits", want: orphan.RuleRolledBack, build: func(w *world) string {
		return then(w.orphan("a"), func() { w.metadataTable(w.active[0].files[0].key) })
	}},
	{name: "a damaged metadata table", want: orphan.RuleUnreadable, build: func(w *world) string {
		return then(w.orphan("a"), func() { w.metadataTable(); w.put(w.keysEnding(".hfile")[0], []byte("x")) })
	}},
	{name: "a damaged commit", want: orphan.RuleUnreadable, build: func(w *world) string {
		return then(w.active[0].files[0].key, func() { w.put(w.keysEnding(".commit")[0], []byte("x")) })
	}},
	{name: "a commit that names no file", want: orphan.RuleOnlyCopy, build: func(w *world) string {
		return then(w.active[0].files[0].key, func() { w.put(w.keysEnding(".commit")[0], []byte("{}")) })
	}},
	{name: "an orphan beside an empty commit", want: orphan.RuleUnreadable, build: func(w *world) string {
		return then(w.orphan("a"), func() { w.put(w.keysEnding(".commit")[0], nil) })
	}},
	{name: "an orphan beside a damaged archive", want: orphan.RuleUnreadable, build: func(w *world) string {
		w.pass()
		return then(w.orphan("a"), func() { w.put(w.files.Objects(w.props.ArchiveDir())[0].Key, []byte("something else")) })
	}},
	{name: "an orphan beside an unknown action", want: orphan.RuleUnreadable, build: func(w *world) string {
		return then(w.orphan("a"), func() { w.put(w.props.TimelineDir()+w.tick()+".novelty.inflight", nil) })
	}},
	{name: "an orphan beside an unfinished savepoint", want: orphan.RuleUnreadable, build: func(w *world) string {
		return then(w.orphan("a"), func() { w.put(w.props.TimelineDir()+w.start()+".savepoint.inflight", nil) })
	}},
	{name: "an orphan of a table that Delta shares", want: orphan.RuleOtherFormat, build: func(w *world) string {
		return then(w.orphan("a"), func() { w.put("_delta_log/0.json", nil) })
	}},
	{name: "an orphan of a table that Iceberg shares", want: orphan.RuleOtherFormat, build: func(w *world) string {
		return then(w.orphan("a"), func() { w.put("metadata/v1.metadata.json", nil) })
	}},
	{name: "an orphan in a partition called metadata", want: orphan.RuleRolledBack, build: func(w *world) string {
		key := w.orphan("c")
		return w.moved(key, "metadata/"+path.Base(key))
	}},
	{name: "an orphan in a job's scratch folder", want: orphan.RuleUnknownFolder, build: func(w *world) string {
		key := w.orphan("c")
		return w.moved(key, "_temporary/"+path.Base(key))
	}},
	{name: "an orphan in someone's backup", want: orphan.RuleUnknownFolder, build: func(w *world) string {
		key := w.orphan("c")
		return w.moved(key, "backup/"+key)
	}},
	{name: "an orphan in a folder whose name is not UTF-8", want: orphan.RuleUnknownName, build: func(w *world) string {
		key := w.orphan("c")
		return w.moved(key, "s\xe3o/"+path.Base(key))
	}},
	{name: "an orphan in a folder whose name is not ASCII", want: orphan.RuleRolledBack, build: func(w *world) string {
		key := w.orphan("c")
		return w.moved(key, "são/"+path.Base(key))
	}},
	{name: "an orphan behind a doubled slash", want: orphan.RuleUnknownName, build: func(w *world) string {
		key := w.orphan("c")
		w.put("2025/01/"+hudi.PartitionMarker, nil)
		return w.moved(key, "2025//"+path.Base(key))
	}},
	{name: "an unknown name", want: orphan.RuleUnknownName, build: func(w *world) string { return w.moved("", "p/part-00000.parquet") }},
	{name: "Hadoop's checksum", want: live, build: func(w *world) string { return w.moved("", "p/..hoodie_partition_metadata.crc") }},
}

// failedLog fails a write of one log, and rolls it back.
func (w *world) failedLog(group string) string {
	i := w.beginWrite()
	return then(w.log(i, group).key, func() { w.rollBack(i) })
}

func (w *world) commitLog(group string) string {
	i := w.beginWrite()
	return then(w.log(i, group).key, func() { w.complete(i) })
}

// compactTwice rolls back a compaction's first attempt and completes its second.
func (w *world) compactTwice(group string) (first, second string) {
	i := w.scheduleCompaction(group)
	first = w.base(i, group).key
	w.commit("other")
	w.commit("other")
	w.rollBack(i)
	second = w.base(i, group).key
	w.complete(i)
	return first, second
}

var mergeOnReadCases = []ruleCase{
	{name: "a committed log", want: live, build: func(w *world) string { return w.commitLog("a") }},
	{name: "an archived write's log", want: live, old: orphan.RuleSliceLog, build: func(w *world) string { return then(w.commitLog("a"), w.pass) }},
	{name: "a rolled-back log of a retained slice", want: orphan.RuleRolledBack, old: orphan.RuleSliceLog, build: func(w *world) string { return w.failedLog("a") }},
	{name: "a rolled-back log of a new group", want: orphan.RuleRolledBack, build: func(w *world) string { return w.failedLog("c") }},
	{name: "likewise, once exposed", want: orphan.RuleRolledBack, old: orphan.RuleSliceLog, build: func(w *world) string { return then(w.failedLog("c"), w.pass) }},
	{name: "a rolled-back log with another write's block", want: orphan.RuleSharedLog, build: func(w *world) string {
		key := w.failedLog("c")
		return then(key, func() { w.put(key, logfiletest.Encode(logfile.Block{Type: logfile.AvroData, Instant: w.start()})) })
	}},
	{name: "a rolled-back log that is no log", want: orphan.RuleUnreadable, build: func(w *world) string {
		key := w.failedLog("c")
		return then(key, func() { w.put(key, []byte("something else")) })
	}},
	{name: "a log written under a pending compaction", want: live, build: func(w *world) string {
		w.scheduleCompaction("a")
		return w.commitLog("a")
	}},
	{name: "an archived log of a compaction that was deleted by hand", want: live, old: orphan.RuleSliceLog, build: func(w *world) string {
		i := w.scheduleCompaction("a")
		return then(w.commitLog("a"), func() { w.forget(i) }, w.pass)
	}},
	{name: "an exposed base file under a committed log", want: orphan.RuleBuiltOn, build: func(w *world) string {
		return then(w.orphan("c"), w.pass, func() { w.commitLog("c") })
	}},
	{name: "an exposed base file in a compaction plan", want: orphan.RuleInPlan, build: func(w *world) string {
		return then(w.orphan("c"), w.pass, func() { w.scheduleCompaction("c") })
	}},
	{name: "an exposed base file beside a running write", want: orphan.RulePending, build: func(w *world) string {
		return then(w.orphan("c"), w.pass, func() { w.beginWrite() })
	}},
	{name: "a compaction that waits for its retry", want: orphan.RulePending, build: func(w *world) string {
		i := w.scheduleCompaction("a")
		return then(w.base(i, "a").key, func() { w.rollBack(i) })
	}},
	{name: "a compaction's rolled-back attempt", want: orphan.RuleNotInWrite, build: func(w *world) string {
		first, _ := w.compactTwice("a")
		return first
	}},
	{name: "a retried compaction that is archived", want: live, build: func(w *world) string {
		_, second := w.compactTwice("a")
		return then(second, func() { w.archive(1) })
	}},
	{name: "a retried compaction that is archived and pruned", want: orphan.RuleBeforeTimeline, build: func(w *world) string {
		_, second := w.compactTwice("a")
		return then(second, func() { w.archive(1) }, w.prune)
	}},
}

func ruleOf(plan *sweep.Plan, key string) orphan.Rule {
	for _, file := range plan.Files {
		if file.Path == key {
			return file.Rule
		}
	}
	return live
}

func TestRules(t *testing.T) {
	for tableType, cases := range map[string][]ruleCase{hudi.CopyOnWrite: copyOnWriteCases, hudi.MergeOnRead: mergeOnReadCases} {
		for _, c := range cases {
			for _, version := range []int{6, 9} {
				t.Run(fmt.Sprint(c.name, " in ", version), func(t *testing.T) {
					w := newWorld(version, tableType)
					w.commit("a", "b")
					key, want := c.build(w), c.want
					if version == 6 && c.old != "" {
						want = c.old
					}
					plan, err := newSweeper(w.memory).Apply(t.Context(), newMemory("quarantine"))
					if err != nil {
						t.Fatal(err)
					}
					if got := ruleOf(plan, key); got != want || w.has(key) == (want.Decision() == orphan.Delete) {
						t.Errorf("rule %q, want %q; still stored: %v; warnings %q", got, want, w.has(key), plan.Warnings)
					}
				})
			}
		}
	}
}

func TestARollbackBlockOutlastsTheBlocksThatItVoids(t *testing.T) {
	w := newWorld(6, hudi.MergeOnRead)
	w.commit("a")
	failed := w.failedLog("c")
	for _, want := range []int{1, 1, 0} {
		plan, err := newSweeper(w.memory).Apply(t.Context(), newMemory("quarantine"))
		if err != nil || plan.Summary.Deleted != want || w.has(failed) {
			t.Fatalf("want %d deleted: %+v, error %v", want, plan, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, damage := range map[string]func(*world){
		"table version 10 is unknown":              func(w *world) { w.props.Version = 10; w.setProperties("") },
		"is pending: finish it first":              func(w *world) { w.begin(timeline.ActionRestore, nil) },
		`(Hudi) is nested inside, at "p/in/"`:      func(w *world) { w.put("p/in/.hoodie/hoodie.properties", nil) },
		`(Hudi) is nested inside, at "in/"`:        func(w *world) { w.put("in/.hoodie/timeline/1.commit", nil) },
		`(Delta) is nested inside, at "in/"`:       func(w *world) { w.put("in/_delta_log/0.json", nil) },
		`(Iceberg) is nested inside, at "in/"`:     func(w *world) { w.put("in/metadata/00001-a.gz.metadata.json", nil) },
		"no Hudi table here":                       func(w *world) { w.files.Delete(hudi.PropertiesKey) },
		"the file is empty":                        func(w *world) { w.put(hudi.PropertiesKey, nil) },
		"only the backup":                          func(w *world) { w.put(hudi.BackupKey, []byte("hoodie.table.name=t")); w.put(hudi.PropertiesKey, nil) },
		"under .hoodie/, which only Hudi may chan": func(w *world) { w.name = "orders/.hoodie/metadata" },
	} {
		w := newWorld(9, hudi.CopyOnWrite)
		w.commit("a")
		orphan := w.orphan("a")
		damage(w)
		plan, err := newSweeper(w.memory).Apply(t.Context(), newMemory("quarantine"))
		if plan != nil || !errors.Is(err, sweep.ErrRefused) || !strings.Contains(err.Error(), want) || !w.has(orphan) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Hudi moves the timeline a file at a time, and changes the version afterwards.
func TestATimelineThatIsHalfMovedIsRefused(t *testing.T) {
	for version, to := range map[int]string{6: ".hoodie/timeline/", 9: ".hoodie/"} {
		w := newWorld(version, hudi.CopyOnWrite)
		w.commit("a")
		moved := w.commit("c")
		w.commit("a")
		w.put(to+"notes.txt", nil)
		if _, err := newSweeper(w.memory).Plan(t.Context()); err != nil {
			t.Errorf("version %d, with no instant there: %v", version, err)
		}
		for _, file := range w.files.Objects(w.props.TimelineDir() + moved.Time) {
			w.moved(file.Key, to+path.Base(file.Key))
		}
		if _, err := newSweeper(w.memory).Apply(t.Context(), newMemory("quarantine")); !errors.Is(err, sweep.ErrRefused) || !w.has(moved.files[0].key) {
			t.Errorf("version %d: %v", version, err)
		}
	}
}

// readThrough is a place that is read through another store.
type readThrough struct {
	place.Place
	store storage.Store
}

func (r readThrough) Store() storage.Store { return r.store }

func TestNothingGoesWhileAnyPartOfTheTimelineIsForbidden(t *testing.T) {
	for _, version := range []int{6, 9} {
		w := newWorld(version, hudi.CopyOnWrite)
		w.commit("a")
		w.pass()
		orphan := w.orphan("a")
		w.metadataTable()
		reads := storagetest.Count(w.files)
		if plan, err := newSweeper(readThrough{w.memory, reads}).Plan(t.Context()); err != nil || plan.Summary.Planned != 1 {
			t.Fatalf("%+v, error %v", plan, err)
		}
		for _, call := range reads.Calls() {
			table := readThrough{w.memory, storagetest.Failing(w.files, call.Key, storage.ErrAccessDenied, call.Op)}
			if _, err := newSweeper(table).Apply(t.Context(), newMemory("quarantine")); !errors.Is(err, storage.ErrAccessDenied) || !w.has(orphan) {
				t.Errorf("without %+v: %v", call, err)
			}
		}
	}
}

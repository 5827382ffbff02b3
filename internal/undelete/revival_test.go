package undelete

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/report"
)

func TestAnUnreadableArchiveRevivesNoneOfItsInstants(t *testing.T) {
	for _, name := range []string{"long-cow-v6", "long-cow-v9"} {
		for _, accident := range []string{`^nothing$`, `^\.hoodie/(timeline/)?\d`} {
			w := newWorld(t, name)
			for _, key := range w.keys(`^\.hoodie/(archived/|timeline/history/.*parquet)`) {
				stored := w.versions[key][0].ModTime
				if name == "long-cow-v6" {
					stored = w.now.Add(-6*time.Hour + time.Second) // on S3, after its instants went
				}
				w.destroy(key)
				w.putAt(key, []byte("rotten"), stored)
				w.put(key, []byte("a stray upload, which is no archive"))
			}
			w.now = w.now.Add(time.Hour)
			want := rules{}
			for _, key := range w.keys(accident) {
				want[key] = Timeline
				w.remove(key)
			}
			w.expectFiles(name+" without "+accident, w.plan().Restore, want)
		}
	}
}

// S3 gives times in whole seconds.
func TestATableThatWasOverwrittenWithinASecondStaysDeleted(t *testing.T) {
	for _, c := range []struct{ timelineEarlier, committed bool }{{false, false}, {false, true}, {true, true}} {
		w := newWorld(t, "long-cow-v6").withoutMetadataTable()
		properties := append(w.read(hudi.PropertiesKey), "#anew\n"...)
		if c.timelineEarlier {
			w.remove(w.keys(`^\.hoodie/`)...)
		}
		w.remove(w.keys(``)...)
		w.putAt(hudi.PropertiesKey, properties, w.now)
		if w.now = w.now.Add(-time.Second); c.committed {
			w.commit("commit", "rome/new-0_0-1-1_"+laterInstant+".parquet", `"prevCommit":"null","numWrites":1,"numInserts":1`)
		}
		w.expectFiles(fmt.Sprintf("%+v", c), w.plan().Restore, rules{})
	}
}

func TestAFileThatNothingNamesIsHeldBesideAMetadataTable(t *testing.T) {
	const stray = "lima/stray-0_0-1-1_20000101000000000.parquet"
	for _, listing := range []bool{false, true} {
		w := newWorld(t, "sound")
		restored, held := rules{}, rules{stray: WrittenSince}
		if listing { // its readers saw the file
			w.withoutMetadataTable()
			restored, held = rules{stray: Live}, rules{}
		}
		w.putAndRemove(stray)
		plan := w.plan()
		w.expectFiles("restored", plan.Restore, restored)
		w.expectFiles("held", plan.Held, held)
	}
}

func TestAnEmptiedCommitGetsItsContentsBack(t *testing.T) {
	for _, name := range []string{"long-cow-v6", "long-cow-v9"} {
		w := newWorld(t, name)
		commit := slices.Max(w.keys(`^\.hoodie/(timeline/)?[\d_]+\.commit$`))
		good := w.read(commit)
		w.put(commit, nil)
		if w.apply(CompletionTime); !bytes.Equal(w.read(commit), good) {
			t.Errorf("%s: the commit is not back", name)
		}
		w.put(commit, nil)
		w.put(commit, []byte("garbage"))
		if w.apply(CompletionTime); !bytes.Equal(w.read(commit), good) {
			t.Errorf("%s: the commit is not back from under two uploads", name)
		}
		w.put(commit, []byte("garbage"))
		w.remove(commit)
		if w.apply(CompletionTime); !bytes.Equal(w.read(commit), good) {
			t.Errorf("%s: the commit is not back from under an upload and a marker", name)
		}
	}
}

// Flink records the sum of its flushes as a file's size, and only its settings file shows that it was the writer.
func TestFlinksFilesComeBackWithTheSignOfFlink(t *testing.T) {
	const sign = ".hoodie/.aux/view_storage_conf"
	for _, accident := range []string{``, `^lima/|\.aux/`} {
		for _, flink := range []bool{true, false} {
			w := newWorld(t, "long-cow-v6").withoutMetadataTable()
			id, older := ledger.Identify(w.liveIn("lima", ""))
			key, data := "lima/"+id.FileID+"_0-1-1_"+laterInstant+".parquet", w.read(w.liveIn("lima", ""))
			w.commit("commit", key, fmt.Sprintf(`"prevCommit":%q,"fileSizeInBytes":%d`, older.Instant, 2*len(data)))
			w.destroy(key)
			if w.put(key, data); flink {
				w.put(sign, []byte("settings"))
				w.put(".hoodie/.aux/ckp_meta/"+laterInstant+".INFLIGHT", nil)
			}
			w.remove(w.keys(accident)...)
			plan := w.apply()
			if back, signs := w.state()[key] != "", w.keys(`\.aux/`); back != flink || flink && !slices.Equal(signs, []string{sign}) {
				t.Errorf("Flink: %t, without %q: the file is back: %t, with %q, and held %+v", flink, accident, back, signs, plan.Held)
			}
		}
	}

	w := newWorld(t, "long-cow-v6")
	w.put(sign, []byte("settings"))
	w.startAgain(``)
	w.expectFiles("of an earlier table", w.plan().Restore, rules{})
}

// With KMS, a copy of the same bytes has another ETag.
func TestPropertiesThatAPersonCopiedBackAreNoNewTable(t *testing.T) {
	w := newWorld(t, "sound")
	properties, commit := w.read(hudi.PropertiesKey), slices.Max(w.keys(`^\.hoodie/timeline/.*\.commit$`))
	w.remove(w.keys(`^\.hoodie/`)...)
	w.put(hudi.PropertiesKey, properties)
	w.versions[hudi.PropertiesKey][0].Tag = "another"
	if plan := w.apply(); w.state()[commit] == "" || len(plan.Warnings) > 0 {
		t.Errorf("restored %+v, with the warnings %q", plan.Restore, plan.Warnings)
	}
}

func TestThePlanWarnsThatFlinkMayCommitFilesThatStayDeleted(t *testing.T) {
	for _, flink := range []bool{true, false} {
		w := newWorld(t, "crashed-writer")
		if flink {
			w.put(".hoodie/.aux/view_storage_conf", []byte("settings"))
		}
		w.remove(w.keys(``)...)
		if warnings := w.plan().Warnings; (len(warnings) == 1) != flink {
			t.Errorf("Flink: %t, with the warnings %q", flink, warnings)
		}
	}
}

func TestAnEarlierFlushOfFlinksNeverStandsInForTheLast(t *testing.T) {
	for name, c := range map[string]struct{ badFlush, overwritten, deleted bool }{
		"the last flush is corrupt":             {badFlush: true},
		"it is corrupt and deleted":             {badFlush: true, deleted: true},
		"an upload has replaced the last flush": {overwritten: true},
		"the last flush is deleted":             {deleted: true},
	} {
		w := newWorld(t, "long-cow-v6").withoutMetadataTable()
		id, older := ledger.Identify(w.liveIn("lima", ""))
		key, first, last := "lima/"+id.FileID+"_0-1-1_"+laterInstant+".parquet", w.read(w.liveIn("oslo", "")), w.read(w.liveIn("lima", ""))
		if c.badFlush {
			last = last[:len(last)/2]
		}
		w.put(".hoodie/.aux/view_storage_conf", []byte("settings"))
		stored := w.tick()
		w.commit("commit", key, fmt.Sprintf(`"prevCommit":%q,"fileSizeInBytes":%d`, older.Instant, 3*len(first)))
		w.destroy(key)
		w.putAt(key, first, stored)
		if w.putAt(key, last, w.now); c.overwritten {
			w.put(key, []byte("a stray upload"))
		}
		if c.deleted {
			w.remove(key)
		}
		switch plan := w.apply(); {
		case !c.badFlush && !bytes.Equal(w.read(key), last):
			t.Errorf("%s: restored %+v, and held %+v", name, plan.Restore, plan.Held)
		case c.badFlush && (len(plan.Restore) > 0 || len(plan.Held) != 1 || !strings.Contains(plan.Held[0].Detail, "earlier flush") || plan.Forecast.Status != report.StatusDamaged):
			t.Errorf("%s: restored %+v, held %+v, and forecast %s", name, plan.Restore, plan.Held, plan.Forecast.Status)
		}
	}
}

func TestAnOverwrittenFileOfTheArchiveGetsItsGoodVersion(t *testing.T) {
	for name, pattern := range map[string]string{"long-cow-v6": `^\.hoodie/archived/`, "long-cow-v9": `^\.hoodie/timeline/history/.*parquet`, "long-mor-v8": `^\.hoodie/timeline/history/manifest`} {
		for _, upload := range []string{"", "a stray upload, which is no archive"} {
			w := newWorld(t, name)
			key := slices.Max(w.keys(pattern))
			good := w.read(key)
			w.put(key, []byte(upload))
			w.put(key, []byte(upload+upload))
			plan := w.apply()
			if w.expectFiles(name, plan.Restore, rules{key: Overwritten}); !bytes.Equal(w.read(key), good) || plan.Forecast.Status != report.StatusHealthy {
				t.Errorf("%s: %s is not back from under %q, or the table is %s", name, key, upload, plan.Forecast.Status)
			}
			w.expectFiles(name+", once it is mended", w.plan().Restore, rules{})

			// What was deleted and stored anew is another file, as an earlier table's is.
			w.remove(key)
			w.put(key, []byte(upload))
			w.expectFiles(name+", made anew", w.plan().Restore, rules{})
		}
	}
}

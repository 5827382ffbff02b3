package audit_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
	"hudi-sentinel/internal/verdict"
)

// keyed is a table whose made-up files hold keys.
type keyed struct {
	*counted
	versions map[string]version
}

func newKeyed(t *testing.T) *keyed {
	k := &keyed{newCounted(t, 6, hudi.CopyOnWrite), map[string]version{}}
	k.setProperty("hoodie.table.recordkey.fields", "id")
	k.put("oslo/"+hudi.PartitionMarker, nil)
	return k
}

func parquetOf(instant string, keys ...string) []byte {
	type row struct {
		Commit string `parquet:"_hoodie_commit_time"`
		Key    string `parquet:"_hoodie_record_key"`
		ID     string `parquet:"id"`
	}
	var rows []row
	for _, key := range keys {
		rows = append(rows, row{instant, key, strings.TrimPrefix(key, "id:")})
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, rows); err != nil {
		panic(err)
	}
	return file.Bytes()
}

// write commits a new version of a file group, such as "lima/a", and returns its file.
func (k *keyed) write(operation, group string, keys ...string) string {
	instant, previous := k.beginWrite(), k.versions[group]
	partition, id, _ := strings.Cut(group, "/")
	key := group + "_0-1-1_" + instant + ".parquet"
	k.put(key, parquetOf(instant, keys...))
	rows := int64(len(keys))
	stat := timeline.WriteStat{
		FileID: id, Path: key, Size: int64(len(k.read(key))), Previous: previous.instant,
		Writes: rows, Inserts: max(rows-previous.rows, 0), Deletes: max(previous.rows-rows, 0),
	}
	commit := archivetest.Instant{Time: instant, Action: k.writeAction(), Commit: timeline.Commit{Operation: operation, Stats: map[string][]timeline.WriteStat{partition: {stat}}}}
	k.complete(commit)
	k.active, k.versions[group] = append(k.active, commit), version{key, instant, rows}
	return key
}

// groups writes so many file groups of one key each, and returns their files.
func (k *keyed) groups(n int) (files []string) {
	for range n {
		name := fmt.Sprintf("%04d", len(k.versions))
		files = append(files, k.write("UPSERT", "lima/g"+name, name))
	}
	return files
}

// allow sets a budget that fits so many of those files, and leaves keys out of it.
func (k *keyed) allow(files int) {
	k.settings.UniqueKeys, k.settings.VerifyMB = config.UniqueOff, (float64(files)+0.5)*float64(len(parquetOf(k.tick(), "0000")))/(1<<20)
}

// scheduled makes the full audit that comes four hours later, with a memo that has been stored, and returns the data files that it opened.
func (tb *table) scheduled(fail func(key string) error) (r report.Report, opened []string) {
	var mu sync.Mutex
	request := tb.wait(4 * time.Hour).request(report.DepthFull)
	request.Store = storagetest.Intercept(tb.Memory, func(call storagetest.Call) error {
		if _, data := hudi.ParseDataFile(call.Key[strings.LastIndexByte(call.Key, '/')+1:]); !data || strings.HasPrefix(call.Key, hudi.MetaDir) {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		if opened = append(opened, call.Key); fail == nil {
			return nil
		}
		return fail(call.Key)
	})
	outcome := audit.Examine(tb.t.Context(), request)
	tb.previous, tb.memo = &outcome.Report, audit.Memo{}
	if err := json.Unmarshal(must(json.Marshal(outcome.Memo)), &tb.memo); err != nil {
		tb.t.Fatal(err)
	}
	slices.Sort(opened)
	return outcome.Report, opened
}

func (tb *table) expectOpens(want ...string) report.Report {
	tb.t.Helper()
	r, opened := tb.scheduled(nil)
	equal(tb.t, "the files that were opened", fmt.Sprint(slices.Compact(opened)), fmt.Sprint(slices.Sorted(slices.Values(want))))
	return r
}

func TestAuditsReadTheNewestFilesFirstAndThenGoOn(t *testing.T) {
	k := newKeyed(t)
	files := k.groups(7)
	k.allow(3)
	equal(t, "unread files", k.expectOpens(files[4:]...).Verified.UnreadFiles, 4)
	late := k.groups(1)
	k.expectOpens(late[0], files[3], files[2])
	equal(t, "unread files", k.expectOpens(files[:2]...).Verified.UnreadFiles, 0)
	equal(t, "unread files", k.expectOpens().Verified.UnreadFiles, 0)
	k.expectOpens(k.groups(1)...)
	k.wait(7 * day)
	equal(t, "files that the next round reads", k.expectOpens(k.versions["lima/g0008"].key, late[0], files[6]).Verified.Files, 3)
}

func TestARoundReadsEveryFileOnceWhateverIsWrittenMeanwhile(t *testing.T) {
	rapid.Check(t, func(random *rapid.T) {
		k, reads := newKeyed(t), map[string]int{}
		old := k.groups(rapid.IntRange(1, 8).Draw(random, "files"))
		k.wait(time.Duration(rapid.IntRange(0, 3).Draw(random, "hours")) * time.Hour)
		budget := rapid.IntRange(1, 3).Draw(random, "budget")
		k.allow(budget)
		audit := func() report.Report {
			r, opened := k.scheduled(nil)
			for _, key := range opened {
				if reads[key]++; reads[key] > 1 || len(opened) > budget {
					random.Fatalf("with a budget of %d, opened %q after %v", budget, opened, reads)
				}
			}
			return r
		}
		// The old files get their turn, even if new ones alone would take every budget.
		for unread := 0; unread < 2*len(old) && slices.ContainsFunc(old, func(key string) bool { return reads[key] == 0 }); unread++ {
			audit()
			k.groups(rapid.IntRange(0, 3).Draw(random, "new") * min(1, 14/len(k.versions)))
		}
		if slices.ContainsFunc(old, func(key string) bool { return reads[key] == 0 }) {
			random.Fatalf("of %q, only these were read: %v", old, reads)
		}
		for audit().Verified.UnreadFiles > 0 {
		}
		if len(reads) != len(k.versions) {
			random.Fatalf("%d of %d files were read", len(reads), len(k.versions))
		}
	})
}

func TestACorruptFileStaysReportedUntilItReadsWellOrIsNotLive(t *testing.T) {
	for name, mend := range map[string]func(k *keyed, key string, sound []byte){
		"put back":   func(k *keyed, key string, sound []byte) { k.put(key, sound) },
		"superseded": func(k *keyed, _ string, _ []byte) { k.write("UPSERT", "lima/g0005", "0005") },
	} {
		t.Run(name, func(t *testing.T) {
			k := newKeyed(t)
			key := k.groups(6)[5]
			sound := k.read(key)
			k.put(key, make([]byte, len(sound)))
			k.allow(1)
			expectCorrupt := func(fail func(string) error) {
				t.Helper()
				r, _ := k.scheduled(fail)
				k.says(k.expect(r, report.StatusDamaged, "corrupt-file critical").Findings[0], key)
			}
			expectCorrupt(nil)
			expectCorrupt(nil)
			k.previous = nil // as after a failed audit
			expectCorrupt(nil)
			k.memo = audit.Memo{}
			expectCorrupt(func(string) error { return storage.ErrAccessDenied })
			k.wait(time.Minute).put(key, bytes.Repeat([]byte{1}, len(sound)))
			expectCorrupt(nil)
			mend(k, key, sound)
			r, _ := k.scheduled(nil)
			k.expect(r, report.StatusHealthy)
		})
	}
}

func TestACorruptFileThatHasNotChangedIsReadOnceInARound(t *testing.T) {
	k := newKeyed(t)
	files := k.groups(2)
	k.put(files[1], make([]byte, len(k.read(files[1]))))
	k.allow(5)
	k.expectOpens(files...)
	k.expect(k.expectOpens(), report.StatusDamaged, "corrupt-file critical")
	k.wait(7 * day)
	k.expect(k.expectOpens(files...), report.StatusDamaged, "corrupt-file critical")
}

func TestAFileLargerThanTheBudgetIsReadInParts(t *testing.T) {
	k := newKeyed(t)
	keys := make([]string, 40_000)
	for i := range keys {
		keys[i] = fmt.Sprintf("%030d", i)
	}
	small, large := k.groups(1)[0], k.write("UPSERT", "oslo/large", keys...)
	k.settings.UniqueKeys, k.settings.VerifyMB = config.UniqueOff, 1.5
	first := k.expectOpens(large).Verified
	if first.Files != 0 || first.Bytes == 0 || first.Bytes > 3<<19 || first.UnreadFiles != 2 {
		t.Errorf("the first audit read %+v", first)
	}
	damaged := k.read(large)
	modified := k.Objects(large)[0].ModTime
	damaged[len(damaged)*9/10] ^= 1
	k.Put(large, damaged, modified)
	k.expectOpens(large)
	k.expect(k.expectOpens(large, small), report.StatusDamaged, "corrupt-file critical")
}

func TestColdAndDearFilesAreReadOnlyWhenAsked(t *testing.T) {
	k := newKeyed(t)
	files := k.groups(3)
	k.SetTier(files[0], storage.TierCostly)
	k.SetTier(files[2], storage.TierRestored)
	for _, r := range []report.Report{k.expectOpens(files[1]), k.expectOpens()} {
		equal(t, "unread files", r.Verified.UnreadFiles, 2)
		equal(t, "a note names the storage class", strings.Contains(fmt.Sprint(r.Notes), "2 files were not read, because their storage class"), true)
	}
	equal(t, "files that verify reads", k.verify(k, audit.Verify{}).Verified.Files, 3)
}

func TestAFailedReadOfContentsIsANoteAndIsMadeUpFor(t *testing.T) {
	for cause, says := range map[error]string{storage.ErrAccessDenied: "storage refused", errors.New("connection reset"): "connection reset", context.DeadlineExceeded: "deadline"} {
		k := newKeyed(t)
		files := k.groups(20)
		k.put(files[19], make([]byte, len(k.read(files[19]))))
		for range 2 {
			r, opened := k.scheduled(func(string) error { return cause })
			k.expect(r, report.StatusHealthy)
			if !strings.Contains(fmt.Sprint(r.Notes), says) || r.Verified.Files != 0 || r.Verified.UnreadFiles != 20 || len(opened) == 0 {
				t.Errorf("%v: %q, %+v", cause, r.Notes, r.Verified)
			}
		}
		k.scheduled(nil)
		r, _ := k.scheduled(nil)
		equal(t, "unread files", k.expect(r, report.StatusDamaged, "corrupt-file critical").Verified.UnreadFiles, 0)
	}
}

func TestAnOldPendingWriteDoesNotKeepFilesFromTheNextRound(t *testing.T) {
	k := newKeyed(t)
	k.beginWrite()
	files := k.groups(1)
	k.allow(1)
	k.scheduled(func(string) error { return storage.ErrAccessDenied })
	k.expectOpens(files...)
	k.expectOpens()
	k.wait(7 * day).expectOpens(files...)
}

func TestOneRefusedFileDoesNotHoldUpTheRound(t *testing.T) {
	k := newKeyed(t)
	files, read := k.groups(4), map[string]bool{}
	k.allow(1)
	for range files {
		_, opened := k.scheduled(func(key string) error { return map[string]error{files[3]: storage.ErrAccessDenied}[key] })
		read[opened[0]] = true
	}
	equal(t, "files tried", fmt.Sprint(slices.Sorted(maps.Keys(read))), fmt.Sprint(files))
	equal(t, "unread files", k.previous.Verified.UnreadFiles, 1)
}

func TestWithContentsOffNoDataFileIsOpened(t *testing.T) {
	k := newKeyed(t)
	k.groups(3)
	equal(t, "unread files", k.withoutContents().expectOpens().Verified.UnreadFiles, 3)
}

func TestAStalledServicesInputsAreReadFirstAndNamedAsItsCause(t *testing.T) {
	eachLayout(t, withPlans, func(t *testing.T, tb *table) {
		tb.withoutMetadata().wait(30 * day).settings.UniqueKeys = config.UniqueOff
		compaction := tb.timeline().Filter(func(i timeline.Instant) bool { return i.Action == timeline.ActionCompaction && !i.Done() })[0]
		inputs := must(timeline.ReadPlan[timeline.CompactionPlan](t.Context(), tb.timeline(), compaction)).Operations[0].Keys()
		stalledAlone := func(r report.Report) report.Finding {
			return r.Findings[slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Code == report.CodeServiceStalled })]
		}
		equal(t, "the cause, with sound inputs", stalledAlone(tb.full()).CausedBy, "")

		// As the oldest file, it would otherwise be the last to be read.
		input := tb.Objects(inputs[len(inputs)-1])[0]
		tb.Put(input.Key, make([]byte, input.Size), input.ModTime.Add(-day))
		tb.settings.VerifyMB = float64(tb.full().Storage.Live.Bytes) / (1 << 20)
		for i := range 130 { // more than one audit opens
			instant := tb.beginWrite()
			key := fmt.Sprintf("lima/new%d_0-1-1_%s.parquet", i, instant)
			tb.put(key, parquetOf(instant, key))
			tb.finish(instant, key)
		}
		full, _ := tb.scheduled(nil)
		equal(t, "the cause", stalledAlone(full).CausedBy, report.CodeCorruptFile)
		quick := tb.wait(time.Minute).quick()
		merged := stalledAlone(verdict.Merge(&quick, &full))
		equal(t, "the cause after a timeline audit", merged.CausedBy, report.CodeCorruptFile)
		tb.says(merged, input.Key, "Settle the corrupt file first")
	})
}

package archive_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"pgregory.net/rapid"

	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/filecache"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/storagetest"
)

const dir = "archive/"

type batch = []archivetest.Instant

func day(n int) string {
	return time.Date(2025, 1, n, 0, 0, 0, 0, time.UTC).Format("20060102150405") + "000"
}

func commit(n int, paths ...string) archivetest.Instant {
	var stats []timeline.WriteStat
	for _, path := range paths {
		stats = append(stats, timeline.WriteStat{Path: path})
	}
	return archivetest.Instant{Time: day(n), Action: timeline.ActionCommit, Commit: timeline.Commit{Stats: map[string][]timeline.WriteStat{"p": stats}}}
}

func rollback(n, target int, action string) archivetest.Instant {
	return archivetest.Instant{Time: day(n), Action: timeline.ActionRollback, Targets: []timeline.Ref{{Time: day(target), Action: action}}}
}

func storeOf(files map[string][]byte) *storagetest.Memory {
	store := storagetest.NewMemory()
	for name, data := range files {
		store.Put(dir+name, data, time.Time{})
	}
	return store
}

// dataFiles returns the names of an archive's files without its manifest, oldest first.
func dataFiles(files map[string][]byte) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return name == "_version_" || name == "manifest_1" })
}

func read(t testing.TB, store storage.Store, layout int, opts archive.Options) *archive.History {
	t.Helper()
	history, err := archive.Read(context.Background(), store, dir, layout, opts)
	if err != nil {
		t.Fatal(err)
	}
	return history
}

func bothLayouts(t *testing.T, test func(t *testing.T, layout int)) {
	for _, layout := range []int{1, 2} {
		t.Run(fmt.Sprint("layout ", layout), func(t *testing.T) { test(t, layout) })
	}
}

func TestARetriedServiceIsNotRolledBack(t *testing.T) {
	bothLayouts(t, func(t *testing.T, layout int) {
		files := archivetest.Files(layout,
			batch{commit(1)},
			batch{commit(2)}, // a compaction, on its second attempt
			batch{commit(4), commit(9), rollback(3, 2, "compaction"), rollback(6, 5, "replacecommit"), rollback(8, 7, "deltacommit")})
		history := read(t, storeOf(files), layout, archive.Options{})
		if want := map[string]string{day(5): day(6), day(7): day(8)}; !history.Complete || !maps.Equal(history.RolledBack, want) {
			t.Errorf("whole archive: %+v", history)
		}
		delete(files, dataFiles(files)[1])
		history = read(t, storeOf(files), layout, archive.Options{})
		if !history.Complete || len(history.Committed) != 3 || history.RolledBack[day(2)] != "" || history.RolledBack[day(7)] == "" {
			t.Errorf("with the compaction's file pruned: %+v", history)
		}
	})
}

func TestPruningTheNewestFileCoversNothingAfterTheRest(t *testing.T) {
	bothLayouts(t, func(t *testing.T, layout int) {
		files := archivetest.Files(layout, batch{commit(1)}, batch{commit(3)})
		whole := read(t, storeOf(files), layout, archive.Options{})
		delete(files, dataFiles(files)[1])
		if pruned := read(t, storeOf(files), layout, archive.Options{}); !whole.Covers(day(2)) || pruned.Covers(day(2)) {
			t.Errorf("whole: %+v, pruned: %+v", whole, pruned)
		}
	})
}

func TestCleansAreCompleteOnlyIfAllAreRead(t *testing.T) {
	bothLayouts(t, func(t *testing.T, layout int) {
		clean := func(n int, name string) archivetest.Instant {
			return archivetest.Instant{Time: day(n), Action: timeline.ActionClean, Cleaned: map[string][]string{"p": {name}}}
		}
		files := archivetest.Files(layout, batch{clean(1, "early"), commit(2), clean(3, "a")}, batch{clean(4, "b")})
		for _, want := range [][]string{{"p/b", "p/a"}, {"p/b"}} {
			var got []string
			complete, err := archive.Cleans(t.Context(), storeOf(files), dir, layout, archive.Options{Since: day(2)}, func(c *timeline.Clean) {
				got = append(got, c.Keys()...)
			})
			if err != nil || complete != (len(want) == 2) || !slices.Equal(got, want) {
				t.Errorf("got %q, want %q; complete %v, error %v", got, want, complete, err)
			}
			files[dataFiles(files)[0]] = []byte("something else")
		}
	})
}

func TestAnAbsentArchiveIsEmpty(t *testing.T) {
	bothLayouts(t, func(t *testing.T, layout int) {
		if history := read(t, storeOf(nil), layout, archive.Options{}); !history.Complete || len(history.Committed) > 0 {
			t.Errorf("%+v", history)
		}
	})
}

func TestOnlyWhatIsNeededIsRead(t *testing.T) {
	bothLayouts(t, func(t *testing.T, layout int) {
		var batches []batch
		for n := 1; n <= 9; n++ {
			batches = append(batches, batch{commit(10 * n)})
		}
		files := archivetest.Files(layout, batches...)
		memory := storeOf(files)
		for i, name := range dataFiles(files) {
			archived, _ := timeline.Date(day(10*i+11), time.UTC)
			memory.Put(dir+name, files[name], archived)
		}
		store, manifestReads := storagetest.Count(memory), 2*(layout-1)
		opts := archive.Options{Since: day(80), Cache: filecache.New(1 << 20).For("table")}
		for _, want := range []int{3, 0} { // the second time, from the cache
			store.Reset()
			if history := read(t, store, layout, opts); !history.Complete || len(history.Committed) != 2 || store.Gets() != want+manifestReads {
				t.Errorf("%d reads, want %d: %+v", store.Gets(), want+manifestReads, history)
			}
		}
		history := read(t, store, layout, archive.Options{MaxBytes: map[int]int64{1: 4000, 2: 600}[layout]})
		if history.Complete || !errors.Is(history.Problems[0], storage.ErrTooLarge) || history.Committed[day(90)] == "" || history.Committed[day(10)] != "" {
			t.Errorf("within a limit: %+v", history)
		}
	})
}

func TestCommitMetadataIsLeftOnStorage(t *testing.T) {
	instants := batch{rollback(2, 1, "commit")}
	for n := 3; n < 40; n++ {
		instants = append(instants, commit(n, strings.Repeat("x", 300<<10)))
	}
	store := storeOf(archivetest.Files(2, instants))
	opts := archive.Options{MaxBytes: 1 << 20} // of 11 MB
	if history := read(t, store, 2, opts); !history.Complete || len(history.Committed) != 37 || len(history.RolledBack) != 1 {
		t.Errorf("%+v", history)
	}
	if commits, err := archive.Commits(t.Context(), store, dir, 2, []string{day(20)}, opts); err != nil || len(commits) != 1 {
		t.Errorf("%d commits, error %v", len(commits), err)
	}
}

func TestAnyArchiveReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var instants batch
		committed, rolledBack, replaced := map[string]timeline.Action{}, map[string]string{}, map[string]map[string]string{}
		for n := range rapid.IntRange(1, 40).Draw(t, "instants") {
			instant := commit(2*n+2, fmt.Sprint("file", n))
			instant.Action = rapid.SampledFrom([]timeline.Action{"commit", "deltacommit", "replacecommit", "rollback", "clean"}).Draw(t, "action")
			switch instant.Action {
			case timeline.ActionRollback:
				instant = rollback(2*n+2, 2*n+1, "commit")
				rolledBack[day(2*n+1)] = instant.Time
			case timeline.ActionReplaceCommit:
				instant.Commit.Replaced = map[string][]string{instant.Time: {"id"}}
				replaced[instant.Time] = map[string]string{"id": instant.Time}
			}
			if instant.Action.WritesData() {
				committed[instant.Time] = instant.Action
			}
			instants = append(instants, instant)
		}
		layout := rapid.IntRange(1, 2).Draw(t, "layout")
		files := archivetest.Files(layout, instants)
		name := dataFiles(files)[0]
		if layout == 2 {
			codec := rapid.SampledFrom([]compress.Codec{&parquet.Uncompressed, &parquet.Gzip, &parquet.Snappy, &parquet.Zstd}).Draw(t, "codec")
			files[name] = archivetest.Parquet(instants, parquet.Compression(codec),
				parquet.PageBufferSize(rapid.IntRange(500, 5000).Draw(t, "page")), parquet.MaxRowsPerRowGroup(rapid.Int64Range(10, 50).Draw(t, "group")))
		}
		store := storeOf(files)
		got, err := archive.Read(context.Background(), store, dir, layout, archive.Options{})
		if err != nil || !got.Complete || !maps.Equal(got.Committed, committed) || !maps.Equal(got.RolledBack, rolledBack) || !cmp.Equal(got.Replaced, replaced) {
			t.Fatalf("%+v, error %v", got, err)
		}
		one := rapid.SampledFrom(instants).Draw(t, "one")
		commits, err := archive.Commits(context.Background(), store, dir, layout, []string{one.Time}, archive.Options{})
		if err != nil || one.Action.WritesData() != (len(commits) == 1) || len(commits) == 1 && !cmp.Equal(commits[one.Time].Stats, one.Commit.Stats, cmpopts.EquateEmpty()) {
			t.Fatalf("commits %+v, error %v", commits, err)
		}
		store.Put(dir+name, files[name][:rapid.IntRange(6, len(files[name])-1).Draw(t, "cut")], time.Time{})
		if got, err = archive.Read(context.Background(), store, dir, layout, archive.Options{}); err != nil || got.Complete || !errors.Is(got.Problems[0], hudi.ErrCorrupt) {
			t.Fatalf("cut short: %+v, error %v", got, err)
		}
	})
}

func TestASelfInflatingPageIsRefused(t *testing.T) {
	bomb := commit(1, strings.Repeat("x", 8<<20))
	bomb.Action = timeline.ActionReplaceCommit
	files := archivetest.Files(2, batch{commit(1)})
	files[dataFiles(files)[0]] = archivetest.Parquet(batch{bomb}, parquet.Compression(&parquet.Gzip))
	if history := read(t, storeOf(files), 2, archive.Options{MaxBytes: 1 << 20}); history.Complete || !errors.Is(history.Problems[0], storage.ErrTooLarge) {
		t.Errorf("%+v", history)
	}
}

func TestUnreadableStorageIsAnError(t *testing.T) {
	bothLayouts(t, func(t *testing.T, layout int) {
		files := archivetest.Files(layout, batch{commit(1)})
		for name := range files {
			store := storagetest.Failing(storeOf(files), dir+name, storage.ErrAccessDenied)
			if _, err := archive.Read(t.Context(), store, dir, layout, archive.Options{}); !errors.Is(err, storage.ErrAccessDenied) {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

func TestManifests(t *testing.T) {
	files := archivetest.Files(2, batch{commit(1)})
	files["manifest_2"] = []byte("{ not yet current")
	for _, name := range []string{"manifest_2.5b1f0a9c", "manifest_2.tmp", ".manifest_1.crc", "notes.txt", day(2) + "_" + day(3) + "_0.parquet"} {
		files[name] = []byte("x")
	}
	history := read(t, storeOf(files), 2, archive.Options{})
	if !history.Complete || len(history.Committed) != 1 || !slices.Equal(history.Strays, []string{dir + "manifest_2.5b1f0a9c"}) {
		t.Errorf("%+v", history)
	}
	delete(files, "_version_")
	if history := read(t, storeOf(files), 2, archive.Options{}); history.Complete || !errors.Is(history.Problems[0], hudi.ErrCorrupt) {
		t.Errorf("without a version file: %+v", history)
	}
}

func TestArchivesThatHudiWrote(t *testing.T) {
	corpus := os.Getenv("HUDI_CORPUS")
	if corpus == "" {
		t.Skip("HUDI_CORPUS is not set")
	}
	layouts := map[int]int{}
	err := folder.New(corpus).List(t.Context(), "", func(object storage.Object) error {
		at, name := path.Split(object.Key)
		layout := map[string]int{".commits_.archive.1_1-0-1": 1, "_version_": 2}[name]
		if layout == 0 || strings.Contains(at, "archived_timeline") { // a unit test made that one, with no metadata
			return nil
		}
		layouts[layout]++
		history, err := archive.Read(t.Context(), folder.New(corpus), at, layout, archive.Options{})
		if err != nil {
			return err
		}
		commits, err := archive.Commits(t.Context(), folder.New(corpus), at, layout, slices.Collect(maps.Keys(history.Committed)), archive.Options{})
		written := 0
		for instant, commit := range commits {
			for _, stats := range commit.Stats {
				written += len(stats)
			}
			if layout == 2 && history.CompletionTime[instant] < instant {
				t.Errorf("%s: %s completed at %q", at, instant, history.CompletionTime[instant])
			}
		}
		if err != nil || !history.Complete || len(commits) != len(history.Committed) || written == 0 {
			t.Errorf("%s: %d commits of %+v, error %v", at, len(commits), history, err)
		}
		return nil
	})
	if err != nil || len(layouts) != 2 {
		t.Errorf("archives by layout: %v, error %v", layouts, err)
	}
}

func TestBundledArchives(t *testing.T) {
	for name, want := range map[string]struct{ rollback, overwrite bool }{
		"long-cow-v6": {overwrite: true}, "long-cow-v9": {overwrite: true}, "long-mor-v6": {}, "long-mor-v8": {rollback: true},
	} {
		store := folder.New(fixturetest.Table(t, name, time.Time{}))
		props, err := hudi.ReadProperties(t.Context(), store)
		if err != nil {
			t.Fatal(err)
		}
		h, err := archive.Read(t.Context(), store, props.ArchiveDir(), props.Layout(), archive.Options{})
		if err != nil || !h.Complete || len(h.Committed) < 5 || want.rollback != (len(h.RolledBack) > 0) || want.overwrite != (len(h.Replaced) > 0) || len(h.Retryable) > 0 {
			t.Errorf("%s: %+v, error %v", name, h, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	instants := batch{commit(1, "a"), rollback(3, 2, "commit")}
	f.Add(archivetest.Log(instants))
	f.Add(archivetest.Parquet(instants))
	f.Add(archivetest.Parquet(instants, parquet.Compression(&parquet.Snappy)))
	archives := map[int]map[string][]byte{1: archivetest.Files(1, instants), 2: archivetest.Files(2, instants)}
	f.Fuzz(func(t *testing.T, data []byte) {
		layout := 1
		if bytes.HasPrefix(data, []byte("PAR1")) {
			layout = 2
		}
		store := storeOf(archives[layout])
		store.Put(dir+dataFiles(archives[layout])[0], data, time.Time{})
		read(t, store, layout, archive.Options{MaxBytes: 1 << 20})
		if _, err := archive.Commits(t.Context(), store, dir, layout, []string{day(1)}, archive.Options{MaxBytes: 1 << 20}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestFilesThatStorageWillNotServeAreNotAskedForAgainAndAgain(t *testing.T) {
	const cold = 200
	var batches []batch
	for n := range cold {
		batches = append(batches, batch{commit(n + 1)})
	}
	files := archivetest.Files(1, batches...)
	store := storeOf(files)
	for name := range files {
		store.SetTier(dir+name, storage.TierArchived)
	}
	counter := storagetest.Count(store)
	if problems := read(t, counter, 1, archive.Options{}).Problems; len(problems) != cold || !errors.Is(problems[0], storage.ErrArchived) || counter.Gets() > cold {
		t.Errorf("%d problems and %d requests for %d files", len(problems), counter.Gets(), cold)
	}
}

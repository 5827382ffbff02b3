package timeline_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/filecache"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

func build(names ...string) *timeline.Timeline {
	objects := make([]storage.Object, len(names))
	for i, name := range names {
		objects[i].Key = hudi.MetaDir + name
	}
	return timeline.New(nil, objects, nil)
}

func TestFilesFoldIntoInstantsInAnyOrder(t *testing.T) {
	names := strings.Fields(`
		01.commit.requested 01.inflight 01.commit 01.savepoint.inflight 01.savepoint 01.clean
		02.compaction.requested 02.compaction.inflight 02_09.commit
		03.logcompaction.requested 03.deltacommit 04.clustering.requested 04.clustering.inflight
		05.inflight 06.rollback.requested 06001.compaction.requested 07.teleport.requested
		hoodie.properties 08.commit.bak 08.txt 08_09.commit.requested .08.commit.crc 08.compaction`)
	want := []string{
		"01 clean completed clean", "01 commit completed commit", "01 savepoint completed savepoint",
		"02 commit completed compaction", "03 deltacommit completed logcompaction", "04 clustering inflight clustering",
		"05 commit inflight commit", "06 rollback requested rollback", "06001 compaction requested compaction",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		active := build(names...)
		var got []string
		for _, i := range active.Instants {
			got = append(got, fmt.Sprint(i.Time, " ", i.Action, " ", i.State, " ", i.Planned))
		}
		if !slices.Equal(got, want) || !slices.Equal(active.Unknown, []string{".hoodie/07.teleport.requested"}) {
			t.Fatalf("%q: got %q, unknown %q", names, got, active.Unknown)
		}
	}
}

func TestStart(t *testing.T) {
	for names, want := range map[string]string{
		"1.inflight 2.clean": "", "1.inflight 2.commit": "2", "1.compaction.requested 2.deltacommit": "1",
		"1.commit 1.savepoint 5.commit": "5", "1.commit 1.savepoint": "1",
	} {
		if got := build(strings.Fields(names)...).Start(); got != want {
			t.Errorf("%s: got %q, want %q", names, got, want)
		}
	}
}

func TestTheCacheKeepsTablesAndRewrittenFilesApart(t *testing.T) {
	cache := filecache.New(1 << 20)
	read := func(table, operation string, modified int64) string {
		store := storagetest.NewMemory()
		store.Put("1.commit", []byte(`{"operationType":"`+operation+`"}`), time.Unix(modified, 0))
		active := timeline.New(store, store.Objects(""), cache.For(table))
		commit, err := timeline.Read[timeline.Commit](t.Context(), active, active.Instants[0])
		if err != nil {
			t.Fatal(err)
		}
		return commit.Operation
	}
	if got := read("a", "1", 0) + read("a", "2", 0) + read("b", "3", 0) + read("a", "4", 1); got != "1134" {
		t.Errorf("got %s", got)
	}
}

func TestAnOversizedPlanIsNotOpened(t *testing.T) {
	active := timeline.New(nil, []storage.Object{{Key: "1.compaction.requested", Size: timeline.MaxPlanBytes + 1}}, nil)
	if _, err := timeline.ReadPlan[timeline.CompactionPlan](t.Context(), active, active.Instants[0]); !errors.Is(err, storage.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestASelfInflatingInstantIsCorrupt(t *testing.T) {
	var file bytes.Buffer
	schema := avro.MustParse(`{"type":"record","name":"r","fields":[{"name":"operationType","type":"string"}]}`)
	writer, err := ocf.NewWriter(&file, schema, ocf.WithCodec(ocf.DeflateCodec(1)))
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(writer.Encode(map[string]any{"operationType": strings.Repeat("a", 4<<20)}), writer.Close()); err != nil {
		t.Fatal(err)
	}
	if err := timeline.Decode(file.Bytes(), new(timeline.Commit)); !errors.Is(err, hudi.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

var commit = archivetest.Instant{Action: timeline.ActionCommit, Commit: timeline.Commit{Stats: map[string][]timeline.WriteStat{"a": {{Path: "a/b", Size: 1}}}}}.Content()

func TestEveryTruncatedInstantIsCorrupt(t *testing.T) {
	for size := range len(commit) {
		if err := timeline.Decode(commit[:size], new(timeline.Commit)); !errors.Is(err, hudi.ErrCorrupt) {
			t.Fatalf("%d of %d bytes: got %v", size, len(commit), err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(commit)
	f.Add([]byte(`{"partitionToWriteStats":{"":[{"path":null}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, content := range []any{new(timeline.Commit), new(timeline.Clean), new(timeline.ReplacePlan)} {
			if err := timeline.Decode(data, content); err != nil && !errors.Is(err, hudi.ErrCorrupt) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func FuzzParseName(f *testing.F) {
	f.Add("1_2.commit")
	f.Add("1.clean.inflight")
	f.Fuzz(func(t *testing.T, file string) {
		name, ok := timeline.ParseName(file)
		if ok && (!strings.HasPrefix(file, name.Time) || name.Action == "" || name.CompletionTime != "" && name.State != timeline.Completed) {
			t.Errorf("%q parsed as %+v", file, name)
		}
	})
}

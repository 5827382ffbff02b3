package ledger

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
)

func TestPackedFilesAnswerAsAMapWould(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		instant := func() string { return pick("20260101000000001", "20260101000000002", "20260101000000002001", "001") }
		name := func() string {
			id, at := pick("5f3c9a1e-77b0-4c1d-9e2f-0a1b2c3d4e5f-0", "00000001-a", "é"), instant()
			return pick(id+"_0-1-2_"+at+".parquet", id+"_10-1-2_"+at+".orc", "."+id+"_"+at+".log.1_0-1-2", "."+id+"_"+at+".log.2",
				"."+id+"_"+at+".log.1_0-1-2.cdc", "part-00000-"+at+".snappy.parquet", id, "."+id)
		}
		key := func() string { return pick("", "a/", "a/b=1/") + name() }
		var files Files
		want := map[string]Written{}
		for range 200 {
			key, written := key(), Written{Instant: instant(), Previous: pick("null", "", instant()), BaseFile: pick("", name())}
			for _, figure := range written.figures() {
				*figure = random.Int64N(3) * (random.Int64()>>random.IntN(64) - 1)
			}
			files.add(key, written)
			if earlier, found := want[key]; found {
				written = earlier.and(written)
			}
			want[key] = written
		}
		if got := maps.Collect(files.All()); !maps.Equal(got, want) {
			t.Fatalf("seed %d: got %v\nwant %v", seed, got, want)
		}
		for range 200 {
			key := key()
			written, found := want[key]
			if got, want := fmt.Sprint(files.Get(key)), fmt.Sprint(written, found); got != want {
				t.Fatalf("seed %d: %s is %s, want %s", seed, key, got, want)
			}
		}
	}
}

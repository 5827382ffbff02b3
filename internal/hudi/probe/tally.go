package probe

import (
	"context"
	"runtime"
	"slices"
	"sync"
)

// maxSuspects bounds the repeated hashes whose real keys are compared.
const maxSuspects = 50_000

// shards split the hashes, so that each part is settled within a core's cache, and on every core.
const shards = 64

// tally counts repeated hashes, in eight bytes for each distinct one.
type tally struct {
	adding sync.Mutex
	hashes [shards][]uint64

	counting sync.Mutex
	// surplus counts all repeats, and suspects those of the first hashes that had any.
	surplus  int64
	suspects map[uint64]int64
}

func newTally(capacity int64) *tally {
	t := &tally{suspects: map[uint64]int64{}}
	for shard := range t.hashes {
		t.hashes[shard] = make([]uint64, 0, capacity/shards)
	}
	return t
}

func (t *tally) add(batch []uint64) {
	t.adding.Lock()
	defer t.adding.Unlock()
	for _, hash := range batch {
		shard := &t.hashes[hash>>40%shards]
		if len(*shard) == cap(*shard) {
			// One key can have more copies than there is room for. Else the estimate was low, and the room grows.
			*shard = t.settle(*shard)
			*shard = slices.Grow(*shard, len(*shard)/4)
		}
		*shard = append(*shard, hash)
	}
}

// finish counts the repeats that are left, and makes room for other hashes.
func (t *tally) finish(ctx context.Context) error {
	return each(ctx, runtime.GOMAXPROCS(0), shards, func(_ context.Context, shard int) error {
		t.hashes[shard] = t.settle(t.hashes[shard])[:0]
		return nil
	})
}

// settle counts the repeats, and keeps one of each hash.
func (t *tally) settle(hashes []uint64) []uint64 {
	doubtful := hashes[siftUnique(hashes):]
	slices.Sort(doubtful)
	t.counting.Lock()
	defer t.counting.Unlock()
	for i := 1; i < len(doubtful); i++ {
		if hash := doubtful[i]; hash == doubtful[i-1] {
			t.surplus++
			if len(t.suspects) < maxSuspects || t.suspects[hash] > 0 {
				t.suspects[hash]++
			}
		}
	}
	return hashes[:len(hashes)-len(doubtful)+len(slices.Compact(doubtful))]
}

// siftUnique moves most of the hashes that have no equal to the front, and returns how many. That is several times faster than sorting all.
func siftUnique(hashes []uint64) (unique int) {
	// Each word has 32 slots: a low bit for one that is taken, and a high bit for one that is taken twice.
	words := make([]uint64, len(hashes)/4+1)
	slot := func(hash uint64) (*uint64, uint64) {
		return &words[uint64(uint32(hash))*uint64(len(words))>>32], 1 << (hash >> 32 % 32)
	}
	for _, hash := range hashes {
		word, bit := slot(hash)
		*word |= *word&bit<<32 | bit
	}
	for i, hash := range hashes {
		if word, bit := slot(hash); *word&(bit<<32) == 0 {
			hashes[i], hashes[unique] = hashes[unique], hash
			unique++
		}
	}
	return unique
}

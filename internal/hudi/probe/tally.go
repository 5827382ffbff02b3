package probe

import (
	"slices"
	"sync"
)

// maxSuspects bounds the repeated hashes whose real keys are compared.
const maxSuspects = 50_000

// tally counts repeated hashes, in eight bytes for each distinct one.
type tally struct {
	mu     sync.Mutex
	hashes []uint64
	// surplus counts all repeats, and suspects those of the first hashes that had any.
	surplus  int64
	suspects map[uint64]int64
}

func newTally(capacity int64) *tally {
	return &tally{hashes: make([]uint64, 0, capacity), suspects: map[uint64]int64{}}
}

func (t *tally) add(batch []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.hashes)+len(batch) > cap(t.hashes) {
		// One key can have more copies than there is room for. Else the estimate was low, and the room grows.
		t.settle()
		t.hashes = slices.Grow(t.hashes, len(t.hashes)/4)
	}
	t.hashes = append(t.hashes, batch...)
}

// settle counts the repeats, and keeps one of each hash.
func (t *tally) settle() {
	doubtful := t.hashes[siftUnique(t.hashes):]
	slices.Sort(doubtful)
	for i := 1; i < len(doubtful); i++ {
		if hash := doubtful[i]; hash == doubtful[i-1] {
			t.surplus++
			if len(t.suspects) < maxSuspects || t.suspects[hash] > 0 {
				t.suspects[hash]++
			}
		}
	}
	t.hashes = t.hashes[:len(t.hashes)-len(doubtful)+len(slices.Compact(doubtful))]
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

package inventory

import (
	"cmp"
	"container/heap"
	"context"
	"slices"

	"hudi-sentinel/internal/storage"
)

// batchObjects is how many objects are held unpacked, to be sorted.
const batchObjects = 1 << 15

// collect takes objects in whatever order list gives them. It packs
// them in sorted batches and merges those at the end.
func collect(ctx context.Context, meter *meter, list func(visit func(storage.Object) error) error) (sequence, error) {
	var (
		batch        []storage.Object
		batches      []sequence
		count, bytes int64
	)
	pack := func() error {
		slices.SortFunc(batch, func(a, b storage.Object) int { return cmp.Compare(a.Key, b.Key) })
		var packed sequence
		packed.add(slices.CompactFunc(batch, func(a, b storage.Object) bool { return a.Key == b.Key }))
		batch, batches, bytes = batch[:0], append(batches, packed), bytes+packed.bytes
		return meter.record(count, bytes)
	}
	err := list(func(object storage.Object) error {
		if _, skip := meter.skipped(object.Key); skip {
			return nil
		}
		batch, count = append(batch, object), count+1
		switch {
		case len(batch) == batchObjects:
			return pack()
		case count%1000 == 0:
			return meter.record(count, bytes)
		default:
			return nil
		}
	})
	if err = cmp.Or(err, pack()); err != nil {
		return sequence{}, err
	}
	if len(batches) == 1 {
		return batches[0], nil
	}
	return merge(ctx, batches)
}

// merge empties batches as it goes, so that nothing is held twice.
func merge(ctx context.Context, batches []sequence) (sequence, error) {
	var sources readers
	for _, batch := range batches {
		if r := (&reader{blocks: batch.blocks}); advanceFreeing(r) {
			sources = append(sources, r)
		}
	}
	heap.Init(&sources)
	var merged sequence
	var chunk []storage.Object
	for len(sources) > 0 {
		if n := len(chunk); n == 0 || chunk[n-1].Key != string(sources[0].key) {
			if n == 32*blockObjects {
				if err := ctx.Err(); err != nil {
					return sequence{}, err
				}
				merged.add(chunk)
				chunk = chunk[:0]
			}
			chunk = append(chunk, sources[0].object())
		}
		if advanceFreeing(sources[0]) {
			heap.Fix(&sources, 0)
		} else {
			heap.Pop(&sources)
		}
	}
	merged.add(chunk)
	return merged, nil
}

func advanceFreeing(r *reader) bool {
	before := r.blocks
	ok := r.next()
	clear(before[:len(before)-len(r.blocks)])
	return ok
}

// readers is a heap with the least key on top.
type readers []*reader

func (h readers) Len() int           { return len(h) }
func (h readers) Less(i, j int) bool { return string(h[i].key) < string(h[j].key) }
func (h readers) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *readers) Push(r any)        { *h = append(*h, r.(*reader)) }

func (h *readers) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

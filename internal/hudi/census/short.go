package census

import (
	"context"
	"maps"
	"slices"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/storage"
)

// Flink adds up the sizes of all its flushes into one file, so a file can be
// shorter than recorded and still whole. Only its end can tell.

// smallestBase is less than the frame of any base file's format.
const smallestBase = 12

type shortFile struct {
	storage.Object
	instant string
	// listedSize is the metadata table's, if that is larger too.
	listedSize int64
	// mayBeWhole is false where the recorded size can be trusted.
	mayBeWhole bool
}

func (w *walker) noteShort(object storage.Object, instant string, listedSize int64) {
	known, seen := w.short[object.Key]
	_, file := ledger.Identify(object.Key)
	// Old releases of any writer add up a log's sizes in the metadata table.
	summed := w.Flink() || file.Kind == hudi.Log && listedSize > 0 && (!seen || known.mayBeWhole)
	w.short[object.Key] = shortFile{object, instant, max(listedSize, known.listedSize), summed && object.Size >= smallestBase}
}

// confirmShort asks for the end of each file that may be whole, unless an earlier audit found it so.
func (w *walker) confirmShort(ctx context.Context) error {
	keys, cut := slices.Sorted(maps.Keys(w.short)), map[string]bool{}
	var doubtful []storage.Object
	for _, key := range keys {
		file := w.short[key]
		readBefore := !file.ModTime.IsZero() && file.ModTime.Before(w.EndsReadUntil) && !w.WasLost(key)
		if cut[key] = !file.mayBeWhole; file.mayBeWhole && !file.Archived() && !readBefore {
			doubtful = append(doubtful, file.Object)
		}
	}
	ends, err := w.Ends(ctx, doubtful)
	if err != nil {
		return err
	}
	for i, end := range ends {
		cut[doubtful[i].Key] = !end.Whole && !end.Gone // one that is gone was superseded and cleaned since the listing
	}
	for _, key := range keys {
		file := w.short[key]
		if cut[key] {
			w.lose(LostFile{Key: key, Instant: file.instant, Size: file.Size, CutShort: true})
		}
		if drift := w.census.Drift; file.listedSize > 0 && drift != nil && drift.Corrupt == nil {
			pick(cut[key], &drift.ResizedLive, &drift.Overstated).add(key, file.Size, file.instant)
		}
	}
	return nil
}

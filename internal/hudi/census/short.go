package census

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/liveness"
	"hudi-sentinel/internal/hudi/ranged"
	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/storage"
)

// Flink adds up the sizes of all its flushes into one file, so a file can be
// shorter than recorded and still whole. Only its end can tell.

const (
	concurrentReads = 16
	// smallestBase is less than the frame of any base file's format.
	smallestBase = 12
)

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

// confirmShort reads the end of each file that may be whole, unless an earlier audit found it so.
func (w *walker) confirmShort(ctx context.Context) error {
	keys := slices.Sorted(maps.Keys(w.short))
	cut := make([]bool, len(keys))
	group, ctx := parallel.NewGroup(ctx, concurrentReads)
	for i, key := range keys {
		file := w.short[key]
		if cut[i] = !file.mayBeWhole; cut[i] || file.Archived() || !file.ModTime.IsZero() && file.ModTime.Before(w.EndsReadUntil) && !w.WasLost(key) {
			continue
		}
		group.Go(func() error {
			whole, err := w.endsWhole(ctx, file.Object)
			if errors.Is(err, storage.ErrNotFound) {
				return nil // superseded and cleaned since the listing
			}
			cut[i] = !whole
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, key := range keys {
		file := w.short[key]
		if cut[i] {
			w.lose(LostFile{Key: key, Instant: file.instant, Size: file.Size, CutShort: true})
		}
		if drift := w.census.Drift; file.listedSize > 0 && drift != nil && drift.Corrupt == nil {
			pick(cut[i], &drift.ResizedLive, &drift.Overstated).add(key, file.Size, file.instant)
		}
	}
	return nil
}

func (w *walker) endsWhole(ctx context.Context, object storage.Object) (bool, error) {
	if _, file := ledger.Identify(object.Key); file.Kind == hudi.Log {
		last, err := liveness.LastBlock(ctx, w.Store, object)
		return last.Instant != "", err
	}
	const magic = "PAR1"
	if !strings.HasSuffix(object.Key, ".parquet") {
		return false, nil
	}
	end, err := ranged.Read(ctx, w.Store, object.Key, object.Size-int64(len(magic)), int64(len(magic)))
	return string(end) == magic || string(end) == "PARE", err // the second ends an encrypted file
}

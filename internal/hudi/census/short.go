package census

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/liveness"
	"hudi-sentinel/internal/storage"
)

// Flink adds up the sizes of all its flushes into one file, so a file can be
// shorter than recorded and still whole. Only its end can tell.

const (
	maxShortFiles  = 10_000
	maxEndsChecked = 200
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
	short := shortFile{object, instant, max(listedSize, known.listedSize), summed && object.Size > 0}
	if seen || !short.mayBeWhole || len(w.short) < maxShortFiles || slices.Contains(w.Suspects, object.Key) {
		w.short[object.Key] = short
	}
}

// confirmShort checks the newest files and the suspects. The others are taken for whole if all of those were.
func (w *walker) confirmShort(ctx context.Context) error {
	files := slices.SortedFunc(maps.Values(w.short), func(a, b shortFile) int {
		return cmp.Or(b.ModTime.Compare(a.ModTime), strings.Compare(a.Key, b.Key))
	})
	drift, checked, anyCut := w.census.Drift, 0, false
	for _, file := range files {
		cut := !file.mayBeWhole || anyCut
		if file.mayBeWhole && (checked < maxEndsChecked || slices.Contains(w.Suspects, file.Key)) {
			checked++
			whole, err := w.endsWhole(ctx, file.Object)
			if errors.Is(err, storage.ErrNotFound) {
				continue // superseded and cleaned since the listing
			}
			if err != nil {
				return err
			}
			cut, anyCut = !whole, anyCut || !whole
		}
		if cut {
			w.census.Missing.add(file.Key, file.Size, file.instant)
		}
		if file.listedSize > 0 && drift != nil && drift.Corrupt == nil {
			pick(cut, &drift.ResizedLive, &drift.Overstated).add(file.Key, file.Size, file.instant)
		}
	}
	return nil
}

func (w *walker) endsWhole(ctx context.Context, object storage.Object) (bool, error) {
	if _, file := ledger.Identify(object.Key); file.Kind == hudi.Log {
		last, err := liveness.LastBlock(ctx, w.Store, object)
		return last.Instant != "", err
	}
	const magic, smallestParquet = "PAR1", 12
	if !strings.HasSuffix(object.Key, ".parquet") || object.Size < smallestParquet {
		return false, nil
	}
	body, err := w.Store.Open(ctx, object.Key, object.Size-int64(len(magic)), -1)
	if err != nil {
		return false, err
	}
	defer body.Close()
	end, err := io.ReadAll(io.LimitReader(body, int64(len(magic))))
	return string(end) == magic || string(end) == "PARE", err // the second ends an encrypted file
}

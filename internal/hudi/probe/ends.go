package probe

import (
	"context"
	"errors"
	"path"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/hudi/parquet"
	"hudi-sentinel/internal/hudi/ranged"
	"hudi-sentinel/internal/storage"
)

// End is how a file ends.
type End struct {
	// Whole is true of a Parquet file or a log that ends as its format does.
	Whole bool
	// Last is the header of a log's last block, which names its latest writer. That of an empty, torn or corrupt log names none.
	Last logfile.Block
	// Gone says that the file was deleted since the listing.
	Gone bool
}

// Ends reads the end of each file, with a few small requests.
func (p Prober) Ends(ctx context.Context, files []storage.Object) ([]End, error) {
	const workers = 16
	ends := make([]End, len(files))
	err := each(ctx, workers, len(files), func(ctx context.Context, i int) (err error) {
		if ends[i], err = p.end(ctx, files[i]); errors.Is(err, storage.ErrNotFound) {
			ends[i], err = End{Gone: true}, nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return ends, nil
}

func (p Prober) end(ctx context.Context, file storage.Object) (End, error) {
	if path.Ext(file.Key) == ".parquet" {
		size := int64(len(parquet.Magic))
		end, err := ranged.Read(ctx, p.Store, file.Key, file.Size-size, size)
		return End{Whole: string(end) == parquet.Magic || string(end) == parquet.EncryptedMagic}, err
	}
	if name, _ := hudi.ParseDataFile(path.Base(file.Key)); name.Kind != hudi.Log {
		return End{}, nil
	}
	blocks, err := logfile.Headers(ctx, p.Store, file)
	switch {
	case errors.Is(err, hudi.ErrCorrupt) || errors.Is(err, storage.ErrTooLarge):
		return End{}, nil
	case err != nil || len(blocks) == 0:
		return End{}, err
	default:
		last := blocks[len(blocks)-1]
		return End{Whole: last.Instant != "", Last: last}, nil
	}
}

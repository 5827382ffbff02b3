// Package probe reads the contents of data files, to find those that a query could not.
package probe

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/storage"
)

// File is a data file, with what its commits say of it.
type File struct {
	storage.Object
	// Rows and Deletes are what it must hold, if Counted. A log may hold more, from a retried task.
	Rows, Deletes int64
	Counted       bool
	// CommittedBytes is how much of a log's start completed commits cover. Damage beyond that loses no row.
	CommittedBytes int64
}

// Fault is a file that is corrupt, or that could not be checked.
type Fault struct {
	File
	Err error
}

// Result is what was read. Its lists are sorted by key.
type Result struct {
	// Files, Bytes and Rows are those of the files that were checked, sound or not.
	Files       int
	Bytes, Rows int64
	Corrupt     []Fault
	// Unchecked files are encrypted, archived, or use something that this package cannot decode.
	Unchecked []Fault
}

// Prober reads the files of one table.
type Prober struct {
	Store storage.Store
	// Committed reports whether the log blocks of an instant count.
	Committed func(instant string) bool
	// Progress, if set, is told the bytes done after each file.
	Progress func(done, total int64)
}

// Read checks files in parallel. One that has gone since the listing is passed over.
// Only a failure of storage is an error.
func (p Prober) Read(ctx context.Context, files []File) (Result, error) {
	var (
		mu          sync.Mutex
		result      Result
		done, total int64
	)
	for _, file := range files {
		total += file.Size
	}
	// Two for each core, so that one decodes while the other waits for storage.
	group, ctx := parallel.NewGroup(ctx, 2*runtime.GOMAXPROCS(0))
	for _, file := range files {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			rows, err := p.read(ctx, file)
			if errors.Is(err, hudi.ErrCorrupt) { // one bad reply is no corrupt file
				rows, err = p.read(ctx, file)
			}
			mu.Lock()
			defer mu.Unlock()
			if done += file.Size; p.Progress != nil {
				p.Progress(done, total)
			}
			return result.add(file, rows, err)
		})
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	for _, faults := range [][]Fault{result.Corrupt, result.Unchecked} {
		slices.SortFunc(faults, func(a, b Fault) int { return strings.Compare(a.Key, b.Key) })
	}
	if done < total {
		return Result{}, context.Cause(ctx)
	}
	return result, nil
}

func (r *Result) add(file File, rows int64, err error) error {
	switch {
	case errors.Is(err, storage.ErrNotFound):
		return nil
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, storage.ErrTooLarge):
		r.Unchecked = append(r.Unchecked, Fault{file, err})
		return nil
	case errors.Is(err, hudi.ErrCorrupt):
		r.Corrupt = append(r.Corrupt, Fault{file, err})
	case err != nil:
		return fmt.Errorf("read %s: %w", file.Key, err)
	}
	r.Files, r.Bytes, r.Rows = r.Files+1, r.Bytes+file.Size, r.Rows+rows
	return nil
}

func (p Prober) read(ctx context.Context, file File) (rows int64, err error) {
	name, _ := hudi.ParseDataFile(path.Base(file.Key))
	source := stored(ctx, p.Store, file.Key)
	switch extension := path.Ext(file.Key); {
	case file.Archived():
		return 0, unsupported("it is archived")
	case name.Kind == hudi.Log || name.Kind == hudi.CDC:
		return p.readLog(ctx, file)
	case extension == ".parquet":
		if rows, err = readParquet(source, file.Size); err == nil && file.Counted && rows != file.Rows {
			err = corrupt("it holds %d rows, and its commit says %d", rows, file.Rows)
		}
		return rows, err
	default:
		return 0, readFrame(source, file.Size, extension)
	}
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", hudi.ErrCorrupt, fmt.Sprintf(format, args...))
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

// Package probe makes an audit's reads of data files: their ends, their whole contents and their keys.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/storage"
)

// File is a data file, with what its commits say of it.
type File struct {
	storage.Object
	// Commit is the newest that is known to name it, or "".
	Commit string
	// Rows and Deletes are what it must hold, if Counted. A log may hold more, from a retried task.
	Rows, Deletes int64
	Counted       bool
	// CommittedBytes is how much of a log's start completed commits cover. Damage beyond that loses no row.
	CommittedBytes int64
	// KeysRead says that FindDuplicates has just decoded the key column, which is often the largest.
	KeysRead bool

	// From is where an earlier reading paused.
	From Position
	// Limit, if set, pauses the reading after about so many bytes: at the end of a column chunk or a log block.
	Limit int64
}

// Position is how far a file has been read, and what a log held up to there.
type Position struct {
	Offset  int64 `json:"offset"`
	Rows    int64 `json:"rows"`
	Deletes int64 `json:"deletes"`
	// Uncounted says that some block's records were not decoded.
	Uncounted bool `json:"uncounted,omitempty"`
	// Damaged says that some of it was no block.
	Damaged bool `json:"damaged,omitempty"`
}

// Fault is a file that is corrupt, or that could not be checked.
type Fault struct {
	File
	Err error
}

// Result is what was read. Its faults are sorted by key.
type Result struct {
	// Files and Rows are those of the files that were checked to their end, sound or not. Bytes counts parts too.
	Files       int
	Bytes, Rows int64
	Corrupt     []Fault
	// Unchecked files are encrypted, archived, or use something that this package cannot decode.
	Unchecked []Fault
	// Doubtful logs are damaged, and came with no commit. If one names them after all, they may be corrupt.
	Doubtful []File
	// Finished holds the keys of the files that need no more reading, whatever came of them.
	Finished map[string]bool
	// Paused is where the file with a Limit stopped, if that was short of its end.
	Paused *Position
	// Failed is the file that storage would not serve, which stopped the reading.
	Failed *Fault
}

// Prober reads the files of one table.
type Prober struct {
	Store storage.Store
	// Committed reports whether the log blocks of an instant count.
	Committed func(instant string) bool
	// MaxBytes, if set, is the most memory that one log block or page may take.
	MaxBytes int64
	// Progress, if set, is told the bytes done so far.
	Progress func(done, total int64)
}

const (
	// sharedBytes is the memory that the reads in flight share. A larger block is read alone.
	sharedBytes = 160 << 20
	// maxPartBytes is twice Hudi's default limit of a log block.
	maxPartBytes = 512 << 20
)

// session is one call's share of requests and memory.
type session struct {
	Prober
	workers int
	shared  int64
	memory  *semaphore.Weighted

	mu          sync.Mutex
	done, total int64
}

func (p Prober) start() *session {
	p.MaxBytes = min(cmp.Or(p.MaxBytes, maxPartBytes), maxPartBytes)
	// More than the cores, so that some decode while others wait for storage.
	s := &session{Prober: p, workers: max(8, 2*runtime.GOMAXPROCS(0)), shared: min(sharedBytes, p.MaxBytes)}
	s.memory = semaphore.NewWeighted(s.shared)
	return s
}

// within runs a read that may hold so many bytes, once there is room for it.
func (s *session) within(ctx context.Context, bytes int64, read func() error) error {
	weight := min(max(bytes, s.shared/int64(s.workers)), s.shared)
	if err := s.memory.Acquire(ctx, weight); err != nil {
		return err
	}
	defer s.memory.Release(weight)
	return read()
}

// each works on n things in parallel, in their order, and stops at the first error.
func each(ctx context.Context, workers, n int, work func(ctx context.Context, i int) error) error {
	group, groupCtx := parallel.NewGroup(ctx, workers)
	for i := 0; i < n && groupCtx.Err() == nil; i++ {
		group.Go(func() error { return work(groupCtx, i) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func (s *session) advance(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done += bytes; s.Progress != nil {
		s.Progress(s.done, s.total)
	}
}

// Read checks files in parallel. One that has gone since the listing is passed over.
// Only a failure of storage is an error, and the result then holds what was read before it.
func (p Prober) Read(ctx context.Context, files []File) (Result, error) {
	s, result := p.start(), Result{Finished: map[string]bool{}}
	for _, file := range files {
		s.total += file.Size
	}
	s.advance(0)
	err := each(ctx, s.workers, len(files), func(ctx context.Context, i int) error {
		var told atomic.Int64
		reached, err := s.read(ctx, files[i], func(bytes int64) { told.Add(bytes); s.advance(bytes) })
		if errors.Is(err, hudi.ErrCorrupt) { // one bad reply is no corrupt file
			reached, err = s.read(ctx, files[i], func(int64) {})
		}
		s.advance(files[i].Size - told.Load())
		s.mu.Lock()
		defer s.mu.Unlock()
		return result.add(files[i], reached, err)
	})
	for _, faults := range [][]Fault{result.Corrupt, result.Unchecked} {
		slices.SortFunc(faults, func(a, b Fault) int { return strings.Compare(a.Key, b.Key) })
	}
	return result, err
}

func (r *Result) add(file File, reached Position, err error) error {
	switch {
	case errors.Is(err, storage.ErrNotFound):
	case beyondUs(err):
		r.Unchecked = append(r.Unchecked, Fault{file, err})
	case errors.Is(err, hudi.ErrCorrupt):
		r.Corrupt = append(r.Corrupt, Fault{file, err})
		r.Files, r.Bytes = r.Files+1, r.Bytes+min(file.Size, cmp.Or(file.Limit, file.Size))
	case err != nil:
		r.Failed = cmp.Or(r.Failed, &Fault{file, err})
		return fmt.Errorf("read %s: %w", file.Key, err)
	case reached.Offset < file.Size:
		r.Paused, r.Bytes = &reached, r.Bytes+reached.Offset-file.From.Offset
		return nil
	default:
		r.Files, r.Bytes, r.Rows = r.Files+1, r.Bytes+file.Size-file.From.Offset, r.Rows+reached.Rows
	}
	if r.Finished[file.Key] = true; reached.Damaged && file.Commit == "" && !errors.Is(err, hudi.ErrCorrupt) {
		r.Doubtful = append(r.Doubtful, file)
	}
	return nil
}

// beyondUs is true of an error that says nothing against a file, and would come again.
func beyondUs(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, storage.ErrTooLarge) || errors.Is(err, storage.ErrArchived)
}

// read calls told with the size of each part of a large file, as it is done.
func (s *session) read(ctx context.Context, file File, told func(bytes int64)) (reached Position, err error) {
	name, _ := hudi.ParseDataFile(path.Base(file.Key))
	switch extension := path.Ext(file.Key); {
	case file.Archived():
		return Position{}, unsupported("it is archived")
	case name.Kind == hudi.Log || name.Kind == hudi.CDC:
		return s.readLog(ctx, file)
	case extension == ".parquet":
		return s.readParquet(ctx, file, told)
	default:
		return Position{Offset: file.Size}, s.readFrame(ctx, file.Object, extension)
	}
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", hudi.ErrCorrupt, fmt.Sprintf(format, args...))
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

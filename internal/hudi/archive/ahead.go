package archive

import (
	"bytes"
	"context"
	"errors"
	"io"

	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/storage"
)

const mostAhead, mostBytesAhead = 64, 8 << 20

// readAhead fetches layout 1's many small files in parallel, to be decoded in order.
// Its batches double, so a reader that stops early has fetched at most twice what it needed.
type readAhead struct {
	storage.Store
	held  map[string]fetched
	batch int
}

// fetched is a file, or the reason why storage does not serve it.
type fetched struct {
	data []byte
	err  error
}

// fetch holds the first of some files, if it is needed, and the next ones that are.
func (r *readAhead) fetch(ctx context.Context, files []file, room int64, needed func(file) bool) error {
	if r == nil {
		return nil
	}
	if _, held := r.held[files[0].Key]; held || !needed(files[0]) {
		return nil
	}
	r.batch, room = min(max(2*r.batch, 1), mostAhead), min(room, mostBytesAhead)
	var chosen []file
	for _, f := range files {
		if len(chosen) == r.batch || f.Size > room {
			break
		}
		if needed(f) {
			chosen, room = append(chosen, f), room-f.Size
		}
	}
	contents := make([]fetched, len(chosen))
	group, ctx := parallel.NewGroup(ctx, mostAhead)
	for i, f := range chosen {
		group.Go(func() error {
			body, err := r.Store.Open(ctx, f.Key, 0, f.Size)
			if isProblem(err) || errors.Is(err, storage.ErrNotFound) {
				contents[i].err = err // the reader meets it in its turn
				return nil
			} else if err != nil {
				return err
			}
			defer func() { _ = body.Close() }()
			data := bytes.NewBuffer(make([]byte, 0, f.Size+bytes.MinRead))
			_, err = data.ReadFrom(body)
			contents[i].data = data.Bytes()
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	r.held = map[string]fetched{}
	for i, f := range chosen {
		r.held[f.Key] = contents[i]
	}
	return nil
}

func (r *readAhead) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	file, held := r.held[key]
	if !held || length < 0 {
		return r.Store.Open(ctx, key, offset, length)
	}
	if file.err != nil {
		return nil, file.err
	}
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(file.data), offset, length)), nil
}

// Package ranged reads parts of a stored object with few requests.
package ranged

import (
	"context"
	"errors"
	"fmt"
	"io"

	"hudi-sentinel/internal/storage"
)

// Reader is an io.ReaderAt that fetches a window at a time. It is for one goroutine.
type Reader struct {
	fetch  func(offset, length int64) ([]byte, error)
	size   int64
	window int64
	offset int64 // of held
	held   []byte
	err    error
}

// New returns a reader whose requests ask for at least window bytes.
// An object no larger than that is fetched whole.
func New(ctx context.Context, store storage.Store, object storage.Object, window int64) *Reader {
	return &Reader{size: object.Size, window: window, fetch: func(offset, length int64) ([]byte, error) {
		return Read(ctx, store, object.Key, offset, length)
	}}
}

// ReadAt implements io.ReaderAt.
func (r *Reader) ReadAt(buffer []byte, offset int64) (int, error) {
	if offset < 0 || offset >= r.size {
		return 0, io.EOF
	}
	end := min(offset+int64(len(buffer)), r.size)
	if offset < r.offset || end > r.offset+int64(len(r.held)) {
		start := max(0, min(offset, r.size-r.window))
		held, err := r.fetch(start, min(max(end, start+r.window), r.size)-start)
		if err != nil {
			r.err = err
			return 0, err
		}
		r.offset, r.held = start, held
	}
	n := copy(buffer, r.held[offset-r.offset:end-r.offset])
	if n < len(buffer) {
		return n, io.EOF
	}
	return n, nil
}

// Err returns the last failure of storage, which a parser may have reported as bad bytes.
func (r *Reader) Err() error { return r.err }

// Read returns exactly length bytes of an object.
func Read(ctx context.Context, store storage.Store, key string, offset, length int64) ([]byte, error) {
	body, err := store.Open(ctx, key, offset, length)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	data := make([]byte, length)
	if _, err := io.ReadFull(body, data); err != nil {
		return nil, failed(key, err)
	}
	return data, nil
}

// failed keeps a reply that ends early from passing for the end of a file.
func failed(key string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w: %w", storage.ErrGarbled, io.ErrUnexpectedEOF)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", key, err)
	}
	return nil
}

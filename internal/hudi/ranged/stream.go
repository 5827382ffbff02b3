package ranged

import (
	"bufio"
	"context"
	"io"

	"hudi-sentinel/internal/storage"
)

const streamBuffer = 64 << 10

// Stream is an io.ReaderAt over one request. No read may start before the one before it did,
// nor within that one if it took over 64 KiB. It is for one goroutine.
type Stream struct {
	io.Closer
	key    string
	body   *bufio.Reader
	offset int64
}

// Open starts a Stream of the bytes from start up to end.
func Open(ctx context.Context, store storage.Store, key string, start, end int64) (*Stream, error) {
	body, err := store.Open(ctx, key, start, end-start)
	if err != nil {
		return nil, err
	}
	return &Stream{Closer: body, key: key, body: bufio.NewReaderSize(body, streamBuffer), offset: start}, nil
}

// ReadAt implements io.ReaderAt.
func (s *Stream) ReadAt(into []byte, offset int64) (int, error) {
	if _, err := s.body.Discard(int(offset - s.offset)); err != nil {
		return 0, failed(s.key, err)
	}
	if s.offset = offset; len(into) <= streamBuffer {
		ahead, err := s.body.Peek(len(into))
		return copy(into, ahead), failed(s.key, err)
	}
	n, err := io.ReadFull(s.body, into)
	s.offset += int64(n)
	return n, failed(s.key, err)
}

package probe

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"hudi-sentinel/internal/hudi/parquet"
	"hudi-sentinel/internal/hudi/ranged"
	"hudi-sentinel/internal/storage"
)

// FooterBytes is what is fetched for a footer. It takes in the two bloom filters that Hudi may put there.
const FooterBytes = 1 << 20

// spanBytes is the most that one request fetches of several column chunks, so that a large file takes every core.
const spanBytes = 32 << 20

// opened is a Parquet file whose footer has been read.
type opened struct {
	*parquet.File
	key string
	// whole is the file itself, if it came with its footer.
	whole io.ReaderAt
}

func (s *session) open(ctx context.Context, object storage.Object) (opened, error) {
	source := ranged.New(ctx, s.Store, object, FooterBytes)
	file, err := parquet.Open(source, object.Size)
	if object.Size > FooterBytes {
		return opened{File: file, key: object.Key}, err
	}
	return opened{file, object.Key, source}, err
}

func openBlock(content []byte) (opened, error) {
	source := bytes.NewReader(content)
	file, err := parquet.Open(source, int64(len(content)))
	return opened{File: file, whole: source}, err
}

var pageReaders = sync.Pool{New: func() any { return new(parquet.Reader) }}

// pages lends a reader of a file's bytes from start up to end.
func (s *session) pages(ctx context.Context, file opened, start, end int64, read func(*parquet.Reader) error) error {
	reader, _ := pageReaders.Get().(*parquet.Reader)
	defer func() {
		reader.Source, reader.Spend = nil, nil
		pageReaders.Put(reader)
	}()
	reader.Source, reader.Spend = file.whole, func(bytes int64) error {
		if bytes > s.MaxBytes/2 {
			return fmt.Errorf("a page of %d bytes is %w", bytes, storage.ErrTooLarge)
		}
		return ctx.Err()
	}
	if file.whole == nil {
		stream, err := ranged.Open(ctx, s.Store, file.key, start, end)
		if err != nil {
			return err
		}
		defer func() { _ = stream.Close() }()
		reader.Source = stream
	}
	return read(reader)
}

func (s *session) readParquet(ctx context.Context, file File, told func(bytes int64)) (Position, error) {
	table, err := s.open(ctx, file.Object)
	if err != nil {
		return Position{}, err
	}
	if file.Counted && table.Rows != file.Rows {
		return Position{}, corrupt("it holds %d rows, and its commit says %d", table.Rows, file.Rows)
	}
	// Hudi's writers read a file by this schema, which no checksum covers.
	if schema := table.Value("parquet.avro.schema"); schema != "" && !json.Valid([]byte(schema)) {
		return Position{}, corrupt("the Avro schema in its footer is no JSON")
	}
	chunks := slices.DeleteFunc(table.Chunks, func(c parquet.Chunk) bool { return c.Start < file.From.Offset || file.KeysRead && c.IsText(keyColumn) })
	reached := Position{Offset: file.Size, Rows: table.Rows}
	if n := fitting(chunks, file.Limit-FooterBytes); file.Limit > 0 && table.whole == nil && n < len(chunks) {
		chunks, reached = chunks[:n], Position{Offset: chunks[n].Start}
	}
	var spans [][]parquet.Chunk
	for len(chunks) > 0 {
		n := fitting(chunks, spanBytes)
		spans, chunks = append(spans, chunks[:n]), chunks[n:]
	}
	return reached, each(ctx, s.workers, len(spans), func(ctx context.Context, i int) error {
		span := spans[i]
		defer told(span[len(span)-1].End - span[0].Start)
		return s.within(ctx, 0, func() error { return s.checkChunks(ctx, table, span, i == 0 && file.From.Offset == 0) })
	})
}

// fitting returns how many of the first chunks lie within so many bytes, but at least one.
func fitting(chunks []parquet.Chunk, bytes int64) int {
	n := min(1, len(chunks))
	for n < len(chunks) && chunks[n].End-chunks[0].Start <= bytes {
		n++
	}
	return n
}

func (s *session) checkChunks(ctx context.Context, file opened, chunks []parquet.Chunk, first bool) error {
	if len(chunks) == 0 {
		return nil
	}
	start := chunks[0].Start
	if first {
		start = 0
	}
	return s.pages(ctx, file, start, chunks[len(chunks)-1].End, func(reader *parquet.Reader) error {
		if magic := make([]byte, len(parquet.Magic)); first {
			if _, err := reader.Source.ReadAt(magic, 0); err != nil {
				return err
			} else if string(magic) != parquet.Magic {
				return corrupt("it does not start with %s", parquet.Magic)
			}
		}
		for _, chunk := range chunks {
			if err := reader.Check(chunk); err != nil {
				return err
			}
		}
		return nil
	})
}

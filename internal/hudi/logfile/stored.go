package logfile

import (
	"context"
	"errors"
	"fmt"
	"io"

	"hudi-sentinel/internal/hudi/ranged"
	"hudi-sentinel/internal/storage"
)

// Scan visits every block of a stored log, in one request. Its errors name the file.
func Scan(ctx context.Context, store storage.Store, log storage.Object, maxBlock int64, visit func(Block) error) error {
	if _, err := ScanPart(ctx, store, log, 0, log.Size, maxBlock, visit); err != nil {
		return fmt.Errorf("%s: %w", log.Key, err)
	}
	return nil
}

// ScanPart visits the blocks that start from one offset and before another, and
// returns where the next block starts, or the log's size.
func ScanPart(ctx context.Context, store storage.Store, log storage.Object, from, before, maxBlock int64, visit func(Block) error) (next int64, err error) {
	if from >= log.Size {
		return log.Size, nil
	}
	body, err := store.Open(ctx, log.Key, from, log.Size-from)
	if err != nil {
		return 0, err
	}
	defer func() { _ = body.Close() }()
	reader := NewReader(body, log.Size, maxBlock)
	for reader.offset = from; ctx.Err() == nil && reader.offset < before; {
		block, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return log.Size, nil
		}
		if err == nil {
			err = visit(block)
		}
		if err != nil {
			return 0, err
		}
	}
	return reader.offset, ctx.Err()
}

// MaxHeaders is the most blocks that Headers returns for one log.
const MaxHeaders = 100_000

// Headers returns the Type, Offset, Instant and RollsBack of every block of a
// stored log. It passes over their contents, at a cost of about one small
// request a block; only a torn block is read through.
func Headers(ctx context.Context, store storage.Store, log storage.Object) ([]Block, error) {
	const window = 64 << 10
	file := ranged.New(ctx, store, log, window)
	var blocks []Block
	for offset := int64(0); log.Size-offset >= magicSize; {
		block, end, err := headerAt(file, offset, log.Size)
		switch {
		case file.Err() != nil:
			return nil, file.Err()
		case err != nil:
			return nil, fmt.Errorf("%s: log block at byte %d: %w", log.Key, offset, err)
		case len(blocks) == MaxHeaders:
			return nil, fmt.Errorf("%s is %w: the limit is %d blocks", log.Key, storage.ErrTooLarge, MaxHeaders)
		}
		block.Offset, offset = offset, end
		blocks = append(blocks, block)
	}
	return blocks, nil
}

func headerAt(file io.ReaderAt, start, size int64) (block Block, end int64, err error) {
	at := func(offset, length int64) *fields {
		data := make([]byte, length)
		n, _ := file.ReadAt(data, offset) // a short read fails as a short field
		return &fields{data: data[:n]}
	}
	const fixedSize = magicSize + lengthSize + 12 // then version, type and the number of pairs
	in := at(start, fixedSize)
	if string(in.take(magicSize)) != Magic {
		return Block{}, 0, errNoMagic
	}
	length := in.int64()
	version, kind, pairs := in.int32(), in.int32(), in.int32()
	end = start + magicSize + lengthSize + length
	// The header is read before the far end, which shares a request with the next header.
	var h header
	const mostPairs, longestValue = 64, 256
	offset := start + fixedSize
	for range min(pairs, mostPairs) {
		pair := at(offset, 8+longestValue)
		key, valueSize := pair.int32(), pair.int32()
		if offset += 8 + valueSize; pair.err != nil || valueSize < 0 || offset > end {
			in.fail("its header runs past its end")
			break
		}
		if key != headerSchema && key != headerCompactedInstants && valueSize <= longestValue {
			h.set(key, pair.take(valueSize))
		}
	}
	if length < lengthSize || length > size || end > size || !closes(at(end-lengthSize, lengthSize+magicSize).data, length) {
		rest := NewReader(io.NewSectionReader(file, start, size-start), size-start, 0)
		if err := rest.fill(magicSize); err != nil {
			return Block{}, 0, err
		}
		block, err = rest.passTornBlock()
		return block, start + rest.offset, err
	}
	if in.err != nil {
		return Block{}, 0, in.err
	}
	block, err = h.block(version, kind)
	return block, end, err
}

package parquet

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// trustedBytes is the largest page for which room is made on its header's word. Hudi's have about 1 MiB.
const trustedBytes = 8 << 20

// inflater reuses its decoders and its buffer from page to page.
type inflater struct {
	page   []byte
	stored bytes.Reader
	gzip   gzip.Reader
}

// A page that is inflated at once needs no memory for its window, which the highest level makes 128 MiB. A stream does.
var zstdForPages, zstdForStreams = zstdDecoders(128 << 20), zstdDecoders(32 << 20)

func zstdDecoders(window uint64) *sync.Pool {
	return &sync.Pool{New: func() any {
		// Only a bad option is an error.
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderLowmem(false))
		return decoder
	}}
}

// inflate returns exactly size bytes, whatever stored would expand to. They are valid until the next call.
func (in *inflater) inflate(codec format.CompressionCodec, stored []byte, size int) (data []byte, err error) {
	in.stored.Reset(stored)
	switch codec {
	case format.Uncompressed:
		data = stored
	case format.Gzip:
		if err = in.gzip.Reset(&in.stored); err == nil {
			data, err = in.drain(&in.gzip, size)
		}
	case format.Brotli:
		data, err = in.drain(brotli.NewReader(&in.stored), size)
	case format.Zstd:
		if data, err = in.zstd(stored, size); size > trustedBytes && errors.Is(err, zstd.ErrWindowSizeExceeded) {
			return nil, unsupported("a large page is compressed at one of zstd's highest levels")
		}
	case format.Snappy:
		const bestRatio = 32
		if claimed, _ := s2.DecodedLen(stored); claimed == size && size <= bestRatio*len(stored) {
			data, err = s2.Decode(in.room(size), stored)
		}
	case format.Lz4Raw:
		const bestRatio = 256
		if size <= bestRatio*len(stored) {
			var n int
			n, err = lz4.UncompressBlock(stored, in.room(size))
			data = in.page[:n]
		}
	case format.LZO, format.Lz4:
		return nil, unsupported("it is compressed with %s", codec)
	default:
		return nil, unknown("codec", int32(codec))
	}
	if err != nil || len(data) != size {
		return nil, corrupt("a page does not inflate to its %d bytes", size)
	}
	return data, nil
}

func (in *inflater) zstd(stored []byte, size int) ([]byte, error) {
	decoders := zstdForPages
	if size > trustedBytes {
		decoders = zstdForStreams
	}
	decoder, _ := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(decoder)
	if size <= trustedBytes {
		const slack = 64 // lets the decoder copy in whole words
		return decoder.DecodeAll(stored, in.room(size + slack)[:0:size+slack])
	}
	if err := decoder.Reset(&in.stored); err != nil {
		return nil, err
	}
	return in.drain(decoder, size)
}

// drain reads one byte more than size, to see the stream's end and its checksum.
func (in *inflater) drain(stream io.Reader, size int) ([]byte, error) {
	page := bytes.NewBuffer(in.room(min(size, trustedBytes) + 2*bytes.MinRead)[:0])
	_, err := page.ReadFrom(io.LimitReader(stream, int64(size)+1))
	in.page = page.Bytes()
	return in.page, err
}

func (in *inflater) room(size int) []byte {
	in.page = slices.Grow(in.page[:0], size)[:size]
	return in.page
}

// unknown tells a number that a newer writer may use from one that only damage explains.
func unknown(what string, number int32) error {
	const plausible = 16
	if number > 0 && number < plausible {
		return unsupported("it uses %s %d", what, number)
	}
	return corrupt("a page has no such %s as %d", what, number)
}

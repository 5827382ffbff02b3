package probe

import (
	"context"
	"io"
	"strings"

	"hudi-sentinel/internal/hudi/hfile"
	"hudi-sentinel/internal/storage"
)

// source opens a range of a file.
type source = hfile.Source

func stored(ctx context.Context, store storage.Store, key string) source {
	return func(offset, length int64) (io.ReadCloser, error) { return store.Open(ctx, key, offset, length) }
}

func readRange(from source, offset, length int64) ([]byte, error) {
	body, err := from(offset, length)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data := make([]byte, length)
	_, err = io.ReadFull(body, data)
	return data, err
}

// readFrame checks only that a file ends as its format does.
func readFrame(from source, size int64, extension string) error {
	const endBytes = 4
	if extension == ".hfile" {
		_, err := hfile.Open(from, size, maxBlockBytes)
		return err
	}
	// ORC's magic is followed by the length of its postscript.
	magic, known := map[string]string{".orc": "ORC", ".lance": "LANC"}[extension]
	if !known {
		return unsupported("its format is not known")
	}
	if size < endBytes {
		return corrupt("it has only %d bytes", size)
	}
	tail, err := readRange(from, size-endBytes, endBytes)
	if err == nil && !strings.HasPrefix(string(tail), magic) {
		return corrupt("it does not end in %s", magic)
	}
	return err
}

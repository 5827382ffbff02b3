package probe

import (
	"context"
	"io"
	"strings"

	"hudi-sentinel/internal/hudi/hfile"
	"hudi-sentinel/internal/hudi/ranged"
	"hudi-sentinel/internal/storage"
)

// readFrame checks only that a file ends as its format does.
func (s *session) readFrame(ctx context.Context, file storage.Object, extension string) error {
	const endBytes = 4
	if extension == ".hfile" {
		_, err := hfile.Open(func(offset, length int64) (io.ReadCloser, error) { return s.Store.Open(ctx, file.Key, offset, length) }, file.Size, s.MaxBytes)
		return err
	}
	// ORC's magic is followed by the length of its postscript.
	magic, known := map[string]string{".orc": "ORC", ".lance": "LANC"}[extension]
	if !known {
		return unsupported("its format is not known")
	}
	if file.Size < endBytes {
		return corrupt("it has only %d bytes", file.Size)
	}
	tail, err := ranged.Read(ctx, s.Store, file.Key, file.Size-endBytes, endBytes)
	if err == nil && !strings.HasPrefix(string(tail), magic) {
		return corrupt("it does not end in %s", magic)
	}
	return err
}

package timeline

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/storage"
)

// MaxInstantBytes bounds one timeline file, before and after decompression.
const MaxInstantBytes = 256 << 20

// maxInflation bounds decompression. Hudi does not compress instants at all.
const maxInflation = 32

var (
	// ErrEmpty is the hudi.ErrCorrupt of a file with no bytes, which Hudi sometimes tolerates.
	ErrEmpty = fmt.Errorf("%w: the file is empty", hudi.ErrCorrupt)
	// ErrNoFile means that the instant has no file in the state that holds the content.
	ErrNoFile = errors.New("the instant has no such file")
)

// Content is what a completed file holds.
type Content interface {
	Commit | Clean | Undo | Savepoint
}

// Plan is what a requested file holds.
type Plan interface {
	CompactionPlan | ReplacePlan | CleanPlan | RollbackPlan | RestorePlan
}

// Read decodes an instant's completed file. The result may be shared: do not
// change it. storage.ErrNotFound means that the file went since the listing.
func Read[T Content](ctx context.Context, t *Timeline, instant Instant) (*T, error) {
	return read[T](ctx, t, instant.CompletedFile)
}

// ReadPlan is Read for an instant's requested file.
func ReadPlan[T Plan](ctx context.Context, t *Timeline, instant Instant) (*T, error) {
	return read[T](ctx, t, instant.RequestedFile)
}

// minCachedBytes makes even an empty file count towards the cache's limit.
const minCachedBytes = 256

func read[T any](ctx context.Context, t *Timeline, file *storage.Object) (*T, error) {
	if file == nil {
		return nil, ErrNoFile
	}
	if cached, ok := t.cache.Get(*file).(*T); ok {
		return cached, nil
	}
	var data []byte
	if file.Size > MaxInstantBytes {
		return nil, fmt.Errorf("%s is %w: the limit is %d bytes", file.Key, storage.ErrTooLarge, MaxInstantBytes)
	}
	if file.Size > 0 {
		var err error
		if data, err = storage.ReadAll(ctx, t.store, file.Key, MaxInstantBytes); err != nil {
			return nil, err
		}
	}
	content := new(T)
	if err := Decode(data, content); err != nil {
		return nil, fmt.Errorf("%s is %w", file.Key, err)
	}
	t.cache.Put(*file, content, max(file.Size, minCachedBytes))
	return content, nil
}

// Decode decodes an Avro container or, for a Commit, JSON. Any failure is hudi.ErrCorrupt.
func Decode(data []byte, content any) error {
	var err error
	_, isCommit := content.(*Commit)
	switch {
	case len(data) == 0:
		return ErrEmpty
	case bytes.HasPrefix(data, []byte("Obj\x01")):
		err = decodeAvro(data, content)
	case isCommit && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		err = json.Unmarshal(data, content)
	default:
		err = errors.New("it is in no format that Hudi writes")
	}
	if err != nil {
		return fmt.Errorf("%w: %w", hudi.ErrCorrupt, err)
	}
	return nil
}

func decodeAvro(data []byte, content any) error {
	reader, err := ocf.NewReader(bytes.NewReader(data),
		ocf.WithDecodeOpts(avro.SkipUnknown()),
		ocf.WithMaxBlockBytes(int64(len(data))),
		ocf.WithMaxDecompressedBlockBytes(min(maxInflation*int64(len(data)), MaxInstantBytes)))
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	return reader.Decode(content)
}

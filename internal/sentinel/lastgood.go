package sentinel

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"maps"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/kv"
)

const (
	// StackConfig is the name under which a stack keeps its config. A command uses its file's location.
	StackConfig  = "stack"
	configPrefix = "config#"
	// maxKeptBytes leaves room in an item for base64 and the variables.
	maxKeptBytes = 280 << 10

	lastGoodNote = "The config has a mistake, so this audit used the last good one. No repair starts until it is mended."
)

// keptConfig is the stored item: the last config that could be used.
type keptConfig struct {
	FormatVersion int    `json:"format_version"`
	FileName      string `json:"file_name"`
	// FileGzip is absent if the file is too large, so that no older config takes its place.
	FileGzip  []byte            `json:"file_gzip"`
	Variables map[string]string `json:"variables"`
}

var keptFormat = kv.Format[keptConfig]{Version: 1, Encoding: kv.Packed, Disposable: true, Stamp: func(k *keptConfig) *int { return &k.FormatVersion }}

// KeepConfig stores a config that could be used, unless the store has it already.
func (s *Service) KeepConfig(ctx context.Context, name string, good config.Snapshot) error {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write(good.File) // a buffer cannot fail
	if _ = zipper.Close(); packed.Len() > maxKeptBytes {
		packed = bytes.Buffer{}
	}
	_, err := keptFormat.Update(ctx, s.Items, configPrefix+name, s.now(), func(kept *keptConfig, w *kv.Write) error {
		if w.Replaces > 0 && kept.FileName == good.FileName && bytes.Equal(kept.FileGzip, packed.Bytes()) && maps.Equal(kept.Variables, good.Variables) {
			return kv.ErrUnchanged
		}
		kept.FileName, kept.FileGzip, kept.Variables = good.FileName, packed.Bytes(), good.Variables
		return nil
	})
	if err != nil {
		return fmt.Errorf("keep a copy of the config: %w", err)
	}
	return nil
}

// LastGoodConfig returns the config that was last kept under a name, in the place of
// one with a mistake. If there is none that can be used, it returns the mistake.
func (s *Service) LastGoodConfig(ctx context.Context, name string, mistake error, over config.Sources) (*config.Config, error) {
	kept, _, err := keptFormat.Load(ctx, s.Items, configPrefix+name)
	if err != nil {
		return nil, fmt.Errorf("%w\nand the last good config: %w", mistake, err)
	}
	zipper, err := gzip.NewReader(bytes.NewReader(kept.FileGzip))
	if err != nil {
		return nil, mistake
	}
	file, err := io.ReadAll(io.LimitReader(zipper, config.MaxFileBytes))
	if err != nil {
		return nil, mistake
	}
	return config.Snapshot{FileName: kept.FileName, File: file, Variables: kept.Variables}.StandIn(mistake, over)
}

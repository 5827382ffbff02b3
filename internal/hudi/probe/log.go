package probe

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/avroscan"
	"hudi-sentinel/internal/hudi/hfile"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/parallel"
)

func (s *session) readLog(ctx context.Context, file File) (Position, error) {
	held, schemas, before, damagedBlock := file.From, avroscan.Schemas{}, file.Size, false
	if file.Limit > 0 {
		before = held.Offset + file.Limit
	}
	err := s.within(ctx, file.Size, func() (err error) {
		held.Offset, err = logfile.ScanPart(ctx, s.Store, file.Object, file.From.Offset, before, s.MaxBytes, func(block logfile.Block) (err error) {
			switch {
			// On S3 and GCS, Hudi does not look for torn blocks, and so fails on one.
			case block.Type == logfile.Torn && block.Offset < file.CommittedBytes:
				err = corrupt("the block at byte %d is torn", block.Offset)
			case block.Type == logfile.Torn:
				held.Damaged = true
			case !hudi.IsDigits(block.Instant):
				err = corrupt("the block at byte %d names no commit", block.Offset)
			case s.applies(block):
				earlier := held.Rows + held.Deletes
				if err = s.countBlock(ctx, block, schemas, &held); err == nil && block.Positions != "" && !held.Uncounted {
					err = checkPositions(block.Positions, held.Rows+held.Deletes-earlier)
				}
			}
			damagedBlock = err != nil
			return err
		})
		return err
	})
	// Every kind of block is known for the table versions that an audit reads, and Hudi fails on any other.
	if errors.Is(err, errors.ErrUnsupported) && !damagedBlock {
		err = corrupt("a block is of no kind that Hudi has: %v", err)
	}
	counted := err == nil && held.Offset == file.Size && file.Counted && !held.Uncounted
	switch {
	case errors.Is(err, hudi.ErrCorrupt) && !damagedBlock && file.CommittedBytes == 0 && file.Commit == "":
		held.Damaged, err = true, unsupported("it is damaged, and no commit that was read names it")
	case counted && (held.Rows < file.Rows || held.Deletes < file.Deletes):
		err = corrupt("it holds %d records and %d deletes, and its commits say %d and %d", held.Rows, held.Deletes, file.Rows, file.Deletes)
	}
	return held, err
}

// applies reports whether a block holds records or deletes that a query takes in.
func (s *session) applies(block logfile.Block) bool {
	return block.Type != logfile.Torn && block.Type != logfile.Command && s.Committed(block.Instant)
}

// checkPositions decodes the bitmap by which Hudi 1.x merges a block's records.
func checkPositions(encoded string, records int64) error {
	data, err := base64.StdEncoding.DecodeString(encoded)
	positions, read := roaring64.New(), int64(0)
	if err == nil && parallel.Catch(func() { read, err = positions.ReadFrom(bytes.NewReader(data)) }) == nil &&
		err == nil && read == int64(len(data)) && positions.GetCardinality() <= uint64(records) {
		return nil
	}
	return corrupt("the positions of a block's records do not decode")
}

func schemaOf(block logfile.Block, schemas avroscan.Schemas) (*avroscan.Schema, error) {
	if len(block.Schema) > avroscan.MaxSchemaBytes {
		return nil, unsupported("its schema has over %d bytes", avroscan.MaxSchemaBytes)
	}
	schema, err := schemas.Parse(block.Schema)
	if errors.Is(err, avroscan.ErrTooDeep) {
		return nil, unsupported("its schema's %v", avroscan.ErrTooDeep)
	}
	return schema, err
}

func (s *session) countBlock(ctx context.Context, block logfile.Block, schemas avroscan.Schemas, held *Position) (err error) {
	var schema *avroscan.Schema
	if block.Type != logfile.Delete { // Hudi parses it for records of any format.
		if schema, err = schemaOf(block, schemas); err != nil {
			return err
		}
	}
	switch block.Type {
	case logfile.AvroData, logfile.ChangeData:
		return logfile.AvroRecords(block.Content, func(record []byte) error {
			held.Rows++
			return avroscan.Walk(schema, string(record), func(avroscan.Value) {})
		})
	case logfile.ParquetData:
		file, err := openBlock(block.Content)
		if err != nil {
			return err
		}
		held.Rows += file.Rows
		return s.checkChunks(ctx, file, file.Chunks, true)
	case logfile.Delete:
		// Before Hudi 0.14 these are Kryo, whose classes a job may choose, so a failure proves nothing.
		const avroVersion = "\x00\x00\x00\x03"
		if err = logfile.DeletedKeys(block.Content, func(string) { held.Deletes++ }); err != nil && string(block.Content[:min(len(block.Content), 4)]) != avroVersion {
			held.Uncounted, err = true, nil
		}
		return err
	default:
		held.Uncounted = true
		_, err = hfile.Open(hfile.Bytes(block.Content), int64(len(block.Content)), s.MaxBytes)
		return err
	}
}

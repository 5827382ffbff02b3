package probe

import (
	"context"
	"errors"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/avroscan"
	"hudi-sentinel/internal/hudi/hfile"
	"hudi-sentinel/internal/hudi/logfile"
)

// maxBlockBytes is twice Hudi's default limit of a log block.
const maxBlockBytes = 512 << 20

// logContent counts what a log's committed blocks hold.
type logContent struct {
	schemas       avroscan.Schemas
	rows, deletes int64
	// uncounted says that some block's records were not decoded.
	uncounted bool
}

func (p Prober) readLog(ctx context.Context, file File) (rows int64, err error) {
	content := logContent{schemas: avroscan.Schemas{}}
	damagedBlock := false
	err = logfile.Scan(ctx, p.Store, file.Object, maxBlockBytes, func(block logfile.Block) (err error) {
		switch {
		// On S3 and GCS, Hudi does not look for torn blocks, and so fails on one.
		case block.Type == logfile.Torn && block.Offset < file.CommittedBytes:
			err = corrupt("the block at byte %d is torn", block.Offset)
		case block.Type != logfile.Torn && block.Type != logfile.Command && p.Committed(block.Instant):
			err = content.add(block)
		}
		damagedBlock = err != nil
		return err
	})
	switch {
	case errors.Is(err, hudi.ErrCorrupt) && !damagedBlock && file.CommittedBytes == 0:
		return content.rows, unsupported("it is damaged, and no commit that was read names it")
	case err == nil && file.Counted && !content.uncounted && (content.rows < file.Rows || content.deletes < file.Deletes):
		err = corrupt("it holds %d records and %d deletes, and its commits say %d and %d", content.rows, content.deletes, file.Rows, file.Deletes)
	}
	return content.rows, err
}

func (c *logContent) add(block logfile.Block) (err error) {
	switch block.Type {
	case logfile.AvroData, logfile.ChangeData:
		schema, err := c.schemas.Parse(block.Schema)
		if err != nil {
			return err
		}
		return logfile.AvroRecords(block.Content, func(record []byte) error {
			c.rows++
			return avroscan.Walk(schema, string(record), func(avroscan.Value) {})
		})
	case logfile.ParquetData:
		rows, err := readParquet(hfile.Bytes(block.Content), int64(len(block.Content)))
		c.rows += rows
		return err
	case logfile.Delete:
		// Before Hudi 0.14 these are Kryo, whose classes a job may choose, so a failure proves nothing.
		const avroVersion = "\x00\x00\x00\x03"
		if err = logfile.DeletedKeys(block.Content, func(string) { c.deletes++ }); err != nil && string(block.Content[:min(len(block.Content), 4)]) != avroVersion {
			c.uncounted, err = true, nil
		}
		return err
	default:
		c.uncounted = true
		_, err = hfile.Open(hfile.Bytes(block.Content), int64(len(block.Content)), maxBlockBytes)
		return err
	}
}

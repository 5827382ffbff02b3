package timeline

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"hudi-sentinel/internal/hudi/avroscan"
)

// A commit or clean can name a million files, in hundreds of megabytes that are mostly
// fields of no use here. So these two are picked out of a stream, and never held whole.

type scannable interface{ scanAvro(avroscan.Value) }

// value is the next one of a stream of Avro or JSON. One that is left alone is skipped, and a null is empty.
type value[V any] interface {
	Fields(func(name string, field V))
	Entries(func(key string, value V))
	Items(func(V))
	Text() string
	// Kept is a Text that lasts, and that shares its memory with others.
	Kept() string
	Long() int64
}

// scan fills content from a file of so many bytes. An error of source is returned as it is, and any other is hudi.ErrCorrupt.
func scan(source io.Reader, size int64, content scannable) error {
	watched := &watchedReader{source: source}
	buffered, err := bufio.NewReader(watched), errNoFormat
	start, _ := buffered.Peek(buffered.Size())
	if bytes.HasPrefix(start, []byte(avroscan.Magic)) {
		err = avroscan.WalkContainer(buffered, size, content.scanAvro)
	} else if commit, isCommit := content.(*Commit); isCommit && bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		err = walkJSON(buffered, size, func(v jsonValue) { scanCommit(v, commit) })
	}
	_, _ = io.Copy(io.Discard, buffered) // only its end shows that a reply was not this file
	if watched.err != nil {
		return fmt.Errorf("read the timeline: %w", watched.err)
	}
	return err
}

// watchedReader keeps a failure of storage from passing for damage.
type watchedReader struct {
	source io.Reader
	err    error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.source.Read(p)
	if !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

func (c *Commit) scanAvro(v avroscan.Value) { scanCommit(v, c) }

func scanCommit[V value[V]](v V, c *Commit) {
	var stats []WriteStat
	scanField := func(name string, field V) { scanStat(name, field, &stats[len(stats)-1]) }
	v.Fields(func(name string, field V) {
		switch name {
		case "partitionToWriteStats":
			c.Stats = mapOf(field, func(items V) []WriteStat {
				stats = stats[:0]
				items.Items(func(item V) {
					stats = append(stats, WriteStat{})
					item.Fields(scanField)
				})
				return append([]WriteStat(nil), stats...)
			})
		case "partitionToReplaceFileIds":
			c.Replaced = mapOf(field, texts)
		case "operationType":
			c.Operation = text(field)
		case "extraMetadata":
			c.Extra = mapOf(field, text)
		}
	})
}

func scanStat[V value[V]](name string, v V, s *WriteStat) {
	switch name {
	case "fileId":
		s.FileID = v.Kept()
	case "path":
		s.Path = v.Kept()
	case "prevCommit":
		s.Previous = v.Kept()
	case "fileSizeInBytes":
		s.Size = v.Long()
	case "numWrites":
		s.Writes = v.Long()
	case "numDeletes":
		s.Deletes = v.Long()
	case "numInserts":
		s.Inserts = v.Long()
	case "numUpdateWrites":
		s.Updates = v.Long()
	case "totalWriteErrors":
		s.Errors = v.Long()
	case "totalLogFilesCompacted":
		s.LogsRead = v.Long()
	case "totalLogRecords":
		s.RecordsRead = v.Long()
	case "maxEventTime":
		s.EventTime = v.Long()
	case "baseFile":
		s.BaseFile = v.Kept()
	case "logFiles":
		s.LogFiles = texts(v)
	case "cdcStats":
		s.CDC = mapOf(v, V.Long)
	}
}

func (c *Clean) scanAvro(v avroscan.Value) {
	v.Fields(func(name string, field avroscan.Value) {
		switch name {
		case "earliestCommitToRetain":
			c.EarliestRetained = text(field)
		case "lastCompletedCommitTimestamp":
			c.LastCommit = text(field)
		case "partitionMetadata":
			c.Partitions = mapOf(field, scanCleanedPartition)
		}
	})
}

func scanCleanedPartition(v avroscan.Value) (partition CleanedPartition) {
	v.Fields(func(name string, field avroscan.Value) {
		switch name {
		case "policy":
			partition.Policy = text(field)
		case "deletePathPatterns":
			partition.Planned = texts(field)
		}
	})
	return partition
}

// text copies, so that what is kept does not keep the stream's buffer.
func text[V value[V]](v V) string { return strings.Clone(v.Text()) }

func texts[V value[V]](v V) (all []string) {
	v.Items(func(item V) { all = append(all, text(item)) })
	return all
}

func mapOf[V value[V], T any](v V, read func(V) T) (all map[string]T) {
	v.Entries(func(key string, value V) {
		if all == nil {
			all = map[string]T{}
		}
		all[strings.Clone(key)] = read(value)
	})
	return all
}

package probe

import (
	"context"
	"path"

	"hudi-sentinel/internal/hudi/avroscan"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/hudi/parquet"
)

const (
	keyColumn    = "_hoodie_record_key"
	commitColumn = "_hoodie_commit_time"
	// operationColumn marks a Flink changelog, whose deleted rows stay in its files.
	operationColumn = "_hoodie_operation"
)

var (
	errNoKeys    = unsupported("its rows carry no %s", keyColumn)
	errChangelog = unsupported("it keeps deleted rows as a changelog")
)

// Slice is what a query reads of one file group.
type Slice struct {
	// Base has no Key if the group has only logs.
	Base File
	// Logs are in the order in which they apply.
	Logs []File
}

func (s Slice) bytes() int64 {
	bytes := s.Base.Size
	for _, log := range s.Logs {
		bytes += log.Size
	}
	return bytes
}

// Place is where one copy of a key is.
type Place struct {
	File string `json:"file"`
	// Commit is the last to have written that copy.
	Commit string `json:"commit"`
	row    int
}

// keyScan is one reading of the keys in some slices.
type keyScan struct {
	hash func(key []byte) uint64
	want func(hash uint64) bool
	// named says that visits need the key and its place, which takes more memory for logs.
	named bool
}

type keyVisitor func(hash uint64, key []byte, at Place)

// word is what a slice's logs say of a key.
type word struct {
	stays bool
	// everyCopy says that a delete went by positions, and so took every copy in the base file. One by key takes only the first.
	everyCopy bool
}

// eachKey visits the wanted keys of the rows that a query of the slice returns.
//
// The last thing that the logs say of a key holds. Hudi ignores a delete with an older
// ordering value, which only the rows themselves would show, so a copy can be missed but not invented.
func (s *session) eachKey(ctx context.Context, slice Slice, scan keyScan, visit keyVisitor) error {
	type logged struct {
		key string
		at  Place
	}
	words, details := map[uint64]word{}, map[uint64]logged{}
	note := func(log string, key []byte, block logfile.Block) {
		if hash := scan.hash(key); scan.want(hash) {
			deletes := block.Type == logfile.Delete
			words[hash] = word{stays: !deletes, everyCopy: words[hash].everyCopy || deletes && block.Positions != ""}
			if scan.named {
				details[hash] = logged{string(key), Place{File: log, Commit: block.Instant}}
			}
		}
	}
	for undone := (rollbacks{last: map[string]int{}}); undone.needsPass(); {
		clear(words)
		for _, log := range slice.Logs {
			err := s.eachLogged(ctx, log, &undone, func(key []byte, block logfile.Block) { note(log.Key, key, block) })
			if err != nil {
				return &fileError{log.Key, err}
			}
		}
	}
	err := s.eachInBase(ctx, slice.Base, func(row int, key []byte) {
		hash := scan.hash(key)
		if !scan.want(hash) {
			return
		}
		said, inLog := words[hash]
		if said.everyCopy {
			return
		}
		if delete(words, hash); said.stays || !inLog {
			visit(hash, key, Place{File: slice.Base.Key, row: row})
		}
	})
	if err != nil {
		return &fileError{slice.Base.Key, err}
	}
	for hash, said := range words {
		if said.stays {
			visit(hash, []byte(details[hash].key), details[hash].at)
		}
	}
	return nil
}

type fileError struct {
	key string
	err error
}

func (e *fileError) Error() string { return e.key + ": " + e.err.Error() }
func (e *fileError) Unwrap() error { return e.err }

func (s *session) eachInBase(ctx context.Context, base File, visit func(row int, key []byte)) error {
	switch {
	case base.Key == "":
		return nil
	case path.Ext(base.Key) != ".parquet":
		return unsupported("only the keys of Parquet files are read")
	}
	return s.within(ctx, 0, func() error {
		file, err := s.open(ctx, base.Object)
		if err != nil {
			return err
		}
		return s.eachInParquet(ctx, file, visit)
	})
}

func (s *session) eachInParquet(ctx context.Context, file opened, visit func(row int, key []byte)) error {
	if chunks, _ := file.TextColumn(operationColumn); len(chunks) > 0 {
		return errChangelog
	}
	var keys int64
	err := s.scanColumn(ctx, file, keyColumn, nil, func(row int, key []byte) error {
		keys++
		visit(row, key)
		return nil
	})
	if err == nil && keys < file.Rows {
		return errNoKeys
	}
	return err
}

func (s *session) scanColumn(ctx context.Context, file opened, name string, want func(row int) bool, visit func(row int, value []byte) error) error {
	chunks, _ := file.TextColumn(name)
	for _, chunk := range chunks {
		if err := s.pages(ctx, file, chunk.Start, chunk.End, func(r *parquet.Reader) error { return r.Scan(chunk, want, visit) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) eachLogged(ctx context.Context, log File, undone *rollbacks, visit func(key []byte, block logfile.Block)) error {
	schemas := avroscan.Schemas{}
	return s.within(ctx, log.Size, func() error {
		_, err := logfile.ScanPart(ctx, s.Store, log.Object, 0, log.Size, s.MaxBytes, func(block logfile.Block) error {
			switch {
			case block.Type == logfile.Torn && block.Offset < log.CommittedBytes:
				return corrupt("the block at byte %d is torn", block.Offset)
			case !undone.keeps(block, s.applies(block)), len(block.Supersedes) > 0: // a log compaction repeats blocks that are still there
				return nil
			case block.Type == logfile.Delete:
				return logfile.DeletedKeys(block.Content, func(key string) { visit([]byte(key), block) })
			default:
				return s.eachInBlock(ctx, block, schemas, func(key []byte) { visit(key, block) })
			}
		})
		return err
	})
}

func (s *session) eachInBlock(ctx context.Context, block logfile.Block, schemas avroscan.Schemas, visit func(key []byte)) error {
	switch block.Type {
	case logfile.ParquetData:
		file, err := openBlock(block.Content)
		if err != nil {
			return err
		}
		return s.eachInParquet(ctx, file, func(_ int, key []byte) { visit(key) })
	case logfile.AvroData:
		schema, err := schemaOf(block, schemas)
		if err != nil {
			return err
		}
		return logfile.AvroRecords(block.Content, func(record []byte) error {
			key, err := recordKey(schema, record)
			if err == nil {
				visit([]byte(key))
			}
			return err
		})
	default:
		return unsupported("only the keys of Avro and Parquet blocks are read")
	}
}

func recordKey(schema *avroscan.Schema, record []byte) (key string, err error) {
	changelog := false
	err = avroscan.Walk(schema, string(record), func(row avroscan.Value) {
		row.Fields(func(name string, field avroscan.Value) {
			if changelog = changelog || name == operationColumn; name == keyColumn {
				key = field.Text()
			}
		})
	})
	switch {
	case err == nil && changelog:
		return "", errChangelog
	case err == nil && key == "":
		return "", errNoKeys
	default:
		return key, err
	}
}

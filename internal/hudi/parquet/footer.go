// Package parquet checks the pages of a Parquet file, and reads its text columns.
//
// It takes the format's structures and decoders from parquet-go but walks pages
// itself, because that library's reader allocates whatever a page claims.
package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"hudi-sentinel/internal/hudi"
)

// Magic starts and ends a file.
const Magic = "PAR1"

// EncryptedMagic ends a file whose footer is encrypted.
const EncryptedMagic = "PARE"

const (
	tailBytes      = 8
	maxFooterBytes = 32 << 20
	maxNesting     = 100
)

// File is what a footer says.
type File struct {
	Rows int64
	// Chunks are in the order in which they are stored.
	Chunks []Chunk
	values []format.KeyValue
}

// Chunk is one column of one row group.
type Chunk struct {
	Start, End int64
	// FirstRow counts from the start of the file.
	FirstRow, Rows int64
	column
	meta *format.ColumnMetaData
}

// column is a leaf of the schema.
type column struct {
	path                         []string
	kind                         format.Type
	fixedBytes                   int64
	maxDefinition, maxRepetition int32
}

// Open reads the footer. Bad bytes are an error that matches [hudi.ErrCorrupt],
// and what this package cannot read is one that matches [errors.ErrUnsupported].
func Open(source io.ReaderAt, size int64) (*File, error) {
	if size < int64(len(Magic))+tailBytes {
		return nil, corrupt("it has only %d bytes", size)
	}
	tail := make([]byte, tailBytes)
	if err := readAt(source, tail, size-tailBytes); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail))
	start := size - tailBytes - length
	switch {
	case string(tail[4:]) == EncryptedMagic:
		return nil, unsupported("it is encrypted")
	case string(tail[4:]) != Magic || start < int64(len(Magic)):
		return nil, corrupt("it does not end in a Parquet footer")
	}
	// A length that lies nearly always shows in the first bytes that it points at.
	data := make([]byte, min(length, maxFooterBytes))
	if err := readAt(source, data, start); err != nil {
		return nil, err
	}
	var footer format.FileMetaData
	switch _, err := unmarshal(data, &footer); {
	case errors.Is(err, errors.ErrUnsupported), length > maxFooterBytes && errors.Is(err, io.ErrUnexpectedEOF):
		return nil, unsupported("its footer has over %d bytes or %d entries", maxFooterBytes, maxEntries)
	case err != nil:
		return nil, corrupt("its footer does not decode: %v", err)
	case !reflect.ValueOf(footer.EncryptionAlgorithm).IsZero():
		return nil, unsupported("it is encrypted")
	}
	return fromFooter(&footer, start)
}

func fromFooter(footer *format.FileMetaData, end int64) (*File, error) {
	columns, rest, ok := leaves(footer.Schema, column{}, 0)
	if !ok || len(rest) > 0 {
		return nil, corrupt("its schema is no tree")
	}
	f := &File{values: footer.KeyValueMetadata}
	for _, group := range footer.RowGroups {
		if len(group.Columns) != len(columns) || group.NumRows < 0 || group.NumRows > math.MaxInt32-f.Rows {
			return nil, corrupt("a row group claims %d rows in %d columns, and the schema has %d", group.NumRows, len(group.Columns), len(columns))
		}
		for i := range group.Columns {
			c := Chunk{FirstRow: f.Rows, Rows: group.NumRows, column: columns[i], meta: &group.Columns[i].MetaData}
			if !slices.Equal(c.path, c.meta.PathInSchema) || c.kind != c.meta.Type {
				return nil, corrupt("column %.200q is not that of the schema", c.meta.PathInSchema)
			}
			if c.Start = c.meta.DataPageOffset; c.meta.DictionaryPageOffset > 0 {
				c.Start = min(c.Start, c.meta.DictionaryPageOffset)
			}
			if c.End = c.Start + c.meta.TotalCompressedSize; c.Rows > 0 {
				f.Chunks = append(f.Chunks, c)
			}
		}
		f.Rows += group.NumRows
	}
	if f.Rows != footer.NumRows {
		return nil, corrupt("its row groups hold %d rows, and its footer says %d", f.Rows, footer.NumRows)
	}
	slices.SortFunc(f.Chunks, func(a, b Chunk) int { return cmp.Compare(a.Start, b.Start) })
	position := int64(len(Magic))
	for _, c := range f.Chunks {
		if c.Start < position || c.End < c.Start || c.End > end {
			return nil, corrupt("its footer puts column %.200q outside the file, or over another", c.path)
		}
		position = c.End
	}
	return f, nil
}

// leaves takes one node off a schema, which lists its tree depth first, and returns the columns below it.
func leaves(schema []format.SchemaElement, parent column, depth int) (found []column, rest []format.SchemaElement, ok bool) {
	if len(schema) == 0 || depth > maxNesting {
		return nil, nil, false
	}
	node, rest, own := &schema[0], schema[1:], parent
	if depth > 0 {
		own.path = append(slices.Clip(parent.path), node.Name)
		switch repetition := node.RepetitionType; {
		case !repetition.Valid || repetition.V < format.Required || repetition.V > format.Repeated:
			return nil, nil, false
		case repetition.V == format.Repeated:
			own.maxRepetition++
			own.maxDefinition++
		case repetition.V == format.Optional:
			own.maxDefinition++
		}
	}
	if depth > 0 && node.Type.Valid && node.NumChildren.V == 0 {
		own.kind, own.fixedBytes = node.Type.V, int64(node.TypeLength.V)
		return []column{own}, rest, true
	}
	for range node.NumChildren.V {
		var below []column
		if below, rest, ok = leaves(rest, own, depth+1); !ok {
			return nil, nil, false
		}
		found = append(found, below...)
	}
	return found, rest, true
}

// Value returns what the footer stores under a key, or "".
func (f *File) Value(key string) string {
	for _, pair := range f.values {
		if pair.Key == key {
			return pair.Value
		}
	}
	return ""
}

// TextColumn returns the chunks of a top-level column of text or bytes. It is false if a file with rows has none.
func (f *File) TextColumn(name string) (chunks []Chunk, found bool) {
	for _, c := range f.Chunks {
		if c.IsText(name) {
			chunks = append(chunks, c)
		}
	}
	return chunks, len(chunks) > 0 || f.Rows == 0
}

// IsText reports whether the chunk is of the top-level column of text or bytes with that name.
func (c Chunk) IsText(name string) bool {
	return len(c.path) == 1 && c.path[0] == name && c.kind == format.ByteArray && c.maxRepetition == 0
}

// Bounds returns the least and the greatest value that the writer recorded, which are empty if it recorded none.
func (c Chunk) Bounds() (least, greatest string) {
	s := &c.meta.Statistics
	return cmp.Or(string(s.MinValue), string(s.Min)), cmp.Or(string(s.MaxValue), string(s.Max))
}

func readAt(source io.ReaderAt, into []byte, offset int64) error {
	if n, err := source.ReadAt(into, offset); n < len(into) {
		return err
	}
	return nil
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", hudi.ErrCorrupt, fmt.Sprintf(format, args...))
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

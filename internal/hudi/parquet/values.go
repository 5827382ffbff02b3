package parquet

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"
)

var errFewerValues = corrupt("a page holds fewer values than it claims")

// decoder finds what a writer encoded wrongly, behind a checksum that matches.
type decoder struct {
	entries int
	// dictionary holds the entries, if values are visited.
	dictionary  [][]byte
	levels, ids runs
}

// countLevels returns how many of a page's levels equal one.
func (d *decoder) countLevels(data []byte, greatest, wanted int32, count int) (found int, err error) {
	if greatest == 0 {
		return count, nil
	}
	d.levels.reset(data, bits.Len32(uint32(greatest)))
	err = d.levels.each(count, func(levels []int32) error {
		equal := 0
		for _, level := range levels {
			if level == wanted {
				equal++
			} else if level > greatest {
				return corrupt("a value has level %d, where %d is the deepest", level, greatest)
			}
		}
		found += equal
		return nil
	})
	return found, err
}

func (d *decoder) readDictionary(c column, header *format.DictionaryPageHeader, data []byte, keep bool) error {
	if d.entries = int(header.NumValues); d.entries < 0 || header.Encoding != format.Plain && !usesDictionary(header.Encoding) {
		return corrupt("a dictionary claims %d entries in encoding %d", d.entries, header.Encoding)
	}
	if !keep {
		return readPlain(c, data, d.entries, nil)
	}
	return readPlain(c, bytes.Clone(data), d.entries, func(value []byte) error {
		d.dictionary = append(d.dictionary, value)
		return nil
	})
}

func usesDictionary(encoding format.Encoding) bool {
	return encoding == format.RLEDictionary || encoding == format.PlainDictionary //nolint:staticcheck // the deprecated one is what Hudi writes
}

// readValues checks that data holds count values. visit is nil, unless the column is text.
func (d *decoder) readValues(c column, encoding format.Encoding, data []byte, count int, visit func([]byte) error) error {
	text := c.kind == format.ByteArray
	switch {
	case count == 0:
		return nil
	case encoding == format.Plain, encoding == format.ByteStreamSplit && !text:
		return readPlain(c, data, count, visit)
	case usesDictionary(encoding) && len(data) > 0:
		return d.readIDs(data, count, visit)
	case encoding == format.RLE && c.kind == format.Boolean:
		packed, _, _ := cutValue(data)
		_, err := d.countLevels(packed, 1, 1, count)
		return err
	case encoding == format.DeltaBinaryPacked && (c.kind == format.Int32 || c.kind == format.Int64):
		_, _, err := cutDeltas(data, count)
		return err
	case encoding == format.DeltaLengthByteArray && text, encoding == format.DeltaByteArray && (text || c.kind == format.FixedLenByteArray):
		return readDeltaText(data, count, encoding == format.DeltaByteArray, visit)
	case encoding >= format.Plain && encoding <= format.ByteStreamSplit:
		return corrupt("a page holds no %s values in encoding %s", c.kind, encoding)
	default:
		return unknown("encoding", int32(encoding))
	}
}

func readPlain(c column, data []byte, count int, visit func([]byte) error) error {
	size := c.fixedBytes
	switch c.kind {
	case format.Boolean:
		size, count = 1, (count+7)/8
	case format.Int32, format.Float:
		size = 4
	case format.Int64, format.Double:
		size = 8
	case format.Int96:
		size = 12
	case format.FixedLenByteArray:
	case format.ByteArray:
		return readPlainText(data, count, visit)
	default:
		return corrupt("a column has no such type as %d", c.kind)
	}
	if int64(len(data)) < size*int64(count) {
		return errFewerValues
	}
	return nil
}

func readPlainText(data []byte, count int, visit func([]byte) error) (err error) {
	for range count {
		var value []byte
		if value, data, err = cutValue(data); err == nil && visit != nil {
			err = visit(value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errLongValue = corrupt("a value runs past its page")

// cutValue splits off bytes that follow their length.
func cutValue(data []byte) (value, rest []byte, err error) {
	const lengthSize = 4
	if len(data) >= lengthSize {
		if end := lengthSize + int(binary.LittleEndian.Uint32(data)); end <= len(data) {
			return data[lengthSize:end], data[end:], nil
		}
	}
	return nil, nil, errLongValue
}

func (d *decoder) readIDs(data []byte, count int, visit func([]byte) error) error {
	d.ids.reset(data[1:], int(data[0]))
	return d.ids.each(count, func(ids []int32) error {
		for _, id := range ids {
			if uint32(id) >= uint32(d.entries) {
				return corrupt("a value points at entry %d of a dictionary of %d", uint32(id), d.entries)
			}
		}
		for i := 0; visit != nil && i < len(ids); i++ {
			if err := visit(d.dictionary[ids[i]]); err != nil {
				return err
			}
		}
		return nil
	})
}

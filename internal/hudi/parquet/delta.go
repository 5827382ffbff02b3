package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/delta"
)

// maxDeltaValues bounds the lengths that one page has decoded at once. Writers put 20,000 rows in a page.
const maxDeltaValues = 4 << 20

// cutDeltas splits off count delta-encoded numbers. Any bits in their blocks are numbers, so only the frame can be wrong.
func cutDeltas(data []byte, count int) (numbers, rest []byte, err error) {
	rest, ok := data, true
	varint := func() uint64 {
		value, n := binary.Uvarint(rest)
		ok, rest = ok && n > 0, rest[max(n, 0):]
		return value
	}
	take := func(length uint64) (taken []byte) {
		if ok = ok && length <= uint64(len(rest)); ok {
			taken, rest = rest[:length], rest[length:]
		}
		return taken
	}
	const largestBlock, widest = 1 << 16, 64
	block, parts, total, _ := varint(), varint(), varint(), varint()
	if block > largestBlock || parts == 0 || block/parts < 8 || total != uint64(count) {
		return nil, nil, errFewerValues
	}
	for left := count - 1; ok && left > 0; {
		varint() // the block's least delta
		for _, width := range take(parts) {
			if left > 0 {
				take(block / parts * uint64(width) / 8)
				left, ok = left-int(block/parts), ok && width <= widest
			}
		}
	}
	if !ok {
		return nil, nil, errFewerValues
	}
	return data[:len(data)-len(rest)], rest, nil
}

func cutLengths(data []byte, count int) (lengths []int32, rest []byte, err error) {
	numbers, rest, err := cutDeltas(data, count)
	switch {
	case err != nil:
		return nil, nil, err
	case count > maxDeltaValues:
		return nil, nil, unsupported("a page has over %d delta-encoded values", maxDeltaValues)
	}
	err = guarded(func() (err error) {
		lengths, err = new(delta.BinaryPackedEncoding).DecodeInt32(nil, numbers)
		return err
	})
	if err != nil {
		return nil, nil, corrupt("a page's lengths do not decode: %v", err)
	}
	return lengths, rest, nil
}

// readDeltaText reads values that follow all their lengths. With shared, each starts with a part of the one before.
func readDeltaText(data []byte, count int, shared bool, visit func([]byte) error) (err error) {
	var prefixes []int32
	if shared {
		if prefixes, data, err = cutLengths(data, count); err != nil {
			return err
		}
	}
	lengths, data, err := cutLengths(data, count)
	var value []byte
	for i := 0; i < len(lengths) && err == nil; i++ {
		prefix, length := 0, int(lengths[i])
		if shared {
			prefix = int(prefixes[i])
		}
		if prefix < 0 || prefix > len(value) || length < 0 || length > len(data) {
			return errLongValue
		}
		if value, data = append(value[:prefix], data[:length]...), data[length:]; visit != nil {
			err = visit(value)
		}
	}
	return err
}

// Package logfiletest encodes log blocks for tests. A log is its blocks, concatenated.
package logfiletest

import (
	"encoding/binary"
	"strings"

	"hudi-sentinel/internal/hudi/logfile"
)

// Encode returns a whole block. Offset is ignored.
func Encode(block logfile.Block) []byte {
	header := []string{block.Instant, block.RollsBack, block.Schema, "", strings.Join(block.Supersedes, ","), block.Positions}
	if block.Type == logfile.Command {
		header[3] = "0"
	}
	var pairs []byte
	count := 0
	for key, value := range header {
		if value != "" {
			pairs = appendSized(appendInt(pairs, key), []byte(value))
			count++
		}
	}
	body := append(appendInt(appendInt(appendInt(nil, 1), int(block.Type)), count), pairs...)
	body = append(binary.BigEndian.AppendUint64(body, uint64(len(block.Content))), block.Content...)
	body = appendInt(body, 0) // no footer

	length := uint64(len(body) + 8)
	out := append(binary.BigEndian.AppendUint64([]byte(logfile.Magic), length), body...)
	return binary.BigEndian.AppendUint64(out, length+uint64(len(logfile.Magic)))
}

// Rollback returns the command block by which instant voids the blocks of target.
func Rollback(instant, target string) []byte {
	return Encode(logfile.Block{Type: logfile.Command, Instant: instant, RollsBack: target})
}

// AvroContent returns the content of an Avro data block.
func AvroContent(records ...[]byte) []byte {
	content := appendInt(appendInt(nil, 3), len(records))
	for _, record := range records {
		content = appendSized(content, record)
	}
	return content
}

// DeleteContent returns the content of a version 3 delete block.
func DeleteContent(keys ...string) []byte {
	var list []byte
	for _, key := range keys {
		list = append(list, 2, 2) // a run of one item, whose key is not null
		list = append(binary.AppendVarint(list, int64(len(key))), key...)
		list = append(list, 2, 0, 4, 0) // the partition "", ordered by the int 0
	}
	return appendSized(appendInt(nil, 3), append(list, 0))
}

func appendInt(out []byte, n int) []byte { return binary.BigEndian.AppendUint32(out, uint32(n)) }

func appendSized(out, data []byte) []byte { return append(appendInt(out, len(data)), data...) }

// Package logfile reads Hudi's log format: the logs of merge-on-read tables and
// of the metadata table, and the archived timeline up to table version 7.
package logfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"hudi-sentinel/internal/hudi"
)

// Type says what a block holds.
type Type int

// The types, numbered as on storage.
const (
	Command Type = iota
	Delete
	Torn // an unfinished write, which Hudi's readers pass over
	AvroData
	HFileData
	ParquetData
	ChangeData
)

// Keys of a block's header.
const (
	headerInstant = iota
	headerTarget
	headerSchema
	headerCommand
	headerCompactedInstants
	headerPositions
	headerKeys
)

// Block is one block of a log. A torn block has only its Type and Offset.
type Block struct {
	Type    Type
	Offset  int64  // of its first byte in the file
	Instant string // the write that appended it; empty in an archive
	Schema  string // of a data block's records
	// RollsBack is the instant whose earlier blocks a rollback command voids.
	RollsBack string
	// Supersedes is the instants whose blocks a log compaction merged into this one.
	Supersedes []string
	// Positions, if set, encodes which rows of the base file its records replace or delete.
	Positions string
	// Content is valid until the next call of [Reader.Next].
	Content []byte
}

// parseBlock reads what lies between a block's two lengths.
func parseBlock(body []byte) (Block, error) {
	in := fields{data: body}
	version, kind := in.int32(), in.int32()
	var h header
	in.pairs(func(key int64, value []byte) {
		const plausibleKeys = 16 // Hudi has nine, and fails on any other
		if h.set(key, value); key < 0 || key >= plausibleKeys {
			in.fail("its header has no such key as %d", key)
		}
	})
	content := in.take(in.int64())
	in.pairs(func(int64, []byte) {}) // the footer
	if len(in.data) > 0 {
		in.fail("%d bytes follow the footer", len(in.data))
	}
	if in.err != nil && version <= 1 {
		return Block{}, in.err
	}
	block, err := h.block(version, kind)
	block.Content, block.Positions = content, h[headerPositions]
	return block, err
}

// header holds the values of the header keys that matter to an audit.
type header [headerKeys]string

func (h *header) set(key int64, value []byte) {
	if key >= 0 && key < headerKeys {
		h[key] = string(value)
	}
}

func (h *header) block(version, kind int64) (Block, error) {
	block := Block{Type: Type(kind), Instant: h[headerInstant], Schema: h[headerSchema]}
	switch {
	case version != 1:
		return Block{}, unknown("log format version", version)
	case block.Type < Command || block.Type > ChangeData:
		return Block{}, unknown("block type", kind)
	case block.Type == Command && (h[headerCommand] != "0" || h[headerTarget] == ""):
		return Block{}, fmt.Errorf("%w: command %.20q with target %.40q is not a rollback", hudi.ErrCorrupt, h[headerCommand], h[headerTarget])
	case block.Type == Command:
		block.RollsBack = h[headerTarget]
	case h[headerCompactedInstants] != "":
		const most = 100_000
		block.Supersedes = strings.SplitN(h[headerCompactedInstants], ",", most)
	}
	return block, nil
}

// unknown tells a number that a newer Hudi may use from one that only damage explains.
func unknown(what string, number int64) error {
	const plausible = 32
	cause := hudi.ErrCorrupt
	if number > 0 && number < plausible {
		cause = errors.ErrUnsupported
	}
	return fmt.Errorf("%w: unknown %s %d", cause, what, number)
}

// AvroRecords visits the bare Avro records in the content of an [AvroData] block.
func AvroRecords(content []byte, visit func(record []byte) error) error {
	in := fields{data: content}
	in.int32() // the content's version: all have this layout
	for range in.count() {
		record := in.take(in.int32())
		if in.err != nil {
			break
		}
		if err := visit(record); err != nil {
			return err
		}
	}
	if in.err == nil && len(in.data) > 0 {
		return fmt.Errorf("%w: %d bytes follow the last record", hudi.ErrCorrupt, len(in.data))
	}
	return in.err
}

// fields reads big-endian fields and remembers the first error.
type fields struct {
	data []byte
	err  error
}

func (f *fields) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf("%w: %s", hudi.ErrCorrupt, fmt.Sprintf(format, args...))
	}
	f.data = nil
}

func (f *fields) take(n int64) []byte {
	if n < 0 || n > int64(len(f.data)) {
		f.fail("a field claims %d bytes where %d remain", n, len(f.data))
		return nil
	}
	taken := f.data[:n:n]
	f.data = f.data[n:]
	return taken
}

func (f *fields) int32() int64 {
	if b := f.take(4); f.err == nil {
		return int64(int32(binary.BigEndian.Uint32(b)))
	}
	return 0
}

func (f *fields) int64() int64 {
	if b := f.take(8); f.err == nil {
		return int64(binary.BigEndian.Uint64(b))
	}
	return 0
}

// count reads a number of entries, each of which takes at least a byte.
func (f *fields) count() int64 {
	n := f.int32()
	if n < 0 || n > int64(len(f.data)) {
		f.fail("it claims %d entries in %d bytes", n, len(f.data))
		return 0
	}
	return n
}

func (f *fields) pairs(visit func(key int64, value []byte)) {
	for range f.count() {
		key := f.int32()
		value := f.take(f.int32())
		if f.err != nil {
			return
		}
		visit(key, value)
	}
}

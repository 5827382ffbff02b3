package parquet

import (
	"errors"
	"runtime"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"hudi-sentinel/internal/parallel"
)

// maxEntries bounds the structures in a footer's lists. A column chunk takes about four.
const maxEntries = 400_000

// unmarshal decodes the structure at the start of data and returns its size.
func unmarshal(data []byte, structure any) (size int64, err error) {
	reader := &wary{wire: new(thrift.CompactProtocol).NewReaderFromBytes(data)}
	err = guarded(func() error { return thrift.NewDecoder(reader).Decode(structure) })
	return int64(reader.BytesRead()), err
}

// guarded makes an error of a panic, which is how the library meets some bad bytes.
func guarded(decode func() error) (err error) {
	if caught := parallel.Catch(func() { err = decode() }); caught != nil {
		return caught
	}
	return err
}

// wary keeps the library from nesting without end, which no recover survives, and from filling memory with empty structures.
type wary struct {
	wire
	steps, entries int
}

type wire = thrift.Reader

var errNesting = errors.New("it nests unlike any Parquet structure")

func (w *wary) ReadField() (thrift.Field, error) {
	// The library does not say when it leaves a structure, so only the stack shows the depth.
	const every, mostFrames = 1024, 500
	if w.steps++; w.steps%every == 0 && runtime.Callers(mostFrames, make([]uintptr, 1)) > 0 {
		return thrift.Field{}, errNesting
	}
	return w.wire.ReadField()
}

func (w *wary) ReadList() (thrift.List, error) {
	list, err := w.wire.ReadList()
	if list.Type == thrift.STRUCT {
		w.entries += int(list.Size)
	}
	switch {
	case list.Type == thrift.LIST:
		return list, errNesting
	case list.Size > maxEntries:
		return list, errors.New("a list claims too many entries")
	case w.entries > maxEntries && w.steps > maxEntries: // so many have really been read
		return list, errors.ErrUnsupported
	}
	return list, err
}

func (*wary) ReadSet() (thrift.Set, error) { return thrift.Set{}, errNesting }

func (*wary) ReadMap() (thrift.Map, error) { return thrift.Map{}, errNesting }

// Package synthetic is a read-only S3 server cheap enough to share two cores
// with what it measures, and Hudi tables of any size for it to serve.
package synthetic

import (
	"iter"
	"maps"
	"slices"
	"sort"
	"time"
)

// Entry is one object in a listing. Key is valid only until the next entry.
type Entry struct {
	Key     []byte
	Size    int64
	ModTime time.Time
}

// Table is the objects below one prefix.
type Table interface {
	// After yields, in order, the objects whose keys sort after key.
	After(key string) iter.Seq[Entry]
	// Get returns an object that has content.
	Get(key string) (File, bool)
}

// File is an object with content.
type File struct {
	Data    []byte
	ModTime time.Time
}

// Pattern is a file whose content is made when it is asked for. Without Make it has none.
type Pattern struct {
	Size    int64
	ModTime time.Time
	Make    func() []byte
}

// Patterns is a Table of those.
type Patterns struct {
	keys  []string
	files map[string]Pattern
}

// After implements Table.
func (p *Patterns) After(key string) iter.Seq[Entry] {
	return entriesAfter(p.keys, key, func(key string) (int64, time.Time) { return p.files[key].Size, p.files[key].ModTime })
}

// Get implements Table.
func (p *Patterns) Get(key string) (File, bool) {
	file := p.files[key]
	if file.Make == nil {
		return File{}, false
	}
	return File{file.Make(), file.ModTime}, true
}

func entriesAfter(keys []string, after string, stat func(key string) (int64, time.Time)) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var buffer []byte
		for _, key := range keys[sort.Search(len(keys), func(i int) bool { return keys[i] > after }):] {
			size, modified := stat(key)
			if buffer = append(buffer[:0], key...); !yield(Entry{buffer, size, modified}) {
				return
			}
		}
	}
}

// Stored is a Table that is held in memory.
type Stored struct {
	keys  []string
	files map[string]File
}

// NewStored returns the table with these files, by key.
func NewStored(files map[string]File) *Stored {
	return &Stored{slices.Sorted(maps.Keys(files)), files}
}

// After implements Table.
func (s *Stored) After(key string) iter.Seq[Entry] {
	return entriesAfter(s.keys, key, func(key string) (int64, time.Time) { return int64(len(s.files[key].Data)), s.files[key].ModTime })
}

// Get implements Table.
func (s *Stored) Get(key string) (File, bool) {
	file, found := s.files[key]
	return file, found
}

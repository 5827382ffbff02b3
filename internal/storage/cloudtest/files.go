package cloudtest

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"hudi-sentinel/internal/storage"
)

// Files is a Source in memory. It is safe for concurrent use.
type Files struct {
	// Hierarchical makes it ADLS: every folder has a blob, and the slash sorts first.
	Hierarchical bool

	mu      sync.Mutex
	entries map[string]Entry
	data    map[string][]byte
	sorted  []Entry // nil after a change
}

// Put stores an object, whose Size it sets.
func (f *Files) Put(object storage.Object, data []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.entries == nil {
		f.entries, f.data = map[string]Entry{}, map[string][]byte{}
	}
	object.Size = int64(len(data))
	f.entries[object.Key], f.data[object.Key], f.sorted = Entry{Object: object}, data, nil
	for dir := path.Dir(object.Key); f.Hierarchical && dir != "."; dir = path.Dir(dir) {
		f.entries[dir] = Entry{storage.Object{Key: dir, ModTime: object.ModTime}, true}
	}
}

// Get implements Source.
func (f *Files) Get(key string) (Entry, []byte, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	entry, found := f.entries[key]
	return entry, f.data[key], found
}

// From implements Source.
func (f *Files) From(key string) iter.Seq[Entry] {
	f.mu.Lock()
	defer f.mu.Unlock()
	compare := strings.Compare
	if f.Hierarchical {
		compare = func(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) }
	}
	if f.sorted == nil {
		f.sorted = slices.SortedFunc(maps.Values(f.entries), func(a, b Entry) int { return compare(a.Key, b.Key) })
	}
	start, _ := slices.BinarySearchFunc(f.sorted, key, func(entry Entry, key string) int { return compare(entry.Key, key) })
	return slices.Values(f.sorted[start:])
}

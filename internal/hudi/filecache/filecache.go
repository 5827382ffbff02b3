// Package filecache keeps what was decoded from a table's files between audits.
package filecache

import (
	"sync"

	"hudi-sentinel/internal/storage"
)

// Cache knows a file by its size and modification time too, so one that grows or
// is replaced is read again. It is safe for concurrent use. A nil Cache keeps nothing.
type Cache struct {
	table string
	*shared
}

type shared struct {
	mu           sync.Mutex
	entries      map[key]entry
	bytes, limit int64
}

type key struct {
	table, file    string
	size, modified int64
}

type entry struct {
	value any
	bytes int64
}

// New returns a cache of about maxBytes.
func New(maxBytes int64) *Cache {
	return &Cache{shared: &shared{entries: map[key]entry{}, limit: maxBytes}}
}

// For returns a view of the cache that keeps one table's files apart from others'.
func (c *Cache) For(table string) *Cache {
	if c == nil {
		return nil
	}
	return &Cache{table: table, shared: c.shared}
}

func (c *Cache) key(file storage.Object) key {
	return key{c.table, file.Key, file.Size, file.ModTime.UnixNano()}
}

// Get returns what was put for the file, or nil.
func (c *Cache) Get(file storage.Object) any {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[c.key(file)].value
}

// Put keeps a value that takes about so many bytes, unless it would push out much else.
func (c *Cache) Put(file storage.Object, value any, bytes int64) {
	if c == nil || bytes > c.limit/4 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.key(file)
	c.bytes += bytes - c.entries[k].bytes
	delete(c.entries, k)
	// Evicting at random suits repeated scans, which would defeat least-recently-used.
	for victim, old := range c.entries {
		if c.bytes <= c.limit {
			break
		}
		c.bytes -= old.bytes
		delete(c.entries, victim)
	}
	c.entries[k] = entry{value, bytes}
}

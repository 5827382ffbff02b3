// Package storagetest holds the conformance suite that every storage.Store
// passes, and stores for other packages' tests.
package storagetest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hudi-sentinel/internal/storage"
)

// Memory is a storage.Store in memory that a test may change at any time.
// The zero value is empty.
type Memory struct {
	mu    sync.RWMutex
	files map[string]memoryFile
}

type memoryFile struct {
	data    []byte
	modTime time.Time
	tier    storage.Tier
}

// NewMemory returns an empty store.
func NewMemory() *Memory { return &Memory{} }

// Copy returns a store in memory with all of source's objects and their times.
func Copy(t testing.TB, source storage.Store) *Memory {
	t.Helper()
	memory := NewMemory()
	err := source.List(t.Context(), "", func(object storage.Object) error {
		data, err := storage.ReadAll(t.Context(), source, object.Key, object.Size)
		memory.Put(object.Key, data, object.ModTime)
		return err
	})
	if err != nil {
		t.Fatalf("copy the store: %v", err)
	}
	return memory
}

// Put adds or replaces an object.
func (m *Memory) Put(key string, data []byte, modTime time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files == nil {
		m.files = map[string]memoryFile{}
	}
	m.files[key] = memoryFile{data: slices.Clone(data), modTime: modTime}
}

// SetTier moves an object that exists to another tier.
func (m *Memory) SetTier(key string, tier storage.Tier) {
	m.mu.Lock()
	defer m.mu.Unlock()
	file := m.files[key]
	file.tier = tier
	m.files[key] = file
}

// Delete removes an object and reports whether it was there.
func (m *Memory) Delete(key string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, found := m.files[key]
	delete(m.files, key)
	return found
}

// Objects returns the objects whose keys start with prefix, in key order.
func (m *Memory) Objects(prefix string) []storage.Object {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var objects []storage.Object
	for key, file := range m.files {
		if strings.HasPrefix(key, prefix) && !storage.IsPlaceholder(key) {
			objects = append(objects, storage.Object{Key: key, Size: int64(len(file.data)), ModTime: file.modTime, Tier: file.tier})
		}
	}
	slices.SortFunc(objects, byKey)
	return objects
}

// List implements storage.Store.
func (m *Memory) List(ctx context.Context, prefix string, visit func(storage.Object) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, object := range m.Objects(prefix) {
		if err := visit(object); err != nil {
			return err
		}
	}
	return nil
}

// ListDir implements storage.Store.
func (m *Memory) ListDir(ctx context.Context, dir string) (storage.Listing, error) {
	var listing storage.Listing
	err := m.List(ctx, dir, func(object storage.Object) error {
		if child, _, nested := strings.Cut(object.Key[len(dir):], "/"); nested {
			listing.Dirs = append(listing.Dirs, dir+child+"/")
		} else {
			listing.Objects = append(listing.Objects, object)
		}
		return nil
	})
	listing.Dirs = slices.Compact(listing.Dirs)
	return listing, err
}

// Open implements storage.Store.
func (m *Memory) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if offset < 0 {
		return nil, fmt.Errorf("open %s: negative offset %d", key, offset)
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	file, found := m.files[key]
	if !found {
		return nil, fmt.Errorf("open %s: %w", key, storage.ErrNotFound)
	}
	if file.tier == storage.TierArchived {
		return nil, fmt.Errorf("open %s: %w", key, storage.ErrArchived)
	}
	data := file.data[min(offset, int64(len(file.data))):]
	if length >= 0 {
		data = data[:min(length, int64(len(data)))]
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func byKey(a, b storage.Object) int { return strings.Compare(a.Key, b.Key) }

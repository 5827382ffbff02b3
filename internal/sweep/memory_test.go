package sweep_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
	"hudi-sentinel/internal/sweep"
	"hudi-sentinel/internal/sweep/place"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func newSweeper(table place.Place) *sweep.Sweeper {
	return &sweep.Sweeper{Table: table, OlderThan: sweep.DefaultOlderThan, AllowLarge: true, Now: func() time.Time { return now }}
}

// memory is a place that behaves like a bucket.
type memory struct {
	files *storagetest.Memory
	name  string
}

func newMemory(name string) memory { return memory{storagetest.NewMemory(), name} }

func (m memory) Location() storage.Location {
	return storage.Location{Scheme: storage.S3, Bucket: "lake", Path: m.name}
}
func (m memory) Store() storage.Store { return m.files }
func (memory) Parent() place.Place    { return nil }
func (memory) IsLink(string) bool     { return false }
func (memory) Tidy(string)            {}

func (m memory) Stat(_ context.Context, key string) (place.Version, error) {
	for _, object := range m.files.Objects(key) {
		if object.Key == key {
			return place.Version{Size: object.Size, Tag: object.ModTime.String()}, nil
		}
	}
	return place.Version{}, fmt.Errorf("%s: %w", key, storage.ErrNotFound)
}

func (m memory) Put(ctx context.Context, key string, data []byte) error {
	if _, err := m.Stat(ctx, key); err == nil {
		return place.ErrExists
	}
	m.files.Put(key, data, now)
	return nil
}

func (m memory) Copy(ctx context.Context, key string, from place.Place, fromKey string, _ place.Version) error {
	data, err := storage.ReadAll(ctx, from.Store(), fromKey, 1<<20)
	if err != nil {
		return err
	}
	return m.Put(ctx, key, data)
}

func (m memory) Remove(ctx context.Context, key string, version place.Version) error {
	if current, err := m.Stat(ctx, key); err == nil && current != version {
		return place.ErrChanged
	}
	m.files.Delete(key)
	return nil
}

func (m memory) has(key string) bool {
	_, err := m.Stat(context.Background(), key)
	return err == nil
}

func (m memory) deleteAll(prefix string) {
	for _, object := range m.files.Objects(prefix) {
		m.files.Delete(object.Key)
	}
}

func (m memory) keysEnding(suffix string) (keys []string) {
	for _, object := range m.files.Objects("") {
		if strings.HasSuffix(object.Key, suffix) {
			keys = append(keys, object.Key)
		}
	}
	return keys
}

// hooked calls a function before and after each change to a place. An error from it fails the change.
type hooked struct {
	place.Place
	before, after func(op, key string) error
}

func (h hooked) around(op, key string, change func() error) error {
	if h.before != nil {
		if err := h.before(op, key); err != nil {
			return err
		}
	}
	if err := change(); err != nil || h.after == nil {
		return err
	}
	return h.after(op, key)
}

func (h hooked) Put(ctx context.Context, key string, data []byte) error {
	return h.around("put", key, func() error { return h.Place.Put(ctx, key, data) })
}

func (h hooked) Copy(ctx context.Context, key string, from place.Place, fromKey string, version place.Version) error {
	return h.around("copy", key, func() error { return h.Place.Copy(ctx, key, from, fromKey, version) })
}

func (h hooked) Remove(ctx context.Context, key string, version place.Version) error {
	return h.around("remove", key, func() error { return h.Place.Remove(ctx, key, version) })
}

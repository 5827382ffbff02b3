// Package embedded keeps items in one local file. The file is opened for each
// operation and closed after it, so a gate that waits never locks out a run.
package embedded

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"hudi-sentinel/internal/kv"
)

// purgePerCommit exceeds what a commit adds, so expired items cannot pile up.
const purgePerCommit = 256

// Backend is a kv.Backend in a bbolt file.
type Backend struct {
	path string
	// mu spares goroutines the file's lock, which is polled.
	mu sync.RWMutex
}

// New returns the backend in the file at path. The first write creates the file
// and its folder; until then it reads as empty.
func New(path string) *Backend { return &Backend{path: path} }

type storedItem struct {
	Revision int64           `json:"revision"`
	Kind     string          `json:"kind,omitempty"`
	Sort     string          `json:"sort,omitempty"`
	Expires  int64           `json:"expires_at,omitempty"`
	Packed   bool            `json:"private,omitempty"`
	Document bool            `json:"document,omitempty"`
	Body     json.RawMessage `json:"body"`
}

// Get implements kv.Backend.
func (b *Backend) Get(ctx context.Context, key string) (kv.Item, error) {
	item := kv.Item{Key: key}
	err := b.view(ctx, func(tx *bbolt.Tx) (err error) {
		item, err = get(tx, key)
		return err
	})
	return item, err
}

// Commit implements kv.Backend. It also deletes items that have expired.
func (b *Backend) Commit(ctx context.Context, now time.Time, items ...kv.Item) error {
	return b.update(ctx, func(tx *bbolt.Tx) error {
		for _, item := range items {
			if len(item.Body) > kv.MaxItemBytes {
				return fmt.Errorf("%s: %w", item.Key, kv.ErrTooLarge)
			}
			old, err := get(tx, item.Key)
			if err != nil {
				return err
			}
			if old.Revision != item.Revision {
				return kv.ErrConflict
			}
			if err := remove(tx, old); err != nil {
				return err
			}
			if err := put(tx, item); err != nil {
				return err
			}
		}
		return purge(tx, now)
	})
}

// Query implements kv.Backend.
func (b *Backend) Query(ctx context.Context, q kv.Query) ([]kv.Item, error) {
	var items []kv.Item
	err := b.view(ctx, func(tx *bbolt.Tx) error {
		low, high := []byte(q.Kind+"\x00"+q.From), []byte(q.Kind+"\x00"+q.To+"\x01")
		cursor := tx.Bucket(indexBucket).Cursor()
		start := cursor.Prev
		if above, _ := cursor.Seek(high); above == nil {
			start = cursor.Last
		}
		for entry, key := start(); entry != nil && bytes.Compare(entry, low) >= 0 && (q.Limit == 0 || len(items) < q.Limit); entry, key = cursor.Prev() {
			item, err := get(tx, string(key))
			if err != nil {
				return err
			}
			items = append(items, item)
		}
		return nil
	})
	return items, err
}

func get(tx *bbolt.Tx, key string) (kv.Item, error) {
	data := tx.Bucket(itemBucket).Get([]byte(key))
	if data == nil {
		return kv.Item{Key: key}, nil
	}
	var s storedItem
	if err := json.Unmarshal(data, &s); err != nil {
		return kv.Item{}, fmt.Errorf("item %q is damaged: %w", key, err)
	}
	item := kv.Item{Key: key, Revision: s.Revision, Kind: s.Kind, Sort: s.Sort, Body: s.Body}
	switch {
	case s.Packed:
		item.Encoding = kv.Packed
	case s.Document:
		item.Encoding = kv.Document
	}
	if s.Expires != 0 {
		item.Expires = time.Unix(s.Expires, 0).UTC()
	}
	return item, nil
}

func put(tx *bbolt.Tx, item kv.Item) error {
	key := []byte(item.Key)
	s := storedItem{Revision: item.Revision + 1, Kind: item.Kind, Sort: item.Sort, Body: item.Body}
	s.Packed, s.Document = item.Encoding == kv.Packed, item.Encoding == kv.Document
	if item.Kind != "" {
		if err := tx.Bucket(indexBucket).Put(indexEntry(item), key); err != nil {
			return err
		}
	}
	if !item.Expires.IsZero() {
		s.Expires = item.Expires.Unix()
		if err := tx.Bucket(expiryBucket).Put(expiryEntry(item.Expires, item.Key), key); err != nil {
			return err
		}
	}
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return tx.Bucket(itemBucket).Put(key, data)
}

func remove(tx *bbolt.Tx, item kv.Item) error {
	if err := tx.Bucket(indexBucket).Delete(indexEntry(item)); err != nil {
		return err
	}
	if err := tx.Bucket(expiryBucket).Delete(expiryEntry(item.Expires, item.Key)); err != nil {
		return err
	}
	return tx.Bucket(itemBucket).Delete([]byte(item.Key))
}

func purge(tx *bbolt.Tx, now time.Time) error {
	var keys []string
	cursor, due := tx.Bucket(expiryBucket).Cursor(), expiryEntry(now, "")
	for entry, key := cursor.First(); entry != nil && bytes.Compare(entry, due) < 0 && len(keys) < purgePerCommit; entry, key = cursor.Next() {
		keys = append(keys, string(key))
	}
	for _, key := range keys {
		item, err := get(tx, key)
		if err != nil {
			return err
		}
		if err := remove(tx, item); err != nil {
			return err
		}
	}
	return nil
}

func indexEntry(item kv.Item) []byte {
	return []byte(item.Kind + "\x00" + item.Sort + "\x00" + item.Key)
}

func expiryEntry(at time.Time, key string) []byte {
	return fmt.Appendf(nil, "%012d%s", max(at.Unix(), 0), key)
}

// Package storage is read-only access to the objects below one location.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// Absent, forbidden and oversized are different answers; match them with errors.Is.
var (
	ErrNotFound     = errors.New("not found")
	ErrAccessDenied = errors.New("access denied")
	ErrTooLarge     = errors.New("too large")
)

// ErrNoBucket is not ErrNotFound: it says nothing about any one file.
var ErrNoBucket = errors.New("the bucket does not exist")

// ErrArchived means that an object must be restored before it can be read.
var ErrArchived = errors.New("the object is in an archive storage class and must be restored first")

// ErrGarbled means that a reply cannot be trusted to hold the object's bytes.
var ErrGarbled = errors.New("storage gave a bad reply")

// ErrStalled means that a request was given up because it made no progress.
var ErrStalled = errors.New("the server stalled")

// Tier says what it takes to read an object.
type Tier uint8

// The tiers. A store that does not know gives TierStandard.
const (
	TierStandard Tier = iota
	// TierCostly is readable, but a read is billed by the byte or moves the object to a dearer tier.
	TierCostly
	// TierRestored is archived, and readable until its restored copy expires.
	TierRestored
	// TierArchived cannot be read.
	TierArchived
)

// Object is one stored file. Key is relative to the store's root, with slashes.
// ModTime is zero where the store gives none.
type Object struct {
	Key     string
	Size    int64
	ModTime time.Time
	Tier    Tier
}

// Archived reports whether the object cannot be read until it is restored.
func (o Object) Archived() bool { return o.Tier == TierArchived }

// Listing is the direct children of a folder, each list sorted.
type Listing struct {
	Objects []Object
	Dirs    []string // relative to the store's root, with a trailing slash
}

// Store reads the objects below a root. It is safe for concurrent use. A prefix
// with nothing below it is empty, not an error, and folder placeholders are
// never returned as objects.
type Store interface {
	// List visits every object whose key starts with prefix, at any depth and in
	// no promised order. An error from visit stops it and is returned.
	List(ctx context.Context, prefix string, visit func(Object) error) error
	// ListDir returns the direct children of dir, which is "" or ends in a slash.
	ListDir(ctx context.Context, dir string) (Listing, error)
	// Open reads length bytes from offset, or to the end if length is negative
	// or the object is shorter.
	Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error)
}

// ReadAll returns a whole object, or ErrTooLarge if it exceeds limit bytes.
func ReadAll(ctx context.Context, store Store, key string, limit int64) ([]byte, error) {
	body, err := store.Open(ctx, key, 0, -1)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("read %s: %w: the limit is %d bytes", key, ErrTooLarge, limit)
	}
	return data, nil
}

// Package place is storage that a sweep or an undelete may change: a table, or a quarantine.
package place

import (
	"context"
	"errors"
	"io"

	"hudi-sentinel/internal/storage"
)

var (
	// ErrExists means that a file was not made because its key is taken.
	ErrExists = errors.New("it already exists")
	// ErrChanged means that a file is no longer the Version that was given.
	ErrChanged = errors.New("it has changed")
)

// Version identifies one state of a file.
type Version struct {
	Size int64
	Tag  string // changes whenever the file does
}

// Place is a folder or an S3 prefix. It is safe for concurrent use. A file that
// it makes appears whole or not at all, and never replaces another.
type Place interface {
	Location() storage.Location
	Store() storage.Store
	// Parent returns the folder above, or nil at the top of a bucket or file system.
	Parent() Place
	// IsLink reports whether key, or a folder on the way to it, is a symbolic link.
	IsLink(key string) bool
	// Stat returns storage.ErrNotFound for a file that does not exist.
	Stat(ctx context.Context, key string) (Version, error)
	Put(ctx context.Context, key string, data []byte) error
	// Copy makes key from this version of a file in any place.
	Copy(ctx context.Context, key string, from Place, fromKey string, version Version) error
	// Remove deletes this version of a file. One that has gone is no error.
	Remove(ctx context.Context, key string, version Version) error
	// Tidy removes what a killed Copy left of key, and the empty folders above it.
	Tidy(key string)
}

// Versioned is a place whose bucket can keep earlier versions. Nothing here destroys one.
type Versioned interface {
	Location() storage.Location
	Bucket() storage.Bucket
	Stat(ctx context.Context, key string) (Version, error)
	// Unmark removes a delete marker, so that what it hid is back with its own
	// modification time. A marker that has gone is no error.
	Unmark(ctx context.Context, marker storage.Version) error
	// CopyBack stores a version again as the newest. currentTag is that of the
	// object which it replaces, or "" if the key is deleted.
	CopyBack(ctx context.Context, version storage.Version, currentTag string) error
}

// Interruptible returns a reader that fails once ctx has ended, as a local file does not.
func Interruptible(ctx context.Context, r io.Reader) io.Reader {
	return readerFunc(func(buffer []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return r.Read(buffer)
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }

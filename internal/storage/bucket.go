package storage

import (
	"context"
	"io"
	"strings"
)

// Version is one entry in a key's history: an object, or a marker that hides those before it.
type Version struct {
	Object
	ID, Tag        string
	Marker, Latest bool
}

// Versioning says whether a bucket keeps what is deleted or overwritten.
type Versioning string

// The states of versioning. A suspended bucket keeps only the versions that it already has.
const (
	VersioningOff       Versioning = ""
	VersioningOn        Versioning = "Enabled"
	VersioningSuspended Versioning = "Suspended"
)

// Bucket is a Store that also knows its bucket's rules and its objects' earlier versions.
type Bucket interface {
	Store
	// Rules returns the enabled lifecycle rules of the whole bucket.
	Rules(ctx context.Context) ([]Rule, error)
	Versioning(ctx context.Context) (Versioning, error)
	// ListVersions visits each key's history, newest first, but for the keys below the folders in skip.
	ListVersions(ctx context.Context, skip []string, visit func([]Version) error) error
	// OpenVersion is Open for any version that is no marker.
	OpenVersion(ctx context.Context, version Version, offset, length int64) (io.ReadCloser, error)
}

// Rule is a lifecycle rule.
type Rule struct {
	Name   string
	Prefix string // from the top of the bucket
	// Tagged says that it takes only objects with certain tags.
	Tagged bool
	// Harm says what it does to current objects, such as "deletes files after 30 days". It is "" if they stay readable.
	Harm string
	// KeepsOldDays is how long it keeps a version that was deleted or overwritten, or 0 if it expires none.
	KeepsOldDays int
}

// Covers reports whether a table can have keys with the rule's prefix. A bucket
// compares plain strings, so "orders" covers orders_v2 and "orders/" does not.
func (r Rule) Covers(table Location) bool {
	return r.CoversAll(table) || strings.HasPrefix(r.Prefix, table.KeyOf(""))
}

// CoversAll reports whether every key of a table has the rule's prefix.
func (r Rule) CoversAll(table Location) bool { return strings.HasPrefix(table.KeyOf(""), r.Prefix) }

// KeyOf returns the whole key, in the location's bucket, of a key below it.
func (l Location) KeyOf(key string) string {
	if l.Path == "" {
		return key
	}
	return l.Path + "/" + key
}

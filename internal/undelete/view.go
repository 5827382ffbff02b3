package undelete

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/storage"
)

// view is the table as it would be with some versions back, so that whatever reads a table can judge them.
type view struct {
	bucket storage.Bucket
	back   map[string]storage.Version
}

// with returns a view that has further versions.
func (v view) with(versions ...storage.Version) view {
	v.back = maps.Clone(v.back)
	for _, version := range versions {
		v.back[version.Key] = version
	}
	return v
}

// showing returns a view of the bucket with only one version back.
func (v view) showing(version storage.Version) view {
	return view{v.bucket, map[string]storage.Version{version.Key: version}}
}

func (v view) List(ctx context.Context, prefix string, visit func(storage.Object) error) error {
	err := v.bucket.List(ctx, prefix, func(object storage.Object) error {
		if _, replaced := v.back[object.Key]; replaced {
			return nil
		}
		return visit(object)
	})
	for key, version := range v.back {
		if err == nil && strings.HasPrefix(key, prefix) {
			err = visit(version.Object)
		}
	}
	return err
}

func (v view) ListDir(ctx context.Context, dir string) (storage.Listing, error) {
	listing, err := v.bucket.ListDir(ctx, dir)
	listing.Objects = slices.DeleteFunc(listing.Objects, func(o storage.Object) bool { return v.back[o.Key].Key != "" })
	for key, version := range v.back {
		rest, inside := strings.CutPrefix(key, dir)
		if child, _, nested := strings.Cut(rest, "/"); inside && nested {
			listing.Dirs = append(listing.Dirs, dir+child+"/")
		} else if inside {
			listing.Objects = append(listing.Objects, version.Object)
		}
	}
	slices.SortFunc(listing.Objects, func(a, b storage.Object) int { return strings.Compare(a.Key, b.Key) })
	listing.Dirs = slices.Compact(slices.Sorted(slices.Values(listing.Dirs)))
	return listing, err
}

func (v view) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if version, back := v.back[key]; back {
		return v.bucket.OpenVersion(ctx, version, offset, length)
	}
	return v.bucket.Open(ctx, key, offset, length)
}

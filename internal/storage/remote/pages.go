package remote

import (
	"context"
	"slices"
	"strings"

	"hudi-sentinel/internal/storage"
)

// List is storage.Store's List, one page after another.
func List(ctx context.Context, pager storage.Pager, prefix string, visit func(storage.Object) error) error {
	return pages(ctx, pager, storage.PageRequest{Prefix: prefix}, func(page storage.Page) error {
		for _, object := range page.Objects {
			object.Key = strings.Clone(object.Key) // so that keeping one key does not keep its page
			if err := visit(object); err != nil {
				return err
			}
		}
		return nil
	})
}

// ListDir is storage.Store's ListDir.
func ListDir(ctx context.Context, pager storage.Pager, dir string) (storage.Listing, error) {
	var listing storage.Listing
	err := pages(ctx, pager, storage.PageRequest{Prefix: dir, Shallow: true}, func(page storage.Page) error {
		listing.Objects = append(listing.Objects, page.Objects...)
		listing.Dirs = append(listing.Dirs, page.Dirs...)
		return nil
	})
	if err != nil {
		return storage.Listing{}, err
	}
	// Not every server sorts, and some repeat a folder on the next page.
	slices.SortFunc(listing.Objects, func(a, b storage.Object) int { return strings.Compare(a.Key, b.Key) })
	slices.Sort(listing.Dirs)
	listing.Dirs = slices.Compact(listing.Dirs)
	return listing, nil
}

func pages(ctx context.Context, pager storage.Pager, request storage.PageRequest, visit func(storage.Page) error) error {
	for {
		page, err := pager.ListPage(ctx, request)
		if err != nil {
			return err
		}
		if err := visit(page); err != nil || page.Next == "" {
			return err
		}
		request.Token = page.Next
	}
}

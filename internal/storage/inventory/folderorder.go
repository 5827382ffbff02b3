package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/storage"
)

// errFolderOrder is from a store with real folders, such as ADLS, which lists city=San/
// before city=San Jose/. Few tables have names on which that differs from key order.
var errFolderOrder = fmt.Errorf("%w: it lists folder by folder", storage.ErrUnordered)

const (
	folderRanges   = 64
	maxFolderDepth = 4
)

// listByFolders lists ranges of whole folders in parallel, and visits on the caller's goroutine.
// It returns storage.ErrUnordered unless each range began with the key at which the one before stopped.
func listByFolders(ctx context.Context, pager storage.Pager, meter *meter, visit func(storage.Object) error) error {
	starts, err := rangeStarts(ctx, pager, meter)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group, ctx := parallel.NewGroup(ctx, len(starts))
	ranges, pages := make([]folderRange, len(starts)), make(chan []storage.Object)
	for i, start := range starts {
		if ranges[i].after = start; i+1 < len(starts) {
			ranges[i].through = starts[i+1]
		}
		group.Go(func() error { return ranges[i].list(ctx, pager, pages) })
	}
	for open := len(ranges); open > 0 && err == nil; {
		select {
		case <-ctx.Done():
			return cmp.Or(group.Wait(), ctx.Err())
		case page := <-pages:
			if page == nil {
				open--
			}
			for i := 0; i < len(page) && err == nil; i++ {
				err = visit(page[i])
			}
		}
	}
	cancel()
	if err = cmp.Or(err, group.Wait()); err != nil {
		return err
	}
	for i, r := range ranges[1:] {
		if r.first != ranges[i].beyond {
			return fmt.Errorf("%w: it has both %q and %q next after %q", storage.ErrUnordered, r.first, ranges[i].beyond, r.after)
		}
	}
	return nil
}

// folderRange is the keys after one folder's name, through another's or to the end.
type folderRange struct {
	after, through string
	first, beyond  string // the first key that the server sent, and the first past the range
}

// list sends the range's pages, and then nil.
func (r *folderRange) list(ctx context.Context, pager storage.Pager, pages chan<- []storage.Object) error {
	send := func(objects []storage.Object) error {
		select {
		case pages <- objects:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for request, position := (storage.PageRequest{After: r.after}), r.after; ; {
		page, err := pager.ListPage(ctx, request)
		if err != nil {
			return err
		}
		for i, object := range page.Objects {
			if storage.CompareByFolder(object.Key, position) <= 0 {
				return fmt.Errorf("%w: %q came after %q", storage.ErrUnordered, object.Key, position)
			}
			position, r.first = object.Key, cmp.Or(r.first, object.Key)
			if r.through != "" && storage.CompareByFolder(object.Key, r.through) > 0 {
				r.beyond, page.Objects, page.Next = object.Key, page.Objects[:i], ""
				break
			}
		}
		if len(page.Objects) > 0 {
			if err := send(page.Objects); err != nil {
				return err
			}
		}
		if request.Token = page.Next; page.Next == "" {
			return send(nil)
		}
	}
}

// rangeStarts returns "" and then folders' names, spread evenly over the first level that has enough.
func rangeStarts(ctx context.Context, pager storage.Pager, meter *meter) ([]string, error) {
	var folders []string
	for level, depth := []string{""}, 0; len(level) > 0 && len(folders) < folderRanges && depth < maxFolderDepth; depth++ {
		children := make([][]string, len(level))
		group, ctx := parallel.NewGroup(ctx, folderRanges)
		for i, dir := range level {
			group.Go(func() error {
				for request := (storage.PageRequest{Prefix: dir, Shallow: true}); ; {
					page, err := pager.ListPage(ctx, request)
					children[i], request.Token = append(children[i], page.Dirs...), page.Next
					if err != nil || page.Next == "" || len(page.Objects) > len(page.Dirs) {
						return err
					}
				}
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		level = slices.DeleteFunc(slices.Concat(children...), func(dir string) bool { _, skip := meter.skipped(dir); return skip })
		folders = append(folders, level...)
	}
	slices.SortFunc(folders, storage.CompareByFolder)
	folders = slices.Compact(folders)
	starts := []string{""}
	for i, step := 0, (len(folders)+folderRanges-1)/folderRanges; i < len(folders); i += step {
		if name := strings.TrimSuffix(folders[i], "/"); name != "" {
			starts = append(starts, name)
		}
	}
	return starts, nil
}

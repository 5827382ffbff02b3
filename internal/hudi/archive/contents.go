package archive

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// Write is an archived commit.
type Write struct {
	Instant string
	Commit  *timeline.Commit
	// Plan is that of a replacecommit, where the archive has it.
	Plan *timeline.ReplacePlan
	// Took is the time from its request to its completion, and Ended the writer's local time then. Both are
	// zero unless layout 1 has the times of both.
	Took  time.Duration
	Ended time.Time
}

// Writes visits those instants that it finds as completed writes within
// opts.MaxBytes, newest file first. It passes over files that Read reports as Problems.
func Writes(ctx context.Context, store storage.Store, dir string, layout int, instants []string, opts Options, visit func(Write)) error {
	if len(instants) == 0 {
		return nil
	}
	a, err := open(ctx, store, dir, layout, opts)
	if err != nil {
		return err
	}
	instants = slices.Compact(slices.Sorted(slices.Values(instants)))
	opts.Since = instants[0]
	a.files = slices.DeleteFunc(a.files, func(f file) bool {
		next, _ := slices.BinarySearch(instants, f.first)
		return f.first != "" && (next == len(instants) || instants[next] > f.last)
	})
	// An archiver that died and ran again has stored some instants twice.
	found := map[string]bool{}
	want := func(e entry) bool {
		_, wanted := slices.BinarySearch(instants, e.time)
		return wanted && e.action.WritesData() && !found[e.time]
	}
	_, err = a.contents(ctx, opts, want, func() bool { return len(found) == len(instants) }, func(e entry, c content) {
		if commit := cmp.Or(c.Replace, c.Commit); commit != nil {
			found[e.time] = true
			visit(Write{e.time, commit, c.Plan, c.took, c.ended})
		}
	})
	return err
}

// Commits returns what Writes finds, by instant.
func Commits(ctx context.Context, store storage.Store, dir string, layout int, instants []string, opts Options) (map[string]*timeline.Commit, error) {
	found := map[string]*timeline.Commit{}
	if err := Writes(ctx, store, dir, layout, instants, opts, func(w Write) { found[w.Instant] = w.Commit }); err != nil {
		return nil, err
	}
	return found, nil
}

// Cleans visits the cleans since opts.Since, and reports whether it could read
// every one in the files that exist.
func Cleans(ctx context.Context, store storage.Store, dir string, layout int, opts Options, visit func(*timeline.Clean)) (complete bool, err error) {
	a, err := open(ctx, store, dir, layout, opts)
	if err != nil {
		return false, err
	}
	want := func(e entry) bool { return e.action == timeline.ActionClean && e.time >= opts.Since }
	return a.contents(ctx, opts, want, func() bool { return false }, func(_ entry, c content) {
		if c.Clean != nil {
			visit(c.Clean)
		}
	})
}

// contents reads, of the files whose digest has a wanted instant, that instant's metadata.
func (a *archive) contents(ctx context.Context, opts Options, want func(entry) bool, done func() bool, visit func(entry, content)) (complete bool, err error) {
	complete = len(a.problems) == 0
	needed := func(f file) bool {
		entries, known := opts.known(f)
		return !known || slices.ContainsFunc(entries, want)
	}
	for i, file := range a.files {
		if err := a.ahead.fetch(ctx, a.files[i:], a.budget.left, needed); err != nil {
			return false, err
		}
		entries, err := a.digest(ctx, file, opts)
		unread := 0
		for _, e := range entries {
			if want(e) {
				unread++
			}
		}
		if err == nil && unread > 0 {
			err = a.format.contents(ctx, file, want, func(e entry, c content) {
				unread--
				visit(e, c)
			})
		}
		if err != nil && !isProblem(err) && !errors.Is(err, storage.ErrNotFound) {
			return false, err
		}
		complete = complete && err == nil && unread == 0
		if done() || errors.Is(err, storage.ErrTooLarge) || err == nil && a.format.isLast(file, entries, opts.Since) {
			break
		}
	}
	return complete, nil
}

package timeline

import (
	"context"
	"slices"
	"strings"

	"hudi-sentinel/internal/storage"
)

// Part names some of a timeline: the instants at certain times, and all from a time on.
type Part struct {
	At   []string // sorted
	From string
}

func (p Part) has(time string) bool {
	_, named := slices.BinarySearch(p.At, time)
	return named || time >= p.From
}

// Skim lists a timeline's folder without the pages that lie outside a part, and reports whether it
// passed over any. With head it reads the first page too, which shows where the timeline starts.
func Skim(ctx context.Context, pager storage.Pager, dir string, part Part, head bool) (listing storage.Listing, skipped bool, err error) {
	request, reached := storage.PageRequest{Prefix: dir, Shallow: true}, dir
	for {
		// No file of an instant sorts after its time with this suffix.
		next := part.From
		if at := slices.IndexFunc(part.At, func(time string) bool { return dir+time+"~" > reached }); at >= 0 {
			next = min(next, part.At[at])
		}
		if !head && dir+next > reached {
			request.After, request.Token, reached, skipped = dir+next, "", dir+next, true
		}
		page, err := pager.ListPage(ctx, request)
		if err != nil {
			return storage.Listing{}, false, err
		}
		for _, object := range page.Objects {
			if object.Key <= reached {
				return storage.Listing{}, false, storage.ErrUnordered
			}
			reached = object.Key
		}
		listing.Objects, listing.Dirs = append(listing.Objects, page.Objects...), append(listing.Dirs, page.Dirs...)
		if request.Token, head = page.Next, false; page.Next == "" {
			slices.SortFunc(listing.Dirs, strings.Compare)
			listing.Dirs = slices.Compact(listing.Dirs)
			return listing, skipped, nil
		}
	}
}

// Only returns a part of a timeline that was skimmed. Its Start stays that of the whole.
func (t *Timeline) Only(part Part) *Timeline {
	var objects []storage.Object
	for _, instant := range t.Instants {
		if part.has(instant.Time) {
			objects = append(objects, instant.Files()...)
		}
	}
	only := New(t.store, objects, t.cache)
	only.Unknown, only.start, only.part = t.Unknown, t.start, part
	return only
}

// Shows reports whether an instant at that time would be among Instants, had nothing removed it.
// It is false for what may be archived, or was passed over.
func (t *Timeline) Shows(time string) bool { return time >= t.start && t.part.has(time) }

// Skimmed reports whether Instants are only a part of the timeline.
func (t *Timeline) Skimmed() bool { return t.part.From != "" }

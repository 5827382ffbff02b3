// Package timeline reads a table's active timeline: its instants and their contents.
package timeline

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"hudi-sentinel/internal/hudi/filecache"
	"hudi-sentinel/internal/storage"
)

// Timeline is one listing of an active timeline. Contents are read on demand.
type Timeline struct {
	// Instants are sorted by requested time.
	Instants []Instant
	// Unknown holds the keys of pending files whose action is not known.
	Unknown []string

	store  storage.Store
	cache  *filecache.Cache
	writes map[string]int // requested time to index, of the instants that write data
	start  string
	part   Part
}

// Load lists the timeline in dir, such as Properties.TimelineDir. cache may be nil.
func Load(ctx context.Context, store storage.Store, dir string, cache *filecache.Cache) (*Timeline, error) {
	listing, err := store.ListDir(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("list the timeline: %w", err)
	}
	return New(store, listing.Objects, cache), nil
}

// New builds a timeline from the direct children of its folder, ignoring foreign files.
func New(store storage.Store, objects []storage.Object, cache *filecache.Cache) *Timeline {
	t := &Timeline{store: store, cache: cache, writes: map[string]int{}}
	type identity struct {
		time   string
		action Action
	}
	positions := map[identity]int{}
	for _, object := range objects {
		name, ok := ParseName(path.Base(object.Key))
		if !ok {
			continue
		}
		id := identity{name.Time, name.Action.CompletesAs()}
		if id.action == "" {
			t.Unknown = append(t.Unknown, object.Key)
			continue
		}
		if _, seen := positions[id]; !seen {
			positions[id] = len(t.Instants)
			t.Instants = append(t.Instants, Instant{Name: name, Planned: name.Action})
		}
		t.Instants[positions[id]].add(name, object)
	}
	slices.SortFunc(t.Instants, func(a, b Instant) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Action, b.Action))
	})
	for position, instant := range t.Instants {
		if previous, seen := t.Write(instant.Time); instant.Action.WritesData() && (!seen || !previous.Done()) {
			t.writes[instant.Time] = position
		}
	}
	t.start = t.findStart()
	return t
}

func (i *Instant) add(name Name, object storage.Object) {
	if name.Action != name.Action.CompletesAs() {
		i.Planned = name.Action
	}
	switch name.State {
	case Requested:
		i.RequestedFile = &object
	case Inflight:
		i.InflightFile = &object
	case Completed:
		i.CompletedFile, i.Name = &object, name
	}
	if i.CompletedFile == nil {
		i.Action = i.Planned
		if i.InflightFile != nil {
			i.State = Inflight
		}
	}
}

func (t *Timeline) findStart() string {
	savepointed := map[string]bool{}
	for _, savepoint := range t.Completed(ActionSavepoint) {
		savepointed[savepoint.Time] = true
	}
	first := ""
	for _, instant := range t.Instants {
		if !instant.Action.WritesData() || !instant.Done() && instant.Action != ActionCompaction {
			continue
		}
		if !savepointed[instant.Time] {
			return instant.Time
		}
		first = cmp.Or(first, instant.Time)
	}
	return first
}

// Start is the time before which Hudi takes every file for committed, without
// looking at the archive. It is "" on a timeline with no completed write.
// Savepointed commits do not count, because archival may leave holes after them.
func (t *Timeline) Start() string { return t.start }

// Write returns the write or data-writing service requested at a time, in any state.
func (t *Timeline) Write(time string) (Instant, bool) {
	position, found := t.writes[time]
	if !found {
		return Instant{}, false
	}
	return t.Instants[position], true
}

// Find returns the instant at a time that completes as the given action does.
func (t *Timeline) Find(time string, action Action) (Instant, bool) {
	position, _ := slices.BinarySearchFunc(t.Instants, time, func(i Instant, time string) int { return cmp.Compare(i.Time, time) })
	for ; position < len(t.Instants) && t.Instants[position].Time == time; position++ {
		if t.Instants[position].Action.CompletesAs() == action.CompletesAs() {
			return t.Instants[position], true
		}
	}
	return Instant{}, false
}

// Filter returns the instants that keep accepts, oldest first.
func (t *Timeline) Filter(keep func(Instant) bool) []Instant {
	var kept []Instant
	for _, instant := range t.Instants {
		if keep(instant) {
			kept = append(kept, instant)
		}
	}
	return kept
}

// Completed returns the completed instants of the given actions, oldest first.
func (t *Timeline) Completed(actions ...Action) []Instant {
	return t.Filter(func(i Instant) bool { return i.Done() && slices.Contains(actions, i.Action) })
}

// Commits returns the completed commits, deltacommits and replacecommits, oldest first.
func (t *Timeline) Commits() []Instant {
	return t.Completed(ActionCommit, ActionDeltaCommit, ActionReplaceCommit)
}

// CommitsByCompletion returns the same in the order in which storage took them.
func (t *Timeline) CommitsByCompletion() []Instant {
	commits := t.Commits()
	slices.SortStableFunc(commits, func(a, b Instant) int { return a.Modified().Compare(b.Modified()) })
	return commits
}

// Pending returns the instants that have not completed, oldest first.
func (t *Timeline) Pending() []Instant {
	return t.Filter(func(i Instant) bool { return !i.Done() })
}

// Archived returns the completed files and the plans that storage will not serve.
func (t *Timeline) Archived() []storage.Object {
	var archived []storage.Object
	for _, instant := range t.Instants {
		if file := cmp.Or(instant.CompletedFile, instant.RequestedFile); file != nil && file.Size > 0 && file.Archived() {
			archived = append(archived, *file)
		}
	}
	return archived
}

// Last returns the newest of some instants.
func Last(instants []Instant) (Instant, bool) {
	if len(instants) == 0 {
		return Instant{}, false
	}
	return instants[len(instants)-1], true
}

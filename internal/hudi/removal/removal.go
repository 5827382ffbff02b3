// Package removal tells the files that Hudi deleted from those that something
// else did, by the timeline alone.
package removal

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filecache"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// recentCleans is how far back a file is looked for. Its event follows its clean within minutes.
const recentCleans = 10

// Matters reports whether a table could miss a file, wherever in the key its root is.
func Matters(key string) bool {
	key, name := "/"+key, path.Base(key)
	if _, below, found := strings.Cut(key, "/"+hudi.MetadataTableDir); found {
		key = "/" + below
	}
	_, below, own := strings.Cut(key, "/"+hudi.MetaDir)
	if !own {
		_, isData := hudi.ParseDataFile(name)
		return isData || name == hudi.PartitionMarker || strings.HasPrefix(name, hudi.PartitionMarker+".")
	}
	instant, isInstant := timeline.ParseName(strings.TrimPrefix(below, "timeline/"))
	return hudi.MetaDir+below == hudi.PropertiesKey || isOfArchive(hudi.MetaDir+below) || isInstant && instant.State == timeline.Completed && instant.Action.WritesData()
}

// Unexplained returns one of a table's deleted keys that is no work of Hudi's, or "". since is
// when the first of them went, or zero if that is unknown. cache may be nil.
func Unexplained(ctx context.Context, store storage.Store, cache *filecache.Cache, keys []string, since time.Time) (string, error) {
	var own, ofMetadata []string
	for _, key := range keys {
		if below, found := strings.CutPrefix(key, hudi.MetadataTableDir); found {
			ofMetadata = append(ofMetadata, below)
		} else {
			own = append(own, key)
		}
	}
	props, err := hudi.ReadProperties(ctx, store)
	if hudi.IsDamage(err) || err == nil && props.MainErr != nil && slices.Contains(own, hudi.PropertiesKey) {
		return pick(keys), nil
	}
	if err != nil {
		return "", err
	}
	key, err := unexplainedIn(ctx, store, cache, folders{"", props.TimelineDir(), props.ArchiveDir()}, own, since)
	if key != "" || err != nil || !props.MayHaveMetadataTable() {
		return key, err
	}
	return unexplainedIn(ctx, store, cache, folders{hudi.MetadataTableDir, props.MetadataTimelineDir(), props.MetadataArchiveDir()}, ofMetadata, since)
}

func pick(keys []string) string { return keys[max(slices.Index(keys, hudi.PropertiesKey), 0)] }

// folders are those of the table or of its metadata table, relative to the table.
type folders struct{ root, timeline, archive string }

func unexplainedIn(ctx context.Context, store storage.Store, cache *filecache.Cache, in folders, keys []string, since time.Time) (string, error) {
	if len(keys) == 0 {
		return "", nil
	}
	active, err := listUnlessCleaned(ctx, store, cache, in.timeline, keys)
	if active == nil {
		return "", err
	}
	// A file's name tells it from all others, and unlike its folder is never URL-encoded in an event.
	open := map[string]string{}
	var archival []string
	for _, key := range keys {
		if isOfArchive(key) || looksArchived(active, key) {
			archival = append(archival, key)
		} else if wasCommitted(active, key) {
			open[path.Base(key)] = in.root + key
		}
	}
	if key, err := notByArchival(ctx, store, in.archive, archival, since); key != "" || err != nil {
		return in.root + key, err
	}
	if err := dropCleaned(ctx, active, open); err != nil {
		return "", err
	}
	for _, key := range keys {
		if open[path.Base(key)] == in.root+key {
			if twin, err := isRetriedCopy(ctx, active, key); err != nil || !twin {
				return in.root + key, err
			}
		}
	}
	return "", nil
}

// listUnlessCleaned returns the timeline, or nil if it is long and its end shows that cleans took all of these
// files. A clean is newer than the files that it takes, and a stream has one every minute.
func listUnlessCleaned(ctx context.Context, store storage.Store, cache *filecache.Cache, dir string, keys []string) (*timeline.Timeline, error) {
	var end timeline.Part
	open := map[string]string{}
	for _, key := range keys {
		file, _ := hudi.ParseDataFile(path.Base(key))
		end.From, open[path.Base(key)] = max(end.From, file.Instant), key
	}
	if pager, pages := store.(storage.Pager); pages {
		listing, skipped, err := timeline.Skim(ctx, pager, dir, end, true)
		active := timeline.New(store, listing.Objects, cache)
		if err == nil && !skipped {
			return active, nil
		}
		if err == nil {
			err = dropCleaned(ctx, active, open)
		}
		if len(open) == 0 || err != nil && !errors.Is(err, storage.ErrUnordered) {
			return nil, err
		}
	}
	return timeline.Load(ctx, store, dir, cache)
}

// dropCleaned removes from a map the names that the newest cleans have.
func dropCleaned(ctx context.Context, active *timeline.Timeline, names map[string]string) error {
	cleans := active.Filter(func(i timeline.Instant) bool { return i.Action == timeline.ActionClean })
	for _, clean := range slices.Backward(cleans[max(len(cleans)-recentCleans, 0):]) {
		if len(names) == 0 {
			break
		}
		cleaned, err := cleanedBy(ctx, active, clean)
		if err != nil && !hudi.IsDamage(err) {
			return err
		}
		for _, key := range cleaned {
			delete(names, path.Base(key))
		}
	}
	return nil
}

// wasCommitted is false of what a restore, a rollback or a sweep takes, and of properties that are there again.
func wasCommitted(active *timeline.Timeline, key string) bool {
	name := path.Base(key)
	if instant, isInstant := timeline.ParseName(name); isInstant {
		return !undoneSince(active, instant.Time) || len(active.Commits()) == 0
	}
	if file, isData := hudi.ParseDataFile(name); isData {
		write, found := active.Write(file.Instant)
		return file.Instant < active.Start() || found && (write.Done() || file.Kind == hudi.Log && write.Action == timeline.ActionCompaction)
	}
	return key != hudi.PropertiesKey
}

// undoneSince goes by a restore only. Undoing one completed commit is rare, and worth an audit.
func undoneSince(active *timeline.Timeline, commit string) bool {
	return slices.ContainsFunc(active.Pending(), func(i timeline.Instant) bool { return i.Action == timeline.ActionRestore && i.Time > commit })
}

func cleanedBy(ctx context.Context, active *timeline.Timeline, clean timeline.Instant) ([]string, error) {
	if clean.Done() {
		done, err := timeline.Read[timeline.Clean](ctx, active, clean)
		if err != nil {
			return nil, err
		}
		return done.Keys(), nil
	}
	if clean.RequestedFile == nil {
		return nil, nil
	}
	plan, err := timeline.ReadPlan[timeline.CleanPlan](ctx, active, clean)
	if err != nil {
		return nil, err
	}
	return plan.Keys(), nil
}

// isRetriedCopy reports whether a base file's commit names others, as it does when a task ran twice.
func isRetriedCopy(ctx context.Context, active *timeline.Timeline, key string) (bool, error) {
	file, _ := hudi.ParseDataFile(path.Base(key))
	write, found := active.Write(file.Instant)
	if file.Kind != hudi.Base || !found || !write.Done() {
		return false, nil
	}
	commit, err := timeline.Read[timeline.Commit](ctx, active, write)
	if err != nil {
		return false, err
	}
	for _, stats := range commit.Stats {
		if slices.ContainsFunc(stats, func(stat timeline.WriteStat) bool { return path.Base(stat.Path) == path.Base(key) }) {
			return false, nil
		}
	}
	return true, nil
}

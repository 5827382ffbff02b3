package undelete

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/storagetest"
	"hudi-sentinel/internal/sweep/place"
)

// world is a table that Hudi wrote, in a versioned bucket in memory.
type world struct {
	*storagetest.Memory // the current versions
	t                   *testing.T
	now                 time.Time
	versioning          storage.Versioning
	rules               []storage.Rule
	// beforeChange sees each request that changes the bucket, and may fail it.
	beforeChange func(key string) error

	mu       sync.Mutex
	versions map[string][]storage.Version // newest first
	contents map[string][]byte            // by id
}

var errKilled = errors.New("killed")

func newWorld(t *testing.T, fixture string) *world {
	w := &world{Memory: storagetest.NewMemory(), t: t, versioning: storage.VersioningOn, versions: map[string][]storage.Version{}, contents: map[string][]byte{}}
	source := storagetest.Copy(t, folder.New(fixturetest.Table(t, fixture, time.Time{})))
	for _, object := range source.Objects("") {
		if strings.HasSuffix(object.Key, ".crc") { // a local disk's
			continue
		}
		data, err := storage.ReadAll(t.Context(), source, object.Key, object.Size)
		w.must(err)
		if w.putAt(object.Key, data, object.ModTime); object.ModTime.After(w.now) {
			w.now = object.ModTime
		}
	}
	w.addHudisDeletions("")
	w.addHudisDeletions(hudi.MetadataTableDir)
	w.now = w.now.Add(6 * time.Hour)
	return w
}

// addHudisDeletions gives the bucket a version of each file that the timeline shows Hudi to have deleted.
func (w *world) addHudisDeletions(root string) {
	ctx, store := w.t.Context(), storage.Sub(w.Memory, root)
	props, err := hudi.ReadProperties(ctx, store)
	w.must(err)
	active, err := timeline.Load(ctx, store, props.TimelineDir(), nil)
	w.must(err)
	l, err := readWhole(ctx, props, active)
	w.must(err)
	history, err := archive.Read(ctx, store, props.ArchiveDir(), props.Layout(), archive.Options{TableType: props.Type})
	w.must(err)
	first := active.Instants[0].Started()
	gone := func(key string, at time.Time) {
		if w.versions[root+key] == nil {
			w.putAt(root+key, []byte("what Hudi deleted"), first.Add(-time.Second))
			w.removeAt(root+key, at)
		}
	}
	for instant, clean := range l.Cleans {
		done, _ := active.Find(instant, timeline.ActionClean)
		for _, key := range clean.Keys() {
			gone(key, done.Modified())
		}
	}
	_, err = archive.Cleans(ctx, store, props.ArchiveDir(), props.Layout(), archive.Options{}, func(clean *timeline.Clean) {
		for _, key := range clean.Keys() {
			gone(key, first)
		}
	})
	w.must(err)
	for instant, action := range history.Committed {
		gone(props.TimelineDir()+instant+"."+string(action), w.now)
		gone(props.TimelineDir()+instant+"."+string(action)+".requested", w.now)
	}
	for _, undo := range active.Completed(timeline.ActionRollback, timeline.ActionRestore) {
		for _, target := range l.Undoes[undo.Time] {
			if _, retried := active.Write(target.Time); !retried {
				gone(props.TimelineDir()+target.Time+"."+target.Action+".requested", undo.Modified())
				gone("lima/undone-0_0-1-1_"+target.Time+".parquet", undo.Modified())
				if undo.Action == timeline.ActionRestore {
					gone(props.TimelineDir()+target.Time+"."+target.Action, undo.Modified())
				}
			}
		}
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) push(version storage.Version, data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	version.ID = fmt.Sprint("v", len(w.contents))
	w.contents[version.ID], w.versions[version.Key] = data, slices.Insert(w.versions[version.Key], 0, version)
	w.show(version.Key)
}

func (w *world) show(key string) {
	if versions := w.versions[key]; len(versions) == 0 || versions[0].Marker {
		w.Delete(key)
	} else {
		w.Put(key, w.contents[versions[0].ID], versions[0].ModTime)
	}
}

func (w *world) putAt(key string, data []byte, at time.Time) {
	w.push(storage.Version{Object: storage.Object{Key: key, Size: int64(len(data)), ModTime: at}, Tag: fmt.Sprintf("%x", sha256.Sum256(data))}, data)
}

func (w *world) removeAt(key string, at time.Time) {
	w.push(storage.Version{Object: storage.Object{Key: key, ModTime: at}, Marker: true}, nil)
}

func (w *world) tick() time.Time {
	w.now = w.now.Add(time.Second)
	return w.now
}

func (w *world) put(key string, data []byte) { w.putAt(key, data, w.tick()) }

func (w *world) remove(keys ...string) {
	at := w.tick()
	for _, key := range keys {
		w.removeAt(key, at)
	}
}

// destroy deletes keys with all their versions.
func (w *world) destroy(keys ...string) {
	for _, key := range keys {
		delete(w.versions, key)
		w.show(key)
	}
}

func (w *world) read(key string) []byte { return w.contents[w.versions[key][0].ID] }

// keys returns the current keys that match, sorted.
func (w *world) keys(pattern string) (found []string) {
	matches := regexp.MustCompile(pattern).MatchString
	for _, object := range w.Objects("") {
		if matches(object.Key) {
			found = append(found, object.Key)
		}
	}
	return found
}

// state describes each current file that Hudi has a use for.
func (w *world) state() map[string]string {
	scrap := regexp.MustCompile(`/\.(temp|heartbeat|aux)/|/manifest_\d+$`)
	state := map[string]string{}
	for _, object := range w.Objects("") {
		if !scrap.MatchString(object.Key) {
			state[object.Key] = fmt.Sprintf("%.8s at %s", w.versions[object.Key][0].Tag, object.ModTime)
		}
	}
	return state
}

func (w *world) expectState(want map[string]string) {
	w.t.Helper()
	if diff := cmp.Diff(want, w.state()); diff != "" {
		w.t.Fatalf("the table's files (-want +got):\n%s", diff)
	}
}

// withoutMetadataTable makes it a table whose readers and writers list storage.
func (w *world) withoutMetadataTable() *world {
	at := w.versions[hudi.PropertiesKey][0].ModTime
	text := regexp.MustCompile(`(?m)^hoodie.table.metadata.partitions=.*\n`).ReplaceAll(w.read(hudi.PropertiesKey), nil)
	w.destroy(slices.DeleteFunc(slices.Collect(maps.Keys(w.versions)), func(key string) bool {
		return key != hudi.PropertiesKey && !strings.HasPrefix(key, hudi.MetadataTableDir)
	})...)
	w.putAt(hudi.PropertiesKey, text, at)
	return w
}

func (w *world) undeleter(allow ...Rule) *Undeleter {
	return &Undeleter{Table: w, Allow: allow, Audit: w.request()}
}

func (w *world) request() audit.Request {
	cfg, err := config.Load(config.Sources{})
	w.must(err)
	return audit.Request{Store: w.Memory, Settings: cfg.For(w.Location()), Depth: report.DepthFull, Now: func() time.Time { return w.now }}
}

func (w *world) live() (keys []string) {
	request := w.request()
	request.OnFile = func(file audit.File) {
		if file.Class == "live" {
			keys = append(keys, file.Path)
		}
	}
	audit.Run(w.t.Context(), request)
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

func (w *world) plan(allow ...Rule) *Plan {
	w.t.Helper()
	plan, err := w.undeleter(allow...).Plan(w.t.Context())
	w.must(err)
	return plan
}

func (w *world) apply(allow ...Rule) *Plan {
	w.t.Helper()
	plan := w.plan(allow...)
	w.must(w.undeleter(allow...).Apply(w.t.Context(), plan))
	return plan
}

// expectFiles compares files with a map from path to rule.
func (w *world) expectFiles(what string, files []File, want map[string]Rule) {
	w.t.Helper()
	got := map[string]Rule{}
	for _, file := range files {
		got[file.Path] = file.Rule
	}
	if !maps.Equal(got, want) {
		w.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) Location() storage.Location {
	return storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "dw/orders"}
}

func (w *world) Bucket() storage.Bucket                                 { return w }
func (w *world) Rules(context.Context) ([]storage.Rule, error)          { return w.rules, nil }
func (w *world) Versioning(context.Context) (storage.Versioning, error) { return w.versioning, nil }

func (w *world) ListVersions(_ context.Context, skip []string, visit func([]storage.Version) error) error {
	for _, key := range slices.Sorted(maps.Keys(w.versions)) {
		if versions := slices.Clone(w.versions[key]); !slices.ContainsFunc(skip, func(dir string) bool { return strings.HasPrefix(key, dir) }) {
			versions[0].Latest = true
			if err := visit(versions); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *world) OpenVersion(_ context.Context, version storage.Version, offset, length int64) (io.ReadCloser, error) {
	data := w.contents[version.ID][min(offset, version.Size):]
	if length >= 0 {
		data = data[:min(length, int64(len(data)))]
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (w *world) Stat(_ context.Context, key string) (place.Version, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if versions := w.versions[key]; len(versions) > 0 && !versions[0].Marker {
		return place.Version{Size: versions[0].Size, Tag: versions[0].Tag}, nil
	}
	return place.Version{}, storage.ErrNotFound
}

func (w *world) change(key string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.beforeChange == nil {
		return nil
	}
	return w.beforeChange(key)
}

func (w *world) Unmark(_ context.Context, marker storage.Version) error {
	if err := w.change(marker.Key); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.versions[marker.Key] = slices.DeleteFunc(w.versions[marker.Key], func(v storage.Version) bool {
		if v.ID == marker.ID && !v.Marker {
			w.t.Errorf("version %s of %s was destroyed", v.ID, v.Key)
		}
		return v.ID == marker.ID
	})
	w.show(marker.Key)
	return nil
}

func (w *world) CopyBack(ctx context.Context, version storage.Version, currentTag string) error {
	if err := w.change(version.Key); err != nil {
		return err
	}
	if current, _ := w.Stat(ctx, version.Key); current.Tag != currentTag {
		return place.ErrChanged
	}
	w.mu.Lock()
	data := w.contents[version.ID]
	w.mu.Unlock()
	w.putAt(version.Key, data, w.now)
	return nil
}

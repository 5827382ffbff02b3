package undelete

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// history is a key that is deleted, or that was stored more than once.
type history struct {
	// objects are its versions, newest first.
	objects []storage.Version
	// markers hide them, newest first. deleted is when the first was put there, or zero if the key is current.
	markers []storage.Version
	deleted time.Time
	// reborn is when the key was last deleted before its newest version, or zero. What is older was another file.
	reborn time.Time
	// left is why it stays deleted, once that is decided.
	left Rule
}

func newHistory(versions []storage.Version) *history {
	h := &history{objects: slices.DeleteFunc(slices.Clone(versions), func(v storage.Version) bool { return v.Marker })}
	if len(h.objects) == 0 {
		return h
	}
	stored := h.objects[0].ModTime
	if at := slices.IndexFunc(versions, func(v storage.Version) bool { return v.Marker && !v.Latest && !v.ModTime.After(stored) }); at >= 0 {
		h.reborn = versions[at].ModTime
	}
	if !versions[0].Marker {
		return h
	}
	for _, marker := range versions {
		// One of the same second may lie above the object or below it.
		if marker.Marker && (marker.Latest || !marker.ModTime.Before(stored)) {
			if h.markers = append(h.markers, marker); marker.Latest || marker.ModTime.After(stored) {
				h.deleted = marker.ModTime
			}
		}
	}
	return h
}

func (h *history) isDeleted() bool { return len(h.markers) > 0 }

func (h *history) newest() storage.Version { return h.objects[0] }

// born is when the key was first stored, which no copy of a version changes.
func (h *history) born() time.Time { return h.objects[len(h.objects)-1].ModTime }

// distinct returns the newest version of each content.
func (h *history) distinct() (versions []storage.Version) {
	for _, v := range h.objects {
		if !slices.ContainsFunc(versions, func(newer storage.Version) bool { return sameContents(newer, v) }) {
			versions = append(versions, v)
		}
	}
	return versions
}

func sameContents(a, b storage.Version) bool { return a.ID == b.ID || a.Tag != "" && a.Tag == b.Tag }

// past is what the versions say of a table, or of its metadata table. Keys are relative to that.
type past struct {
	keys map[string]*history
	// stored holds the instants in the names of its current data files.
	stored map[string]bool
	// nested holds the roots of other tables inside it, each with its slash.
	nested []string
	// erased holds when each commit's file was deleted that has a marker and no version.
	erased map[string]time.Time
	// propertiesBorn is the time of the oldest version of hoodie.properties.
	propertiesBorn time.Time
}

// fleeting are the folders with most of a table's versions, none of which is ever needed.
var fleeting = []string{hudi.MarkerDir, hudi.HeartbeatDir, hudi.MetadataTableDir + hudi.MarkerDir, hudi.MetadataTableDir + hudi.HeartbeatDir}

func newPast() *past {
	return &past{keys: map[string]*history{}, stored: map[string]bool{}, erased: map[string]time.Time{}}
}

func readPast(ctx context.Context, bucket storage.Bucket) (data, metadata *past, err error) {
	data, metadata = newPast(), newPast()
	return data, metadata, bucket.ListVersions(ctx, fleeting, func(versions []storage.Version) error {
		if key, inMetadata := strings.CutPrefix(versions[0].Key, hudi.MetadataTableDir); inMetadata {
			metadata.add(key, versions)
		} else {
			data.add(key, versions)
		}
		return nil
	})
}

func (p *past) add(key string, versions []storage.Version) {
	h, own := newHistory(versions), strings.HasPrefix(key, hudi.MetaDir)
	if root, _, nested := strings.Cut(key, "/"+hudi.MetaDir); nested && !own {
		if !slices.Contains(p.nested, root+"/") {
			p.nested = append(p.nested, root+"/")
		}
		return
	}
	if len(h.objects) == 0 {
		if name, _ := timeline.ParseName(path.Base(key)); own && name.State == timeline.Completed && name.Action.WritesData() {
			p.erased[key] = versions[0].ModTime
		}
		return
	}
	if key == hudi.PropertiesKey {
		p.propertiesBorn = h.born()
	}
	name, isData := hudi.ParseDataFile(path.Base(key))
	if isData && !own && !h.isDeleted() {
		p.stored[name.Instant] = true
	}
	if h.isDeleted() || len(h.objects) > 1 {
		p.keys[key] = h
	}
}

// isData reports whether a key lies among the table's own partitions.
func (p *past) isData(key string) bool {
	return !strings.HasPrefix(key, hudi.MetaDir) && !slices.ContainsFunc(p.nested, func(root string) bool { return strings.HasPrefix(key, root) })
}

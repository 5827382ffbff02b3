package undelete

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/storage"
)

// history is a key that is deleted, or that was stored more than once.
type history struct {
	// objects are its versions, newest first.
	objects []storage.Version
	// markers hide them, newest first. deleted is when the first was put there, or zero if the key is current.
	markers []storage.Version
	deleted time.Time
	// left is why it stays deleted, once that is decided.
	left Rule
}

func newHistory(versions []storage.Version) *history {
	h := &history{objects: slices.DeleteFunc(slices.Clone(versions), func(v storage.Version) bool { return v.Marker })}
	if len(h.objects) == 0 || !versions[0].Marker {
		return h
	}
	stored := h.objects[0].ModTime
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
		if v.Tag == "" || !slices.ContainsFunc(versions, func(newer storage.Version) bool { return newer.Tag == v.Tag }) {
			versions = append(versions, v)
		}
	}
	return versions
}

// past is what the versions say of a table, or of its metadata table. Keys are relative to that.
type past struct {
	keys map[string]*history
	// stored holds the instants in the names of its current data files.
	stored map[string]bool
	// nested holds the roots of other tables inside it, each with its slash.
	nested []string
}

// fleeting are the folders with most of a table's versions, none of which is ever needed.
var fleeting = []string{hudi.MarkerDir, hudi.HeartbeatDir, hudi.MetadataTableDir + hudi.MarkerDir, hudi.MetadataTableDir + hudi.HeartbeatDir}

func readPast(ctx context.Context, bucket storage.Bucket) (data, metadata *past, err error) {
	data = &past{keys: map[string]*history{}, stored: map[string]bool{}}
	metadata = &past{keys: map[string]*history{}, stored: map[string]bool{}}
	return data, metadata, bucket.ListVersions(ctx, fleeting, func(versions []storage.Version) error {
		if key, inMetadata := strings.CutPrefix(versions[0].Key, hudi.MetadataTableDir); inMetadata {
			metadata.add(key, newHistory(versions))
		} else {
			data.add(key, newHistory(versions))
		}
		return nil
	})
}

func (p *past) add(key string, h *history) {
	own := strings.HasPrefix(key, hudi.MetaDir)
	if root, _, nested := strings.Cut(key, "/"+hudi.MetaDir); nested && !own {
		if !slices.Contains(p.nested, root+"/") {
			p.nested = append(p.nested, root+"/")
		}
		return
	}
	if len(h.objects) == 0 {
		return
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

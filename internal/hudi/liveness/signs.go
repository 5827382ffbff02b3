// Package liveness finds the traces that a pending instant leaves as it works:
// its heartbeat, markers and data files.
package liveness

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/storage"
)

// Trace is a number of files, and the newest of them.
type Trace struct {
	Count  int
	Newest storage.Object
	// Undated is true if a file had no modification time.
	Undated bool
}

// Add counts a file.
func (t *Trace) Add(object storage.Object) {
	if t.Count++; t.Count == 1 || object.ModTime.After(t.Newest.ModTime) {
		t.Newest = object
	}
	t.Undated = t.Undated || object.ModTime.IsZero()
}

// Signs are the traces of one pending instant.
type Signs struct {
	Timeline, Heartbeat, Markers, Data Trace
}

// Newest returns the most recently changed of all the files.
func (s *Signs) Newest() storage.Object {
	newest := s.Timeline.Newest
	for _, trace := range []Trace{s.Heartbeat, s.Markers, s.Data} {
		if trace.Newest.ModTime.After(newest.ModTime) {
			newest = trace.Newest
		}
	}
	return newest
}

// Undated reports whether some file's age is not known.
func (s *Signs) Undated() bool {
	return s.Timeline.Undated || s.Heartbeat.Undated || s.Markers.Undated || s.Data.Undated
}

// IdleSince reports whether nothing has changed after a time.
func (s *Signs) IdleSince(cutoff time.Time) bool { return !s.Newest().ModTime.After(cutoff) }

// ReadHeartbeats adds each instant's heartbeat to signs, which is keyed by instant.
func ReadHeartbeats(ctx context.Context, store storage.Store, signs map[string]*Signs) error {
	listing, err := store.ListDir(ctx, hudi.HeartbeatDir)
	if err != nil {
		return fmt.Errorf("list the heartbeats: %w", err)
	}
	for _, object := range listing.Objects {
		if of := signs[path.Base(object.Key)]; of != nil {
			of.Heartbeat.Add(object)
		}
	}
	return nil
}

// ReadMarkers returns the trace of an instant's markers, direct or batched. A large write has
// many pages of them, so it stops after the first page with one that is newer than cutoff.
func ReadMarkers(ctx context.Context, store storage.Store, instant string, cutoff time.Time) (Trace, error) {
	const page = 1000
	var markers Trace
	seen, errAlive := 0, errors.New("the write is alive")
	err := store.List(ctx, hudi.MarkerDir+instant+"/", func(object storage.Object) error {
		if !strings.HasSuffix(object.Key, ".crc") {
			markers.Add(object)
		}
		if seen++; seen%page == 0 && markers.Newest.ModTime.After(cutoff) {
			return errAlive
		}
		return nil
	})
	if err != nil && !errors.Is(err, errAlive) {
		return Trace{}, fmt.Errorf("list the markers of %s: %w", instant, err)
	}
	return markers, nil
}

// FlinkSettings begins the key of a file that each Flink job stores when it starts.
const FlinkSettings = hudi.AuxDir + "view_storage_conf"

// FindFlink returns a key that shows that Flink has written the table, or "".
// It does not show who owns a given instant.
func FindFlink(ctx context.Context, store storage.Store) (string, error) {
	listing, err := store.ListDir(ctx, hudi.AuxDir)
	if err != nil {
		return "", fmt.Errorf("look for signs of Flink: %w", err)
	}
	keys := listing.Dirs
	for _, object := range listing.Objects {
		keys = append(keys, object.Key)
	}
	for _, key := range keys {
		if strings.HasPrefix(key, FlinkSettings) || strings.HasPrefix(key, hudi.AuxDir+"ckp_meta") {
			return key, nil
		}
	}
	return "", nil
}

package archive

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/storage"
)

const (
	versionName      = "_version_"
	manifestPrefix   = "manifest"
	maxManifestBytes = 8 << 20
)

// index returns the files that the current manifest names. Other Parquet files
// are the input of a finished merge or the output of an unfinished one.
func (a *parquetArchive) index(ctx context.Context, dir string) (index, error) {
	found, err := a.readIndex(ctx, dir)
	if err == nil && len(found.absent) > 0 {
		// Pruned, or replaced by an archival that ran meanwhile.
		found, err = a.readIndex(ctx, dir)
	}
	return found, err
}

func (a *parquetArchive) readIndex(ctx context.Context, dir string) (found index, err error) {
	listing, err := a.store.ListDir(ctx, dir)
	if err != nil {
		return index{}, err
	}
	stored := map[string]storage.Object{}
	newest := -1
	for _, object := range listing.Objects {
		name := strings.TrimPrefix(object.Key, dir)
		stored[name] = object
		if !strings.HasPrefix(name, manifestPrefix) || strings.HasSuffix(name, ".tmp") {
			continue
		}
		if number, err := strconv.Atoi(strings.TrimPrefix(name, manifestPrefix+"_")); err == nil {
			newest = max(newest, number)
		} else {
			found.strays = append(found.strays, object.Key)
		}
	}
	if _, versioned := stored[versionName]; newest < 0 && !versioned {
		return found, nil
	}
	key, err := a.manifestKey(ctx, dir, newest)
	if err != nil {
		return index{}, err
	}
	names, err := a.readManifest(ctx, key)
	switch {
	case errors.Is(err, storage.ErrNotFound):
		found.absent = []string{key}
	case isProblem(err):
		found.problems = append(found.problems, err)
	case err != nil:
		return index{}, err
	}
	for _, name := range names {
		if _, exists := stored[name]; !exists {
			found.absent = append(found.absent, dir+name)
		}
	}
	found.files = namedFiles(names, stored)
	return found, nil
}

func (a *parquetArchive) manifestKey(ctx context.Context, dir string, number int) (string, error) {
	// Like Hudi, fall back to the highest number when the version file is of no use.
	version, err := storage.ReadAll(ctx, a.store, dir+versionName, maxManifestBytes)
	if err != nil && !errors.Is(err, storage.ErrNotFound) && !isProblem(err) {
		return "", err
	}
	if current, err := strconv.Atoi(string(version)); err == nil {
		number = current
	}
	return fmt.Sprintf("%s%s_%d", dir, manifestPrefix, number), nil
}

func (a *parquetArchive) readManifest(ctx context.Context, key string) ([]string, error) {
	data, err := storage.ReadAll(ctx, a.store, key, maxManifestBytes)
	if err != nil {
		return nil, err
	}
	var manifest struct {
		Files []struct {
			Name string `json:"fileName"`
		} `json:"files"`
	}
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, fmt.Errorf("%s is %w: %w", key, hudi.ErrCorrupt, err)
	}
	names := make([]string, len(manifest.Files))
	for i, entry := range manifest.Files {
		names[i] = entry.Name
	}
	return names, nil
}

// namedFiles returns the files that exist.
func namedFiles(names []string, stored map[string]storage.Object) (files []file) {
	missing := false
	slices.SortStableFunc(names, func(a, b string) int {
		_, lastA, _ := Span(a)
		_, lastB, _ := Span(b)
		return cmp.Compare(lastB, lastA)
	})
	for _, name := range names {
		object, exists := stored[name]
		if !exists {
			missing = true
			continue
		}
		first, last, _ := Span(name)
		files = append(files, file{Object: object, first: first, last: last, beforeGap: missing})
	}
	return files
}

// Span returns the oldest and newest instant that a file of layout 2 holds, and its level, by its name.
func Span(name string) (first, last string, level int) {
	first, rest, _ := strings.Cut(name, "_")
	last, rest, _ = strings.Cut(rest, "_")
	level, _ = strconv.Atoi(strings.TrimSuffix(rest, ".parquet"))
	return first, last, level
}

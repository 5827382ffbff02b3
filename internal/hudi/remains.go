package hudi

import (
	"context"
	"errors"
	"path"
	"strconv"
	"strings"

	"github.com/magiconair/properties"

	"hudi-sentinel/internal/storage"
)

// What FindRemains may cost in a folder of any size.
const (
	remainsObjects = 3000
	remainsFolders = 3
	maxMarkerBytes = 64 << 10
)

var errSeenEnough = errors.New("seen enough")

// FindRemains returns a data file of a table whose root is the store's own, or
// "". It needs no .hoodie: a partition's marker says how far above it the root
// is, which tells a table from a folder inside one or above one.
func FindRemains(ctx context.Context, store storage.Store) (string, error) {
	files, seen := map[string]string{}, 0
	err := store.List(ctx, "", func(object storage.Object) error {
		dir, name := path.Split(object.Key)
		if _, ok := ParseDataFile(name); ok && !strings.Contains("/"+dir, "/"+MetaDir) {
			files[dir] = object.Key
		}
		if seen++; seen == remainsObjects || len(files) == remainsFolders {
			return errSeenEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errSeenEnough) {
		return "", err
	}
	remains := ""
	for dir, key := range files {
		marker, err := storage.ReadAll(ctx, store, dir+PartitionMarker, maxMarkerBytes)
		if errors.Is(err, storage.ErrNotFound) || errors.Is(err, storage.ErrTooLarge) {
			continue
		}
		if err != nil {
			return "", err
		}
		loader := properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}
		if values, err := loader.LoadBytes(marker); err == nil && values.GetString("partitionDepth", "") == strconv.Itoa(strings.Count(dir, "/")) {
			remains = max(remains, key)
		}
	}
	return remains, nil
}

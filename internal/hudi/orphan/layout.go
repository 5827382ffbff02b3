package orphan

import (
	"path"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/neighbour"
	"hudi-sentinel/internal/storage/inventory"
)

// layout is what the folders of the whole table say.
type layout struct {
	// shapes holds the shape of every folder that Hudi marked as a partition.
	shapes map[string]bool
	// otherFormat names a format whose own log lies at the table's root, or is "".
	otherFormat string
}

// readLayout refuses a table that has another inside: the inner table's files
// would be judged by the outer one's timeline.
func readLayout(objects *inventory.Inventory) (layout, error) {
	neighbours := neighbour.Find(objects)
	for _, other := range neighbours {
		if other.Root != "" {
			return layout{}, refuse("another table (%s) is nested inside, at %q: move it out, or sweep it alone", other.Format, other.Root+"/")
		}
	}
	l := layout{shapes: map[string]bool{}, otherFormat: neighbour.SharingRoot(neighbours)}
	for _, dir := range objects.Dirs() {
		if _, marked := objects.Cursor(dir, hudi.PartitionMarker).Next(); marked {
			l.shapes[shape(dir)] = true
		}
	}
	return l, nil
}

// shape keeps a folder's depth and Hive-style keys, and whether it is hidden as
// "_temporary" is: "year=2025/03" becomes "year=/*".
func shape(dir string) string {
	if dir == "" {
		return ""
	}
	segments := strings.Split(dir, "/")
	for i, segment := range segments {
		if key, _, hive := strings.Cut(segment, "="); hive {
			segments[i] = key + "="
		} else if !strings.HasPrefix(segment, "_") && !strings.HasPrefix(segment, ".") {
			segments[i] = "*"
		}
	}
	return strings.Join(segments, "/")
}

// isCompanion reports whether a file that is no data file plainly belongs where
// it is: a partition's marker, or Hadoop's checksum of a file beside it.
func isCompanion(objects *inventory.Inventory, key string) bool {
	dir, name := path.Split(key)
	if hudi.IsPartitionMarker(name) {
		return true
	}
	covered, isChecksum := strings.CutSuffix(name, ".crc")
	if !isChecksum || !strings.HasPrefix(covered, ".") {
		return false
	}
	_, exists := objects.Stat(dir + covered[1:])
	return exists
}

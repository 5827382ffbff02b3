package undelete

import (
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/storage"
)

// markerNames leaves out the temporary ones, which Hudi renames.
var markerNames = []string{hudi.PartitionMarker, hudi.PartitionMarker + ".parquet", hudi.PartitionMarker + ".orc", hudi.PartitionMarker + ".hfile"}

// isPartition reports whether a file's folder has, or had, a partition's marker.
func (s *survey) isPartition(key string) bool {
	partition, _ := ledger.Split(key)
	return s.isMarked(partition) || slices.ContainsFunc(markerNames, func(name string) bool { return s.keys[hudi.Join(partition, name)] != nil })
}

func (s *survey) isMarked(partition string) bool {
	_, marked := s.objects.Cursor(partition, hudi.PartitionMarker).Next()
	return marked
}

// planMarkers marks the partitions that have live files again. The cleaner takes a dropped partition's marker with its files.
func (s *survey) planMarkers() {
	inUse := map[string]bool{}
	for _, file := range s.restored {
		partition, _ := ledger.Split(strings.TrimPrefix(file.Path, s.root))
		inUse[partition] = inUse[partition] || file.stage <= olderData
	}
	for _, key := range slices.Sorted(maps.Keys(s.keys)) {
		partition, name := ledger.Split(key)
		h := s.keys[key]
		if !h.isDeleted() || h.left != "" || !slices.Contains(markerNames, name) || !s.isData(key) || s.isMarked(partition) {
			continue
		}
		filegroup.Walk(s.objects, s.ledger, partition, func(group *filegroup.Group) {
			inUse[partition] = inUse[partition] || slices.ContainsFunc(group.Files, func(file filegroup.File) bool { return s.isLive(group, file) })
		}, func(storage.Object) {})
		if inUse[partition] {
			file := describe(h, h.newest(), PartitionMarker)
			file.known = s.listed != nil
			s.restore(file, markers)
		}
	}
}

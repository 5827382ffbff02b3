package census

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
)

// Layout holds the live files that contradict the table's type or index.
type Layout struct {
	// Logs are those of a copy-on-write table, less its change logs.
	Logs Sample
	// Unbucketed has one file of each group with a random id in a partition of buckets.
	Unbucketed Sample
	// LeftBuckets is the same where a later update shows that the writer no longer uses buckets.
	LeftBuckets Sample
}

func (l *Layout) addLog(tableType string, file *filegroup.File) {
	if tableType == hudi.CopyOnWrite && file.Kind == hudi.Log && file.Size > 0 && !file.Owner.Orphan() {
		l.Logs.add(file.Key, file.Size, file.Instant)
	}
}

// bucketMix tells how a partition's buckets and its other groups came to share it.
type bucketMix struct {
	others      Sample
	firstOther  string // the oldest write of any other group
	lastUpdated string // the newest write to a bucket that already had a file
}

func (m *bucketMix) add(group *filegroup.Group, first *filegroup.File) {
	if _, bucketed := bucketOf(group.FileID); !bucketed {
		m.others.add(first.Key, first.Size, first.Slice)
		if oldest := group.Slices[len(group.Slices)-1]; m.firstOther == "" || oldest < m.firstOther {
			m.firstOther = oldest
		}
		return
	}
	for i := 1; i < len(group.Files); i++ {
		file := &group.Files[i]
		if file.Kind == group.Files[0].Kind && file.Instant != group.Files[0].Instant || file.Kind == hudi.Log {
			if file.Owner == ledger.Committed || file.Owner == ledger.Presumed {
				m.lastUpdated = max(m.lastUpdated, file.Instant)
			}
		}
	}
}

func (m *bucketMix) finish(buckets map[string][]filegroup.File, layout *Layout) {
	if m.others.Files == 0 || len(buckets) == 0 || byChance(slices.Sorted(maps.Keys(buckets)), m.others.Files) {
		return
	}
	// A writer with a bucket index reads every id in a partition before it updates any group there.
	pick(m.lastUpdated > m.firstOther, &layout.LeftBuckets, &layout.Unbucketed).merge(m.others)
}

// byChance reports whether a partition's random ids could have begun with such
// low numbers by luck, as about 23 in a million begin like a bucket's.
func byChance(buckets []string, others int) bool {
	const randomIDs, tooRare = 1 << 32, 1e-8
	groups := float64(len(buckets) + others)
	for i, bucket := range buckets {
		number, _ := strconv.Atoi(bucket)
		// No more than this is the chance that i+1 ids begin with a number up to this one.
		if math.Pow(groups*float64(number+1)/randomIDs, float64(i+1)) < tooRare {
			return false
		}
	}
	return true
}

func (s *Sample) merge(other Sample) {
	files, bytes := s.Files+other.Files, s.Bytes+other.Bytes
	for i, key := range other.Paths {
		s.add(key, 0, other.Instants[min(i, len(other.Instants)-1)])
	}
	s.Files, s.Bytes = files, bytes
}

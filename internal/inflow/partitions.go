package inflow

import (
	"cmp"
	"maps"
	"slices"
	"time"
	"unicode/utf8"
)

// The account keeps the partitions of the last days' writes, and a few older ones, as far as they fit.
const (
	partitionsFor    = 8 * 24 * time.Hour
	leastPartitions  = 16
	partitionsBytes  = 2 << 10
	bytesPerEntry    = 8 // DynamoDB's, beside the name
	maxPartitionName = 1 << 10
)

// clear forgets what a commit overwrote or dropped.
func (f *follower) clear(c commit) {
	if len(c.Cleared.Sorted) == 0 {
		return
	}
	maps.DeleteFunc(f.Partitions, func(partition string, _ int64) bool { return c.Cleared.MayHave(partition) })
	if f.EventPartition == "" || c.Cleared.MayHave(f.EventPartition) {
		f.EventTime, f.EventPartition = nil, ""
	}
}

func (f *follower) trimPartitions() {
	// Of one commit's, those last in order stay: for dates, the newest.
	newestFirst := slices.SortedFunc(maps.Keys(f.Partitions), func(a, b string) int {
		return cmp.Or(cmp.Compare(f.Partitions[b], f.Partitions[a]), cmp.Compare(b, a))
	})
	kept, room := map[string]int64{}, partitionsBytes
	for _, partition := range newestFirst {
		at := f.Partitions[partition]
		if len(kept) >= leastPartitions && f.Partitions[newestFirst[0]]-at > int64(partitionsFor.Seconds()) {
			break
		}
		// A table without partitions has one with no name, which DynamoDB refuses as a key.
		if size := len(partition) + bytesPerEntry; partition != "" && size <= room && utf8.ValidString(partition) {
			kept[partition], room = at, room-size
		}
	}
	f.Partitions = kept
	if len(f.EventPartition) > maxPartitionName {
		f.EventPartition = ""
	}
}

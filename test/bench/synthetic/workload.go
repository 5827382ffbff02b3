package synthetic

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/hudi/metadata/metadatatest"
	"hudi-sentinel/internal/hudi/timeline"
)

// Workload is the history of a sound copy-on-write table. Each commit rewrites the same
// file groups, and a clean then deletes what Hudi's default retention no longer keeps.
type Workload struct {
	// Version is 6, with commits in JSON, or 9, with commits in Avro.
	Version int
	// Commits counts them all, and Files is what each one writes.
	Commits, Files int
	// Appends makes each commit write new file groups, so that there is nothing to clean.
	Appends bool
	// Archived counts the oldest commits, which version 6 keeps ten to a file, and version 9 has pruned.
	Archived int
	// Start is the time of the first commit, and Every the time between two. They default to a past date and an hour.
	Start time.Time
	Every time.Duration
	// Metadata adds a metadata table, whose timeline is as long as the table's.
	Metadata bool
	// Markers adds a write that began after the last commit, and has just made that many markers.
	Markers int
}

const (
	keptVersions      = 11
	filesPerPartition = 100
	commitsPerArchive = 10
	fileSize, rows    = 110 << 20, 1_000_000
	// A commit is made by replacing these, with texts of the same length.
	ownInstant, olderInstant, ownGroups = "INSTANT-OF-ITSELF", "INSTANT-BEFORE-IT", "ITS-OWN-"
)

// DataFiles returns the number of base files on storage.
func (w Workload) DataFiles() int { return (w.Commits - w.firstKept()) * w.Files }

func (w Workload) firstKept() int {
	if w.Appends {
		return 0
	}
	return max(w.Commits-keptVersions, 0)
}

// Written returns the keys of a commit's files.
func (w Workload) Written(commit int) (keys []string) {
	for file := range w.Files {
		keys = append(keys, string(w.fill([]byte(w.stat(file).Path), commit)))
	}
	return keys
}

// LastCleaned returns the commit whose files the newest clean took.
func (w Workload) LastCleaned() int { return w.firstKept() - 1 }

// At returns the time of a commit.
func (w Workload) At(commit int) time.Time {
	start := cmp.Or(w.Start, time.Date(2010, 1, 1, 0, 0, 0, 0, time.UTC)).UTC().Truncate(time.Second)
	return start.Add(time.Duration(commit)*cmp.Or(w.Every, time.Hour) + time.Duration(mix(commit)%1000)*time.Millisecond)
}

func named(at time.Time) string { return strings.Replace(at.Format("20060102150405.000"), ".", "", 1) }

func timelineDir(version int) string { return (&hudi.Properties{Version: version}).TimelineDir() }

// stat describes a file of a commit, before its blanks are filled in.
func (w Workload) stat(file int) timeline.WriteStat {
	day := time.Date(2014, 1, 1, 0, 0, 0, 0, time.UTC).AddDate(0, 0, file/filesPerPartition)
	a, b := mix(file+1), mix(^file)
	stat := timeline.WriteStat{Previous: olderInstant, Size: fileSize, Writes: rows, Updates: rows / 2}
	stat.FileID = fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x-0", a>>32, a>>16&0xffff, a&0xfff, b>>52, b&(1<<48-1))
	if w.Appends {
		stat.FileID, stat.Previous, stat.Updates, stat.Inserts = ownGroups+stat.FileID[len(ownGroups):], "null", 0, rows
	}
	stat.Path = fmt.Sprintf("dt=%s/%s_%d-%d-%d_%s.parquet", day.Format(time.DateOnly), stat.FileID, file, a%100, b%100_000, ownInstant)
	return stat
}

func (w Workload) fill(blank []byte, commit int) []byte {
	blank = bytes.ReplaceAll(blank, []byte(ownInstant), []byte(named(w.At(commit))))
	if w.Appends {
		return bytes.ReplaceAll(blank, []byte(ownGroups), fmt.Appendf(nil, "%08x", uint32(commit)*2654435761))
	}
	return bytes.ReplaceAll(blank, []byte(olderInstant), []byte(named(w.At(commit-1))))
}

type builder struct {
	Workload
	files map[string]Pattern
	stats map[string][]timeline.WriteStat
}

// Table returns the table after the workload.
func (w Workload) Table(name string) *Patterns {
	b := builder{w, map[string]Pattern{}, map[string][]timeline.WriteStat{}}
	for file := range w.Files {
		stat := w.stat(file)
		b.stats[path.Dir(stat.Path)] = append(b.stats[path.Dir(stat.Path)], stat)
	}
	properties := naming(name) + fmt.Sprintf("hoodie.table.type=COPY_ON_WRITE\nhoodie.table.version=%d\nhoodie.table.timeline.timezone=UTC\n", w.Version) +
		"hoodie.table.recordkey.fields=id\nhoodie.table.partition.fields=dt\nhoodie.datasource.write.hive_style_partitioning=true\n"
	listings := b.addData()
	if b.addTimeline(); w.Metadata {
		properties += "hoodie.table.metadata.partitions=files\n"
		b.addMetadata(listings)
	}
	b.put(hudi.PropertiesKey, []byte(properties), w.At(0))
	b.addArchive()
	b.addMarkers()
	return &Patterns{slices.Sorted(maps.Keys(b.files)), b.files}
}

func (b builder) put(key string, data []byte, at time.Time) {
	b.files[key] = Pattern{int64(len(data)), at, func() []byte { return data }}
}

func (b builder) addData() metadatatest.Listings {
	listings := metadatatest.Listings{}
	for partition, stats := range b.stats {
		b.put(partition+"/"+partitionMarker, []byte("partitionDepth=1\n"), b.At(0))
		for commit := b.firstKept(); commit < b.Commits; commit++ {
			for _, stat := range stats {
				key := string(b.fill([]byte(stat.Path), commit))
				if b.files[key] = (Pattern{Size: fileSize, ModTime: b.At(commit)}); b.Metadata {
					listings[partition] = append(listings[partition], metadata.File{Name: path.Base(key), Size: fileSize})
				}
			}
		}
	}
	return listings
}

// complete adds the three files of an instant.
func (b builder) complete(dir string, at time.Time, planned timeline.Action, size int, content func() []byte) {
	key, done := dir+named(at), at.Add(time.Second)
	b.files[key+"."+string(planned)+".requested"] = Pattern{ModTime: at}
	b.files[strings.Replace(key+"."+string(planned)+".inflight", ".commit.", ".", 1)] = Pattern{ModTime: at}
	if b.Version >= hudi.Version1x {
		key += "_" + named(done)
	}
	b.files[key+"."+string(planned.CompletesAs())] = Pattern{int64(size), done, content}
}

func (b builder) addTimeline() {
	commit := cast(b.Version, timeline.ActionCommit, func(content record) {
		mould, all := anyOf(content["partitionToWriteStats"]).([]any)[0], record{}
		for partition, stats := range b.stats {
			var records []any
			for _, s := range stats {
				records = append(records, with(mould, record{
					"fileId": s.FileID, "path": s.Path, "prevCommit": s.Previous, "partitionPath": partition, "fileSizeInBytes": s.Size,
					"totalWriteBytes": s.Size, "numWrites": s.Writes, "numUpdateWrites": s.Updates, "numInserts": s.Inserts, "numDeletes": s.Deletes,
				}))
			}
			all[partition] = records
		}
		content["partitionToWriteStats"] = all
	})
	const retained, newest = "EARLIEST-RETAINED", "ITS-NEWEST-COMMIT"
	clean := cast(b.Version, timeline.ActionClean, func(content record) {
		mould, all := anyOf(content["partitionMetadata"]), record{}
		for partition, stats := range b.stats {
			var names []string
			for _, s := range stats {
				names = append(names, path.Base(s.Path))
			}
			all[partition] = with(mould, record{"partitionPath": partition, "deletePathPatterns": names, "successDeleteFiles": names})
		}
		maps.Copy(content, record{"partitionMetadata": all, "earliestCommitToRetain": retained, "lastCompletedCommitTimestamp": newest})
	})
	for i := b.Archived; i < b.Commits; i++ {
		b.complete(timelineDir(b.Version), b.At(i), timeline.ActionCommit, len(commit), func() []byte { return b.fill(commit, i) })
		if !b.Appends && i >= keptVersions {
			b.complete(timelineDir(b.Version), b.At(i).Add(2*time.Second), timeline.ActionClean, len(clean), func() []byte {
				data := bytes.Replace(b.fill(clean, i-keptVersions), []byte(retained), []byte(named(b.At(i-keptVersions+2))), 1)
				return bytes.Replace(data, []byte(newest), []byte(named(b.At(i))), 1)
			})
		}
	}
}

func (b builder) addMetadata(listings metadatatest.Listings) {
	dir, last := hudi.MetadataTableDir+timelineDir(b.Version), b.At(b.Commits-1)
	for i := b.Archived; i < b.Commits-1; i++ {
		empty := func() []byte { return []byte("{}") }
		if b.complete(dir, b.At(i), timeline.ActionDeltaCommit, 2, empty); i%10 == 0 {
			b.complete(dir, b.At(i).Add(2*time.Second), timeline.ActionCompaction, 2, empty)
		}
	}
	for _, object := range metadatatest.Build(b.Version, named(last), last, listings) {
		b.put(object.Key, object.Data, object.ModTime)
	}
}

func (b builder) addArchive() {
	for first := 0; first < b.Archived && b.Version < hudi.Version1x; first += commitsPerArchive {
		var instants []archivetest.Instant
		for i := first; i < min(first+commitsPerArchive, b.Archived); i++ {
			commit := timeline.Commit{Operation: "UPSERT", Stats: map[string][]timeline.WriteStat{}}
			for partition, stats := range b.stats {
				for _, s := range stats {
					s.FileID, s.Path, s.Previous = string(b.fill([]byte(s.FileID), i)), string(b.fill([]byte(s.Path), i)), string(b.fill([]byte(s.Previous), i))
					commit.Stats[partition] = append(commit.Stats[partition], s)
				}
			}
			instants = append(instants, archivetest.Instant{Time: named(b.At(i)), Action: timeline.ActionCommit, Commit: commit},
				archivetest.Instant{Time: named(b.At(i).Add(2 * time.Second)), Action: timeline.ActionClean})
		}
		b.put(fmt.Sprintf(".hoodie/archived/.commits_.archive.%d_1-0-1", first/commitsPerArchive+1), archivetest.Log(instants), b.At(first+3*commitsPerArchive))
	}
}

func (b builder) addMarkers() {
	if b.Markers == 0 {
		return
	}
	began := b.At(b.Commits)
	b.put(timelineDir(b.Version)+named(began)+".commit.requested", nil, began)
	b.put(timelineDir(b.Version)+named(began)+".inflight", nil, began)
	now := time.Now()
	for file := range b.Markers {
		b.files[hudi.MarkerDir+named(began)+"/"+string(b.fill([]byte(b.stat(file).Path), b.Commits))+".marker.CREATE"] = Pattern{ModTime: now}
	}
}

package sweep_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/twmb/avro"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/hudi/logfile/logfiletest"
	"hudi-sentinel/internal/hudi/timeline"
)

// world plays Hudi on a table in memory, with the one partition "p". It knows the
// truth about every file, and shares no logic with the sweep.
type world struct {
	memory
	props *hudi.Properties
	clock int

	data       map[string]*dataFile // by key; some may have left storage
	active     []*instant           // by time
	archived   [][]archivetest.Instant
	committed  map[string]bool // the writes whose rows users count on
	savepoints map[string][]string
	retained   string // the oldest commit that every clean kept
}

type dataFile struct {
	key, group string
	named      string // the instant in its name
	writer     string
	previous   string // the instant of the slice that its writer read
	isLog      bool
	voids      string // the target of its rollback block
	rows       []row
	order      int
}

// row stands for what one write added to one group. Clustering moves it to another.
type row struct{ write, group string }

type instant struct {
	archivetest.Instant
	planned timeline.Action
	done    bool
	files   []*dataFile // that it names once it is done
	input   string      // the group that a compaction reads
}

var long = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

func newWorld(version int, tableType string) *world {
	w := &world{
		memory: newMemory("orders"), props: &hudi.Properties{Version: version, Type: tableType},
		data: map[string]*dataFile{}, committed: map[string]bool{}, savepoints: map[string][]string{},
	}
	w.setProperties("")
	w.put("p/.hoodie_partition_metadata", []byte("partitionDepth=1"))
	return w
}

func (w *world) setProperties(more string) {
	w.put(hudi.PropertiesKey, fmt.Appendf(nil, "hoodie.table.name=orders\nhoodie.table.version=%d\nhoodie.table.initial.version=%[1]d\nhoodie.table.type=%s\n%s", w.props.Version, w.props.Type, more))
}

func (w *world) date() time.Time             { return long.Add(time.Duration(w.clock) * 6 * time.Hour) }
func (w *world) put(key string, data []byte) { w.files.Put(key, data, w.date()) }
func (w *world) old() bool                   { return w.props.Version < 8 }

func (w *world) tick() string {
	w.clock++
	return w.date().Format("20060102150405") + "000"
}

func (w *world) begin(action timeline.Action, plan []byte) *instant {
	i := &instant{Instant: archivetest.Instant{Time: w.tick(), Action: action.CompletesAs()}, planned: action}
	w.active = append(w.active, i)
	w.put(w.props.TimelineDir()+i.Time+"."+string(action)+".requested", plan)
	return i
}

func (w *world) beginWrite() *instant {
	if w.props.Type == hudi.MergeOnRead {
		return w.begin(timeline.ActionDeltaCommit, nil)
	}
	return w.begin(timeline.ActionCommit, nil)
}

func (w *world) complete(i *instant) {
	name := i.Time
	if !w.old() {
		i.CompletionTime = w.tick()
		name += "_" + i.CompletionTime
	}
	i.Commit.Stats = map[string][]timeline.WriteStat{}
	for _, file := range i.files {
		i.Commit.Stats["p"] = append(i.Commit.Stats["p"], timeline.WriteStat{FileID: file.group, Path: file.key, Previous: file.previous, Size: 1})
	}
	i.done, w.committed[i.Time] = true, true
	content := i.Content()
	if i.Action.WritesData() {
		content, _ = json.Marshal(i.Commit) // it has fields that the archive's test schema lacks
	}
	w.put(w.props.TimelineDir()+name+"."+string(i.Action), content)
}

// forget takes an instant off the active timeline.
func (w *world) forget(i *instant) {
	w.deleteAll(w.props.TimelineDir() + i.Time)
	w.active = slices.DeleteFunc(w.active, func(other *instant) bool { return other == i })
}

func (w *world) store(i *instant, file *dataFile, content []byte) *dataFile {
	file.writer, file.order = i.Time, len(w.data)
	file.key = fmt.Sprintf("p/%s_0-0-%d_%s.parquet", file.group, file.order, file.named)
	if file.isLog {
		version := 1
		if w.old() {
			version = file.order
		}
		file.key = fmt.Sprintf("p/.%s_%s.log.%d_0-0-%d", file.group, file.named, version, file.order)
	}
	w.data[file.key] = file
	i.files = append(i.files, file)
	w.put(file.key, content)
	return file
}

// base writes a group's next base file, with what the writer sees in the group.
func (w *world) base(i *instant, group string) *dataFile {
	rows := append(w.read(group, i.Time, w.start()), row{i.Time, group})
	file := &dataFile{group: group, named: i.Time, rows: rows}
	if read := w.snapshot(group, i.Time, w.start()); len(read) > 0 {
		file.previous = read[0].named
	}
	return w.store(i, file, fmt.Append(nil, rows))
}

func (w *world) log(i *instant, group string) *dataFile {
	named := i.Time
	if found := w.slices(group, w.start()); w.old() && len(found) > 0 {
		named = found[len(found)-1]
	}
	block := logfiletest.Encode(logfile.Block{Type: logfile.AvroData, Instant: i.Time})
	return w.store(i, &dataFile{group: group, named: named, isLog: true, rows: []row{{i.Time, group}}}, block)
}

// disown leaves the files written so far on storage and out of the commit, as a failed task does.
func (i *instant) disown() { i.files = nil }

// commit writes a base file for each group.
func (w *world) commit(groups ...string) *instant {
	i := w.beginWrite()
	for _, group := range groups {
		w.base(i, group)
	}
	w.complete(i)
	return i
}

// rollBack deletes no data file, as when the markers are missing.
func (w *world) rollBack(target *instant) {
	r := w.begin(timeline.ActionRollback, nil)
	r.Targets = []timeline.Ref{{Time: target.Time, Action: string(target.planned)}}
	for _, file := range target.files {
		if file.isLog && w.old() {
			w.store(r, &dataFile{group: file.group, named: file.named, isLog: true, voids: target.Time}, logfiletest.Rollback(r.Time, target.Time))
		}
	}
	target.disown()
	if delete(w.committed, target.Time); target.done || !target.isService() {
		w.forget(target)
	}
	w.complete(r)
}

func (i *instant) isService() bool {
	return i.planned != timeline.ActionCommit && i.planned != timeline.ActionDeltaCommit
}

// orphan fails a write of one base file, and rolls it back.
func (w *world) orphan(group string) string {
	i := w.beginWrite()
	key := w.base(i, group).key
	w.rollBack(i)
	return key
}

var (
	planSchema = avro.MustParse(`{"type": "record", "name": "Plan", "fields": [{"name": "operations", "type": {"type": "array", "items": {
		"type": "record", "name": "Op", "fields": [{"name": "partitionPath", "type": "string"}, {"name": "fileId", "type": "string"},
		{"name": "deltaFilePaths", "type": {"type": "array", "items": "string"}}]}}}]}`)
	savepointSchema = avro.MustParse(`{"type": "record", "name": "Savepoint", "fields": [{"name": "partitionMetadata", "type": {"type": "map", "values": {
		"type": "record", "name": "P", "fields": [{"name": "savepointDataFile", "type": {"type": "array", "items": "string"}}]}}}]}`)
)

func (w *world) scheduleCompaction(group string) *instant {
	names := fileNames(w.snapshot(group, "9", w.start()))
	i := w.begin(timeline.ActionCompaction, archivetest.Container(planSchema, map[string]any{
		"operations": []any{map[string]any{"partitionPath": "p", "fileId": group, "deltaFilePaths": names}},
	}))
	i.input = group
	return i
}

func (w *world) savepoint(at string) {
	var files []*dataFile
	for _, group := range w.groups() {
		files = append(files, w.snapshot(group, at, w.start())...)
	}
	w.savepoints[at] = fileNames(files)
	w.put(w.props.TimelineDir()+at+".savepoint", archivetest.Container(savepointSchema, map[string]any{
		"partitionMetadata": map[string]any{"p": map[string]any{"savepointDataFile": w.savepoints[at]}},
	}))
}

func (w *world) deleteSavepoint(at string) {
	delete(w.savepoints, at)
	w.files.Delete(w.props.TimelineDir() + at + ".savepoint")
}

func fileNames(files []*dataFile) []string {
	names := []string{}
	for _, file := range files {
		names = append(names, path.Base(file.key))
	}
	return names
}

// clean keeps, of what Hudi sees, only the files that the newest commits and the savepoints read.
func (w *world) clean(retained int) {
	commits, needed := w.commits(), map[string]bool{}
	w.retained = max(w.retained, commits[max(0, len(commits)-retained)])
	var cleaned []string
	for _, names := range w.savepoints {
		for _, name := range names {
			needed[name] = true
		}
	}
	for _, group := range w.groups() {
		for _, at := range append(commits[max(0, len(commits)-retained):], "9") {
			for _, name := range fileNames(w.snapshot(group, at, w.start())) {
				needed[name] = true
			}
		}
		for _, slice := range w.slices(group, w.start()) {
			names := fileNames(w.slice(group, slice, w.start()))
			if !slices.ContainsFunc(names, func(name string) bool { return needed[name] }) {
				cleaned = append(cleaned, names...)
			}
		}
	}
	if len(cleaned) == 0 {
		return
	}
	for _, name := range cleaned {
		w.files.Delete("p/" + name)
	}
	i := w.begin(timeline.ActionClean, nil)
	i.Cleaned = map[string][]string{"p": cleaned}
	w.complete(i)
}

// archive keeps the newest commits. It stops at anything pending, and passes over savepoints.
func (w *world) archive(kept int) {
	commits := w.commits()
	if len(commits) <= kept {
		return
	}
	limit := commits[len(commits)-kept]
	for _, i := range w.active {
		if !i.done {
			before, _ := slices.BinarySearch(commits, i.Time)
			limit = min(limit, commits[max(0, before-1)])
		}
	}
	var batch []archivetest.Instant
	for _, i := range slices.Clone(w.active) {
		if i.Time < limit && i.done && w.savepoints[i.Time] == nil {
			batch = append(batch, i.Instant)
			w.forget(i)
		}
	}
	if len(batch) == 0 {
		return
	}
	w.archived = append(w.archived, batch)
	newest := archivetest.Files(w.props.Layout(), w.archived...)
	older := archivetest.Files(w.props.Layout(), w.archived[:len(w.archived)-1]...)
	for name, data := range newest {
		if older[name] == nil || name == "manifest_1" { // a pruned file stays pruned
			w.put(w.props.ArchiveDir()+name, data)
		}
	}
}

// pass commits to another group until archival has passed everything so far.
func (w *world) pass() {
	w.commit("other")
	w.commit("other")
	w.archive(1)
}

func (w *world) commits() (times []string) {
	for _, i := range w.active {
		if i.done && i.Action.WritesData() {
			times = append(times, i.Time)
		}
	}
	return times
}

func (w *world) groups() []string {
	groups := map[string]bool{}
	for _, file := range w.data {
		groups[file.group] = true
	}
	return slices.Sorted(maps.Keys(groups))
}

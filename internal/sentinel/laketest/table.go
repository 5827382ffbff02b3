// Package laketest writes the smallest tables that the real audit takes for
// sound, and breaks them, for tests of what happens after an audit.
package laketest

import (
	"fmt"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

const properties = `hoodie.table.name=%s
hoodie.table.type=COPY_ON_WRITE
hoodie.table.version=6
hoodie.timeline.layout.version=1
hoodie.table.timeline.timezone=UTC
hoodie.table.recordkey.fields=id
`

// content is a data file of one row, and noRows one of none.
var content, noRows = parquetOf(1), parquetOf(0)

func parquetOf(rows int) string {
	var file strings.Builder
	if err := parquet.Write(&file, make([]struct{ ID int64 }, rows)); err != nil {
		panic(err)
	}
	return file.String()
}

// Table is a copy-on-write table of version 6, in memory.
type Table struct {
	*storagetest.Memory
	Settings config.Settings
	files    map[string][]string // by instant
}

// New returns a table at s3://lake/name with one commit, made at that time.
func New(name string, at time.Time) *Table {
	t := &Table{Memory: storagetest.NewMemory(), Settings: config.Defaults(), files: map[string][]string{}}
	t.Settings.Location = storage.Location{Scheme: storage.S3, Bucket: "lake", Path: name}
	t.Rename(name, at)
	t.Commit(t.Begin(at), at)
	return t
}

// Location returns the table's canonical location.
func (t *Table) Location() string { return t.Settings.Location.String() }

// Rename changes hoodie.table.name.
func (t *Table) Rename(name string, at time.Time) {
	t.Put(".hoodie/hoodie.properties", fmt.Appendf(nil, properties, name), at)
}

// Begin starts a write with one data file and returns its instant.
func (t *Table) Begin(at time.Time) string {
	instant := instantAt(at)
	t.Put(".hoodie/"+instant+".commit.requested", nil, at)
	t.Put(".hoodie/"+instant+".inflight", nil, at)
	t.Write(instant, at)
	return instant
}

// Write adds a data file to a pending write, and no other sign of life.
func (t *Table) Write(instant string, at time.Time) {
	file := fmt.Sprintf("f%s-%d-0_0-1-1_%s.parquet", instant, len(t.files[instant]), instant)
	t.files[instant] = append(t.files[instant], file)
	t.Put(file, []byte(content), at)
}

// Commit completes a write.
func (t *Table) Commit(instant string, at time.Time) {
	var stats []string
	for _, file := range t.files[instant] {
		id, _, _ := strings.Cut(file, "_")
		stats = append(stats, fmt.Sprintf(`{"fileId":%q,"path":%q,"prevCommit":"null","partitionPath":"","numWrites":1,"numInserts":1,"fileSizeInBytes":%d}`, id, file, len(content)))
	}
	t.Put(".hoodie/"+instant+".commit", fmt.Appendf(nil, `{"partitionToWriteStats":{"":[%s]},"operationType":"INSERT"}`, strings.Join(stats, ",")), at)
}

// Erase removes every trace of a pending write, as its rollback does.
func (t *Table) Erase(instant string) {
	for _, key := range append(t.files[instant], ".hoodie/"+instant+".inflight", ".hoodie/"+instant+".commit.requested") {
		t.Delete(key)
	}
}

// Damage deletes a file of the first commit, and returns what puts it back.
func (t *Table) Damage() (mend func()) {
	file := t.Objects("f")[0]
	t.Delete(file.Key)
	return func() { t.Put(file.Key, []byte(content), file.ModTime) }
}

// DropRow commits a new file group and then a rewrite of it that lacks its row. It returns the second commit.
func (t *Table) DropRow(at time.Time) string {
	first, second := t.Begin(at), instantAt(at.Add(time.Millisecond))
	t.Commit(first, at)
	file := strings.Replace(t.files[first][0], "_"+first+".", "_"+second+".", 1)
	t.Put(file, []byte(noRows), at)
	t.Put(".hoodie/"+second+".commit", fmt.Appendf(nil,
		`{"partitionToWriteStats":{"":[{"path":%q,"prevCommit":%q,"numWrites":0,"fileSizeInBytes":%d}]},"operationType":"UPSERT"}`, file, first, len(noRows)), at)
	return second
}

// Prune takes the commits up to one off the timeline and keeps no archive of them.
func (t *Table) Prune(until string) {
	for _, object := range t.Objects(".hoodie/2") {
		if instant, _, _ := strings.Cut(strings.TrimPrefix(object.Key, ".hoodie/"), "."); instant <= until {
			t.Delete(object.Key)
		}
	}
}

func instantAt(at time.Time) string {
	return at.UTC().Format("20060102150405") + fmt.Sprintf("%03d", at.Nanosecond()/1e6)
}

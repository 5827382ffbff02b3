// Package repairtest replays what the real Spark job did to bundled tables.
// `make recordings` records it again, from test/lab/hudilab/recordings.py.
package repairtest

import (
	"bytes"
	"embed"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/fixture"
)

//go:embed recordings/*.tar.gz
var recordings embed.FS

// Fixtures names the bundled table that each operation was recorded on. The
// clean retained two commits.
var Fixtures = map[string]string{"rollback": "crashed-writer", "clean": "cleaner-behind", "rebuild-metadata": "sound", "compact": "pending-plans-v9"}

// Changes are the effects of one job, by key relative to the table.
type Changes struct {
	Written map[string][]byte
	Deleted []string
}

// Recorded returns what an operation changed.
func Recorded(t testing.TB, operation string) Changes {
	t.Helper()
	dir := t.TempDir()
	archive, err := recordings.ReadFile("recordings/" + operation + ".tar.gz")
	if err == nil {
		err = fixture.Unpack(bytes.NewReader(archive), dir, time.Time{})
	}
	changes := Changes{Written: map[string][]byte{}}
	if err == nil {
		files := os.DirFS(dir)
		err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				changes.Written[name], err = fs.ReadFile(files, name)
			}
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	changes.Deleted = strings.Fields(string(changes.Written["deleted.txt"]))
	delete(changes.Written, "deleted.txt")
	return changes
}

package timeline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"testing/quick"
	"time"

	"hudi-sentinel/internal/fixture"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/avroscan"
)

// scanned takes the bytes a few at a time, as a network gives them. Printing makes nil and empty alike.
func scanned(t *testing.T, data []byte, content scannable) string {
	t.Helper()
	if err := scan(iotest.HalfReader(bytes.NewReader(data)), int64(len(data)), content); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%+v", content)
}

func TestTheStreamGivesWhatTheLibrariesDecode(t *testing.T) {
	roots := []string{t.TempDir()}
	for _, name := range fixture.Names() {
		if err := fixture.Extract(name, filepath.Join(roots[0], name), time.Time{}); err != nil {
			t.Fatal(err)
		}
	}
	if corpus := os.Getenv("HUDI_CORPUS"); corpus != "" {
		roots = append(roots, corpus)
	}
	compared := 0
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			name, _ := ParseName(entry.Name())
			var whole, streamed scannable = &Commit{}, &Commit{}
			if name.Action == ActionClean {
				whole, streamed = &Clean{}, &Clean{}
			}
			if name.State != Completed || !name.Action.WritesData() && name.Action != ActionClean {
				return nil
			}
			data, err := os.ReadFile(path)
			decode := json.Unmarshal
			if bytes.HasPrefix(data, []byte(avroscan.Magic)) {
				decode = decodeAvro
			}
			if sound := decode(data, whole) == nil; sound {
				if got, want := scanned(t, data, streamed), fmt.Sprintf("%+v", whole); got != want {
					t.Errorf("%s:\n got %s\nwant %s", path, got, want)
				}
				compared++
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if t.Logf("compared %d instants", compared); compared < 300 {
		t.Error("too few instants were found")
	}
}

func TestEveryFieldOfACommitIsScanned(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 3 {
		value, _ := quick.Value(reflect.TypeFor[WriteStat](), random)
		commit := &Commit{
			Stats: map[string][]WriteStat{"p": {value.Interface().(WriteStat)}}, Replaced: map[string][]string{"p": {"a"}},
			Operation: "UPSERT", Extra: map[string]string{"schema": "{\"a\":\n\u2028}"},
		}
		data, _ := json.Marshal(commit)
		var want Commit
		if err := json.Unmarshal(data, &want); err != nil {
			t.Fatal(err)
		}
		if got := scanned(t, data, &Commit{}); got != fmt.Sprintf("%+v", &want) {
			t.Fatalf("got %s\nwant %+v", got, want)
		}
	}
}

func TestADownloadThatBreaksIsNoDamage(t *testing.T) {
	broken := errors.New("connection reset")
	const start = `{"operationType": "UPS`
	if err := scan(io.MultiReader(strings.NewReader(start), iotest.ErrReader(broken)), 100, &Commit{}); !errors.Is(err, broken) || errors.Is(err, hudi.ErrCorrupt) {
		t.Errorf("a broken download gave %v", err)
	}
	if err := scan(strings.NewReader(start), int64(len(start)), &Commit{}); !errors.Is(err, hudi.ErrCorrupt) {
		t.Errorf("a file that ends there gave %v", err)
	}
}

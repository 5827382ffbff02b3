package embedded_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.etcd.io/bbolt"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/embedded"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/report"
)

func statePath(t *testing.T) string { return filepath.Join(t.TempDir(), "state.db") }

func save(t *testing.T, path string, minute int) error {
	a := healthtest.Finished("s3://lake/orders", report.DepthFull, healthtest.Minute(minute))
	_, _, err := health.NewStore(embedded.New(path)).Save(t.Context(), a, health.Schedule{}, healthtest.Minute(minute+10), nil)
	return err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	fresh := func(t *testing.T) kv.Backend { return embedded.New(filepath.Join(t.TempDir(), "new", "state.db")) }
	kvtest.Conformance(t, fresh)
	healthtest.Promises(t, fresh)
}

func TestReadingCreatesNothing(t *testing.T) {
	path := statePath(t)
	if _, err := health.NewStore(embedded.New(path)).Current(t.Context(), "orders"); !errors.Is(err, health.ErrNoRecord) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("a read created the file")
	}
}

// Separate backends share only the file's lock, as separate processes do.
func TestAWaitingGateLocksNoWriterOut(t *testing.T) {
	path := statePath(t)
	must(t, save(t, path, 0))
	gate := health.NewStore(embedded.New(path))
	var wg sync.WaitGroup
	for minute := 1; minute <= 3; minute++ {
		_, err := gate.Current(t.Context(), "orders")
		must(t, err)
		wg.Go(func() {
			if err := save(t, path, minute); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if record, err := gate.Current(t.Context(), "orders"); err != nil || !record.AuditTimestamp.Equal(healthtest.Minute(3)) {
		t.Errorf("the gate sees %v, %v", record.AuditTimestamp, err)
	}
}

func TestExpiredItemsAreDeleted(t *testing.T) {
	b := embedded.New(statePath(t))
	item := func(key string, revision int64, minute int) kv.Item {
		return kv.Item{Key: key, Revision: revision, Kind: "k", Sort: key, Expires: healthtest.Minute(minute), Body: []byte(`{}`)}
	}
	must(t, b.Commit(t.Context(), healthtest.Start, item("old", 0, 1), item("prolonged", 0, 1)))
	must(t, b.Commit(t.Context(), healthtest.Minute(2), item("prolonged", 1, 5)))
	items, err := b.Query(t.Context(), kv.Query{Kind: "k", From: "a", To: "z"})
	if err != nil || len(items) != 1 || items[0].Key != "prolonged" {
		t.Errorf("left: %+v, %v", items, err)
	}
}

func TestAWrongFileIsRefusedAndKept(t *testing.T) {
	bolt := func(bucket string) func(string) {
		return func(path string) {
			db, err := bbolt.Open(path, 0o600, nil)
			must(t, err)
			must(t, db.Update(func(tx *bbolt.Tx) error {
				b, err := tx.CreateBucket([]byte(bucket))
				must(t, err)
				return b.Put([]byte("layout_version"), []byte("2"))
			}))
			must(t, db.Close())
		}
	}
	for want, create := range map[string]func(path string){
		"not a state file":  func(path string) { must(t, os.WriteFile(path, bytes.Repeat([]byte("tables:\n"), 5000), 0o600)) },
		"another program's": bolt("theirs"),
		"layout version 2":  bolt("hudi-sentinel"),
		"damaged": func(path string) {
			must(t, save(t, path, 0))
			must(t, os.Truncate(path, int64(3*os.Getpagesize())))
		},
	} {
		path := statePath(t)
		create(path)
		before, err := os.ReadFile(path)
		must(t, err)
		if err := save(t, path, 1); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
		if after, err := os.ReadFile(path); err != nil || !bytes.Equal(before, after) {
			t.Errorf("%s: the file changed", want)
		}
	}
}

// The sample is a file that the first release wrote. It is never regenerated.
func TestAVersion1FileIsReadAndWritten(t *testing.T) {
	packed, err := os.ReadFile("testdata/v1.db.gz")
	must(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	data, err := io.ReadAll(r)
	must(t, err)
	path := statePath(t)
	must(t, os.WriteFile(path, data, 0o600))

	must(t, save(t, path, 1))
	entries, err := health.NewStore(embedded.New(path)).History(t.Context(), "orders", healthtest.Start, healthtest.Minute(2), 0)
	if err != nil || len(entries) != 2 || !entries[1].At.Equal(healthtest.Start) {
		t.Errorf("history: %+v, %v", entries, err)
	}
}

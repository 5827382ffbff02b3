package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/s3test"
	"hudi-sentinel/internal/storage/storagetest"
)

func TestATableDroppedFromGlueIsReported(t *testing.T) {
	var dropped atomic.Bool
	lakeOnS3(t).Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("X-Amz-Target") != "AWSGlue.GetTables" {
			return dropped.Load() && s3test.Refuse(w, http.StatusNotFound, "NoSuchBucket", "")
		}
		var tables []any
		if !dropped.Load() {
			tables = append(tables, map[string]any{"Name": "orders", "StorageDescriptor": map[string]string{
				"Location": "s3://lake/orders", "InputFormat": "org.apache.hudi.hadoop.HoodieParquetInputFormat",
			}})
		}
		return json.NewEncoder(w).Encode(map[string]any{"TableList": tables}) == nil
	})
	dir := t.TempDir()
	run := func(entry string) ended {
		file := filepath.Join(dir, "sentinel.yaml")
		if err := os.WriteFile(file, []byte("discover: [{"+entry+"}]"), 0o600); err != nil {
			t.Fatal(err)
		}
		return runHere(t.Context(), "run", "--config", file, "--state", filepath.Join(dir, "state.db"))
	}
	run("glue_database: sales").expect(t, 0, "HEALTHY")
	dropped.Store(true)
	for _, notItsOwn := range []string{"glue_database: other", "glue_database: sales, exclude: orders"} {
		if got := run(notItsOwn); got.stdout != "" {
			t.Errorf("with %s it audited:\n%s", notItsOwn, got.stdout)
		}
	}
	run("glue_database: sales").expect(t, 3, "UNKNOWN")
	run("glue_database: sales").expect(t, 3, "ALERT [opened]")
}

func TestACrashCostsOneTableItsVerdict(t *testing.T) {
	buggy, sound := fixturetest.Table(t, "long-cow-v6", time.Now()), fixturetest.Table(t, "sound", time.Now())
	for _, command := range []string{"audit", "run"} {
		var stdout, stderr bytes.Buffer
		a := newApp(Process{
			Args:   []string{command, buggy, sound, "--state", filepath.Join(t.TempDir(), "state.db")},
			Stdout: &stdout, Stderr: &stderr, Getenv: noVariables,
		})
		a.Drivers.Read[storage.Local] = func(_ context.Context, s config.Settings) (storage.Store, error) {
			return storagetest.Intercept(folder.New(s.Location.Path), func(call storagetest.Call) error {
				if s.Location.Path == buggy && strings.HasSuffix(call.Key, ".commit") {
					panic("a bug")
				}
				return nil
			}), nil
		}
		code := execute(t.Context(), a)
		ended{code, stdout.String(), stderr.String()}.expect(t, 3, "The audit crashed: a bug", "goroutine ", "1 unknown", "1 healthy")
	}
}

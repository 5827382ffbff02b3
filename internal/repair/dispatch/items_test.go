package dispatch

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/kvtest"
)

func TestStoredFormats(t *testing.T) {
	t.Run("ledger-v1.json", func(t *testing.T) { checkFormat(t, ledgerFormat) })
	t.Run("leases-v1.json", func(t *testing.T) { checkFormat(t, leasesFormat) })
	t.Run("request-v1.json", func(t *testing.T) { checkFormat(t, requestFormat) })
}

// checkFormat rewrites a sample of version 1 without loss, and refuses the same as version 2.
func checkFormat[T any](t *testing.T, format kv.Format[T]) {
	sample, err := os.ReadFile("testdata/" + t.Name()[strings.Index(t.Name(), "/")+1:])
	if err != nil {
		t.Fatal(err)
	}
	rewrite := func(stored []byte) ([]byte, error) {
		items := kvtest.NewMemory()
		if err := items.Commit(t.Context(), time.Time{}, kv.Item{Key: "key", Body: stored}); err != nil {
			t.Fatal(err)
		}
		_, err := update(t.Context(), format, items, "key", time.Time{}, func(*T) bool { return true })
		return items.Items()[0].Body, err
	}

	rewritten, err := rewrite(sample)
	var want, got any
	if err != nil || json.Unmarshal(sample, &want) != nil || json.Unmarshal(rewritten, &got) != nil {
		t.Fatalf("%s: %v", rewritten, err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	newer := bytes.Replace(sample, []byte(`"schema_version": 1`), []byte(`"schema_version": 2`), 1)
	if kept, err := rewrite(newer); err == nil || !strings.Contains(err.Error(), "schema_version 2") || !bytes.Equal(kept, newer) {
		t.Errorf("a newer version gave %v", err)
	}
}

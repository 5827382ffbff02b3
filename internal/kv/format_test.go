package kv_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/kvtest"
)

type note struct {
	At            time.Time `json:"at,omitzero"`
	FormatVersion int       `json:"format_version"`
	Count         int       `json:"count"`
}

var (
	notes = kv.Format[note]{Version: 2, Encoding: kv.Packed, Stamp: func(n *note) *int { return &n.FormatVersion }}
	now   = time.Date(2026, 3, 7, 12, 0, 0, 0, time.UTC)
)

func count(n *note, _ *kv.Write) error {
	n.Count++
	return nil
}

func TestWhatIsStoredDecidesWhetherItIsReplaced(t *testing.T) {
	const fresh = `{"format_version":2,"count":1}`
	for _, c := range []struct{ stored, refusal, disposed string }{
		{`{"format_version":3,"count":4}`, "format version 3", ""},
		{`{"at":"soon","format_version":3}`, "format version 3", ""},
		{`{"format_version":2,"count":4,"at":7}`, "is damaged", fresh},
		{`{"count":4}`, "no format_version", fresh},
	} {
		for _, disposable := range []bool{false, true} {
			format, memory := notes, kvtest.NewMemory()
			format.Disposable = disposable
			if err := memory.Commit(t.Context(), now, kv.Item{Key: "k", Body: []byte(c.stored)}); err != nil {
				t.Fatal(err)
			}
			_, err := format.Update(t.Context(), memory, "k", now, count)
			after := string(memory.Items()[0].Body)
			if disposable && c.disposed != "" {
				if err != nil || after != c.disposed {
					t.Errorf("disposable %s became %s: %v", c.stored, after, err)
				}
			} else if err == nil || !strings.Contains(err.Error(), c.refusal) || after != c.stored {
				t.Errorf("%s became %s: %v", c.stored, after, err)
			}
		}
	}
}

func TestAnUpdateIsOneTransactionInTheNewestVersion(t *testing.T) {
	memory := kvtest.NewMemory()
	if err := memory.Commit(t.Context(), now, kv.Item{Key: "a", Body: []byte(`{"format_version":1,"count":4}`)}); err != nil {
		t.Fatal(err)
	}
	_, err := notes.Update(t.Context(), memory, "a", now, func(n *note, w *kv.Write) error {
		w.Kind, w.Sort, w.Expires, w.With = "kind", "sort", now, []kv.Item{{Key: "b", Body: []byte(`{}`)}}
		return count(n, w)
	})
	want := []kv.Item{
		{Key: "a", Revision: 2, Kind: "kind", Sort: "sort", Expires: now, Encoding: kv.Packed, Body: []byte(`{"format_version":2,"count":5}`)},
		{Key: "b", Revision: 1, Body: []byte(`{}`)},
	}
	if diff := cmp.Diff(want, memory.Items()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

type contended struct{ kv.Backend }

func (contended) Commit(context.Context, time.Time, ...kv.Item) error { return kv.ErrConflict }

func TestAnUpdateGivesUpAndAnUnchangedValueIsNotWritten(t *testing.T) {
	backend, attempts := contended{kvtest.NewMemory()}, 0
	_, err := notes.Update(t.Context(), backend, "k", now, func(*note, *kv.Write) error {
		attempts++
		return nil
	})
	if !errors.Is(err, kv.ErrConflict) || attempts != 64 {
		t.Errorf("after %d attempts: %v", attempts, err)
	}
	if _, err := notes.Update(t.Context(), backend, "k", now, func(*note, *kv.Write) error { return kv.ErrUnchanged }); err != nil {
		t.Error(err)
	}
}

package sweep_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/orphan"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/sweep"
	"hudi-sentinel/internal/sweep/place"
)

// littered returns a table with three orphans, in the order in which a sweep takes them.
func littered() (w *world, orphans []string) {
	w = newWorld(9, hudi.CopyOnWrite)
	w.commit("a", "b")
	return w, []string{w.orphan("x"), w.orphan("y"), w.orphan("z")}
}

func contents(t testing.TB, store storage.Store) map[string]string {
	t.Helper()
	all := map[string]string{}
	err := store.List(context.Background(), "", func(object storage.Object) error {
		data, err := storage.ReadAll(context.Background(), store, object.Key, 64<<20)
		all[object.Key] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestAPlanChangesNothingAndARestoreUndoesEverySweep(t *testing.T) {
	w, orphans := littered()
	before, quarantine, sweeper := contents(t, w.files), newMemory("quarantine"), newSweeper(w.memory)
	plan, err := sweeper.Plan(t.Context())
	if err != nil || plan.Applied || plan.Summary.Planned != 3 || !cmp.Equal(before, contents(t, w.files)) {
		t.Fatalf("%+v, error %v", plan, err)
	}
	w.files.Put(orphans[2], []byte(before[orphans[2]]), now.Add(-48*time.Hour))
	for _, step := range []struct{ hours, deleted int }{{72, 2}, {24, 1}, {24, 0}} {
		sweeper.OlderThan = time.Duration(step.hours) * time.Hour
		if plan, err = sweeper.Apply(t.Context(), quarantine); err != nil || !plan.Applied || plan.Summary.Deleted != step.deleted {
			t.Fatalf("%+v: %+v, error %v", step, plan, err)
		}
	}
	for _, want := range []int{3, 0} {
		result, err := sweeper.Restore(t.Context(), quarantine)
		if err != nil || result.Summary.Restored != want || result.Summary.Present != 3-want || !cmp.Equal(before, contents(t, w.files)) {
			t.Fatalf("%+v, error %v", result, err)
		}
	}
}

func TestTheCapStopsARunaway(t *testing.T) {
	for size, tooMuch := range map[int]bool{100: false, 101: true} {
		w := newWorld(9, hudi.CopyOnWrite)
		w.put(w.commit("a").files[0].key, make([]byte, 900))
		w.put("p/unknown", make([]byte, 10_000)) // not the table's
		orphan := w.orphan("x")
		w.put(orphan, make([]byte, size))
		sweeper, quarantine := newSweeper(w.memory), newMemory("quarantine")
		sweeper.AllowLarge = false
		plan, err := sweeper.Apply(t.Context(), quarantine)
		if errors.Is(err, sweep.ErrTooMuch) != tooMuch || plan.Applied == tooMuch || w.has(orphan) != tooMuch || tooMuch && len(quarantine.files.Objects("")) > 0 {
			t.Errorf("%d bytes of 900 more: %+v, error %v", size, plan, err)
		}
	}
}

func TestWrongRequests(t *testing.T) {
	w, _ := littered()
	aTable := newWorld(9, hudi.CopyOnWrite).memory
	aTable.name = "customers"
	for want, quarantine := range map[string]place.Place{
		"inside the table":  newMemory("orders/trash"),
		"holds the table":   newMemory(""),
		"under a table's":   newMemory("customers/.hoodie/trash"),
		"of the Hudi table": aTable,
	} {
		if _, err := newSweeper(w.memory).Apply(t.Context(), quarantine); !errors.Is(err, sweep.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	sweeper := newSweeper(w.memory)
	sweeper.OlderThan = sweep.MinOlderThan - time.Second
	if _, err := sweeper.Plan(t.Context()); !errors.Is(err, sweep.ErrInvalid) {
		t.Errorf("a short cutoff: %v", err)
	}
	if plan, err := newSweeper(w.memory).Apply(t.Context(), newMemory("orders-quarantine")); err != nil || plan.Summary.Deleted != 3 {
		t.Errorf("beside the table: %+v, error %v", plan, err)
	}
}

func TestWhatChangesDuringTheCopyIsSeenBeforeTheDelete(t *testing.T) {
	for name, c := range map[string]struct {
		want   orphan.Rule
		change func(w *world, i *instant)
	}{
		"nothing":                  {orphan.RuleNoWrite, func(w *world, _ *instant) { w.commit("b") }},
		"its commit comes back":    {orphan.RuleChanged, func(w *world, i *instant) { w.complete(i) }},
		"its write is pending":     {orphan.RulePending, func(w *world, i *instant) { w.put(w.props.TimelineDir()+i.Time+".inflight", nil) }},
		"it is rewritten":          {orphan.RuleChanged, func(w *world, i *instant) { w.clock++; w.put(i.files[0].key, []byte("other")) }},
		"archival passes it":       {orphan.RuleBeforeTimeline, func(w *world, _ *instant) { w.pass() }},
		"the metadata lists it":    {orphan.RuleInMetadata, func(w *world, i *instant) { w.metadataTable(i.files[0].key) }},
		"the timeline is damaged":  {orphan.RuleUnreadable, func(w *world, _ *instant) { w.put(w.keysEnding(".commit")[0], nil) }},
		"a restore starts (error)": {orphan.RuleNoWrite, func(w *world, _ *instant) { w.begin(timeline.ActionRestore, nil) }},
	} {
		w := newWorld(9, hudi.CopyOnWrite)
		w.commit("a")
		i := w.beginWrite()
		key := w.base(i, "x").key
		w.forget(i)
		plan, err := newSweeper(w.memory).Apply(t.Context(), hooked{Place: newMemory("quarantine"), after: func(op, _ string) error {
			if op == "copy" {
				c.change(w, i)
			}
			return nil
		}})
		if errors.Is(err, sweep.ErrRefused) != strings.HasSuffix(name, "(error)") || ruleOf(plan, key) != c.want || w.has(key) == (name == "nothing") {
			t.Errorf("%s: %+v, error %v", name, plan, err)
		}
	}
}

func TestOneFailureStopsNoOtherFile(t *testing.T) {
	for _, failing := range []string{"copy", "corrupt copy", "short copy", "remove"} {
		w, orphans := littered()
		before, held := contents(t, w.files), newMemory("quarantine")
		fail := func(op, key string) error {
			if op == failing && strings.HasSuffix(key, orphans[1]) {
				return storage.ErrAccessDenied
			}
			return nil
		}
		corrupt := func(_, key string) error {
			if size := len(before[orphans[1]]); strings.HasSuffix(key, orphans[1]) && strings.HasSuffix(failing, " copy") {
				held.files.Put(key, make([]byte, size-strings.Count(failing, "short")), now)
			}
			return nil
		}
		plan, err := newSweeper(hooked{Place: w.memory, before: fail}).Apply(t.Context(), hooked{held, fail, corrupt})
		if err != nil || plan.Summary.Deleted != 2 || plan.Summary.Failed != 1 || plan.Files[1].Error == "" || !w.has(orphans[1]) {
			t.Errorf("%s: %+v, error %v", failing, plan, err)
		}
		if result, err := newSweeper(w.memory).Restore(t.Context(), held); err != nil || result.Summary.Failed > 0 || !cmp.Equal(before, contents(t, w.files)) {
			t.Errorf("%s, then a restore: %+v, error %v", failing, result, err)
		}
	}
}

func TestNothingIsDeletedWithoutARecordOfIt(t *testing.T) {
	w, _ := littered()
	before, sweeper := contents(t, w.files), newSweeper(w.memory)
	_, manifestErr := sweeper.Apply(t.Context(), hooked{Place: newMemory("quarantine"), before: func(op, _ string) error {
		return map[string]error{"put": storage.ErrAccessDenied}[op]
	}})
	closed, full := io.Pipe()
	_ = closed.Close()
	sweeper.Log = sweep.NewLog(full)
	_, logErr := sweeper.Apply(t.Context(), newMemory("quarantine"))
	if !errors.Is(manifestErr, storage.ErrAccessDenied) || !errors.Is(logErr, io.ErrClosedPipe) || !cmp.Equal(before, contents(t, w.files)) {
		t.Errorf("without a manifest: %v; without a log: %v", manifestErr, logErr)
	}
}

func TestAnInterruptedSweepSaysWhatItDid(t *testing.T) {
	w, _ := littered()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	sweeper := newSweeper(hooked{Place: w.memory, before: func(_, _ string) error { interrupt(); return nil }})
	sweeper.Workers = 1
	plan, err := sweeper.Apply(ctx, newMemory("quarantine"))
	if !errors.Is(err, context.Canceled) || plan.Summary.Deleted != 1 || plan.Summary.Failed != 0 || len(w.keysEnding(".parquet")) != 4 {
		t.Errorf("%+v, error %v", plan, err)
	}
}

func TestARestoreOverwritesNothingAndPutsBackOnlyWholeCopies(t *testing.T) {
	w, orphans := littered()
	orphans = append(orphans, w.orphan("zz"))
	quarantine := newMemory("quarantine")
	if _, err := newSweeper(w.memory).Apply(t.Context(), quarantine); err != nil {
		t.Fatal(err)
	}
	w.put(orphans[0], []byte("someone else's"))
	quarantine.files.Put(quarantine.keysEnding(orphans[1])[0], []byte("rotten"), now)
	quarantine.files.Delete(quarantine.keysEnding(orphans[2])[0])
	result, err := newSweeper(w.memory).Restore(t.Context(), quarantine)
	if err != nil || result.Summary.Failed != 3 || result.Summary.Restored != 1 {
		t.Fatalf("%+v, error %v", result, err)
	}
	for i, want := range []string{"was left alone", "differs from the original", "perhaps by a lifecycle rule"} {
		if !strings.Contains(result.Files[i].Error, want) {
			t.Errorf("got %q, want %q", result.Files[i].Error, want)
		}
	}
	if after := contents(t, w.files); after[orphans[0]] != "someone else's" || w.has(orphans[1]) || !w.has(orphans[3]) {
		t.Errorf("the table has %q", w.keysEnding(".parquet"))
	}
	other := newMemory("orders-2")
	if _, err := newSweeper(other).Restore(t.Context(), quarantine); err == nil || !strings.Contains(err.Error(), "holds no sweep of s3://lake/orders-2") {
		t.Errorf("another table: %v", err)
	}
}

func TestManifestVersion1(t *testing.T) {
	const run, file = "orders-9587a88f8089/20300101T000000Z-abcdefgh/", "p/x_0-0-1_20250101180000000.parquet"
	golden, err := os.ReadFile("testdata/manifest-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	for want, edit := range map[string][2]string{
		"":                                      {},
		"version 2 needs a newer hudi-sentinel": {`"schema_version": 1`, `"schema_version": 2`},
		"has no schema_version":                 {`"schema_version"`, `"version"`},
		"not a manifest":                        {`]`, ``},
		"for another table":                     {`orders`, `customers`},
		`"../p/x`:                               {`"p/`, `"../p/`},
		`".hoodie/x`:                            {`"p/`, `".hoodie/`},
		`"p/hoodie.properties"`:                 {file, "p/hoodie.properties"},
	} {
		table, quarantine := newMemory("orders"), newMemory("quarantine")
		quarantine.files.Put(run+"manifest-000001.json", bytes.Replace(golden, []byte(edit[0]), []byte(edit[1]), 1), now)
		quarantine.files.Put(run+"files/"+file, []byte("rows"), now)
		_, err := newSweeper(table).Restore(t.Context(), quarantine)
		if want == "" && (err != nil || !table.has(file)) || want != "" && (err == nil || !strings.Contains(err.Error(), want) || len(table.files.Objects("")) > 0) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	w, quarantine := newWorld(9, hudi.CopyOnWrite), newMemory("quarantine")
	w.commit("a")
	w.files.Put(w.orphan("x"), []byte("rows"), long)
	if _, err := newSweeper(w.memory).Apply(t.Context(), quarantine); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.TrimSpace(string(golden)), contents(t, quarantine.files)[quarantine.keysEnding(".json")[0]]); diff != "" {
		t.Errorf("a sweep no longer writes the sample:\n%s", diff)
	}
}

func TestTheAuditLog(t *testing.T) {
	w, orphans := littered()
	w.put("p/notes\n.txt", nil)
	var log bytes.Buffer
	sweeper, quarantine := newSweeper(hooked{Place: w.memory, before: func(op, key string) error {
		return map[string]error{"remove" + orphans[0]: storage.ErrAccessDenied}[op+key]
	}}), newMemory("quarantine")
	sweeper.Log, sweeper.Workers = sweep.NewLog(&log), 1
	_, applyErr := sweeper.Apply(t.Context(), quarantine)
	_, restoreErr := sweeper.Restore(t.Context(), quarantine)
	if err := errors.Join(applyErr, restoreErr); err != nil {
		t.Fatal(err)
	}
	golden, err := os.ReadFile("testdata/audit-v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(golden), log.String()); diff != "" {
		t.Error(diff)
	}
	if slices.ContainsFunc(slices.Collect(bytes.Lines(log.Bytes())), func(line []byte) bool { return !json.Valid(line) }) {
		t.Error("a line is not JSON")
	}
}

// A killed run writes nothing more, so the log must keep up with the table.
func TestEachChangeIsLoggedBeforeTheNext(t *testing.T) {
	w, _ := littered()
	var log bytes.Buffer
	changes, quarantine := 0, newMemory("quarantine")
	sweeper := newSweeper(hooked{Place: w.memory, before: func(op, key string) error {
		if logged := strings.Count(log.String(), `"outcome"`); logged != changes {
			t.Errorf("before the %s of %s, the log has %d of %d changes", op, key, logged, changes)
		}
		changes++
		return nil
	}})
	sweeper.Log, sweeper.Workers = sweep.NewLog(&log), 1
	_, applyErr := sweeper.Apply(t.Context(), quarantine)
	_, restoreErr := sweeper.Restore(t.Context(), quarantine)
	if err := errors.Join(applyErr, restoreErr); err != nil || changes != 6 {
		t.Errorf("%d changes, error %v", changes, err)
	}
}

func TestASweepStopsWhenItsLogFails(t *testing.T) {
	w, _ := littered()
	reader, log := io.Pipe()
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	sweeper := newSweeper(hooked{Place: w.memory, after: func(_, _ string) error { return log.Close() }})
	sweeper.Log, sweeper.Workers = sweep.NewLog(log), 1
	if plan, err := sweeper.Apply(t.Context(), newMemory("quarantine")); !errors.Is(err, io.ErrClosedPipe) || plan.Summary.Deleted != 1 {
		t.Errorf("%+v, error %v", plan, err)
	}
}

func TestARunThatCannotStartSaysSoInItsLog(t *testing.T) {
	w, _ := littered()
	w.begin(timeline.ActionRestore, nil)
	var log bytes.Buffer
	sweeper := newSweeper(w.memory)
	sweeper.Log = sweep.NewLog(&log)
	_, planErr := sweeper.Plan(t.Context())
	_, applyErr := sweeper.Apply(t.Context(), newMemory("quarantine"))
	_, restoreErr := sweeper.Restore(t.Context(), newMemory("quarantine"))
	lines := json.NewDecoder(&log)
	for _, want := range []error{planErr, applyErr, restoreErr} {
		var line struct{ Event, Error string }
		if err := lines.Decode(&line); err != nil || want == nil || line.Event != "summary" || line.Error != want.Error() {
			t.Errorf("%+v, error %v, want %v", line, err, want)
		}
	}
}

package sweep_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/census"
	"hudi-sentinel/internal/hudi/orphan"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/sweep"
)

// history takes random steps in a world. It may delete savepoints or prune the
// archive, but not both: docs/sweep.md names that as a limit.
type history struct {
	*world
	t      *rapid.T
	prunes bool
}

func (h history) chance(label string, oneIn int) bool {
	return rapid.IntRange(1, oneIn).Draw(h.t, label) == oneIn
}

func (h history) pending(keep func(*instant) bool) *instant {
	for _, i := range h.active {
		if !i.done && keep(i) {
			return i
		}
	}
	return nil
}

func (h history) someGroup() string {
	busy := func(group string) bool {
		return h.pending(func(i *instant) bool { return slices.Contains(i.Commit.Replaced["p"], group) }) != nil
	}
	groups := slices.DeleteFunc(h.groups(), func(group string) bool { return len(h.snapshot(group, "9", h.start())) == 0 || busy(group) })
	if len(groups) == 0 || h.chance("new group", 4) {
		return fmt.Sprint("g", len(h.data))
	}
	return rapid.SampledFrom(groups).Draw(h.t, "group")
}

func (h history) write() {
	group, i := h.someGroup(), h.beginWrite()
	task := h.base
	if h.props.Type == hudi.MergeOnRead && (h.compacting(group) != "" || !h.chance("base file", 3)) {
		task = h.log
	}
	file := task(i, group)
	switch rapid.SampledFrom([]string{"commit", "commit", "commit", "retry", "stray", "roll back", "roll back", "delete by hand", "hang"}).Draw(h.t, "fate") {
	case "retry":
		if !file.isLog || !h.old() { // an old log's retry is a log like any other
			i.disown()
		}
		task(i, group)
	case "stray":
		named := i.files
		h.store(i, &dataFile{group: fmt.Sprint("g", len(h.data)), named: i.Time}, []byte("stray"))
		i.files = named
	case "roll back":
		h.rollBack(i)
		return
	case "delete by hand":
		h.forget(i)
		return
	case "hang":
		return
	}
	h.complete(i)
}

// service schedules a compaction or clustering, or makes an attempt at a pending one.
func (h history) service() {
	i := h.pending((*instant).isService)
	if i == nil {
		switch group := h.someGroup(); {
		case len(h.stored(group)) == 0:
		case h.props.Type == hudi.MergeOnRead && h.chance("compact", 2):
			h.scheduleCompaction(group)
		default:
			h.begin(timeline.ActionReplaceCommit, nil).Commit.Replaced = map[string][]string{"p": {group}}
		}
		return
	}
	if i.input != "" {
		h.base(i, i.input)
	} else {
		rows := h.read(i.Commit.Replaced["p"][0], i.Time, h.start())
		h.store(i, &dataFile{group: fmt.Sprint("g", len(h.data)), named: i.Time, rows: rows}, []byte("clustered"))
	}
	if h.chance("attempt fails", 2) {
		h.rollBack(i)
	} else {
		h.complete(i)
	}
}

func (h history) step() {
	commits, savepoints := h.commits(), slices.Sorted(maps.Keys(h.savepoints))
	switch rapid.SampledFrom([]string{
		"write", "write", "write", "write", "write", "write", "service", "service", "resolve", "resolve",
		"clean", "clean", "archive", "archive", "archive", "savepoint", "forget", "undo",
	}).Draw(h.t, "step") {
	case "write":
		h.write()
	case "service":
		h.service()
	case "resolve":
		if i := h.pending(func(i *instant) bool { return !i.isService() }); i != nil {
			h.rollBack(i)
		}
	case "clean":
		h.clean(rapid.IntRange(1, 3).Draw(h.t, "retained"))
	case "archive":
		h.archive(rapid.IntRange(1, 4).Draw(h.t, "kept"))
	case "savepoint":
		if len(savepoints) == 0 {
			h.savepoint(commits[len(commits)-1])
		}
	case "forget":
		files := slices.DeleteFunc(h.files.Objects(h.props.ArchiveDir()), func(o storage.Object) bool {
			return !strings.Contains(o.Key, ".archive.") && !strings.HasSuffix(o.Key, ".parquet")
		})
		if h.prunes && len(files) > 0 {
			h.files.Delete(rapid.SampledFrom(files).Draw(h.t, "pruned").Key)
		} else if !h.prunes && len(savepoints) > 0 {
			h.deleteSavepoint(savepoints[0])
			h.archive(1) // as the next commit does; until then Hudi itself misreads the table
		}
	case "undo": // the newest commit, as a restore does
		if last := h.active[len(h.active)-1]; len(commits) > 2 && last.Time > h.retained && last.done && !last.isService() && h.savepoints[last.Time] == nil {
			h.rollBack(last)
		}
	}
}

// sighting is a row in the snapshot as of a time.
type sighting struct {
	row
	asOf string
}

const afterArchival = "once archival has passed every instant"

// sightings returns what every retained snapshot reads, and which voided blocks would come back.
func (w *world) sightings() map[sighting]bool {
	seen := map[sighting]bool{}
	for at, names := range w.savepoints {
		for _, name := range names {
			if file := w.data["p/"+name]; w.has(file.key) {
				for _, r := range file.rows {
					seen[sighting{r, "savepoint " + at}] = true
				}
			}
		}
	}
	for _, group := range w.groups() {
		for _, at := range append(w.commits(), "9") {
			if at < w.retained {
				continue
			}
			for _, r := range w.read(group, at, w.start()) {
				seen[sighting{r, at}] = true
			}
		}
		for _, r := range w.read(group, "9", "9") {
			if w.voided(r.write) {
				seen[sighting{r, afterArchival}] = true
			}
		}
	}
	return seen
}

// voided reports whether a rollback block was ever written for a write.
func (w *world) voided(write string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(w.data)), func(file *dataFile) bool { return file.voids == write })
}

func TestNoHistoryLosesARow(t *testing.T) {
	// Give these flags to explore other histories.
	for name, value := range map[string]string{"rapid.seed": "20250301", "rapid.checks": "30"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	seen := map[orphan.Rule]int{}
	check := func(t *rapid.T, version int, tableType string) {
		h := history{newWorld(version, tableType), t, rapid.Bool().Draw(t, "prunes")}
		h.commit("a", "b")
		for range rapid.IntRange(2, 4).Draw(t, "sweeps") {
			for range rapid.IntRange(5, 20).Draw(t, "steps") {
				h.step()
			}
			before, classes := h.sightings(), h.classes()
			plan, err := newSweeper(h.memory).Apply(context.Background(), newMemory("quarantine"))
			if err != nil || plan.Summary.Failed > 0 || len(plan.Warnings) > 0 {
				t.Fatalf("%+v, error %v", plan, err)
			}
			var deleted []string
			for _, file := range plan.Files {
				if seen[file.Rule]++; file.Outcome != sweep.Deleted {
					continue
				}
				if deleted = append(deleted, file.Path); h.isOwned(h.data[file.Path]) {
					t.Fatalf("deleted %+v, which a write owns", file)
				}
				if class := census.Class(classes[file.Path]); class != census.Failed && class != census.Cleanable {
					t.Fatalf("deleted %+v, which the audit calls %q", file, class)
				}
			}
			after := h.sightings()
			for s := range before {
				if h.committed[s.write] && !after[s] {
					t.Fatalf("lost %+v by deleting %v", s, deleted)
				}
			}
			for s := range after {
				if !before[s] && h.voided(s.write) {
					t.Fatalf("brought back %+v by deleting %v", s, deleted)
				}
			}
		}
	}
	for _, version := range []int{6, 9} {
		for _, tableType := range []string{hudi.CopyOnWrite, hudi.MergeOnRead} {
			t.Run(fmt.Sprint(version, " ", tableType), func(t *testing.T) {
				rapid.Check(t, func(t *rapid.T) { check(t, version, tableType) })
			})
		}
	}
	for _, rule := range []orphan.Rule{orphan.RuleRolledBack, orphan.RuleNoWrite, orphan.RuleNotInWrite, orphan.RuleOnlyCopy, orphan.RuleBuiltOn} {
		if seen[rule] == 0 && !t.Failed() {
			t.Errorf("no history reached the rule %s", rule)
		}
	}
}

// isOwned reports whether a pending write made a file, or a committed one names it.
func (w *world) isOwned(file *dataFile) bool {
	if i := w.find(file.writer); i != nil {
		return !i.done || slices.Contains(i.files, file)
	}
	for _, i := range slices.Concat(w.archived...) {
		if slices.ContainsFunc(i.Commit.Stats["p"], func(stat timeline.WriteStat) bool { return stat.Path == file.key }) && i.Action.WritesData() {
			return true
		}
	}
	return false
}

// classes returns what a full audit calls each file.
func (w *world) classes() map[string]string {
	classes := map[string]string{}
	audit.Run(context.Background(), audit.Request{
		Store: w.files, Settings: config.Defaults(), Depth: report.DepthFull, Now: func() time.Time { return now },
		OnFile: func(file audit.File) { classes[file.Path] = file.Class },
	})
	return classes
}

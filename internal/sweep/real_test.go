package sweep_test

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/fixture"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/orphan"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/storagetest"
	"hudi-sentinel/internal/sweep"
	"hudi-sentinel/internal/sweep/place"
)

// planLater plans as if the cutoff had long passed.
func planLater(t *testing.T, table place.Place) *sweep.Plan {
	t.Helper()
	sweeper := newSweeper(table)
	sweeper.Now = func() time.Time { return time.Now().AddDate(10, 0, 0) }
	plan, err := sweeper.Plan(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// checkSound expects no proof at all, so that no guard hides a wrong one: not as
// the table is, and not without its metadata table and its archive.
func checkSound(t *testing.T, dir string) {
	t.Helper()
	table := memory{storagetest.Copy(t, folder.New(dir)), "table"}
	for _, removed := range []string{"nothing", hudi.MetadataTableDir, ".hoodie/archived/", ".hoodie/timeline/history/"} {
		table.deleteAll(removed)
		plan := planLater(t, table)
		for _, file := range plan.Files {
			if !slices.Contains([]orphan.Rule{
				orphan.RuleSuperseded, orphan.RuleBeforeTimeline, orphan.RuleSliceLog, orphan.RulePending, orphan.RuleUnknownName, orphan.RuleOtherFormat,
			}, file.Rule) {
				t.Errorf("without %s: %+v", removed, file)
			}
		}
		if len(plan.Warnings) > 0 != (filepath.Base(dir) == "uniform_hudi") {
			t.Errorf("without %s: warnings %q", removed, plan.Warnings)
		}
	}
}

func TestNoCorpusTableHasAFileToDelete(t *testing.T) {
	corpus := os.Getenv("HUDI_CORPUS")
	if corpus == "" {
		t.Skip("HUDI_CORPUS is not set")
	}
	found, err := filepath.Glob(filepath.Join(corpus, "tables", "*", "*", ".hoodie"))
	if err != nil || len(found) == 0 {
		t.Fatalf("no tables in the corpus: %v", err)
	}
	for _, meta := range found {
		t.Run(filepath.Base(filepath.Dir(meta)), func(t *testing.T) { checkSound(t, filepath.Dir(meta)) })
	}
}

func TestNoBundledTableHasAFileToDelete(t *testing.T) {
	for _, name := range fixture.Names() {
		t.Run(name, func(t *testing.T) { checkSound(t, fixturetest.Table(t, name, time.Time{})) })
	}
}

func TestOrphansInTablesThatHudiWrote(t *testing.T) {
	for _, name := range []string{"long-cow-v6", "long-cow-v9", "long-mor-v6", "long-mor-v8"} {
		t.Run(name, func(t *testing.T) {
			table := memory{storagetest.Copy(t, folder.New(fixturetest.Table(t, name, time.Time{}))), name}
			real := slices.DeleteFunc(table.keysEnding(".parquet"), func(key string) bool { return strings.HasPrefix(key, hudi.MetaDir) })
			want := map[string]orphan.Rule{"lima/stray-0_0-0-0_20291231000000000.parquet": orphan.RuleNoWrite}
			for _, key := range real { // of active and archived commits alike
				file, _ := hudi.ParseDataFile(path.Base(key))
				want[strings.Replace(key, file.Token, "9-9-9", 1)] = orphan.RuleNotInWrite
			}
			props, err := hudi.ReadProperties(t.Context(), table.files)
			if err != nil {
				t.Fatal(err)
			}
			history, err := archive.Read(t.Context(), table.files, props.ArchiveDir(), props.Layout(), archive.Options{})
			if err != nil {
				t.Fatal(err)
			}
			for instant := range history.RolledBack {
				want["lima/exposed-0_0-0-0_"+instant+".parquet"] = orphan.RuleRolledBack
			}
			for key := range want {
				table.files.Put(key, []byte("orphan"), long)
			}
			plan := planLater(t, table)
			for key, rule := range want {
				if got := ruleOf(plan, key); got != rule {
					t.Errorf("%s: rule %q, want %q", key, got, rule)
				}
			}
			if plan.Summary.Planned != len(want) {
				t.Errorf("%d files to delete, want %d", plan.Summary.Planned, len(want))
			}
		})
	}
}

func TestALostCommitIsKeptWhileAnythingRemembersIt(t *testing.T) {
	for _, name := range []string{"long-cow-v6", "long-cow-v9"} {
		for witness, want := range map[string]orphan.Rule{"metadata table": orphan.RuleInMetadata, "clean": orphan.RuleOnlyCopy, "nothing": orphan.RuleNoWrite} {
			table := memory{storagetest.Copy(t, folder.New(fixturetest.Table(t, name, time.Time{}))), name}
			props, err := hudi.ReadProperties(t.Context(), table.files)
			if err != nil {
				t.Fatal(err)
			}
			active, err := timeline.Load(t.Context(), table.files, props.TimelineDir(), nil)
			if err != nil {
				t.Fatal(err)
			}
			lost, _ := timeline.Last(active.Commits())
			table.deleteAll(props.TimelineDir() + lost.Time)
			if clean, _ := timeline.Last(active.Completed(timeline.ActionClean)); witness != "clean" {
				table.deleteAll(props.TimelineDir() + clean.Time)
			}
			if witness != "metadata table" {
				table.deleteAll(hudi.MetadataTableDir)
			}
			key := table.keysEnding(lost.Time + ".parquet")[0]
			if got := ruleOf(planLater(t, table), key); got != want {
				t.Errorf("%s, remembered by %s: rule %q, want %q", name, witness, got, want)
			}
		}
	}
}

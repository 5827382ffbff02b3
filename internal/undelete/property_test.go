package undelete

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/fixture"
)

var seeds = flag.Int("seeds", 30, "how many seeded accidents to undo")

// accident deletes some of a table as a person or a lifecycle rule would, and says what.
func (w *world) accident(chance *rand.Rand) string {
	patterns := []string{
		`^lima/`, `^oslo/`, `^\.hoodie/`, ``, `^\.hoodie/metadata/`, `^\.hoodie/(timeline/|\d)`, `hoodie\.properties$`, `partition_metadata$`,
	}
	switch at := chance.IntN(len(patterns) + 6); {
	case at < len(patterns):
		w.remove(w.keys(patterns[at])...)
		return "all of " + patterns[at]
	case at < len(patterns)+3:
		commits := w.keys(`^\.hoodie/(timeline/)?[\d_]+\.(delta)?commit$`)
		cutoff := w.versions[commits[len(commits)/2+chance.IntN(len(commits)-len(commits)/2)]][0].ModTime
		w.remove(slices.DeleteFunc(w.keys(``), func(key string) bool { return w.versions[key][0].ModTime.After(cutoff) })...)
		return fmt.Sprint("all that was stored by ", cutoff)
	}
	// A whole pending instant or savepoint, or an archive, that goes alone looks like the work of Hudi's own tools.
	keys := w.keys(`\.parquet$|\.log\.|\.hfile$|\.((delta|replace)?commit|clean|properties)$`)
	keys = slices.DeleteFunc(keys, func(string) bool { return chance.IntN(4) > 0 })
	for range 1 + chance.IntN(2) {
		w.remove(keys...)
	}
	return fmt.Sprint(keys)
}

func TestAfterAnyAccidentAndAnyKillsTheTableIsAsItWas(t *testing.T) {
	names := fixture.Names()
	for seed := range *seeds {
		name := names[seed%len(names)]
		t.Run(fmt.Sprint(seed, "-", name), func(t *testing.T) {
			chance, w := rand.New(rand.NewPCG(uint64(seed), 0)), newWorld(t, name)
			if seed/len(names)%2 == 1 {
				w.withoutMetadataTable()
			}
			if name == "crashed-writer" { // nothing needs the files of a write that never completed
				w.destroy(w.keys(`_` + path.Base(slices.Max(w.keys(`^\.hoodie/timeline/\d`)))[:17] + `\.(log|parquet)`)...)
			}
			before, status := w.state(), audit.Run(t.Context(), w.request()).Status
			if plan := w.plan(); len(plan.Restore)+len(plan.Held)+len(plan.Warnings) > 0 {
				t.Fatalf("a sound table has the plan %+v", plan)
			}
			t.Log("deleted", w.accident(chance))
			for range chance.IntN(3) {
				plan := w.plan()
				requests := chance.IntN(len(plan.Restore) + 1)
				w.beforeChange = func(string) error {
					if requests--; requests < 0 {
						return errKilled
					}
					return nil
				}
				t.Log("of", len(plan.Restore), "files:", w.undeleter().Apply(t.Context(), plan))
			}
			w.beforeChange = nil
			plan := w.apply()
			w.expectState(before)
			if plan.Forecast.Status != status || len(plan.Held)+len(w.plan().Restore) > 0 {
				t.Errorf("forecast %s for a table that was %s, and held %+v", plan.Forecast.Status, status, plan.Held)
			}
		})
	}
}

func TestAKillAtAnyRequestLeavesATableThatARerunMends(t *testing.T) {
	for _, name := range []string{"pending-plans-v6", "restored-v9"} {
		w := newWorld(t, name)
		if name == "restored-v9" {
			w.withoutMetadataTable()
		}
		before := w.state()
		w.remove(w.keys(``)...)
		for runs := 0; ; runs++ {
			plan, allowed := w.plan(), 1
			if len(plan.Restore) == 0 {
				break
			}
			if _, opens := w.state()[".hoodie/hoodie.properties"]; opens || runs > len(before)*2 {
				t.Fatalf("%s: after %d runs the table opens: %t, and lacks %d files", name, runs, opens, len(plan.Restore))
			}
			w.beforeChange = func(string) error {
				if allowed--; allowed < 0 {
					return errKilled
				}
				return nil
			}
			if err := w.undeleter().Apply(t.Context(), plan); (err == nil) != (len(plan.Restore) == 1) {
				t.Fatalf("%s: with %d files left: %v", name, len(plan.Restore), err)
			}
		}
		w.expectState(before)
	}
}

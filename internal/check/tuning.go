package check

import (
	"cmp"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// Advice on speed and cost gives settings to the table's own writer, which already has the right lock, indexes and
// way of merging. A separate job with Hudi's defaults would have none of them.

// A table is small below smallTableBytes, unless one of its commits stored manyRows.
const smallTableBytes, manyRows = 5 << 20, 50_000

// worthTuning is false for a small table, and for one whose files another format writes.
func (f *Facts) worthTuning() bool {
	large := f.Files.Storage.Live.Bytes >= smallTableBytes
	for _, commit := range f.Ledger.Commits {
		large = large || commit.Rows >= manyRows
	}
	return large && f.Identity.Owner == report.OwnerHudi
}

// bucketed allows for the few random ids that look like a bucket's. Consistent hashing has random ids and a folder of its own.
func (f *Facts) bucketed() bool {
	shape := &f.Files.Shape
	return shape.Bucketed*100 > shape.Groups.Files || f.Properties.Get("hoodie.index.type") == "BUCKET" || slices.Contains(f.Meta.Dirs, hudi.MetaDir+".bucket_index/")
}

// listSettings writes pairs such as "a=1" into a sentence.
func listSettings(pairs ...string) string {
	last := len(pairs) - 1
	if last == 0 {
		return "`" + pairs[0] + "`"
	}
	return "`" + strings.Join(pairs[:last], "`, `") + "` and `" + pairs[last] + "`"
}

// everyPartition has a service look beyond the partitions that were written since it last ran, as it does not from Hudi 1.0.2.
// Those releases can write Hudi 0.14's table version too, and older ones ignore the setting.
func (f *Facts) everyPartition(pairs []string) []string {
	if f.Properties.Version >= hudi014 {
		return append(pairs, "hoodie.table.services.incremental.enabled=false")
	}
	return pairs
}

// unlessUnsafeToRewrite returns advice that has Hudi rewrite, copy or index live files, or else what stands in its way.
func (f *Facts) unlessUnsafeToRewrite(advice string) string {
	if f.lacksData() {
		return "Settle the missing files first. Without them a rewrite fails, or leaves their rows out for good."
	}
	return cmp.Or(f.against(verdict.AgainstService), advice)
}

// copyAdvice is for settings that would hide or repeat rows if they were changed on a table that has some.
func (f *Facts) copyAdvice(pairs ...string) string {
	advice := "Stop the writer, and copy the rows to a new table at another path, with the writer's settings and " + listSettings(pairs...) +
		". Compare the two before you move the writer and the readers there. Never change that on this table."
	if f.engine() == streamer {
		advice += " Start Streamer there with `--checkpoint` set to its last position here."
	}
	return advice
}

// repartitionAdvice leaves the column to the user, since nothing on storage says which suits the queries.
func (f *Facts) repartitionAdvice(which string) string {
	return "If keys are unique across partitions, choose a COLUMN that " + which + " and never changes for a key. " +
		f.copyAdvice("hoodie.datasource.write.partitionpath.field=COLUMN") + " In SQL, name the column in `PARTITIONED BY` instead."
}

// pendingPlan returns the oldest pending compaction or clustering.
func (f *Facts) pendingPlan(service timeline.Action) (report.Pending, bool) {
	return f.oldestPending(func(p report.Pending) bool {
		if service == timeline.ActionCompaction {
			return p.Action == string(service)
		}
		instant, found := f.Latest.Timeline.Find(p.Instant, timeline.Action(p.Action))
		return found && f.Latest.IsClustering(instant)
	})
}

// planAdvice comes before any new setting: a writer that is told to run a service takes over its pending plans, running ones too.
func (f *Facts) planAdvice(service timeline.Action, plan report.Pending) string {
	if plan.Verdict == report.VerdictActive && !f.lacksData() {
		return "Let the " + string(service) + " " + plan.Instant + " finish, and audit again."
	}
	return f.resumeService(service, plan.Instant)
}

package audit_test

import (
	"path"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/logfile/logfiletest"
	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/hudi/metadata/metadatatest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

func (tb *table) unlist(key string) {
	tb.changeMetadata(metadatatest.Listings{path.Dir(key): {{Name: path.Base(key), Size: metadatatest.Deleted}}})
}

func TestDriftThatReadersSee(t *testing.T) {
	for says, damage := range map[string]func(*table){
		"The metadata table omits 1 file of live data.": func(tb *table) { tb.unlist(tb.liveBase()) },
		"live on storage and not listed: lima/":         func(tb *table) { tb.unlist(tb.filesOf("live", "^lima")[0]) },
		"live on storage and not listed: oslo/": func(tb *table) {
			for range 2 { // as in Hudi, the first deletion only cancels the entry in the logs
				tb.changeMetadata(metadatatest.Listings{metadatatest.AllPartitions: {{Name: "oslo", Size: metadatatest.Deleted}}})
			}
		},
		"listed with another size": func(tb *table) {
			tb.changeMetadata(metadatatest.Listings{"lima": {{Name: path.Base(tb.liveBase()), Size: 1 << 30}}})
		},
		"cannot be decoded": func(tb *table) {
			for _, key := range tb.keys(metadata.FilesDir + `.*hfile$`) {
				tb.put(key, tb.read(key)[:100])
			}
		},
	} {
		t.Run(says, func(t *testing.T) {
			eachLayout(t, everyKind, func(t *testing.T, tb *table) {
				damage(tb)
				r := tb.expect(tb.full(), report.StatusDamaged, "metadata-drift critical")
				tb.says(r.Findings[0], says, "rebuild-metadata")
				equal(t, "readable", r.Readable, report.AnswerNo)
			})
		})
	}
}

func TestALostFileLeadsAndItsDriftFollows(t *testing.T) {
	tb := load(t, "long-cow-v9")
	tb.Delete(tb.liveBase())
	tb.expect(tb.full(), report.StatusDamaged, "missing-file critical", "metadata-drift critical <missing-file")
}

func TestHUDI6761LogsOfTheFailedCommit(t *testing.T) {
	tb := load(t, "rolled-back-v6")
	failed := tb.keys(`^lima/.*\.log\.2_`)[0]
	tb.unlist(failed)
	r := tb.expect(tb.full(), report.StatusDegraded, "metadata-drift warning")
	tb.says(r.Findings[0], "omits 1 file that a rolled-back commit wrote", "written by a rolled-back commit and not listed (HUDI-6761)", failed)
	equal(t, "readable", r.Readable, report.AnswerYes)
}

func TestHUDI6761LogsOfEarlierAttemptsAtTheRollback(t *testing.T) {
	tb := load(t, "rolled-back-v6")
	rollback := tb.last(timeline.ActionRollback)
	target := must(timeline.Targets(t.Context(), tb.timeline(), rollback))[0].Time
	slice, _, _ := strings.Cut(tb.keys(`^lima/.*\.log\.`)[0], ".log.")
	tb.put(slice+".log.8_1-0-1", logfiletest.Rollback(rollback.Time, target))
	r := tb.expect(tb.full(), report.StatusDegraded, "metadata-drift warning")
	tb.says(r.Findings[0], "omits 1 file that a rollback wrote", "written by an attempt at a rollback and not listed (HUDI-6761)", slice+".log.8_1-0-1")

	// Until the rollback completes, its logs are not due in the list.
	tb.Delete(rollback.CompletedFile.Key)
	tb.expectHealthy()
}

func TestAPendingCleanIsNotDrift(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		clean := tb.last(timeline.ActionClean)
		deleted := must(timeline.Read[timeline.Clean](t.Context(), tb.timeline(), clean)).Keys()
		tb.Delete(clean.CompletedFile.Key)
		tb.remove(`^\.hoodie/metadata/.*` + clean.Time + `[._].*deltacommit`)
		tb.put(deleted[0], []byte("not yet deleted"))
		equal(t, "metadata table", *tb.expectHealthy().MetadataTableStatus, report.MetadataHealthy)
		r := tb.expect(tb.wait(5*time.Hour).full(), report.StatusDegraded, "service-stalled warning")
		tb.says(tb.whereItWasWritten().expect(tb.full(), r.Status, "service-stalled warning").Findings[0], "Run the cleaner", "resumes the stored plan")
	})
}

func TestAWriterThatSkipsTheMetadataTableMakesItLag(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		tb.upsert("new-0")
		tb.remove(`^\.hoodie/metadata/.*` + tb.lastCommit().Time)
		r := tb.expect(tb.quick(), report.StatusDamaged, "metadata-lag critical")
		equal(t, "status", *r.MetadataTableStatus, report.MetadataLagging)
		tb.expect(tb.full(), report.StatusDamaged, "metadata-lag critical", "metadata-drift critical <metadata-lag")
	})
}

func TestADeclaredButAbsentMetadataTableIsNotDrift(t *testing.T) {
	tb := load(t, "long-cow-v9")
	tb.remove(`^\.hoodie/metadata/`)
	equal(t, "status", *tb.expectHealthy().MetadataTableStatus, report.MetadataAbsent)
}

func TestARetriedTasksFile(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		tb.withoutContents()
		live := tb.liveBase()
		twin := strings.Replace(live, "-0_", "-0_9", 1)
		tb.put(twin, tb.read(live))
		tb.says(tb.expect(tb.full(), report.StatusHealthy, "orphan-files info").Findings[0], twin, "The table holds 1 file (", ") that no commit accounts for.")
		tb.put(twin, tb.read(live)[:100])
		tb.expect(tb.full(), report.StatusDamaged, "orphan-files critical")

		// Once its commit is archived, only the archive says which is the real one.
		commit := tb.lastCommit()
		content := must(timeline.Read[timeline.Commit](t.Context(), tb.timeline(), commit))
		tb.withoutMetadata().commitNothing(1).pruneUpTo(commit.Time)
		tb.remove(`^` + tb.props.ArchiveDir())
		tb.settings.RetainCommits = 10
		tb.expectHealthy()
		tb.archive(archivetest.Instant{Time: commit.Time, CompletionTime: commit.Time, Action: commit.Action, Commit: *content})
		r := tb.expect(tb.full(), report.StatusDamaged, "orphan-files critical")
		equal(t, "orphan", strings.Join(r.Findings[0].Paths, ","), twin)
	})
}

func TestAFailedTasksOwnFileGroupIsVisibleAtOnce(t *testing.T) {
	tb := load(t, "long-cow-v6")
	tb.writeBase("failed-0", tb.lastCommit().Time)
	tb.expect(tb.full(), report.StatusDamaged, "orphan-files critical")
}

func TestARetriedCompactionLeavesNoOrphans(t *testing.T) {
	eachLayout(t, mergeOnRead, func(t *testing.T, tb *table) {
		compaction := tb.last(timeline.ActionCommit)
		tb.withoutMetadata().complete(archivetest.Instant{Time: tb.tick(), Action: timeline.ActionRollback, Targets: []timeline.Ref{{Time: compaction.Time, Action: "commit"}}})
		tb.expectHealthy()
		tb.pruneUpTo(compaction.Time)
		tb.remove(`^` + tb.props.ArchiveDir())
		tb.settings.RetainCommits = 10
		tb.expectHealthy()
	})
}

func TestADamagedArchiveIsAWarningAndMakesNoOrphans(t *testing.T) {
	eachLayout(t, mergeOnRead, func(t *testing.T, tb *table) {
		for _, key := range tb.keys(`^` + tb.props.ArchiveDir() + `.*(archive\.|parquet)`) {
			tb.put(key, []byte("this is no archive"))
		}
		tb.says(tb.expect(tb.full(), report.StatusDegraded, "corrupt-instant warning").Findings[0], "archived timeline")
	})
}

func TestFreshnessIgnoresCommitsThatChangeNothing(t *testing.T) {
	tb := load(t, "bucketed-v9")
	equal(t, "fresh with no limit set", tb.quick().Fresh, report.AnswerUnknown)
	tb.settings.MaxStalenessHours = 6
	equal(t, "fresh", tb.wait(5*time.Hour).commitNothing(2).expectHealthy().Fresh, report.AnswerYes)
	tb.expect(tb.wait(2*time.Hour).commitNothing(2).quick(), report.StatusDegraded, "stale-table warning")

	// A timeline audit reads only so many commits, and claims nothing about the rest.
	equal(t, "fresh behind many empty commits", tb.commitNothing(30).quick().Fresh, report.AnswerUnknown)
	tb.previous = new(tb.wait(time.Minute).full())
	equal(t, "fresh by a full audit", tb.previous.Fresh, report.AnswerNo)
	equal(t, "fresh after it", tb.commitNothing(1).quick().Fresh, report.AnswerNo)
}

func TestACopyIsNoted(t *testing.T) {
	tb := load(t, "long-cow-v6")
	equal(t, "notes", len(tb.full().Notes), 0)
	for _, object := range tb.Objects(hudi.MetaDir) {
		tb.put(object.Key, tb.read(object.Key))
	}
	if notes := strings.Join(tb.expectHealthy().Notes, ""); !strings.Contains(notes, "after a copy") {
		t.Errorf("the notes are %q", notes)
	}
}

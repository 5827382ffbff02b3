package audit_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/storedplan"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// whereItWasWritten gives the table the location that its pending plans name.
func (tb *table) whereItWasWritten() *table {
	tb.t.Helper()
	foreign, _, err := storedplan.Outside(tb.t.Context(), tb.settings.Location, tb.timeline())
	if err != nil {
		tb.t.Fatal(err)
	}
	if len(foreign) > 0 {
		tb.settings.Location = storage.Location{Path: strings.TrimPrefix(foreign[0].Place, "file:")}
	}
	return tb
}

// neverAdvises checks that no remedy has any of the phrases.
func (tb *table) neverAdvises(r report.Report, phrases ...string) {
	tb.t.Helper()
	for _, f := range r.Findings {
		for _, phrase := range phrases {
			if strings.Contains(f.Remedy, phrase) {
				tb.t.Errorf("%s advises %q: %s", f.Code, phrase, f.Remedy)
			}
		}
	}
}

func (tb *table) finding(r report.Report, code string) report.Finding {
	tb.t.Helper()
	position := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Code == code })
	if position < 0 {
		tb.t.Fatalf("no %s in %+v", code, r.Findings)
	}
	return r.Findings[position]
}

func TestACopyIsToldNotToResumeTheOriginalsPlan(t *testing.T) {
	for fixture, action := range map[string]timeline.Action{"long-cow-v6": timeline.ActionClean, "long-cow-v9": timeline.ActionClean, "rolled-back-v9": timeline.ActionRollback} {
		t.Run(fixture, func(t *testing.T) {
			tb := load(t, fixture)
			tb.Delete(tb.last(action).CompletedFile.Key)
			copied := tb.settings.Location
			original := tb.whereItWasWritten().settings.Location
			if original == copied {
				t.Fatal("the fixture's plan names no place")
			}
			equal(t, "notes on the original", len(tb.expectHealthy().Notes), 0)
			tb.settings.Location = copied
			equal(t, "a fresh copy is warned", strings.Contains(strings.Join(tb.expectHealthy().Notes, ""), original.Path+","), true)

			tb.beginWrite()
			for _, r := range []report.Report{tb.wait(day).full(), tb.quick()} {
				equal(t, "findings", len(r.Findings), 2)
				tb.says(r.Findings[0], original.Path+",", "run no Hudi job")
				tb.says(r.Findings[1], original.Path+",", "Do not resume it")
				tb.neverAdvises(r, "hudi-sentinel repair", "Run the cleaner", "Resume it")
			}
			tb.settings.Location = original
			tb.says(tb.full().Findings[0], "hudi-sentinel repair")
			tb.neverAdvises(tb.full(), "Do not resume")
		})
	}
}

func TestAWriteThatMayHaveCompletedSaysSoFirst(t *testing.T) {
	tb := load(t, "long-mor-v8")
	instant := tb.crash()
	r := tb.expect(tb.wait(day).full(), report.StatusAbandonedWrite, abandoned)
	equal(t, "the headline doubts", strings.HasPrefix(render.Headline(r), "Write "+instant+" may once have completed"), true)
	equal(t, "the next step looks first", strings.HasPrefix(render.NextStep(r), "Look in the bucket's versions"), true)
	equal(t, "may have completed", r.Pending[0].MayHaveCompleted, true)
	tb.previous = &r
	equal(t, "the next audit's headline", render.Headline(tb.quick()), render.Headline(r))

	tb.Put(hudi.MarkerDir+instant+"/MARKERS0", nil, tb.now.Add(-day))
	r = tb.expect(tb.full(), report.StatusAbandonedWrite, abandoned)
	tb.says(r.Findings[0], "never committed")
	equal(t, "may have completed, with markers", r.Pending[0].MayHaveCompleted, false)
}

func TestAWriteThatOnceCompletedLeadsOverAnOlderOne(t *testing.T) {
	tb := load(t, "long-cow-v9")
	tb.beginWrite()
	second := tb.beginWrite()
	tb.put(tb.props.TimelineDir()+second+".savepoint.inflight", nil)
	r := tb.wait(day).full()
	equal(t, "headline", render.Headline(r), "Write "+second+" is pending, although it once completed.")
	tb.neverAdvises(r, "hudi-sentinel repair")
}

func TestARollbackOfACompletedWriteIsNotResumed(t *testing.T) {
	tb := load(t, "rolled-back-v9")
	rollback := tb.last(timeline.ActionRollback)
	target := must(timeline.Targets(t.Context(), tb.timeline(), rollback))[0].Time
	tb.Delete(rollback.CompletedFile.Key)
	tb.finish(target)
	r := tb.whereItWasWritten().wait(day).full()
	tb.says(tb.finding(r, report.CodeRollbackStalled), "has completed", "Stop the writers")
	tb.neverAdvises(r, "hudi-sentinel repair")
}

func TestAnIndexBuildThatDiedIsNamed(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		build := "00000000000000009"
		if tb.props.Version < hudi.Version1x {
			build = tb.lastCommit().Time + "010"
		}
		pending := tb.props.MetadataTimelineDir() + build + ".deltacommit.inflight"
		tb.put(pending, nil)
		tb.put(hudi.MetadataTableDir+"record_index/.record-index-0000-0_"+build+".log.1_0-0-0", nil)
		write := tb.wait(time.Hour).begin("commit.requested")
		began := tb.now
		tb.put(tb.props.MetadataTimelineDir()+write+".deltacommit.inflight", nil)
		tb.says(tb.wait(day).full().Findings[0], "hudi-sentinel repair") // that build was an earlier job's

		tb.Put(pending, nil, began)
		for _, r := range []report.Report{tb.full(), tb.quick()} {
			tb.says(r.Findings[0], "building the metadata table's record_index.", "each retry")
			tb.neverAdvises(r, "hudi-sentinel repair")
		}
		tb.Delete(pending)
		tb.setProperty("hoodie.table.metadata.partitions.inflight", "bloom_filters")
		tb.says(tb.full().Findings[0], "building the metadata table's bloom_filters.")
		tb.begin("indexing.requested")
		tb.neverAdvises(tb.full(), "each retry")
	})
}

func TestNothingThatDeletesIsAdvisedWhileAFileIsMissing(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		tb.settings.RetainCommits = 1
		lost := tb.liveBase()
		tb.unlist(tb.filesOf("cleanable", "")[0])
		tb.wait(30 * day)
		tb.says(tb.finding(tb.full(), report.CodeCleanOverdue), "--operation clean --retain-commits 1`")
		tb.says(tb.finding(tb.full(), report.CodeMetadataDrift), "--operation rebuild-metadata`")

		failed := tb.beginWrite()
		tb.writeBase("orphan-0", failed)
		tb.rollBack(failed)
		tb.upsert("unrecorded-0")
		tb.beginWrite()
		tb.Delete(lost)
		r := tb.wait(30 * day).full()
		for _, code := range []string{report.CodeMissingFile, report.CodeCleanOverdue, report.CodeMetadataDrift, report.CodeOrphanFiles, report.CodeAbandonedWrite} {
			tb.finding(r, code)
		}
		tb.previous = &r
		for _, r := range []report.Report{r, tb.quick()} {
			tb.neverAdvises(r, "hudi-sentinel repair", "hudi-sentinel sweep", "clean now", "Run the cleaner", "rebuild it")
		}
	})
}

func TestAdviceFitsTheTablesRelease(t *testing.T) {
	for name, c := range map[string]struct {
		fixture, code string
		stage         func(*table)
		// newest is the last version that gets the old advice.
		newest, old, current string
	}{
		"an empty rollback plan": {"long-cow-v6", report.CodeCorruptInstant, func(tb *table) { tb.begin("rollback.requested") }, "3", "Hudi 0.10.0 fails", "Hudi works round it"},
		"its stalled rollback":   {"long-cow-v6", report.CodeRollbackStalled, func(tb *table) { tb.begin("rollback.requested") }, "3", "out of the timeline", "Hudi drops"},
		"an empty clean plan":    {"long-cow-v6", report.CodeCorruptInstant, func(tb *table) { tb.begin("clean.requested") }, "4", "hudi-cli", "procedure"},
		"a compaction":           {"long-mor-v6", report.CodeServiceStalled, func(tb *table) { tb.begin("compaction.inflight") }, "3", "Compactor --instant-time", "--mode execute"},
		"markers":                {"long-cow-v6", report.CodeLeftoverMarkers, func(tb *table) { tb.put(hudi.MarkerDir+"1/MARKERS0", nil) }, "4", "marker delete", "delete_marker"},
		"a failed write":         {"long-cow-v6", report.CodeAbandonedWrite, func(tb *table) { tb.beginWrite() }, "5", "writer's own Hudi release", "hudi-sentinel repair"},
		"a clean":                {"long-cow-v6", report.CodeCleanOverdue, func(tb *table) { tb.settings.RetainCommits = 1 }, "5", "HoodieCleaner", "hudi-sentinel repair"},
		"a rebuild":              {"long-cow-v6", report.CodeMetadataDrift, func(tb *table) { tb.unlist(tb.liveBase()) }, "5", "metadata delete", "hudi-sentinel repair"},
	} {
		t.Run(name, func(t *testing.T) {
			tb := load(t, c.fixture)
			c.stage(tb)
			tb.wait(30 * day)
			for version, old := range map[string]bool{c.newest: true, string(c.newest[0] + 1): false} {
				tb.setProperty("hoodie.table.version", version)
				remedy := tb.finding(tb.full(), c.code).Remedy
				if strings.Contains(remedy, c.old) != old || strings.Contains(remedy, c.current) == old {
					t.Errorf("at version %s: %s", version, remedy)
				}
			}
		})
	}
}

func TestFlinksCompactionIsFlinksToResume(t *testing.T) {
	tb := load(t, "long-mor-v8")
	tb.begin("compaction.inflight")
	tb.put(hudi.AuxDir+"view_storage_conf", nil)
	r := tb.wait(day).quick()
	tb.says(r.Findings[0], "Restart the Flink job", "HoodieFlinkCompactor")
	tb.neverAdvises(r, "HoodieCompactor")
	tb.settings.Writer = config.WriterSpark
	tb.says(tb.quick().Findings[0], "HoodieCompactor")
}

func TestOrphansAloneDoNotCallForTheCleaner(t *testing.T) {
	tb := load(t, "long-cow-v9")
	failed := tb.beginWrite()
	tb.put(tb.writeBase("orphan-0", failed), make([]byte, 10<<20))
	tb.rollBack(failed)
	r := tb.expect(tb.wait(30*day).full(), report.StatusDegraded, "orphan-files warning", "storage-bloat warning <orphan-files")
	equal(t, "action", r.RemediationAction, report.ActionInvestigate)
	tb.says(r.Findings[1], "never removes orphans", "--allow-large")

	tb.settings.RetainCommits = 1
	equal(t, "beside old versions", tb.full().Status, report.StatusCleanOverdue)
}

func TestASweepIsAdvisedOnlyWhereItWouldDelete(t *testing.T) {
	tb := load(t, "long-cow-v9")
	failed := tb.beginWrite()
	key := tb.writeBase("orphan-0", failed)
	dayOld := render.Time(tb.now.Add(day).Truncate(time.Minute).Add(time.Minute))
	tb.rollBack(failed)
	remedy := func() report.Finding { return tb.finding(tb.full(), report.CodeOrphanFiles) }
	tb.says(remedy(), "takes them from "+dayOld, "to act sooner")
	tb.wait(day)
	tb.says(remedy(), "takes them: `hudi-sentinel sweep s3://lake/long-cow-v9 --older-than-hours 24`")
	tb.wait(2 * day)
	tb.says(remedy(), "takes them: `hudi-sentinel sweep s3://lake/long-cow-v9`")

	tb.put("lima/inner/.hoodie/hoodie.properties", tb.read(hudi.PropertiesKey))
	tb.says(remedy(), "No sweep can run here", "nested")
	tb.remove("^lima/inner/")

	tb.list(key, 14)
	tb.says(remedy(), "A sweep keeps "+key, "the metadata table lists it", "move these files out")
	tb.neverAdvises(tb.full(), "hudi-sentinel sweep", "too short")
	tb.put(key, []byte("PAR1"))
	tb.says(remedy(), "too short to hold a row", "move that file")
}

// ghostFolders lists marker folders that hold nothing, as a versioned bucket may.
type ghostFolders struct{ storage.Store }

func (g ghostFolders) ListDir(ctx context.Context, dir string) (storage.Listing, error) {
	listing, err := g.Store.ListDir(ctx, dir)
	if ghost := map[string]string{hudi.MetaDir: hudi.MarkerDir, hudi.MarkerDir: hudi.MarkerDir + "1/"}[dir]; ghost != "" {
		listing.Dirs = append(listing.Dirs, ghost)
	}
	return listing, err
}

func TestAFolderWithNoMarkerInItIsNoLitter(t *testing.T) {
	tb := load(t, "long-cow-v6")
	request := tb.request(report.DepthFull)
	request.Store = ghostFolders{tb}
	tb.expect(audit.Run(t.Context(), request), report.StatusHealthy)
	tb.put(hudi.MarkerDir+"2/lima/a.parquet.marker.CREATE", nil)
	equal(t, "folders", tb.expect(audit.Run(t.Context(), request), report.StatusHealthy, "leftover-markers info").Findings[0].Count, 1)
}

func TestACappedCleanHidesNoBloatAndARaisedRetentionRaisesNoAlarm(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		usual := tb.withoutMetadata().full().Retention.Value
		for range 22 {
			tb.upsert("hot-0")
		}
		tb.settings.RetainCommits = 22
		for _, key := range tb.filesOf("cleanable", "") {
			tb.Delete(key)
		}
		tb.settings.RetainCommits = 0
		commits := tb.timeline().Commits()
		tb.put(tb.completedKey(tb.props.TimelineDir(), archivetest.Instant{Time: tb.tick(), Action: timeline.ActionClean}), cleanRetaining(commits[len(commits)-22].Time))
		if tb.wait(day).props.Version < 9 { // no release that wrote it has the cap
			equal(t, "retention", tb.expectHealthy().Retention.Value, 22)
			return
		}
		r := tb.expect(tb.full(), report.StatusHealthy, "storage-bloat info")
		equal(t, "retention", r.Retention.Value, usual)
		equal(t, "over a fifth is uncleaned", *r.BloatRatioPercent > 20, true)
		tb.says(r.Findings[0], "the last one kept 22", "hoodie.clean.max.commits.to.clean")
	})
}

func cleanRetaining(earliest string) []byte {
	schema := avro.MustParse(`{"type": "record", "name": "Clean", "fields": [{"name": "earliestCommitToRetain", "type": "string"}]}`)
	return archivetest.Container(schema, map[string]any{"earliestCommitToRetain": earliest})
}

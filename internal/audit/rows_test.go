package audit_test

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage/storagetest"
)

const (
	atFull     = report.DepthFull
	atTimeline = report.DepthTimeline
	group      = "g-0"
)

// counted is a new table whose commits count their rows as Hudi's do.
type counted struct {
	*table
	active   []archivetest.Instant
	archived [][]archivetest.Instant
	// takes is the time from an instant's last file to its completion.
	takes time.Duration
}

// version is a file that a commit wrote.
type version struct {
	key, instant string
	rows         int64
}

func eachVersion(t *testing.T, tableType string, test func(*testing.T, *counted)) {
	for _, tableVersion := range []int{6, 9} {
		t.Run(fmt.Sprint("version ", tableVersion), func(t *testing.T) {
			t.Parallel()
			test(t, newCounted(t, tableVersion, tableType))
		})
	}
}

func newCounted(t *testing.T, tableVersion int, tableType string) *counted {
	store, start := storagetest.NewMemory(), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	store.Put(hudi.PropertiesKey, fmt.Appendf(nil, "hoodie.table.name=rows\nhoodie.table.type=%s\nhoodie.table.version=%d\nhoodie.table.initial.version=%[2]d\n", tableType, tableVersion), start)
	store.Put("lima/"+hudi.PartitionMarker, nil, start)
	c := &counted{table: copyOf(t, store, "rows"), takes: time.Minute}
	c.settings.RetainCommits, c.settings.MaxBloatPercent, c.settings.MaxCommitsSinceClean = 10, 100, 10_000
	return c
}

func (c *counted) record(instant archivetest.Instant, stats ...timeline.WriteStat) {
	c.wait(c.takes)
	instant.Commit.Stats, instant.CompletionTime = map[string][]timeline.WriteStat{"lima": stats}, instantAt(c.now)
	c.complete(instant)
	c.active = append(c.active, instant)
}

func (c *counted) base(id, instant string, previous version, stat timeline.WriteStat) (version, timeline.WriteStat) {
	stat.FileID, stat.Path, stat.Size, stat.Previous = id, c.writeBase(id, instant), 14, previous.instant
	if previous.instant == "" {
		stat.Previous = "null"
	}
	return version{stat.Path, instant, stat.Writes}, stat
}

// rewrite commits a version of a group with the counts given.
func (c *counted) rewrite(id string, previous version, stat timeline.WriteStat) version {
	written, stat := c.base(id, c.beginWrite(), previous, stat)
	c.record(archivetest.Instant{Time: written.instant, Action: c.writeAction()}, stat)
	return written
}

// insert commits a sound rewrite that adds rows.
func (c *counted) insert(previous version, rows int64) version {
	return c.rewrite(group, previous, timeline.WriteStat{Writes: previous.rows + rows, Inserts: rows})
}

func (c *counted) appendLog(slice version, updates, deletes int64) version {
	log, commit := c.beginLog(slice, updates, deletes)
	commit()
	return log
}

func (c *counted) beginLog(slice version, updates, deletes int64) (log version, commit func()) {
	instant := c.beginWrite()
	name := fmt.Sprintf("%s.log.%d", slice.instant, len(c.keys(`\.log\.`))+1)
	if c.props.Version >= hudi.Version1x {
		name = instant + ".log.1"
	}
	key := "lima/." + group + "_" + name + "_0-1-1"
	c.put(key, dataBlock(instant))
	return version{key, instant, updates}, func() {
		c.record(archivetest.Instant{Time: instant, Action: timeline.ActionDeltaCommit},
			timeline.WriteStat{FileID: group, Path: key, Size: int64(len(dataBlock(instant))), Previous: slice.instant, Writes: updates, Updates: updates, Deletes: deletes})
	}
}

func (c *counted) compact(previous version, stat timeline.WriteStat) version {
	written, stat := c.base(group, c.begin("compaction.inflight"), previous, stat)
	c.record(archivetest.Instant{Time: written.instant, Action: timeline.ActionCommit, Commit: timeline.Commit{Operation: "COMPACT"}}, stat)
	return written
}

// cluster replaces the group by a new one of so many rows, having planned to read a base file and some logs.
func (c *counted) cluster(rows int64, base version, logs ...version) {
	c.clusterAt(c.tick(), rows, base, logs...)
}

func (c *counted) clusterAt(at string, rows int64, base version, logs ...version) {
	input := timeline.SliceRef{Partition: "lima", FileID: group, BaseFile: "s3a://lake/rows/" + base.key}
	for _, log := range logs {
		input.LogFiles = append(input.LogFiles, "s3a://lake/rows/"+log.key)
	}
	instant := archivetest.Instant{
		Time: at, Action: timeline.ActionReplaceCommit, Clustered: []timeline.SliceRef{input},
		Commit: timeline.Commit{Operation: "CLUSTER", Replaced: map[string][]string{"lima": {group}}},
	}
	c.put(c.props.TimelineDir()+instant.Time+".replacecommit.requested", instant.Plan())
	_, stat := c.base("clustered-0", instant.Time, version{}, timeline.WriteStat{Writes: rows, Inserts: rows})
	c.record(instant, stat)
}

// moveOn commits to another group, cleans every version that is not live, and archives all earlier commits.
func (c *counted) moveOn() {
	c.rewrite(fmt.Sprint("other", len(c.archived)), version{}, timeline.WriteStat{Writes: 1, Inserts: 1})
	for _, key := range c.filesOf("retained", ".") {
		c.Delete(key)
	}
	c.archiveAllButTheLast()
}

func (c *counted) archiveAllButTheLast() {
	last := len(c.active) - 1
	c.pruneUpTo(c.active[last-1].Time)
	c.archived, c.active = append(c.archived, slices.Clone(c.active[:last])), c.active[last:]
	for name, data := range archivetest.Files(c.props.Layout(), c.archived...) {
		c.put(c.props.ArchiveDir()+name, data)
	}
}

func (c *counted) accept() { c.losses, _ = loss.Accept(c.losses, "") }

func (c *counted) expectLost(r report.Report, rows int) report.Finding {
	c.t.Helper()
	finding := c.expect(r, report.StatusDamaged, "rows-lost critical").Findings[0]
	equal(c.t, "rows lost", finding.Count, rows)
	equal(c.t, "partitions", strings.Join(finding.Partitions, ","), "lima")
	equal(c.t, "readable", r.Readable, report.AnswerNo)
	return finding
}

func TestARewriteOwesTheRowsOfTheVersionBeforeIt(t *testing.T) {
	for name, c := range map[string]struct {
		stat timeline.WriteStat
		lost int
	}{
		"updates":                          {timeline.WriteStat{Writes: 100, Updates: 30}, 0},
		"deletes":                          {timeline.WriteStat{Writes: 60, Deletes: 40}, 0},
		"deletes of absent keys":           {timeline.WriteStat{Writes: 100, Deletes: 40}, 0},
		"inserts and deletes":              {timeline.WriteStat{Writes: 95, Inserts: 5, Deletes: 10}, 0},
		"one row short":                    {timeline.WriteStat{Writes: 99, Updates: 30}, 1},
		"a loss that inserts make up for":  {timeline.WriteStat{Writes: 100, Inserts: 7}, 7},
		"more gone than the deletes allow": {timeline.WriteStat{Writes: 50, Deletes: 40}, 10},
	} {
		t.Run(name, func(t *testing.T) {
			tb := newCounted(t, 9, hudi.CopyOnWrite)
			first := tb.insert(version{}, 100)
			second := tb.rewrite(group, first, c.stat)
			if c.lost == 0 {
				tb.expectHealthy()
				return
			}
			tb.says(tb.expectLost(tb.quick(), c.lost), second.instant, "A full audit says")
			tb.says(tb.expectLost(tb.full(), c.lost), first.key, "still exist", "after 10 more commits (about 10 min")
		})
	}
}

func TestTwoWritesBuiltOnOneVersion(t *testing.T) {
	eachVersion(t, hudi.CopyOnWrite, func(t *testing.T, tb *counted) {
		first := tb.insert(version{}, 100)
		tb.rewrite(group, first, timeline.WriteStat{Writes: 100}) // it changed nothing, so skipping it loses nothing
		loser := tb.rewrite(group, first, timeline.WriteStat{Writes: 108, Inserts: 10, Updates: 3, Deletes: 2})
		tb.expectHealthy()
		winner := tb.insert(first, 1)
		tb.says(tb.expectLost(tb.remembered(atTimeline), 15), winner.instant, loser.instant, "share no lock")

		tb.rollBack(winner.instant)
		tb.Delete(winner.key)
		tb.expectLost(tb.remembered(atTimeline), 15)
		tb.expect(tb.remembered(atFull), report.StatusHealthy)
	})
}

func TestALossOutlivesItsEvidenceUntilItIsAccepted(t *testing.T) {
	eachVersion(t, hudi.CopyOnWrite, func(t *testing.T, tb *counted) {
		first := tb.insert(version{}, 100)
		second := tb.insert(first, 100)
		tb.Delete(second.key)
		missing := tb.expect(tb.remembered(atFull), report.StatusDamaged, "missing-file critical").Findings[0]
		tb.says(missing, second.key, "partition lima", "200 rows")

		third := tb.insert(first, 10)
		both := []string{"missing-file critical", "rows-lost critical"}
		r := tb.expect(tb.remembered(atFull), report.StatusDamaged, both...)
		tb.says(r.Findings[0], "moved on without that data")
		tb.says(r.Findings[1], "100 rows", "no longer on storage")
		tb.moveOn()
		tb.expectLost(audit.Run(t.Context(), audit.Request{Store: tb.Memory, Settings: tb.settings, Depth: atFull, Now: func() time.Time { return tb.now }}), 100)
		tb.remove("^" + tb.props.ArchiveDir())
		tb.expect(tb.remembered(atTimeline), report.StatusDamaged, both...)
		tb.expect(tb.remembered(atFull), report.StatusDamaged, both...)

		tb.accept()
		tb.expect(tb.remembered(atFull), report.StatusHealthy)
		tb.insert(third, 5)
		tb.insert(third, 1)
		tb.expectLost(tb.remembered(atFull), 5)
	})
}

func TestAFileThatIsPutBackEndsItsLossUnlessAWriteBuriedIt(t *testing.T) {
	eachVersion(t, hudi.CopyOnWrite, func(t *testing.T, tb *counted) {
		first := tb.insert(version{}, 100)
		second := tb.insert(first, 100)
		content := tb.read(second.key)
		for _, buried := range []bool{false, true} {
			tb.Delete(second.key)
			tb.expect(tb.remembered(atFull), report.StatusDamaged, "missing-file critical")
			tb.put(second.key, content[:4])
			tb.expect(tb.remembered(atFull), report.StatusDamaged, "missing-file critical")
			tb.accept() // queries still fail on it
			tb.expect(tb.remembered(atFull), report.StatusDamaged, "missing-file critical")
			if tb.put(second.key, content); !buried {
				tb.expect(tb.remembered(atFull), report.StatusHealthy)
			}
		}
		tb.insert(first, 10)
		tb.says(tb.expectLost(tb.remembered(atFull), 100), "still exist")
	})
}

func TestAnAcceptedFileIsNoNewLossWhenAWriteBuriesIt(t *testing.T) {
	eachVersion(t, hudi.CopyOnWrite, func(t *testing.T, tb *counted) {
		first := tb.insert(version{}, 100)
		tb.Delete(tb.insert(first, 100).key)
		tb.remembered(atFull)
		tb.accept()
		third := tb.insert(first, 10)
		tb.expect(tb.remembered(atFull), report.StatusHealthy)
		tb.Delete(third.key)
		tb.expect(tb.remembered(atFull), report.StatusDamaged, "missing-file critical")
	})
}

func TestACommitThatWasArchivedBetweenTwoAuditsIsJudged(t *testing.T) {
	eachVersion(t, hudi.CopyOnWrite, func(t *testing.T, tb *counted) {
		first := tb.insert(version{}, 100)
		tb.moveOn()
		tb.expect(tb.remembered(atFull), report.StatusHealthy)
		tb.rewrite(group, first, timeline.WriteStat{Writes: 93, Errors: 7})
		tb.moveOn()
		tb.moveOn()
		tb.expect(tb.remembered(atTimeline), report.StatusHealthy)
		r := tb.expect(tb.remembered(atFull), report.StatusDamaged, "rows-lost critical", "write-errors warning")
		equal(t, "rows lost", r.Findings[0].Count, 7)
		equal(t, "errors", r.Findings[1].Count, 7)
	})
}

func TestWithoutAMetadataTableTheArchiveKnowsAFileIsMissing(t *testing.T) {
	eachVersion(t, hudi.CopyOnWrite, func(t *testing.T, tb *counted) {
		kept := tb.rewrite("cold-0", version{}, timeline.WriteStat{Writes: 5, Inserts: 5})
		newest := tb.insert(tb.insert(version{}, 100), 1)
		tb.cluster(101, newest)
		tb.moveOn()
		tb.expect(tb.remembered(atFull), report.StatusHealthy)
		tb.Delete(kept.key)
		tb.says(tb.expect(tb.remembered(atFull), report.StatusDamaged, "missing-file critical").Findings[0], kept.key, "5 rows")
	})
}

func TestACompactionOwesItsLogs(t *testing.T) {
	for name, c := range map[string]struct {
		stat timeline.WriteStat
		lost int
	}{
		"all of them":                  {timeline.WriteStat{Writes: 96, Deletes: 4, LogsRead: 3, RecordsRead: 30}, 0},
		"Hudi 1.0's counts":            {timeline.WriteStat{Writes: 96, Inserts: 70, Deletes: 4, LogsRead: 3, RecordsRead: 34}, 0},
		"a scan that counts no record": {timeline.WriteStat{Writes: 96, Deletes: 4, LogsRead: 3}, 0},
		"a rollback's log as well":     {timeline.WriteStat{Writes: 96, Deletes: 4, LogsRead: 4, RecordsRead: 30}, 0},
		"a log left out":               {timeline.WriteStat{Writes: 96, Deletes: 4, LogsRead: 2, RecordsRead: 10}, 20},
		"a block skipped":              {timeline.WriteStat{Writes: 96, Deletes: 4, LogsRead: 3, RecordsRead: 29}, 1},
		"the deletes left out":         {timeline.WriteStat{Writes: 100, LogsRead: 2, RecordsRead: 30}, 4},
		"base rows dropped":            {timeline.WriteStat{Writes: 90, Deletes: 4, LogsRead: 3, RecordsRead: 30}, 6},
	} {
		t.Run(name, func(t *testing.T) {
			eachVersion(t, hudi.MergeOnRead, func(t *testing.T, tb *counted) {
				base := tb.insert(version{}, 100)
				tb.appendLog(base, 10, 0)
				tb.appendLog(base, 20, 0)
				tb.appendLog(base, 0, 4)
				tb.appendLog(tb.compact(base, c.stat), 50, 0)
				for range 2 {
					if c.lost == 0 {
						tb.expectHealthy()
					} else {
						tb.expectLost(tb.full(), c.lost)
					}
					tb.moveOn()
				}
			})
		})
	}
}

func TestAWriteThatFindsNoLogsOrNoBaseFileLosesThem(t *testing.T) {
	eachVersion(t, hudi.MergeOnRead, func(t *testing.T, tb *counted) {
		base := tb.insert(version{}, 100)
		tb.Delete(tb.appendLog(base, 20, 0).key)
		second := tb.insert(base, 1)
		tb.expectLost(tb.remembered(atFull), 20)
		tb.accept()

		tb.appendLog(second, 3, 0)
		tb.Delete(second.key)
		tb.compact(version{}, timeline.WriteStat{Writes: 3, Inserts: 3, LogsRead: 1, RecordsRead: 3})
		tb.expectLost(tb.remembered(atFull), 101)
	})
}

func TestAClusteringOwesItsInput(t *testing.T) {
	for name, c := range map[string]struct {
		cluster func(tb *counted, older, newest version)
		lost    int
	}{
		"every row":        {func(tb *counted, _, newest version) { tb.cluster(110, newest) }, 0},
		"a log's deletes":  {func(tb *counted, _, newest version) { tb.cluster(70, newest, tb.appendLog(newest, 0, 40)) }, 0},
		"too few rows":     {func(tb *counted, _, newest version) { tb.cluster(107, newest) }, 3},
		"an older version": {func(tb *counted, older, _ version) { tb.cluster(100, older) }, 10},
		"a log left out":   {func(tb *counted, _, newest version) { tb.appendLog(newest, 8, 0); tb.cluster(110, newest) }, 8},
		"a log beside it":  {func(tb *counted, _, newest version) { tb.cluster(110, newest); tb.appendLog(newest, 9, 0) }, 9},
	} {
		t.Run(name, func(t *testing.T) {
			eachVersion(t, hudi.MergeOnRead, func(t *testing.T, tb *counted) {
				older := tb.insert(version{}, 100)
				c.cluster(tb, older, tb.insert(older, 10))
				for range 2 {
					if c.lost == 0 {
						tb.expectHealthy()
					} else {
						tb.expectLost(tb.full(), c.lost)
					}
					tb.moveOn()
				}
			})
		})
	}
}

func TestAClusteringSkipsAPlannedLogThatIsCommittedAfterIt(t *testing.T) {
	// S3's times have whole seconds, so a small clustering can take none.
	for _, clusteringTakes := range []time.Duration{time.Minute, 0} {
		tb := newCounted(t, 6, hudi.MergeOnRead)
		base := tb.insert(version{}, 100)
		log, commit := tb.beginLog(base, 7, 0)
		tb.takes = clusteringTakes
		tb.cluster(100, base, log)
		tb.takes = time.Minute
		commit()
		for range 3 {
			tb.expectLost(tb.full(), 7)
			tb.moveOn()
		}
	}
}

// Planning can take minutes, so a plan may name the log of a write that began after the clustering's instant.
func TestACopyOfAClusteringThatReadALaterWritesLogLostNothing(t *testing.T) {
	for _, eachUploadTakes := range []time.Duration{0, 100 * time.Millisecond} {
		tb := newCounted(t, 6, hudi.MergeOnRead)
		base := tb.insert(version{}, 100)
		clustering := tb.tick()
		tb.wait(time.Minute)
		tb.clusterAt(clustering, 100, base, tb.appendLog(base, 7, 0))
		tb.expectHealthy()
		for _, key := range slices.Concat(tb.keys(`^\.hoodie/\d.*\.(requested|inflight)$`), tb.keys(`^\.hoodie/\d.*commit$`)) {
			tb.wait(eachUploadTakes).put(key, tb.read(key))
		}
		tb.expectHealthy()
	}
}

// Hudi keeps a clustering active until its inputs are cleaned. The archive's times are in the writer's zone.
func TestAnArchivedWriteIsJudgedAgainstAnActiveClustering(t *testing.T) {
	for name, c := range map[string]struct {
		planning, storedLater time.Duration
		endsFirst             bool
	}{
		"it ended later":                      {0, 0, false},
		"it ended later, in a zone east":      {20 * time.Second, -330 * time.Minute, false},
		"it ended later, in a zone west":      {20 * time.Second, 8 * time.Hour, false},
		"it ended in a short planning":        {40 * time.Second, 0, true},
		"it ended in one, in a zone east":     {40 * time.Second, -330 * time.Minute, true},
		"it ended in a long planning":         {20 * time.Minute, 0, true},
		"it ended in a planning, in a copy":   {40 * time.Second, 100 * time.Minute, true},
		"it ended in one, copied a day later": {40 * time.Second, 24 * time.Hour, true},
	} {
		t.Run(name, func(t *testing.T) {
			tb := newCounted(t, 6, hudi.MergeOnRead)
			base := tb.insert(version{}, 100)
			log, commit := tb.beginLog(base, 7, 0)
			clustering := tb.wait(time.Hour).tick()
			tb.wait(c.planning)
			if tb.takes = 0; c.endsFirst {
				commit()
			}
			tb.takes = 10 * time.Second
			if tb.clusterAt(clustering, 100, base, log); !c.endsFirst {
				commit()
				tb.active[1], tb.active[2] = tb.active[2], tb.active[1]
			}
			tb.archiveAllButTheLast()
			for _, file := range tb.Objects("") {
				tb.Put(file.Key, tb.read(file.Key), file.ModTime.Add(c.storedLater))
			}
			if tb.wait(c.storedLater); c.endsFirst {
				tb.expect(tb.full(), report.StatusHealthy)
			} else {
				tb.expectLost(tb.full(), 7)
			}
		})
	}
}

func TestALongWriteThatEndsWhileAClusteringIsPlannedLostNothing(t *testing.T) {
	tb := newCounted(t, 6, hudi.MergeOnRead)
	base := tb.insert(version{}, 100)
	log, commit := tb.beginLog(base, 7, 0)
	clustering := tb.wait(time.Hour).tick()
	commit()
	tb.takes = 10 * time.Second
	tb.clusterAt(clustering, 100, base, log)
	for range 3 {
		tb.expect(tb.full(), report.StatusHealthy)
		tb.moveOn()
	}
}

func TestACopyThatStoresALogsCommitAfterItsClusteringLostNothing(t *testing.T) {
	tb := newCounted(t, 6, hudi.MergeOnRead)
	base := tb.insert(version{}, 100)
	log := tb.appendLog(base, 7, 0)
	tb.cluster(100, base, log)
	for _, key := range slices.Concat(tb.keys(`^\.hoodie/\d`), tb.keys(log.instant+`\.deltacommit$`)) {
		tb.wait(time.Second).put(key, tb.read(key))
	}
	tb.expectHealthy()
}

func TestALogOnTheSliceBeforeADeletedBaseFileIsNotLostWithIt(t *testing.T) {
	eachVersion(t, hudi.MergeOnRead, func(t *testing.T, tb *counted) {
		first := tb.insert(version{}, 100)
		tb.Delete(tb.insert(first, 3).key)
		tb.appendLog(first, 1, 0)
		tb.compact(first, timeline.WriteStat{Writes: 100, Updates: 1, LogsRead: 1, RecordsRead: 1})
		tb.expectLost(tb.full(), 3)
	})
}

func TestALogOnTheSliceBeforeAnAcceptedBaseFileIsNoNewLoss(t *testing.T) {
	eachVersion(t, hudi.MergeOnRead, func(t *testing.T, tb *counted) {
		first := tb.insert(version{}, 100)
		tb.Delete(tb.insert(first, 3).key)
		tb.remembered(atFull)
		tb.accept()
		tb.appendLog(first, 1, 0)
		tb.expect(tb.remembered(atFull), report.StatusHealthy)
	})
}

func TestRowsThatAnOverwriteGaveUpAreNoLoss(t *testing.T) {
	tb := newCounted(t, 6, hudi.CopyOnWrite)
	tb.rewrite(group, tb.insert(version{}, 100), timeline.WriteStat{Writes: 1})
	tb.expectLost(tb.full(), 99)
	tb.record(archivetest.Instant{Time: tb.tick(), Action: timeline.ActionReplaceCommit, Commit: timeline.Commit{Replaced: map[string][]string{"lima": {group}}}})
	tb.expectHealthy()
	tb.insert(version{}, 3) // a fixed file id is in use again
	tb.expectHealthy()
}

func TestFlinksSummedRowsAreNotOwed(t *testing.T) {
	tb := newCounted(t, 6, hudi.CopyOnWrite)
	tb.put(flinkSign, nil)
	summed := tb.rewrite(group, version{instant: "20250101000000000"}, timeline.WriteStat{Writes: 200, Updates: 9})
	exact := tb.rewrite(group, summed, timeline.WriteStat{Writes: 100, Updates: 9})
	tb.expectHealthy()
	tb.Delete(flinkSign)
	tb.expectLost(tb.full(), 100)
	tb.put(flinkSign, nil)
	tb.rewrite(group, exact, timeline.WriteStat{Writes: 100, Updates: 2})
	tb.rewrite(group, exact, timeline.WriteStat{Writes: 100, Updates: 1})
	tb.expectLost(tb.full(), 2)
}

func TestWriteErrorsAreCriticalOnlyForAService(t *testing.T) {
	eachVersion(t, hudi.MergeOnRead, func(t *testing.T, tb *counted) {
		base := tb.rewrite(group, version{}, timeline.WriteStat{Writes: 100, Inserts: 100, Errors: 3})
		tb.says(tb.expect(tb.remembered(atTimeline), report.StatusDegraded, "write-errors warning").Findings[0], "rejected 3 rows")
		tb.accept()
		tb.compact(base, timeline.WriteStat{Writes: 100, Errors: 1})
		tb.expect(tb.remembered(atTimeline), report.StatusDamaged, "write-errors critical")
	})
}

func TestACommitThatAWriterUndoesAfterItLostItsFileStaysLost(t *testing.T) {
	eachVersion(t, hudi.CopyOnWrite, func(t *testing.T, tb *counted) {
		victim := tb.insert(tb.insert(version{}, 100), 1)
		tb.insert(victim, 1)
		commit, _ := tb.timeline().Write(victim.instant)
		tb.Delete(commit.CompletedFile.Key)
		equal(t, "once completed", tb.wait(day).remembered(atFull).Pending[0].OnceCompleted, true)
		tb.rollBack(victim.instant)
		tb.Delete(victim.key)
		for _, depth := range []report.Depth{atTimeline, atFull, atFull} {
			tb.says(tb.expect(tb.remembered(depth), report.StatusDamaged, "missing-file critical").Findings[0], victim.instant, "had completed")
		}
	})
}

func TestAKilledTasksFileStaysAnOrphanOnceItsCommitIsArchived(t *testing.T) {
	eachVersion(t, hudi.CopyOnWrite, func(t *testing.T, tb *counted) {
		stray := tb.writeBase("killed-0", tb.insert(version{}, 100).instant)
		tb.expect(tb.full(), report.StatusDamaged, "orphan-files critical")
		tb.moveOn()
		tb.says(tb.expect(tb.full(), report.StatusDamaged, "orphan-files critical").Findings[0], stray)
		tb.remove("^" + tb.props.ArchiveDir())
		tb.expectHealthy() // nothing shows any more that no commit wrote it
		tb.put(stray, []byte("PAR1"))
		tb.expect(tb.full(), report.StatusDamaged, "missing-file critical")
	})
}

func TestALostCommitIsFoundBehindAnyNumberOfOrphans(t *testing.T) {
	for _, orphans := range []int{report.MaxSample - 1, report.MaxSample, report.MaxSample + 1} {
		tb := newCounted(t, 6, hudi.CopyOnWrite)
		first := tb.insert(version{}, 100)
		for n := range orphans {
			tb.writeBase(fmt.Sprint("orphan-", n), tb.tick())
		}
		lost := tb.insert(first, 1)
		tb.insert(lost, 1)
		tb.expect(tb.full(), report.StatusDegraded, "orphan-files warning")
		tb.remove(`^\.hoodie/` + lost.instant)
		tb.says(tb.expect(tb.full(), report.StatusDamaged, "missing-file critical", "orphan-files warning <missing-file").Findings[0], lost.instant)
	}
}

func TestEveryMissingFileCountsHoweverManyThereAre(t *testing.T) {
	for _, files := range []int{report.MaxSample + 1, loss.MaxFiles, loss.MaxFiles + 1} {
		tb := newCounted(t, 6, hudi.CopyOnWrite)
		instant, stats := tb.beginWrite(), make([]timeline.WriteStat, files)
		for n := range stats {
			_, stats[n] = tb.base(fmt.Sprintf("f%05d", n), instant, version{}, timeline.WriteStat{Writes: 2, Inserts: 2})
		}
		tb.record(archivetest.Instant{Time: instant, Action: timeline.ActionCommit}, stats...)
		tb.remove(`\.parquet$`)
		finding := tb.expect(tb.remembered(atFull), report.StatusDamaged, "missing-file critical").Findings[0]
		equal(t, "files and rows", fmt.Sprint(finding.Count, finding.Rows), fmt.Sprint(files, 2*files))
		equal(t, "files listed as missing", len(tb.filesOf("missing", ".")), files)

		// All but the last come back, and the commit that named them is pruned.
		for _, stat := range stats[:files-1] {
			tb.writeBase(stat.FileID, instant)
		}
		tb.commitNothing(1).pruneUpTo(instant)
		equal(t, "with one still absent", tb.remembered(atFull).Status, report.StatusDamaged)
		tb.writeBase(stats[files-1].FileID, instant)
		equal(t, "ended with all back", tb.remembered(atFull).Status == report.StatusHealthy, files <= loss.MaxFiles)
	}
}

// A model of one file group says whether each history lost anything.
func TestRowsAreLostExactlyWhenAWriteMissesACommittedFile(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		tb := newCounted(t, []int{6, 9}[seed%2], hudi.MergeOnRead)
		base, lost, careless := tb.insert(version{}, 100), false, seed%3 > 0
		var logs []version
		for range 14 {
			seen := logs
			if careless && len(logs) > 1 && random.IntN(4) == 0 {
				seen = logs[1:]
			}
			switch step := random.IntN(8); {
			case step < 4:
				logs = append(logs, tb.appendLog(base, 1+random.Int64N(9), 0))
			case step == 4 && len(logs) == 0:
				base = tb.insert(base, random.Int64N(5))
			case step == 5 && len(logs) > 0:
				stat := timeline.WriteStat{Writes: base.rows, LogsRead: int64(len(seen))}
				for _, log := range seen {
					stat.RecordsRead += log.rows
				}
				base, lost, logs = tb.compact(base, stat), lost || len(seen) < len(logs), nil
			case step == 6:
				tb.moveOn()
			default:
				tb.remembered([]report.Depth{atTimeline, atFull}[random.IntN(2)])
			}
		}
		withMemo := tb.remembered(atFull)
		tb.memo, tb.losses = audit.Memo{}, nil
		for name, r := range map[string]report.Report{"with a memo": withMemo, "without": tb.full()} {
			if r.Status != map[bool]report.Status{true: report.StatusDamaged, false: report.StatusHealthy}[lost] {
				t.Errorf("seed %d, %s: %s, and lost is %v: %+v", seed, name, r.Status, lost, r.Findings)
			}
		}
	}
}

func TestAWriteThatSortsBeforeTheVersionItBuiltOnIsLost(t *testing.T) {
	tb := newCounted(t, 6, hudi.CopyOnWrite)
	first := tb.insert(version{}, 100)
	ahead := tb.wait(3 * time.Hour).now
	misdated := tb.insert(first, 1)
	tb.now = ahead.Add(-2 * time.Hour)
	tb.insert(misdated, 7)
	if r := tb.wait(day).full(); r.Findings[0].Code != report.CodeRowsLost || r.Findings[0].Count != 7 {
		t.Errorf("got %+v", r.Findings)
	}
}

func TestANewestCommitThatVanishesStaysLost(t *testing.T) {
	eachVersion(t, hudi.CopyOnWrite, func(t *testing.T, tb *counted) {
		first := tb.insert(version{}, 100)
		victim := tb.insert(first, 1)
		tb.expect(tb.remembered(atFull), report.StatusHealthy)
		tb.remove("^" + tb.props.TimelineDir() + victim.instant)
		tb.insert(first, 5)
		tb.says(tb.expect(tb.remembered(atTimeline), report.StatusDamaged, "missing-file critical").Findings[0], victim.instant, "had completed")
		tb.says(tb.remembered(atFull).Findings[1], "may hold the only copy")
		tb.Delete(victim.key)
		tb.expect(tb.remembered(atFull), report.StatusDamaged, "missing-file critical")
		tb.accept()
		tb.expect(tb.remembered(atFull), report.StatusHealthy)
	})
}

func TestANewestCommitThatLosesItsCompletedFileIsLostUntilThatIsBack(t *testing.T) {
	eachVersion(t, hudi.CopyOnWrite, func(t *testing.T, tb *counted) {
		victim := tb.insert(tb.insert(version{}, 100), 1)
		key := tb.lastCommit().CompletedFile.Key
		content := tb.read(key)
		tb.remembered(atFull)
		tb.Delete(key)
		tb.expect(tb.remembered(atTimeline), report.StatusDamaged, "missing-file critical")
		tb.put(key, content)
		tb.expect(tb.remembered(atFull), report.StatusHealthy)

		tb.Delete(key)
		tb.remembered(atTimeline)
		tb.rollBack(victim.instant) // as the next writer does
		tb.Delete(victim.key)
		tb.expect(tb.remembered(atFull), report.StatusDamaged, "missing-file critical")
	})
}

func TestACommitThatIsRolledBackOrArchivedHasNotVanished(t *testing.T) {
	eachVersion(t, hudi.CopyOnWrite, func(t *testing.T, tb *counted) {
		first := tb.insert(version{}, 100)
		undone := tb.insert(first, 1)
		tb.remembered(atFull)
		tb.rollBack(undone.instant)
		tb.Delete(undone.key)
		archived := tb.insert(first, 5) // a timeline audit reads no rollback from before the last commit
		tb.expect(tb.remembered(atTimeline), report.StatusHealthy)

		tb.insert(tb.insert(archived, 1), 1)
		tb.remove("^" + tb.props.TimelineDir() + archived.instant) // and archival has yet to delete the first
		tb.expect(tb.remembered(atTimeline), report.StatusHealthy)
	})
}

func TestAnAcceptedFileStaysAcceptedWhicheverCommitNamesIt(t *testing.T) {
	eachVersion(t, hudi.MergeOnRead, func(t *testing.T, tb *counted) {
		base := tb.insert(version{}, 100)
		tb.moveOn()
		tb.remove("^" + tb.props.ArchiveDir())
		tb.Delete(base.key)
		for range 4 {
			instant := tb.beginWrite()
			key := fmt.Sprintf("lima/.%s_%s.log.%d_0-1-1", group, base.instant, len(tb.active))
			if tb.props.Version >= hudi.Version1x {
				key = "lima/." + group + "_" + instant + ".log.1_0-1-1"
			}
			tb.put(key, dataBlock(instant))
			tb.record(archivetest.Instant{Time: instant, Action: timeline.ActionDeltaCommit}, timeline.WriteStat{
				FileID: group, Path: key, Size: int64(len(dataBlock(instant))), Previous: base.instant, BaseFile: path.Base(base.key), Writes: 1, Updates: 1,
			})
		}
		for range 8 {
			equal(t, "files lost", tb.expect(tb.remembered(atFull), report.StatusDamaged, "missing-file critical").Findings[0].Count, 1)
		}
		tb.losses[0].First, tb.losses[0].Last = tb.active[1].Time, tb.active[1].Time
		tb.accept()
		tb.expect(tb.remembered(atFull), report.StatusHealthy)
	})
}

func TestAnAcceptedFileLeadsToTheRebuild(t *testing.T) {
	tb := load(t, "long-cow-v6")
	tb.Delete(tb.liveBase())
	tb.says(tb.remembered(atFull).Findings[1], "a rebuild would hide the loss")
	tb.losses, _ = loss.Accept(tb.losses, "")
	drift := tb.expect(tb.remembered(atFull), report.StatusDamaged, "metadata-drift critical").Findings[0]
	tb.says(drift, "--operation rebuild-metadata")
	equal(t, "still warns of the loss", strings.Contains(drift.Remedy, "hide the loss"), false)
}

func TestACommitThatNothingBuiltOnIsLostIfAnAuditSawIt(t *testing.T) {
	eachVersion(t, hudi.CopyOnWrite, func(t *testing.T, tb *counted) {
		var appended []version
		for n := range 5 {
			appended = append(appended, tb.rewrite(fmt.Sprint("append-", n), version{}, timeline.WriteStat{Writes: 1, Inserts: 1}))
		}
		tb.expect(tb.remembered(atFull), report.StatusHealthy)
		tb.remove("^" + tb.props.TimelineDir() + appended[1].instant)
		for range 2 {
			r := tb.expect(tb.remembered(atFull), report.StatusDamaged, "missing-file critical", "orphan-files warning <missing-file")
			tb.says(r.Findings[0], appended[1].instant, "saw")
			tb.neverAdvises(r, "hudi-sentinel sweep")
		}
		tb.previous, tb.losses = nil, nil
		tb.expect(tb.full(), report.StatusDegraded, "orphan-files warning")
	})
}

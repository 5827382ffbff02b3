package audit_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

// feed is a table that a test writes from its first commit on.
type feed struct {
	*table
	written []archivetest.Instant

	// live holds the newest stat of each file group, by partition.
	live map[string][]timeline.WriteStat
}

func newFeed(tb *table) *feed {
	tb.withoutContents().setProperty("hoodie.table.metadata.partitions", "")
	for _, key := range tb.keys(`.`) {
		if key != hudi.PropertiesKey {
			tb.Delete(key)
		}
	}
	return &feed{table: tb, live: map[string][]timeline.WriteStat{}}
}

func eachFeed(t *testing.T, fixtures []string, test func(*testing.T, *feed)) {
	eachLayout(t, fixtures, func(t *testing.T, tb *table) { test(t, newFeed(tb)) })
}

// change is what a commit does to a partition: to its newest file group if it updates or deletes, and else to a new one.
type change struct {
	partition                 string
	inserts, updates, deletes int64
	// absent are deletes of keys that are not there.
	absent int64
	event  time.Time
}

func (f *feed) commit(operation string, extra map[string]string, changes []change, replaces ...string) string {
	instant := archivetest.Instant{Action: f.writeAction(), Commit: timeline.Commit{
		Operation: operation, Extra: extra, Stats: map[string][]timeline.WriteStat{}, Replaced: map[string][]string{},
	}}
	if len(replaces) == 0 {
		instant.Time = f.beginWrite()
	} else {
		instant.Time, instant.Action = f.begin("replacecommit.requested", "replacecommit.inflight"), timeline.ActionReplaceCommit
	}
	for _, partition := range replaces {
		for _, group := range f.live[partition] {
			instant.Commit.Replaced[partition] = append(instant.Commit.Replaced[partition], group.FileID)
		}
		delete(f.live, partition)
	}
	f.wait(4 * time.Second)
	for _, c := range changes {
		stat := timeline.WriteStat{FileID: "f" + instant.Time, Size: 4000, Writes: c.inserts, Inserts: c.inserts, Updates: c.updates, Deletes: c.deletes + c.absent}
		if !c.event.IsZero() {
			stat.EventTime = c.event.UnixMilli()
		}
		groups := f.live[c.partition]
		if stat.Updates+stat.Deletes > 0 {
			base := groups[len(groups)-1]
			stat.FileID, stat.Writes, groups = base.FileID, base.Writes+c.inserts-c.deletes, groups[:len(groups)-1]
		}
		stat.Path = hudi.Join(c.partition, stat.FileID+"_0-1-1_"+instant.Time+".parquet")
		if stat.Updates+stat.Deletes > 0 && f.props.Type == hudi.MergeOnRead {
			named := instant.Time
			if !f.props.LogsNameTheirWrite() {
				named = stat.FileID[1:]
			}
			stat.Path, stat.Writes = hudi.Join(c.partition, fmt.Sprintf(".%s_%s.log.%d_0-1-1", stat.FileID, named, len(f.written))), c.inserts+c.updates
		} else {
			f.live[c.partition] = append(groups, stat)
		}
		f.put(stat.Path, make([]byte, stat.Size))
		instant.Commit.Stats[c.partition] = []timeline.WriteStat{stat}
	}
	instant.CompletionTime = instantAt(f.now)
	f.complete(instant)
	f.written = append(f.written, instant)
	return instant.Time
}

func (f *feed) write(changes ...change) string { return f.commit("UPSERT", nil, changes) }

func (f *feed) insert(partition string, rows int64) string {
	return f.write(change{partition: partition, inserts: rows})
}

func (f *feed) stream(position string) string {
	return f.commit("UPSERT", map[string]string{"deltastreamer.checkpoint.key": position}, []change{{partition: "a", inserts: 1}})
}

// every writes n loads of 1,000 rows on a schedule, and stops just after the last.
func (f *feed) every(step time.Duration, n int) {
	for range n {
		f.now = f.now.Truncate(step).Add(step)
		f.insert("a", 1000)
	}
}

func (f *feed) archiveAllBut(n int) {
	end := len(f.written) - n
	f.pruneUpTo(f.written[end-1].Time)
	if len(f.keys(f.props.ArchiveDir())) > 0 {
		f.remove(f.props.ArchiveDir())
	}
	f.archive(f.written[:end]...)
}

// found returns the findings about the data, each as "code severity".
func found(r report.Report) string {
	var all []string
	for _, f := range r.Findings {
		if slices.Contains([]string{report.CodeStaleTable, report.CodeVolumeAnomaly, report.CodeCheckpointRegressed}, f.Code) {
			all = append(all, fmt.Sprintf("%s %s", f.Code, f.Severity))
		}
	}
	if r.Failure != nil {
		all = append(all, r.Failure.Message)
	}
	return strings.Join(all, ", ")
}

// sees checks what the next timeline audit finds, and a full one after it, and a full one that remembers nothing.
func (f *feed) sees(timelineFinds, fullFinds string, phrases ...string) report.Report {
	f.t.Helper()
	equal(f.t, "what a timeline audit finds", found(f.remembered(report.DepthTimeline)), timelineFinds)
	alone := f.request(report.DepthFull)
	alone.Previous, alone.Memo = nil, audit.Memo{}
	for _, r := range []report.Report{audit.Run(f.t.Context(), alone), f.remembered(report.DepthFull)} {
		equal(f.t, "what a full audit finds", found(r), fullFinds)
		if at := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return strings.HasPrefix(fullFinds, f.Code) }); at >= 0 {
			f.says(r.Findings[at], phrases...)
		}
	}
	return *f.previous
}

func shown(value any) string { return string(must(json.Marshal(value))) }

func (f *feed) rowsAt(depth report.Depth) string { return shown(f.remembered(depth).Writes.RowCount) }

func TestTheFirstAuditLearnsARhythmFromTheArchive(t *testing.T) {
	eachFeed(t, copyOnWrite, func(t *testing.T, f *feed) {
		f.every(time.Hour, 60)
		f.archiveAllBut(4)
		equal(t, "fresh by the timeline alone", f.quick().Fresh, report.AnswerUnknown)
		r := f.remembered(report.DepthFull)
		equal(t, "fresh", r.Fresh, report.AnswerYes)
		equal(t, "the next write", r.Writes.NextDue.Round(time.Minute), f.now.Add(time.Hour).Round(time.Minute).UTC())
		equal(t, "the commit's seconds", shown(r.Writes.CommitSeconds), "4")

		f.wait(2 * time.Hour)
		f.sees("", "")
		f.commitNothing(1)
		f.write(change{partition: "a", deletes: 1})
		f.wait(time.Hour)
		equal(t, "fresh after an empty commit and a delete", f.sees("stale-table info", "stale-table info", "was due at").Fresh, report.AnswerNo)
		equal(t, "commits read with nothing new", f.commitsRead(), 0)
		equal(t, "fresh then", f.previous.Fresh, report.AnswerNo)

		f.settings.MaxStalenessHours = 6
		equal(t, "fresh by the setting", f.sees("", "").Fresh, report.AnswerYes)
		f.settings.MaxStalenessHours = 0
		f.insert("a", 9000)
		equal(t, "fresh after a load that catches up", f.sees("", "").Fresh, report.AnswerYes)
	})
}

func TestTheMemoKeepsARhythmThatTheArchiveLost(t *testing.T) {
	f := newFeed(load(t, "long-cow-v6"))
	f.every(day, 10)
	f.remembered(report.DepthFull)
	f.every(day, 1)
	f.pruneUpTo(f.written[8].Time)
	equal(t, "fresh", f.remembered(report.DepthFull).Fresh, report.AnswerYes)
	equal(t, "the rows", shown(f.previous.Writes.RowCount), "11000")
}

func TestAnUnusualLoad(t *testing.T) {
	eachFeed(t, copyOnWrite, func(t *testing.T, f *feed) {
		f.every(time.Hour, 40)
		f.remembered(report.DepthFull)
		f.insert("a", 400)
		f.write(change{partition: "a", updates: 399}) // rewrites no more than it changes
		f.commit("CLUSTER", nil, []change{{partition: "a", inserts: 40_400}}, "a")
		f.write(change{partition: "a", updates: 1000}) // copies forty times that
		f.sees("", "")
		collapse := f.insert("a", 12)
		f.sees("volume-anomaly info", "volume-anomaly info", collapse, "12 rows, far fewer")
		f.every(time.Hour, 25)
		f.sees("", "")
		f.insert("a", 70_000)
		f.sees("volume-anomaly info", "volume-anomaly info", "70,000 rows, far more")
	})
}

func TestRowCounts(t *testing.T) {
	eachFeed(t, everyKind, func(t *testing.T, f *feed) {
		exactly := func(rows string) string {
			return map[string]string{hudi.CopyOnWrite: rows, hudi.MergeOnRead: "null"}[f.props.Type]
		}
		f.insert("a", 700)
		f.insert("b", 300)
		equal(t, "before a full audit", f.rowsAt(report.DepthTimeline), "null")
		equal(t, "by a full audit", f.rowsAt(report.DepthFull), "1000")
		f.write(change{partition: "b", inserts: 5, updates: 20})
		equal(t, "after an upsert", f.rowsAt(report.DepthTimeline), exactly("1005"))
		equal(t, "with nothing new", f.rowsAt(report.DepthTimeline), exactly("1005"))
		f.archiveAllBut(1)
		f.remembered(report.DepthFull)
		f.write(change{partition: "b", deletes: 10, absent: 3})
		equal(t, "after a delete", f.rowsAt(report.DepthTimeline), "null")
		equal(t, "by the archived commits of the live files", f.rowsAt(report.DepthFull), exactly("995"))
		f.commit("INSERT_OVERWRITE_TABLE", nil, []change{{partition: "a", inserts: 800}}, "a", "b")
		equal(t, "after an overwrite", f.rowsAt(report.DepthTimeline), "800")
		f.Delete(f.live["a"][0].Path)
		equal(t, "with a file lost", f.rowsAt(report.DepthFull), "null")
	})
}

func TestATableThatLosesNineTenths(t *testing.T) {
	const warning = "volume-anomaly warning"
	three := []change{{partition: "a", inserts: 3}}
	for name, c := range map[string]struct {
		do             func(*feed)
		timeline, full string
	}{
		"overwritten":             {func(f *feed) { f.commit("INSERT_OVERWRITE_TABLE", nil, three, "a", "b") }, warning, warning},
		"a partition overwritten": {func(f *feed) { f.commit("INSERT_OVERWRITE", nil, three, "a") }, "", warning},
		"a partition dropped":     {func(f *feed) { f.commit("DELETE_PARTITION", nil, nil, "a") }, "", warning},
		"deleted":                 {func(f *feed) { f.write(change{partition: "a", deletes: 940}) }, warning, warning},

		"overwritten with as many": {do: func(f *feed) {
			f.commit("INSERT_OVERWRITE_TABLE", nil, []change{{partition: "a", inserts: 900}}, "a", "b")
		}},
		"a small partition dropped":     {do: func(f *feed) { f.commit("DELETE_PARTITION", nil, nil, "b") }},
		"half deleted":                  {do: func(f *feed) { f.write(change{partition: "a", deletes: 600}) }},
		"absent keys deleted":           {do: func(f *feed) { f.write(change{partition: "a", deletes: 5, absent: 50_000}) }},
		"emptied and filled by one job": {do: func(f *feed) { f.commit("DELETE_PARTITION", nil, nil, "a", "b"); f.insert("a", 990) }},
	} {
		t.Run(name, func(t *testing.T) {
			eachFeed(t, everyKind, func(t *testing.T, f *feed) {
				f.write(change{partition: "a", inserts: 950}, change{partition: "b", inserts: 50})
				f.remembered(report.DepthFull)
				c.do(f)
				f.sees(c.timeline, c.full, f.written[len(f.written)-1].Time, "from 1,000 rows")
				f.sees(c.full, c.full)
				f.wait(day)
				f.sees("", "")
			})
		})
	}
}

func TestATableThatIsMadeAnewWithFewRows(t *testing.T) {
	f := newFeed(load(t, "long-cow-v9"))
	f.insert("a", 1000)
	f.remembered(report.DepthFull)
	f = newFeed(f.table)
	f.insert("b", 3)
	equal(t, "its partitions", len(f.remembered(report.DepthTimeline).Writes.Partitions), 1)
	f.says(f.expect(f.remembered(report.DepthFull), report.StatusDegraded, "volume-anomaly warning").Findings[0], "from 1,000 rows to 3")
}

func TestWhatGatesTestFollowsTheData(t *testing.T) {
	eachFeed(t, copyOnWrite, func(t *testing.T, f *feed) {
		expect := func(when string, event time.Time, partitions map[string]int64) {
			t.Helper()
			for _, depth := range []report.Depth{report.DepthTimeline, report.DepthFull} {
				w := f.remembered(depth).Writes
				equal(t, "the partitions "+when, shown(w.Partitions), shown(partitions))
				equal(t, "the last write "+when, *w.WrittenAt, slices.Max(slices.Collect(maps.Values(partitions))))
				equal(t, "the event time "+when, *w.EventTime, event.Unix())
				equal(t, "its lag "+when, *w.EventLagSeconds, f.now.Unix()-event.Unix())
			}
		}
		early, late := f.now.Add(-time.Hour), f.now.Add(-time.Minute)
		f.write(change{partition: "a", inserts: 9, event: early})
		first := f.now.Unix()
		expect("at first", early, map[string]int64{"a": first})

		f.write(change{partition: "b", inserts: 9, event: late})
		f.write(change{partition: "b", inserts: 1, event: early.Add(-day)})
		f.write(change{partition: "b", inserts: 1, event: late.Add(day)})
		second := f.now.Unix()
		f.write(change{partition: "a", deletes: 1})
		f.commit("CLUSTER", nil, []change{{partition: "a", inserts: 8}}, "a")
		expect("after late rows, one from the future, a delete and a clustering", late, map[string]int64{"a": first, "b": second})

		f.write(change{partition: "c", inserts: 1, event: f.now})
		f.remembered(report.DepthTimeline)
		f.rollBack(f.crash())
		f.remove(`^c/`)
		f.remembered(report.DepthFull)
		expect("after a write was undone", late, map[string]int64{"a": first, "b": second})

		f.commit("DELETE_PARTITION", nil, nil, "b")
		w := f.remembered(report.DepthTimeline).Writes
		equal(t, "after a drop", shown([]any{w.WrittenAt, w.Partitions, w.EventTime}), fmt.Sprintf(`[%d,{"a":%d},null]`, second, first))
	})
}

func TestCommitsThatNoAuditReadLeaveNothingStale(t *testing.T) {
	f := newFeed(load(t, "long-cow-v6"))
	f.write(change{partition: "a", inserts: 5}, change{partition: "b", inserts: 5})
	f.remembered(report.DepthFull)
	f.commit("DELETE_PARTITION", nil, nil, "a")
	f.insert("c", 1)
	for range 40 {
		f.insert("d", 1)
	}
	for depth, want := range []string{`[["d"],null]`, `[["b","c","d"],46]`} {
		w := f.remembered([]report.Depth{report.DepthTimeline, report.DepthFull}[depth]).Writes
		equal(t, "the partitions and rows", shown([]any{slices.Sorted(maps.Keys(w.Partitions)), w.RowCount}), want)
	}
}

func TestAnAuditCatchesUpFromAFullOneThatWasOvertaken(t *testing.T) {
	f := newFeed(load(t, "long-cow-v9"))
	f.insert("a", 5)
	slow := f.full()
	for range 5 {
		f.insert("a", 1)
		f.remembered(report.DepthTimeline)
	}
	f.previous.Writes = slow.Writes
	equal(t, "the rows", f.rowsAt(report.DepthTimeline), "10")
}

func TestAWideTableKeepsTheRecordSmall(t *testing.T) {
	f := newFeed(load(t, "long-cow-v9"))
	var changes []change
	position := "orders"
	for i := range 1000 {
		changes, position = append(changes, change{partition: fmt.Sprintf("day=%04d", i), inserts: 1}), position+fmt.Sprintf(",%d:5000", i)
	}
	f.commit("UPSERT", map[string]string{"deltastreamer.checkpoint.key": position}, changes)
	w := f.remembered(report.DepthFull).Writes
	if size := len(shown(w)); size > 4<<10 || w.Partitions["day=0999"] == 0 || *w.Checkpoints[0].Total != 5_000_000 {
		t.Errorf("%d bytes: %s", size, shown(w))
	}
	f.stream(strings.Replace(position, ",999:5000", ",999:7", 1))
	f.sees("checkpoint-regressed warning", "checkpoint-regressed warning", "offset in orders:999 fell from 5000 to 7")
}

func TestAPositionThatFalls(t *testing.T) {
	eachFeed(t, copyOnWrite, func(t *testing.T, f *feed) {
		f.stream("orders,0:100")
		f.stream("orders,0:200")
		f.remembered(report.DepthTimeline)
		f.rollBack(f.crash())
		f.stream("orders,0:150")
		f.sees("", "")
		for range 5 {
			f.insert("b", 1)
		}
		f.sees("", "")
		fell := f.stream("orders,0:20")
		f.sees("checkpoint-regressed warning", "checkpoint-regressed warning", fell, "from 150 to 20")
		f.wait(day)
		for _, id := range []string{"41", "1"} {
			f.commit("UPSERT", map[string]string{"flink_checkpoint_id": id}, nil)
		}
		f.sees("checkpoint-regressed info", "checkpoint-regressed info", "Flink's checkpoint id fell")
	})
}

func TestACheckpointThatOtherWritersPushOut(t *testing.T) {
	eachFeed(t, copyOnWrite, func(t *testing.T, f *feed) {
		f.stream("orders,0:100")
		f.commitNothing(14)
		f.sees("", "")
		f.insert("b", 1)
		f.sees("checkpoint-regressed warning", "checkpoint-regressed warning", "will soon be archived", "orders,0:100")
		f.insert("b", 1)
		f.archiveAllBut(2)
		f.sees("checkpoint-regressed warning", "checkpoint-regressed warning", "has been archived")
		f.wait(4 * day)
		f.sees("checkpoint-regressed info", "checkpoint-regressed info")
		f.stream("orders,0:101")
		f.sees("", "")
	})
}

func TestALongTimelineHidesNoEmptiedTable(t *testing.T) {
	f := newFeed(load(t, "long-cow-v9"))
	f.insert("a", 950)
	f.insert("b", 38)
	for range 12 {
		f.insert("c", 1)
	}
	full := func() report.Report {
		outcome := audit.Examine(t.Context(), f.request(report.DepthFull).Reading(3))
		f.previous, f.memo = &outcome.Report, *outcome.Memo
		return outcome.Report
	}
	f.wait(2 * day)
	full()
	equal(t, "the old commits are vouched for", f.memo.Old != nil, true)
	f.commit("DELETE_PARTITION", nil, nil, "a")
	r := full()
	equal(t, "what is found", found(r), "volume-anomaly warning")
	equal(t, "the rows", shown(r.Writes.RowCount), "50")
}

// copyAll stores every file anew within a second, the newest commit first, as a copy of the folder may.
func (f *feed) copyAll() {
	for i, key := range slices.Backward(f.keys(`.`)) {
		f.Put(key, f.read(key), f.now.Add(-time.Duration(i)*time.Millisecond))
	}
}

func TestACopyIsNoWrite(t *testing.T) {
	for _, age := range []time.Duration{3*time.Hour + 7*time.Minute, 9 * day} {
		eachFeed(t, copyOnWrite, func(t *testing.T, f *feed) {
			f.insert("a", 1000)
			f.wait(2 * day)
			f.commit("INSERT_OVERWRITE_TABLE", nil, []change{{partition: "a", inserts: 3}}, "a")
			f.wait(day)
			f.stream("orders,0:100")
			f.wait(time.Hour)
			f.stream("orders,0:200")
			written := f.now.Unix()
			f.wait(age)
			f.copyAll()
			w := f.sees("", "").Writes
			if *w.WrittenAt > written || w.Partitions["a"] > written {
				t.Errorf("rows came at %d, and after a copy the account is %s", written, shown(w))
			}

			// So does the upgrade to table version 8, within the write that causes it.
			f.insert("b", 5)
			w = f.sees("", "").Writes
			equal(t, "the write that follows", shown([]any{w.WrittenAt, w.Partitions["b"], w.CommitSeconds}), fmt.Sprintf("[%d,%[1]d,4]", f.now.Unix()))
			equal(t, "the older partition is still old", w.Partitions["a"] <= written, true)
			f.every(time.Hour, 24)
			equal(t, "fresh by the writes since", f.remembered(report.DepthFull).Fresh, report.AnswerYes)
		})
	}
}

func TestACopyMakesNoOldChangeOfTheSchemaNews(t *testing.T) {
	f := newFeed(load(t, "long-cow-v6"))
	for _, column := range []string{"note", "remark"} {
		columns := fmt.Sprintf(`{"type":"record","name":"r","fields":[{"name":%q,"type":["null","string"]}]}`, column)
		f.wait(day)
		f.commit("UPSERT", map[string]string{"schema": columns}, []change{{partition: "a", inserts: 1}})
	}
	equal(t, "the changes at first", len(f.remembered(report.DepthFull).Schema.Changes), 2)
	f.wait(2 * day).remembered(report.DepthFull)
	f.copyAll()
	equal(t, "the changes after a copy", len(f.remembered(report.DepthFull).Schema.Changes), 0)
}

func TestAWriteThatIsUndoneBehindALaterCommit(t *testing.T) {
	eachFeed(t, copyOnWrite, func(t *testing.T, f *feed) {
		f.insert("a", 5)
		first := f.now.Unix()
		slow := f.beginWrite()
		undone := f.insert("b", 5)
		f.wait(time.Minute).finish(slow)
		equal(t, "the last write", *f.remembered(report.DepthFull).Writes.WrittenAt > first, true)
		f.rollBack(undone)
		f.remove(`^b/`)
		for _, depth := range []report.Depth{report.DepthTimeline, report.DepthFull} {
			w := f.remembered(depth).Writes
			equal(t, "what is left", shown([]any{w.WrittenAt, w.Partitions}), fmt.Sprintf(`[%d,{"a":%[1]d}]`, first))
		}
	})
}

func TestARewriteThatBringsNoRowsIsNoWrite(t *testing.T) {
	for name, c := range map[string]struct {
		operation string
		stat      timeline.WriteStat
		loads     bool
	}{
		// Before 1.1, Hudi's merge counts the delete of an absent key as an insert too.
		"a delete of absent keys":       {operation: "DELETE", stat: timeline.WriteStat{Writes: 5, Inserts: 2, Deletes: 2}},
		"a delete by SQL":               {operation: "DELETE_PREPPED", stat: timeline.WriteStat{Writes: 3, Updates: 2, Deletes: 2}},
		"an upsert of outdated rows":    {operation: "UPSERT", stat: timeline.WriteStat{Writes: 5}},
		"an upsert that also deletes":   {"UPSERT", timeline.WriteStat{Writes: 5, Inserts: 2, Deletes: 2}, true},
		"a new file with no more count": {"UPSERT", timeline.WriteStat{Writes: 5, Previous: "null"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFeed(load(t, "long-cow-v6"))
			first, written := f.insert("a", 5), f.now.Unix()
			instant, stat := f.wait(time.Hour).beginWrite(), c.stat
			stat.Path, stat.Size, stat.Previous = "a/f"+first+"_0-1-1_"+instant+".parquet", 4000, cmp.Or(stat.Previous, first)
			f.put(stat.Path, make([]byte, stat.Size))
			f.complete(archivetest.Instant{Time: instant, Action: f.writeAction(), Commit: timeline.Commit{
				Operation: c.operation, Stats: map[string][]timeline.WriteStat{"a": {stat}},
			}})
			w := f.quick().Writes
			equal(t, "it counts for the table", *w.WrittenAt > written, c.loads)
			equal(t, "it counts for the partition", w.Partitions["a"] > written, c.loads)
		})
	}
}

func TestATableThatIsFilledAgainThroughLogs(t *testing.T) {
	const warning = "volume-anomaly warning"
	for _, auditedBetween := range []bool{false, true} {
		eachFeed(t, mergeOnRead, func(t *testing.T, f *feed) {
			f.insert("a", 1000)
			f.remembered(report.DepthFull)
			f.write(change{partition: "a", deletes: 950})
			equal(t, "after the delete", found(f.remembered(report.DepthTimeline)), warning)
			f.commit("CLUSTER", nil, []change{{partition: "a", inserts: 50}}, "a")
			if auditedBetween {
				equal(t, "once the logs are merged", found(f.remembered(report.DepthFull)), warning)
			}
			f.write(change{partition: "a", inserts: 949, updates: 1})
			f.sees("", "")
		})
	}
}

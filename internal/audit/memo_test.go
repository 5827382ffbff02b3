package audit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/avro"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
	"hudi-sentinel/internal/verdict"
)

// history is a table whose archival is stuck, and on which seeded things happen.
type history struct {
	*counted
	random *rand.Rand
	// slices holds each group's files by slice, the base first.
	slices map[string][][]version
	// late are writes that have begun, each with what completes it.
	late []func()
}

func newHistory(t *testing.T, seed uint64) *history {
	tableType := []string{hudi.CopyOnWrite, hudi.MergeOnRead}[seed%2]
	h := &history{counted: newCounted(t, []int{6, 9}[seed/2%2], tableType), random: rand.New(rand.NewPCG(seed, 0)), slices: map[string][][]version{}}
	h.settings.RetainCommits = 10_000
	return h
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// write commits to one of a few groups, mostly the newest ones, so that old commits keep live files.
func (h *history) write() {
	id := fmt.Sprint("g", max(len(h.active)/6-h.random.IntN(2)*h.random.IntN(8), 0), "-0")
	known := h.slices[id]
	if len(known) == 0 {
		h.slices[id] = [][]version{{h.rewrite(id, version{}, timeline.WriteStat{Writes: 9, Inserts: 9})}}
		return
	}
	slice := &known[len(known)-1]
	if h.props.Type == hudi.CopyOnWrite {
		h.slices[id] = append(known, []version{h.rewrite(id, (*slice)[0], timeline.WriteStat{Writes: 9, Updates: 1})})
		return
	}
	if logs := int64(len(*slice) - 1); logs == 2 {
		base, stat := h.base(id, h.begin("compaction.inflight"), (*slice)[0], timeline.WriteStat{Writes: 9, LogsRead: logs, RecordsRead: logs})
		h.record(archivetest.Instant{Time: base.instant, Action: timeline.ActionCommit, Commit: timeline.Commit{Operation: "COMPACT"}}, stat)
		h.slices[id] = append(known, []version{base})
		return
	}
	instant := h.beginWrite()
	key := h.log(id, (*slice)[0].instant, instant, len(*slice))
	h.record(archivetest.Instant{Time: instant, Action: timeline.ActionDeltaCommit},
		timeline.WriteStat{FileID: id, Path: key, Size: int64(len(dataBlock(instant))), Previous: (*slice)[0].instant, Writes: 1, Updates: 1})
	*slice = append(*slice, version{key, instant, 1})
}

func (h *history) log(id, slice, instant string, number int) string {
	if h.props.LogsNameTheirWrite() {
		slice, number = instant, 1
	}
	key := fmt.Sprintf("lima/.%s_%s.log.%d_0-1-1", id, slice, number)
	h.put(key, dataBlock(instant))
	return key
}

func (h *history) clean(keys ...string) {
	var names []string
	for _, key := range keys {
		h.Delete(key)
		names = append(names, path.Base(key))
	}
	h.complete(archivetest.Instant{Time: h.tick(), Action: timeline.ActionClean, Cleaned: map[string][]string{"lima": names}})
}

func (h *history) cleanSuperseded() {
	var keys []string
	for id, known := range h.slices {
		for _, file := range slices.Concat(known[:len(known)-1]...) {
			keys = append(keys, file.key)
		}
		h.slices[id] = known[len(known)-1:]
	}
	slices.Sort(keys)
	h.clean(keys...)
}

// beginLate starts a write to a group of its own, or in version 6 a log in the first one.
func (h *history) beginLate() {
	instant := h.beginWrite()
	_, stat := h.base("late"+instant+"-0", instant, version{}, timeline.WriteStat{Writes: 1, Inserts: 1})
	if first := h.slices["g0-0"]; h.props.Type == hudi.MergeOnRead && len(first) > 0 && h.random.IntN(2) == 0 {
		h.Delete(stat.Path)
		h.log("g0-0", first[len(first)-1][0].instant, instant, 50+len(h.active))
		return // it never completes
	}
	h.late = append(h.late, func() { h.record(archivetest.Instant{Time: instant, Action: h.writeAction()}, stat) })
}

func (h *history) completeLate() {
	if len(h.late) > 0 {
		h.late[0]()
		h.late = h.late[1:]
	}
}

func (h *history) failAndRollBack() {
	instant := h.beginWrite()
	h.Delete(h.writeBase("failed-0", instant))
	h.rollBack(instant)
}

// restore undoes a commit that was just made, as a restore to the one before it does.
func (h *history) restore() {
	undone := h.rewrite("undone-0", version{}, timeline.WriteStat{Writes: 1, Inserts: 1})
	h.remove(`[/_]` + undone.instant + `[._][^/]*$`)
	content := archivetest.Instant{Action: timeline.ActionRollback, Targets: []timeline.Ref{{Time: undone.instant}}}.Content()
	h.put(h.completedKey(h.props.TimelineDir(), archivetest.Instant{Time: h.tick(), Action: timeline.ActionRestore}), content)
}

func (h *history) innocent() {
	pick(h.random, []func(){
		h.write, h.write, h.write, h.write, h.write, h.write, h.write, h.write, h.write, h.write, h.write, h.write, h.write, h.write,
		h.cleanSuperseded, h.cleanSuperseded, h.cleanSuperseded, h.beginLate, h.completeLate, h.failAndRollBack, h.restore,
		func() { h.wait(2 * time.Hour) },
	})()
}

func (h *history) harm() {
	file, commit := pick(h.random, h.keys(`^lima/.*_0-1-1`)), pick(h.random, h.timeline().Commits())
	pick(h.random, []func(){
		func() { h.Delete(file) },
		func() { h.put(file, []byte("PAR")) },
		func() { h.clean(file) },
		func() { h.writeBase("stray-0", commit.Time) },
		func() { h.Delete(commit.CompletedFile.Key) },
		func() { h.put(commit.CompletedFile.Key, []byte("{garbage")) },
		func() { h.remove(commit.Time + `[._][^/]*(commit|inflight|requested)$`) },
		func() { h.Delete("lima/" + hudi.PartitionMarker) },
	})()
}

func outline(r report.Report) string {
	lines := []string{fmt.Sprint(r.Status, r.Readable, r.Writable, r.Failure)}
	for _, f := range r.Findings {
		lines = append(lines, fmt.Sprint(f.Code, " ", f.Severity, " ", f.CausedBy, " ", f.Count, f.Instants))
	}
	for _, p := range r.Pending {
		lines = append(lines, fmt.Sprint(p.Instant, " ", p.Verdict, p.WroteFiles, p.RollbackSafe, p.MayHaveCompleted, p.OnceCompleted, p.LastActivity))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestAMemoSavesReadsAndNeverChangesTheVerdict(t *testing.T) {
	var with, without atomic.Int64
	t.Cleanup(func() {
		if t.Log(with.Load(), without.Load()); with.Load() > without.Load()*4/5 {
			t.Errorf("%d reads with a memo, and %d without", with.Load(), without.Load())
		}
	})
	for seed := range uint64(48) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { auditWithEveryMemo(newHistory(t, seed), &with, &without) })
		})
	}
}

func auditWithEveryMemo(h *history, with, without *atomic.Int64) {
	var memos []audit.Memo
	examine := func(memo audit.Memo, gets *atomic.Int64) audit.Outcome {
		request, counter := h.request(atFull).Reading(4), storagetest.Count(h.Memory)
		request.Store, request.Memo = counter, memo
		defer func() { gets.Add(int64(counter.Gets())) }()
		return audit.Examine(h.t.Context(), request)
	}
	for range 20 {
		h.write()
	}
	for round := range 9 {
		for range h.random.IntN(8) {
			h.innocent()
		}
		if round == 6 || round == 8 {
			h.wait(time.Second)
			h.harm()
		}
		h.wait(time.Minute)
		memos = append(memos, h.memo)
		afresh, kept := examine(audit.Memo{}, without), examine(h.memo, with)
		for _, other := range []audit.Outcome{kept, examine(pick(h.random, memos), new(atomic.Int64))} {
			if got, want := outline(other.Report), outline(afresh.Report); got != want {
				h.t.Fatalf("round %d, with a memo:\n%s\nand without:\n%s", round, got, want)
			}
		}
		if h.previous, h.losses = &kept.Report, loss.Fit(loss.Reconcile(h.losses, kept.Review)); kept.Memo != nil {
			h.memo = *kept.Memo
		}
	}
}

// paged lists a few keys at a time.
type paged struct {
	*storagetest.Memory
}

func (p *paged) ListPage(ctx context.Context, request storage.PageRequest) (storage.Page, error) {
	const size = 130
	listing, err := p.ListDir(ctx, request.Prefix)
	after := max(request.After, request.Token)
	page := storage.Page{Dirs: listing.Dirs, Objects: slices.DeleteFunc(listing.Objects, func(o storage.Object) bool { return o.Key <= after })}
	if len(page.Objects) > size {
		page.Objects, page.Next = page.Objects[:size], page.Objects[size-1].Key
	}
	return page, err
}

func TestASkimmedTimelineGivesTheVerdictOfAWholeOne(t *testing.T) {
	var audits, skimmed int
	for seed := range uint64(8) {
		h := newHistory(t, seed)
		h.settings.RetainCommits = []int{10, 0}[seed/4]
		for range 150 {
			h.innocent()
		}
		full := h.remembered(atFull)
		for round := range 20 {
			for range h.random.IntN(3) {
				h.innocent()
			}
			if newest := h.lastCommit(); round == 18 {
				h.Delete(newest.CompletedFile.Key)
			} else if round%7 == 6 {
				full = h.wait(time.Second).remembered(atFull)
			}
			whole := h.wait(time.Minute).quick()
			request, store := h.request(atTimeline), &paged{Memory: h.Memory}
			counter := storagetest.Count(h.Memory)
			request.Store, request.LastFull = struct {
				storage.Store
				pager
			}{counter, store}, &full
			outcome := audit.Examine(t.Context(), request)
			got := outcome.Report
			for _, r := range []*report.Report{&got, &whole} { // the count of a long timeline waits for the next full audit
				r.Findings = slices.Clone(r.Findings)
				if at := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Code == report.CodeArchivalStalled }); at >= 0 {
					r.Findings[at].Count = 0
				}
			}
			if outline(got) != outline(whole) || *got.CommitsSinceLastClean != *whole.CommitsSinceLastClean || *got.LastWrite != *whole.LastWrite {
				t.Fatalf("seed %d, round %d, skimmed:\n%s\nand whole:\n%s", seed, round, outline(got), outline(whole))
			}
			if audits++; !slices.ContainsFunc(counter.Calls(), func(c storagetest.Call) bool { return c.Op == storagetest.OpListDir && c.Key == h.props.TimelineDir() }) {
				skimmed++
			}
			h.previous, h.losses = new(verdict.Merge(&outcome.Report, &full)), loss.Fit(loss.Reconcile(h.losses, outcome.Review))
		}
	}
	if t.Log(skimmed, audits); skimmed < audits*2/3 {
		t.Errorf("only %d of %d audits were spared the whole listing", skimmed, audits)
	}
}

type pager interface {
	ListPage(context.Context, storage.PageRequest) (storage.Page, error)
}

// withMemo makes a full audit of a timeline that counts as long, and checks that one without the memo agrees.
func (c *counted) withMemo() report.Report {
	c.t.Helper()
	request := c.wait(time.Minute).request(atFull).Reading(4)
	kept := audit.Examine(c.t.Context(), request)
	request.Memo = audit.Memo{}
	equal(c.t, "the verdict with a memo", outline(kept.Report), outline(audit.Run(c.t.Context(), request)))
	c.previous, c.memo = &kept.Report, *kept.Memo
	return kept.Report
}

// newLong returns a history with a file that only an old commit names.
func newLong(t *testing.T) (h *history, old version) {
	h = newHistory(t, 0)
	old = h.insert(version{}, 9)
	for range 12 {
		h.write()
	}
	return h, old
}

func TestAnOldFileIsMissedAfterACleanThatWasPendingAtTheLastAudit(t *testing.T) {
	schema := avro.MustParse(`{"type": "record", "name": "Plan", "fields": [{"name": "filesToBeDeletedPerPartition", "type": {"type": "map", "values": {"type": "array", "items": "string"}}}]}`)
	for _, superseded := range []bool{true, false} {
		h, old := newLong(t)
		if superseded {
			h.insert(old, 1)
		}
		clean := archivetest.Instant{Time: h.tick(), Action: timeline.ActionClean, Cleaned: map[string][]string{"lima": {path.Base(old.key)}}}
		h.put(h.props.TimelineDir()+clean.Time+".clean.requested", archivetest.Container(schema, map[string]any{"filesToBeDeletedPerPartition": clean.Cleaned}))
		h.withMemo()
		equal(t, "a voucher", h.memo.Old != nil, superseded)
		h.Delete(old.key)
		h.complete(clean)
		equal(t, "healthy", h.withMemo().Status == report.StatusHealthy, superseded)
	}
}

func TestAnOldFileIsMissedOnceTheCommitThatSupersededItIsUndone(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		h, old := newLong(t)
		newer := h.insert(old, 1)
		if deleted {
			h.Delete(old.key)
		}
		h.withMemo()
		equal(t, "a voucher", h.memo.Old != nil, true)
		h.Delete(newer.key)
		h.rollBack(newer.instant)
		equal(t, "damaged", h.withMemo().Status == report.StatusDamaged, deleted)
	}
}

func TestCommitsThatWereLeftUnreadDoNotSlowTheRateOfGrowth(t *testing.T) {
	h, last := newHistory(t, 0), version{}
	for range 60 {
		last = h.insert(last, 1000)
	}
	examine := func() audit.Outcome { return audit.Examine(t.Context(), h.request(atFull).Reading(15)) }
	whole := examine()
	h.memo = *whole.Memo
	got, want := examine().Report.Performance.Growth, whole.Report.Performance.Growth
	if got.RowsPerDay != want.RowsPerDay {
		t.Errorf("%+v with a memo, and %+v without", got, want)
	}
}

func TestASkimFollowsTheWritesOnFromACommitThatCompletedLate(t *testing.T) {
	h := newHistory(t, 0)
	write := func(commits int) {
		for range commits {
			h.write()
		}
	}
	write(100)
	full := h.remembered(atFull)
	skim := func() {
		t.Helper()
		whole, request := h.wait(time.Minute).quick(), h.request(atTimeline)
		request.Store, request.LastFull = &paged{h.Memory}, &full
		got := audit.Run(t.Context(), request)
		equal(t, "the writes", string(must(json.Marshal(got.Writes))), string(must(json.Marshal(whole.Writes))))
		h.previous = new(verdict.Merge(&got, &full))
	}
	h.beginLate()
	for range 3 {
		write(15)
		skim()
	}
	h.completeLate()
	skim()
	skim()
	write(1)
	skim()
}

func TestASkimCountsAnOldCommitThatCompletedDuringTheFullAudit(t *testing.T) {
	h := newHistory(t, 0)
	for i := range 150 {
		if h.write(); i == 80 {
			h.beginLate()
		}
	}
	request := h.request(atFull)
	request.Progress = func(int64) { h.completeLate() }
	full := audit.Run(t.Context(), request)
	equal(t, "writes still pending", len(full.Pending), 0)
	h.previous = &full
	h.write()
	whole, request := h.quick(), h.request(atTimeline)
	request.Store, request.LastFull = &paged{h.Memory}, &full
	equal(t, "rows", *audit.Run(t.Context(), request).Writes.RowCount, *whole.Writes.RowCount)
}

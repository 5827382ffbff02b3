package audit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/hudi/logfile/logfiletest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// soundLog commits an append of one delete to a log.
func (k *keyed) soundLog(key string) (instant string) {
	instant = k.beginWrite()
	data := logfiletest.Encode(logfile.Block{Type: logfile.Delete, Instant: instant, Content: logfiletest.DeleteContent("1")})
	if len(k.Objects(key)) > 0 {
		data = append(k.read(key), data...)
	}
	k.put(key, data)
	k.record(archivetest.Instant{Time: instant, Action: timeline.ActionDeltaCommit},
		timeline.WriteStat{FileID: "a", Path: key, Size: int64(len(data)), Previous: k.versions["lima/a"].instant, Deletes: 1})
	return instant
}

// newLogged returns a merge-on-read table with one base file, and the name of that file's first log.
func newLogged(t *testing.T) (k *keyed, log string) {
	k = &keyed{newCounted(t, 6, hudi.MergeOnRead), map[string]version{}}
	k.settings.UniqueKeys = config.UniqueOff
	k.write("UPSERT", "lima/a", "1", "2")
	return k, "lima/.a_" + k.versions["lima/a"].instant + ".log.1_0-1-1"
}

// buryCommits puts all commits so far beyond the thousand archived ones that an audit reads anyway.
func (k *keyed) buryCommits() {
	for range 1000 {
		k.active = append(k.active, archivetest.Instant{Time: k.tick(), Action: k.writeAction()})
	}
	older := k.active
	k.groups(1)
	k.pruneUpTo(older[len(older)-1].Time)
	k.archive(older...)
}

func corruptIn(r report.Report) report.Finding {
	for _, finding := range r.Findings {
		if finding.Code == report.CodeCorruptFile {
			return finding
		}
	}
	return report.Finding{}
}

func TestADamagedLogIsHeldAgainstItsArchivedCommit(t *testing.T) {
	for name, c := range map[string]struct {
		damage  func(sound []byte) []byte
		corrupt int
	}{
		"zeros":          {func(sound []byte) []byte { return make([]byte, len(sound)) }, 1},
		"torn":           {func(sound []byte) []byte { return append(sound[:len(sound)-8], make([]byte, 8)...) }, 1},
		"crashed append": {func(sound []byte) []byte { return append(sound, sound[:20]...) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			k, log := newLogged(t)
			commit := k.soundLog(log)
			k.buryCommits()
			k.put(log, c.damage(k.read(log)))
			first, _ := k.scheduled(nil)
			second, _ := k.scheduled(nil)
			k.memo, k.previous = audit.Memo{}, nil
			for _, r := range []report.Report{first, second, k.verified()} {
				if equal(t, "corrupt files", corruptIn(r).Count, c.corrupt); c.corrupt > 0 {
					k.says(corruptIn(r), log+", of commit "+commit+", is corrupt: ")
				}
				equal(t, "unread files", r.Verified.UnreadFiles, 0)
			}
		})
	}
}

func TestALogThatSeveralCommitsAppendedToCanBeCorrupt(t *testing.T) {
	k, log := newLogged(t)
	k.soundLog(log)
	k.soundLog(log)
	k.expect(k.verified(), report.StatusHealthy)
	k.put(log, make([]byte, len(k.read(log))))
	k.expectCorrupt(log)
}

func TestAFileThatDisagreesWithItsCommitStaysReportedOnceThatIsArchived(t *testing.T) {
	for _, pruned := range []bool{false, true} {
		k := newKeyed(t)
		key := k.write("UPSERT", "lima/a", "1")
		sound := k.read(key)
		k.put(key, parquetOf(k.versions["lima/a"].instant, "1", "2"))
		expect := func(corrupt int) {
			t.Helper()
			r, _ := k.scheduled(nil)
			equal(t, "corrupt files", corruptIn(r).Count, corrupt)
		}
		expect(1)
		if k.buryCommits(); pruned {
			k.archive(k.active[1])
		}
		expect(1)
		expect(1)
		k.put(key, sound)
		expect(0)
	}
}

func TestAFileThatOneCommitCountsTwiceIsNotCorrupt(t *testing.T) {
	k := newKeyed(t)
	k.write("UPSERT", "lima/a", "1")
	commit := k.active[0]
	commit.Commit.Stats["lima"] = slices.Repeat(commit.Commit.Stats["lima"], 2)
	k.complete(commit)
	k.expect(k.verified(), report.StatusHealthy)
}

func TestACorruptFileThatCannotBeClearedCostsNoMoreReads(t *testing.T) {
	k := newKeyed(t)
	files := k.groups(3)
	key, sound := files[2], k.read(files[2])
	k.allow(1)
	k.put(key, make([]byte, len(sound)))
	k.expectOpens(key)

	// It is now encrypted, and takes a whole budget.
	k.wait(time.Minute).put(key, append(bytes.Clone(sound[:len(sound)-4]), "PARE"...))
	k.expectOpens(key)
	k.expectOpens(files[1])
	k.expectOpens(files[0])

	k.SetTier(key, storage.TierCostly)
	k.expect(k.expectOpens(), report.StatusDamaged, "corrupt-file critical")
}

func TestMoreCorruptFilesThanTheMemoHoldsAreReportedInTurn(t *testing.T) {
	k, reported := newKeyed(t), 0
	instant, stats := k.beginWrite(), make([]timeline.WriteStat, 900)
	for i := range stats {
		stats[i] = timeline.WriteStat{Path: fmt.Sprintf("lima/%0400d_0-1-1_%s.parquet", i, instant), Size: 100, Writes: 1, Inserts: 1}
		k.put(stats[i].Path, append(make([]byte, 96), "PAR1"...))
	}
	k.record(archivetest.Instant{Time: instant, Action: timeline.ActionCommit}, stats...)
	k.settings.VerifyMB, k.settings.UniqueKeys = 1000, config.UniqueOff
	for range 3 {
		r, _ := k.scheduled(nil)
		stored := string(must(json.Marshal(k.memo)))
		if len(stored) > kv.MaxItemBytes*2/3 {
			t.Fatalf("the memo has %d bytes", len(stored))
		}
		reported += corruptIn(r).Count
		for _, stat := range stats {
			if strings.Contains(stored, `"`+stat.Path+`":`) {
				k.put(stat.Path, parquetOf(instant, stat.Path))
			}
		}
	}
	equal(t, "files reported", reported, len(stats))
}

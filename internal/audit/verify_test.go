package audit_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/storagetest"
)

func (tb *table) verify(store storage.Store, verify audit.Verify) report.Report {
	request := tb.request(report.DepthFull)
	request.Store, request.Verify = store, &verify
	return audit.Run(tb.t.Context(), request)
}

// expectAllSound checks that verifying reads every live file, and adds no finding to the audit's.
func (tb *table) expectAllSound() report.Report {
	tb.t.Helper()
	listing := tb.request(report.DepthFull)
	listing.Settings.VerifyMB = 0
	plain, r := audit.Run(tb.t.Context(), listing), tb.verify(tb, audit.Verify{})
	if r.Failure != nil || len(r.Findings) != len(plain.Findings) || r.Verified.Files != r.Storage.Live.Files || r.Verified.Bytes != r.Verified.LiveBytes {
		tb.t.Fatalf("verified %+v: %+v %q %+v", r.Verified, r.Failure, r.Notes, r.Findings)
	}
	equal(tb.t, "files left unread", r.Verified.UnreadFiles, 0)
	return r
}

func (tb *table) expectCorrupt(key string) report.Finding {
	tb.t.Helper()
	finding := tb.expect(tb.verify(tb, audit.Verify{}), report.StatusDamaged, "corrupt-file critical").Findings[0]
	equal(tb.t, "the corrupt files", fmt.Sprint(finding.Paths), fmt.Sprint([]string{key}))
	return finding
}

func TestSoundTablesVerify(t *testing.T) {
	eachLayout(t, slices.Concat(everyKind, withPlans, []string{"rolled-back-v6", "restored-v9", "crashed-writer"}), func(t *testing.T, tb *table) {
		if r := tb.expectAllSound(); r.Verified.Rows == 0 {
			t.Error("no row was read")
		}
	})
}

func TestPublicTablesVerify(t *testing.T) {
	eachCorpusTable(t, func(_ *testing.T, tb *table) { tb.expectAllSound() })
}

func TestRealWritersTablesVerify(t *testing.T) {
	for name := range rightVerdicts {
		if strings.HasPrefix(name, "writers/") {
			t.Run(name, func(t *testing.T) {
				copyOf(t, folder.New(fixturetest.Packed(t, name, time.Time{})), name).wait(8 * time.Hour).expectAllSound()
			})
		}
	}
}

func TestVerifyingFindsADamagedBaseFile(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		key := tb.liveBase()
		sound := tb.read(key)
		tb.put(key, make([]byte, len(sound)))
		tb.expect(tb.full(), report.StatusDamaged, "corrupt-file critical")
		tb.says(tb.expectCorrupt(key), "does not end in a Parquet footer", "an older version is", tb.lastCommit().Time)

		// The first page's header is short, so this is in its checksummed bytes.
		flipped := bytes.Clone(sound)
		flipped[40] ^= 1
		tb.put(key, flipped)
		tb.says(tb.expectCorrupt(key), "_hoodie_commit_time")

		tb.put(key, append(bytes.Clone(sound[:len(sound)-4]), "PARE"...))
		r := tb.expect(tb.verify(tb, audit.Verify{}), report.StatusHealthy)
		equal(t, "files checked beside an encrypted one", r.Verified.Files, r.Verified.LiveFiles-1)

		tb.put(key, sound)
		tb.put(tb.filesOf("retained", "parquet$")[0], make([]byte, 500))
		if r := tb.verify(tb, audit.Verify{}); slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == report.CodeCorruptFile }) {
			t.Errorf("a superseded file was verified: %+v", r.Findings)
		}
	})
}

func TestVerifyingComparesRowsWithTheCommit(t *testing.T) {
	other := load(t, "long-cow-v6")
	content := other.read(other.liveBase())
	tb := newCounted(t, 6, "COPY_ON_WRITE")
	key := tb.insert(version{}, 1000).key
	tb.put(key, content)
	tb.says(tb.expectCorrupt(key), "its commit says 1000", "no older version")
	tb.put(flinkSign, nil)
	tb.expectAllSound()
}

func TestVerifyingFindsADamagedLog(t *testing.T) {
	eachLayout(t, mergeOnRead, func(t *testing.T, tb *table) {
		logs := tb.withoutMetadata().filesOf("live", `\.log\.`)
		key := logs[slices.IndexFunc(logs, func(key string) bool {
			return must(logfile.Headers(t.Context(), tb, tb.Objects(key)[0]))[0].Type == logfile.AvroData
		})]
		sound := tb.read(key)
		for _, damaged := range [][]byte{
			bytes.Repeat([]byte{7}, len(sound)),
			append([]byte(logfile.Magic), sound...),
			append(bytes.Clone(sound[:len(sound)-8]), make([]byte, 8)...),
			bytes.Replace(sound, []byte(`"type"`), []byte(`"typo"`), 1),
		} {
			tb.put(key, damaged)
			tb.expectCorrupt(key)
		}
		// A crashed append, which no commit covers.
		tb.put(key, append(bytes.Clone(sound), sound[:len(sound)/2]...))
		tb.expectAllSound()
	})
}

func TestSeededDamageNeverFailsAVerification(t *testing.T) {
	tb := load(t, "long-mor-v8").withoutMetadata()
	keys, random, found := tb.filesOf("live", "."), rand.New(rand.NewPCG(1, 1)), 0
	for range 60 {
		key := keys[random.IntN(len(keys))]
		sound := tb.read(key)
		damaged := bytes.Clone(sound)
		for range 1 + random.IntN(8) {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		}
		tb.put(key, damaged)
		r := tb.verify(tb, audit.Verify{})
		if r.Failure != nil || r.Status != report.StatusHealthy && !slices.Equal(r.Findings[0].Paths, []string{key}) {
			t.Fatalf("with %s damaged: %+v %+v", key, r.Failure, r.Findings)
		}
		found += len(r.Findings)
		tb.put(key, sound)
	}
	if found < 30 {
		t.Errorf("only %d of 60 damaged files were found", found)
	}
}

func TestThePartsCoverEveryFileOnce(t *testing.T) {
	tb := load(t, "long-mor-v6")
	whole := *tb.expectAllSound().Verified
	sum := report.Verified{LiveFiles: whole.LiveFiles, LiveBytes: whole.LiveBytes}
	for part := 1; part <= 5; part++ {
		share := tb.verify(tb, audit.Verify{Part: part, Parts: 5}).Verified
		sum.Files, sum.Bytes, sum.Rows = sum.Files+share.Files, sum.Bytes+share.Bytes, sum.Rows+share.Rows
		sum.Keys += share.Keys
	}
	equal(t, "the sum of the parts", sum, whole)
}

func TestAFileThatCannotBeReadIsNeitherSoundNorCorrupt(t *testing.T) {
	tb := load(t, "long-cow-v6")
	key := tb.liveBase()
	for cause, status := range map[error]report.Status{storage.ErrAccessDenied: report.StatusUnknown, storage.ErrNotFound: report.StatusHealthy} {
		tb.expect(tb.verify(storagetest.Intercept(tb.Memory, func(call storagetest.Call) error {
			if call.Key == key {
				return cause
			}
			return nil
		}), audit.Verify{}), status)
	}
}

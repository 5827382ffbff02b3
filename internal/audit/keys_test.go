package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

const duplicated = "duplicate-keys critical"

func (k *keyed) verified() report.Report { return k.verify(k, audit.Verify{}) }

func TestDuplicatesAfterUpsertsAreFoundAndNamed(t *testing.T) {
	k := newKeyed(t)
	k.write("UPSERT", "lima/a", "1", "2", "3")
	k.write("UPSERT", "oslo/b", "1", "2")
	equal(t, "keys compared", k.expect(k.verified(), report.StatusHealthy).Verified.Keys, 5)

	k.write("UPSERT", "lima/c", "2", "3", "3", "4")
	for _, r := range []report.Report{k.verified(), k.full()} {
		finding := k.expect(r, report.StatusDamaged, duplicated).Findings[0]
		equal(t, "surplus rows", finding.Count, 3)
		equal(t, "readable", r.Readable, report.AnswerYes)
		k.says(finding, `key "3" is in 3 rows`, "file group lima/a from commit "+k.versions["lima/a"].instant, "lima/c from commit "+k.versions["lima/c"].instant,
			"repair_deduplicate(table => 'rows', duplicated_partition_path => 'lima'")
	}
	k.settings.UniqueKeys = config.UniqueGlobal
	equal(t, "surplus rows across partitions", k.expect(k.verified(), report.StatusDamaged, duplicated).Findings[0].Count, 5)
	k.settings.UniqueKeys = config.UniqueOff
	k.expect(k.verified(), report.StatusHealthy)
}

func TestRepeatsThatAnInsertMayMakeAlarmOnlyIfAsked(t *testing.T) {
	for _, operation := range []string{"INSERT", "BULK_INSERT", "INSERT_OVERWRITE", ""} {
		k := newKeyed(t)
		k.write(operation, "lima/a", "1", "1")
		k.write("UPSERT", "lima/b", "2")
		equal(t, "a note says why", strings.Contains(fmt.Sprint(k.expect(k.verified(), report.StatusHealthy).Notes), "may repeat a key"), true)
		k.expect(k.full(), report.StatusHealthy)
		k.settings.UniqueKeys = config.UniquePartition
		k.expect(k.verified(), report.StatusDamaged, duplicated)
	}
}

func TestTheArchiveDecidesWhetherRepeatsAlarm(t *testing.T) {
	for _, c := range []struct {
		first    string
		pruned   bool
		status   report.Status
		findings []string
	}{
		{"BULK_INSERT", false, report.StatusHealthy, nil},
		{"UPSERT", false, report.StatusDamaged, []string{duplicated}},
		{"BULK_INSERT", true, report.StatusDegraded, []string{"duplicate-keys warning"}},
	} {
		k := newKeyed(t)
		k.write(c.first, "lima/a", "1")
		k.write("UPSERT", "lima/a", "1")
		k.write("UPSERT", "lima/z", "9")
		k.pruneUpTo(k.active[1].Time)
		if k.archive(k.active[:2]...); c.pruned {
			k.archive(k.active[1])
		}
		// The memo says that the archive is accounted for, so the audit has not read it.
		k.withoutContents().remembered(report.DepthFull)
		k.settings.VerifyMB = 1
		k.write("UPSERT", "lima/b", "1")
		r, _ := k.scheduled(nil)
		r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return f.Severity == report.SeverityInfo })
		k.expect(r, c.status, c.findings...)
	}
}

func TestDuplicatesStayReportedUntilTheyAreGone(t *testing.T) {
	k := newKeyed(t)
	k.write("UPSERT", "lima/a", "1", "2")
	k.write("UPSERT", "lima/b", "2", "3")
	k.scheduled(nil)
	k.expect(k.expectOpens(), report.StatusDamaged, duplicated)

	k.settings.VerifyMB = 0.0001 // the partition no longer fits
	k.write("UPSERT", "lima/b", "1", "2", "3")
	r, _ := k.scheduled(nil)
	equal(t, "surplus rows on the same day", k.expect(r, report.StatusDamaged, duplicated).Findings[0].Count, 1)
	r, _ = k.wait(day).scheduled(nil)
	equal(t, "surplus rows", k.expect(r, report.StatusDamaged, duplicated).Findings[0].Count, 2)
	k.memo = audit.Memo{}
	r, _ = k.scheduled(nil)
	equal(t, "surplus rows without the memo", k.expect(r, report.StatusDamaged, duplicated).Findings[0].Count, 2)

	k.write("DELETE", "lima/b", "3")
	r, _ = k.wait(day).scheduled(nil)
	k.expect(r, report.StatusHealthy)
}

func TestACureOfDuplicatesIsSeenAtOnceAlthoughOtherFilesWouldTakeTheBudget(t *testing.T) {
	k := newKeyed(t)
	k.write("UPSERT", "oslo/a", "1", "2")
	k.write("UPSERT", "oslo/b", "2", "3")
	k.scheduled(nil)
	k.write("DELETE", "oslo/b", "3")
	k.groups(6)
	k.allow(4)
	k.settings.UniqueKeys = config.UniqueAuto
	r, _ := k.scheduled(nil)
	equal(t, "the budget ran out", k.expect(r, report.StatusHealthy).Verified.UnreadFiles > 0, true)
}

func TestDuplicatesOutlastTheCureOfAnotherPartition(t *testing.T) {
	k := newKeyed(t)
	k.write("UPSERT", "lima/a", "1", "1")
	k.write("UPSERT", "oslo/b", "2", "2", "2")
	expect := func(surplus int) {
		t.Helper()
		r, _ := k.scheduled(nil)
		finding := k.expect(r, report.StatusDamaged, duplicated).Findings[0]
		equal(t, "surplus rows", finding.Count, surplus)
		k.says(finding, "save mode `append`", "set unique_keys to partition")
	}
	expect(3)
	k.write("INSERT_OVERWRITE", "lima/a", "1")
	expect(2)
	k.memo = audit.Memo{}
	k.write("INSERT", "lima/a", "1", "1") // which is allowed
	expect(2)
	k.write("INSERT_OVERWRITE", "oslo/b", "2")
	r, _ := k.scheduled(nil)
	k.expect(r, report.StatusHealthy)
}

func TestKnownDuplicatesFollowAChangeOfUniqueKeys(t *testing.T) {
	k := newKeyed(t)
	k.write("INSERT", "lima/a", "1", "1")
	k.write("INSERT", "oslo/b", "1")
	for _, c := range []struct {
		setting string
		surplus int
	}{{config.UniquePartition, 1}, {config.UniqueGlobal, 2}} {
		k.settings.UniqueKeys = c.setting
		r, _ := k.wait(day).scheduled(nil)
		equal(t, "surplus rows", k.expect(r, report.StatusDamaged, duplicated).Findings[0].Count, c.surplus)
		k.settings.VerifyMB = 0.0001
	}
	k.settings.UniqueKeys = config.UniqueAuto
	r, _ := k.scheduled(nil)
	k.expect(r, report.StatusHealthy)
}

func TestTwoFormsOfKeyStayReportedWhileTheirFilesAreLive(t *testing.T) {
	k := newKeyed(t)
	k.write("UPSERT", "lima/a", "id:1")
	k.write("UPSERT", "lima/b", "1")
	k.scheduled(nil)
	k.write("UPSERT", "oslo/c", "id:2") // by a writer that has been mended
	for _, fail := range []func(string) error{func(string) error { return storage.ErrAccessDenied }, nil, nil} {
		r, _ := k.scheduled(fail)
		k.expect(r, report.StatusDamaged, "layout-mismatch critical")
	}
	k.write("UPSERT", "lima/b", "id:3")
	r, _ := k.scheduled(nil)
	k.expect(r, report.StatusHealthy)
}

func TestAChangedKeyEncodingShowsInTwoFooters(t *testing.T) {
	for _, c := range []struct {
		older, newer, group string
		status              report.Status
		findings            []string
	}{
		{"id:1", "1", "lima/b", report.StatusDamaged, []string{"layout-mismatch critical"}},
		{"1", "id:1", "oslo/b", report.StatusDegraded, []string{"layout-mismatch warning"}},
		{"id:1", "id:2", "lima/b", report.StatusHealthy, nil},
		{"1", "urn:2", "lima/b", report.StatusHealthy, nil},
		{"1", "id:id:2", "lima/b", report.StatusHealthy, nil}, // the field's own value starts so
	} {
		k := newKeyed(t)
		k.write("INSERT", "lima/a", c.older)
		k.write("INSERT", c.group, c.newer)
		r, _ := k.scheduled(nil)
		k.expect(r, c.status, c.findings...)
		k.expect(k.expectOpens(), c.status, c.findings...)
	}
}

func TestADamagedKeyColumnIsCorruptAndHidesNoOtherDamage(t *testing.T) {
	for _, text := range []string{"key-1", "20260301"} { // in the key column, and in the one before it
		k := newKeyed(t)
		k.write("UPSERT", "lima/a", "key-0")
		key := k.write("UPSERT", "lima/b", "key-1", "key-2")
		data := k.read(key)
		header := strings.Index(string(data), text)
		for at := header; at < header+150; at++ {
			data[at] ^= 1
		}
		k.put(key, data)
		k.expectCorrupt(key)
	}
}

func TestKeysBeyondTheBudgetAreTriedOnceADayAlthoughTheyCannotBeCompared(t *testing.T) {
	k := newKeyed(t)
	k.write("UPSERT", "lima/a", "1", "1")
	k.scheduled(nil)
	k.settings.VerifyMB = 0.0001
	broken := k.write("UPSERT", "lima/b", "2")
	k.put(broken, make([]byte, len(k.read(broken))))
	k.wait(day)
	tries := 0
	for range 6 {
		r, _ := k.scheduled(nil)
		equal(t, "duplicates", slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == report.CodeDuplicateKeys }), true)
		tries += strings.Count(fmt.Sprint(r.Notes), "were not compared")
	}
	equal(t, "tries in a day", tries, 1)
}

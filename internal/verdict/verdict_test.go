package verdict_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

func finding(code string, severity report.Severity, cause string) report.Finding {
	return report.Finding{Code: code, Severity: severity, CausedBy: cause}
}

func TestIncidentsLoseNoFinding(t *testing.T) {
	warning, critical := report.SeverityWarning, report.SeverityCritical
	for name, c := range map[string]struct {
		findings []report.Finding
		want     []string
	}{
		"a chain":              {[]report.Finding{finding("a", warning, ""), finding("b", warning, "a"), finding("c", warning, "b")}, []string{"a b c"}},
		"an absent cause":      {[]report.Finding{finding("a", warning, "gone")}, []string{"a"}},
		"a cycle":              {[]report.Finding{finding("a", warning, "b"), finding("b", warning, "a")}, []string{"a", "b"}},
		"a code that repeats":  {[]report.Finding{finding("a", critical, ""), finding("a", warning, ""), finding("b", warning, "a")}, []string{"a b", "a"}},
		"its milder one first": {[]report.Finding{finding("a", warning, ""), finding("a", critical, ""), finding("b", warning, "a")}, []string{"a b", "a"}},
		"a critical effect":    {[]report.Finding{finding("a", warning, ""), finding("b", warning, ""), finding("c", critical, "b")}, []string{"b c", "a"}},
	} {
		var got []string
		for _, incident := range verdict.Incidents(c.findings) {
			codes := incident.Cause.Code
			for _, effect := range incident.Effects {
				codes += " " + effect.Code
			}
			got = append(got, codes)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAReportListsItsIncidentsInOrderAndKeepsIt(t *testing.T) {
	codes := []string{report.CodeAbandonedWrite, report.CodeMissingFile, report.CodeMetadataDrift, report.CodeStorageBloat}
	severities := []report.Severity{report.SeverityInfo, report.SeverityWarning, report.SeverityCritical}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var r report.Report
		for range random.IntN(7) {
			own := random.IntN(len(codes))
			causes := append([]string{""}, codes[:own]...)
			r.Findings = append(r.Findings, finding(codes[own], severities[random.IntN(len(severities))], causes[random.IntN(len(causes))]))
		}
		count := len(r.Findings)
		verdict.Conclude(&r)
		again := r
		verdict.Conclude(&again)
		if len(r.Findings) != count || !cmp.Equal(r, again) {
			t.Fatalf("of %d findings: %s", count, cmp.Diff(r, again))
		}
		if count > 0 && r.Status == report.StatusDamaged && r.Findings[0].Code == report.CodeAbandonedWrite {
			t.Fatalf("an abandoned write leads a damaged table's findings: %+v", r.Findings)
		}
	}
}

func TestAnAnswerOfNoIsAlwaysCritical(t *testing.T) {
	codes := []string{"", report.CodeAbandonedWrite, report.CodeMetadataLag, report.CodeRollbackStalled}
	severities := []report.Severity{report.SeverityInfo, report.SeverityWarning, report.SeverityCritical}
	parties := [][]report.Party{nil, nil, {report.Readers}, {report.Writers}}
	random, refusals := rand.New(rand.NewPCG(3, 4)), 0
	for range 2000 {
		var r report.Report
		for range random.IntN(4) {
			f := finding(codes[1+random.IntN(3)], severities[random.IntN(3)], codes[random.IntN(4)])
			f.Hurts = parties[random.IntN(4)]
			r.Findings = append(r.Findings, f)
		}
		if random.IntN(3) == 0 {
			r.Pending = []report.Pending{{Action: "restore"}}
		}
		if random.IntN(3) == 0 {
			r.Failure = &report.Failure{}
		}
		if verdict.Conclude(&r); r.Readable == report.AnswerNo || r.Writable == report.AnswerNo {
			if refusals++; r.Severity != report.SeverityCritical {
				t.Fatalf("readable %s and writable %s, yet %s: %+v", r.Readable, r.Writable, r.Severity, r)
			}
		}
	}
	if refusals == 0 {
		t.Error("no report had an answer of no")
	}
}

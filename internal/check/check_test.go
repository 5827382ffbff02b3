package check_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/report"
)

var update = flag.Bool("update", false, "rewrite the reference in docs/findings.md")

func TestTheManualHoldsEveryChecksText(t *testing.T) {
	const page, marker = "../../docs/findings.md", "<!-- Generated from internal/check: go test ./internal/check -update -->\n\n"
	data, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	written, generated, _ := strings.Cut(string(data), marker)
	if *update {
		if err := os.WriteFile(page, []byte(written+marker+check.Markdown()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if generated != check.Markdown() {
		t.Error("docs/findings.md is out of date: run go test ./internal/check -update")
	}
}

func TestEveryCheckIsDocumentedOnce(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range check.All() {
		if c.Code == "" || c.Title == "" || c.Explanation == "" || c.DoNotDelete == "" || seen[c.Code] {
			t.Errorf("%+v is undocumented or repeated", c)
		}
		seen[c.Code] = true
	}
}

func TestTheSettingsKnowEveryCode(t *testing.T) {
	var codes []string
	for _, c := range check.All() {
		codes = append(codes, c.Code)
	}
	if slices.Sort(codes); !slices.Equal(codes, report.Codes) {
		t.Errorf("report.Codes must list %q", codes)
	}
}

package orphan

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheDocsListEveryRule(t *testing.T) {
	page, err := os.ReadFile("../../../docs/sweep.md")
	if err != nil {
		t.Fatal(err)
	}
	for rule := range rules {
		if row := fmt.Sprintf("| `%s` | `%s` |", rule.Decision(), rule); !strings.Contains(string(page), row) {
			t.Errorf("no row %s", row)
		}
	}
	if rows := regexp.MustCompile("(?m)^\\| `(delete|defer|keep|skip-unknown)` ").FindAll(page, -1); len(rows) != len(rules) {
		t.Errorf("%d rows for %d rules", len(rows), len(rules))
	}
}

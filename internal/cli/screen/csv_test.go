package screen

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

func printedCSV(t *testing.T, columns []string, object any) string {
	t.Helper()
	var out strings.Builder
	if err := (&Screen{Stdout: &out}).PrintCSV(columns, []any{object}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestASpreadsheetKeepsUsersTextAsText(t *testing.T) {
	for text, want := range map[string]string{
		`=HYPERLINK("http://x","y")`: `'=HYPERLINK("http://x","y")`,
		"+1":                         "'+1",
		"-orders":                    "'-orders",
		"@team":                      "'@team",
		" =1+1":                      "' =1+1",
		"＝1+1":                       "'＝1+1",
		"a;=1+1":                     "a;'=1+1",
		"007":                        "'007",
		"1e5":                        "'1e5",
		"20301225051646477":          "'20301225051646477",
		"2030-01":                    "'2030-01",
		"MARCH1":                     "'MARCH1",
		"True":                       "'True",
		"a\n=1+1":                    `a\n=1+1`,

		"orders":               "orders",
		"_tmp":                 "_tmp",
		"march_orders":         "march_orders",
		"注文":                   "注文",
		`a,"b"`:                `a,"b"`,
		"/lake/orders":         "/lake/orders",
		"s3://lake/a=1":        "s3://lake/a=1",
		"2030-01-31T08:00:00Z": "2030-01-31T08:00:00Z",
	} {
		printed := printedCSV(t, []string{"name", "other"}, map[string]any{"name": text})
		rows, err := csv.NewReader(strings.NewReader(printed)).ReadAll()
		if err != nil || len(rows) != 2 || rows[1][0] != want {
			t.Errorf("%q became %q (%v), want %q", text, rows, err, want)
		}
		if marked, ascii := strings.HasPrefix(printed, "\uFEFF"), len(text) == len([]rune(text)); marked == ascii {
			t.Errorf("%q has a byte order mark: %t", text, marked)
		}
	}
}

func TestCSVKeepsNumbersWholeAndJoinsLists(t *testing.T) {
	type js = map[string]any
	printed := printedCSV(t, []string{"size.bytes", "change", "open", "none.bytes", "findings.code", "labels"}, js{
		"size": js{"bytes": 1<<60 + 1}, "change": -1.5, "open": true, "none": nil,
		"findings": []js{{"code": "a"}, {"code": "=b"}}, "labels": js{"tier": "gold", "=k": "v"},
	})
	want := []string{"1152921504606846977", "-1.5", "true", "", "a | =b", "'=k=v | tier=gold"}
	if got := strings.Split(strings.Split(printed, "\n")[1], ","); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

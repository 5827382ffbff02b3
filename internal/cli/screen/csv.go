package screen

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"hudi-sentinel/internal/render"
)

// PrintCSV writes a row for each object. A column is the name of a JSON field, with dots for a nested one.
func (s *Screen) PrintCSV(columns []string, objects []any) error {
	rows := [][]string{columns}
	for _, object := range objects {
		encoded, err := json.Marshal(object)
		if err != nil {
			return err
		}
		var fields any
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		decoder.UseNumber()
		if err := decoder.Decode(&fields); err != nil {
			return err
		}
		row := make([]string, len(columns))
		for i, column := range columns {
			row[i] = cell(values(fields, strings.Split(column, ".")))
		}
		rows = append(rows, row)
	}
	var out bytes.Buffer
	if err := csv.NewWriter(&out).WriteAll(rows); err != nil {
		return err
	}
	// Without the mark, Excel reads UTF-8 as the system's code page.
	mark := ""
	if bytes.ContainsFunc(out.Bytes(), func(r rune) bool { return r > unicode.MaxASCII }) {
		mark = "\uFEFF"
	}
	_, err := fmt.Fprint(s.Stdout, mark, &out)
	return err
}

// values returns what lies at a path: through a list, that of each item, and of a map, each key=value.
func values(value any, path []string) (found []any) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			found = append(found, values(item, path)...)
		}
	case map[string]any:
		if len(path) > 0 {
			return values(value[path[0]], path[1:])
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			found = append(found, fmt.Sprint(key, "=", value[key]))
		}
	default:
		found = append(found, value)
	}
	return found
}

func cell(values []any) string {
	parts, isText := make([]string, len(values)), len(values) > 1
	for i, value := range values {
		_, isString := value.(string)
		parts[i], isText = fmt.Sprint(value), isText || isString
	}
	if isText {
		return keptAsText(strings.Join(parts, " | "))
	}
	return strings.Join(parts, "")
}

var (
	// reinterpreted is what a spreadsheet may take for a formula, a number, a date or a truth value.
	reinterpreted = regexp.MustCompile(`(?i)^([^\pL_/]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/., 0-9]+$)`)
	// laterFormula would start a cell in a spreadsheet that splits at semicolons.
	laterFormula = regexp.MustCompile(`;([ "]*[-=+@])`)
)

// keptAsText puts an apostrophe before text that a spreadsheet would run or convert.
func keptAsText(text string) string {
	text = laterFormula.ReplaceAllString(render.Plain(text), ";'$1")
	if _, notATime := time.Parse(time.RFC3339, text); notATime != nil && reinterpreted.MatchString(text) {
		return "'" + text
	}
	return text
}

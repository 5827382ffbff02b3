package health

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hudi-sentinel/internal/report"
)

// wantedColumn is a column that a consumer reads. Without a type, any will do.
type wantedColumn struct{ path, kind string }

var (
	columnTypes = []string{"boolean", "int", "long", "float", "double", "string", "bytes", "date", "timestamp", "timestamp_ntz", "decimal", "struct", "array", "map"}
	// sqlTypes are how Spark and Athena spell some of them.
	sqlTypes = map[string]string{"bool": "boolean", "integer": "int", "bigint": "long", "real": "float", "varchar": "string", "binary": "bytes", "varbinary": "bytes"}

	// A comma inside brackets is a decimal's.
	listedColumn = regexp.MustCompile(`(?:\([^)]*\)|[^,])+`)
	sizedDecimal = regexp.MustCompile(`^decimal\(\d+,\d+\)$`)
)

// HasColumns parses a list such as "id,amount:decimal(12,2),address.city:string". The condition
// is met if the table has each column, with that type or one that widens to it.
func HasColumns(list string) (Condition, error) {
	var wanted []wantedColumn
	for _, item := range listedColumn.FindAllString(list, -1) {
		path, kind, typed := strings.Cut(item, ":")
		path, kind = strings.TrimSpace(path), strings.ToLower(strings.Join(strings.Fields(kind), ""))
		switch kind = cmp.Or(sqlTypes[kind], kind); {
		case path == "" && !typed:
		case path == "":
			return nil, fmt.Errorf("%q names no column", item)
		case typed && !slices.Contains(columnTypes, kind) && !sizedDecimal.MatchString(kind):
			return nil, fmt.Errorf("%q is not a type: give decimal(DIGITS,SCALE) or one of %s", kind, strings.Join(columnTypes, ", "))
		default:
			wanted = append(wanted, wantedColumn{path, kind})
		}
	}
	if len(wanted) == 0 {
		return nil, errors.New("name at least one column, as in id,amount:long")
	}
	return func(r Record) Outcome {
		if r.Schema == nil {
			return Outcome{"columns", false, "the table's columns are not known; no audit has read a commit that states them"}
		}
		clauses := map[bool][]string{}
		for _, column := range wanted {
			found, met := column.lookUp(r.Schema)
			clauses[met] = append(clauses[met], found)
		}
		met := len(clauses[false]) == 0
		return Outcome{"columns", met, strings.Join(clauses[met], ", ")}
	}, nil
}

func (w wantedColumn) lookUp(s *report.Schema) (found string, met bool) {
	kind := s.Columns[w.path]
	for path, other := range s.Columns {
		if kind == "" && strings.EqualFold(path, w.path) {
			kind = other
		}
	}
	// last is the newest change to the column, and broken one that leaves it in doubt.
	var last, broken report.SchemaChange
	for _, change := range s.Changes {
		if strings.EqualFold(change.Column, w.path) || strings.EqualFold(change.Was, w.path) {
			last = change
		}
		changed, wanted := strings.ToLower(change.Column)+".", strings.ToLower(w.path)+"."
		if (strings.HasPrefix(changed, wanted) || strings.HasPrefix(wanted, changed)) && (change.Unverified || change.Severity == report.SeverityCritical) {
			broken = change
		}
	}
	since := ""
	if last.Instant != "" {
		since = fmt.Sprintf(" (commit %s %s)", last.Instant, last)
	}
	switch {
	case kind == "" && len(s.Columns) < s.ColumnCount:
		return fmt.Sprintf("whether column %s exists is not known, since the record has room for %d of %d columns%s", w.path, len(s.Columns), s.ColumnCount, since), false
	case kind == "":
		return "there is no column " + w.path + since, false
	case w.kind != "" && !report.Widens(kind, w.kind) && !strings.HasPrefix(kind, w.kind+"("):
		return fmt.Sprintf("column %s is %s, which cannot be read as %s%s", w.path, kind, w.kind, since), false
	case broken.Unverified:
		return fmt.Sprintf("whether column %s can be read is not known until a full audit (commit %s %s)", w.path, broken.Instant, broken), false
	case broken.Instant != "":
		return fmt.Sprintf("column %s cannot be read from older files (commit %s %s)", w.path, broken.Instant, broken), false
	default:
		return w.path + " is " + kind, true
	}
}

package cli

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"hudi-sentinel/internal/cli/session"
)

// A misspelt column would be empty in every row, as if it was never measured.
func TestEveryCSVColumnIsAFieldOfTheJSON(t *testing.T) {
	for _, column := range csvColumns {
		within := reflect.TypeFor[session.RecordJSON]()
		for name := range strings.SplitSeq(column, ".") {
			for within.Kind() == reflect.Pointer || within.Kind() == reflect.Slice {
				within = within.Elem()
			}
			fields := reflect.VisibleFields(within)
			at := slices.IndexFunc(fields, func(f reflect.StructField) bool { return strings.Split(f.Tag.Get("json"), ",")[0] == name })
			if at < 0 {
				t.Fatalf("the column %s has no field %s", column, name)
			}
			within = fields[at].Type
		}
	}
}

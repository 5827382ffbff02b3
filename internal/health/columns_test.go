package health_test

import (
	"strings"
	"testing"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
)

func TestAConsumerReadsItsOwnTypeAndNarrowerOnes(t *testing.T) {
	var record health.Record
	record.Schema = &report.Schema{ColumnCount: 4, Columns: map[string]string{"ID": "long", "price": "decimal(10,2)", "home": "struct", "home.city": "string"}}
	for list, want := range map[string]string{
		"id, home.city : VARCHAR ,": "open: id is long, home.city is string",
		"id:bigint,id:double":       "open: id is long, id is long",
		"price:decimal(12, 3),home": "open: price is decimal(10,2), home is struct",
		"price:decimal":             "open: price is decimal(10,2)",
		"price:decimal(10,3)":       "shut: column price is decimal(10,2), which cannot be read as decimal(10,3)",
		"home,id:int,city":          "shut: column id is long, which cannot be read as int, there is no column city",
		"id:string":                 "shut: column id is long, which cannot be read as string",
		"id:lnog":                   `error: "lnog" is not a type`,
		"id:":                       `error: "" is not a type`,
		":long":                     `error: ":long" names no column`,
		" , ":                       "error: name at least one column",
	} {
		condition, err := health.HasColumns(list)
		var got string
		if err != nil {
			got = "error: " + err.Error()
		} else {
			outcome := condition(record)
			got = map[bool]string{true: "open: ", false: "shut: "}[outcome.Met] + outcome.Found
			if condition(health.Record{}).Met {
				t.Errorf("%s is met by a record without a schema", list)
			}
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", list, got, want)
		}
	}
}

func TestAColumnIsInDoubtWithWhatHoldsItAndWhatItHolds(t *testing.T) {
	columns := map[string]string{"address": "struct", "address.city": "string", "address.zip": "int", "addressee": "string"}
	for changed, open := range map[string]map[string]bool{
		"address":     {"address": false, "address.city": false, "addressee": true},
		"address.zip": {"address": false, "address.city": true, "address.zip": false},
	} {
		change := report.SchemaChange{Instant: "1", Kind: report.ColumnRetyped, Column: changed, Unverified: true}
		record := health.Record{Report: report.Report{Schema: &report.Schema{Columns: columns, ColumnCount: len(columns), Changes: []report.SchemaChange{change}}}}
		for column, want := range open {
			condition, err := health.HasColumns(column)
			if err != nil || condition(record).Met != want {
				t.Errorf("%s after a change to %s: got %v, want met %v", column, changed, err, want)
			}
		}
	}
}

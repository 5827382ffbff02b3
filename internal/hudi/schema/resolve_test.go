package schema_test

import (
	"testing"

	"hudi-sentinel/internal/expect"
	"hudi-sentinel/internal/hudi/schema"
)

func TestEachReadingConvertsItsOwnChanges(t *testing.T) {
	for _, c := range []struct {
		written, now                       string
		batches, rows, resolved, rewritten bool
	}{
		{written: "int", now: "long"},
		{written: "long", now: "string"},
		{written: "string", now: "bytes"},
		{written: "long", now: "timestamp_ntz", batches: true, rows: true},
		{written: "decimal(10,2)", now: "decimal(11,2)"},
		{written: "decimal(10,2)", now: "decimal(12,2)", resolved: true},
		{written: "int", now: "decimal(20,4)", resolved: true},
		{"long", "int", true, false, true, true},
		{"", "int", true, false, true, true},
		{"string", "struct", true, true, true, true},
	} {
		var got []bool
		for _, reading := range []schema.Reading{schema.Batches, schema.Rows, schema.Resolved, schema.Rewritten} {
			got = append(got, reading.Fails(c.written, c.now))
		}
		expect.Equal(t, c.written+" to "+c.now, got, []bool{c.batches, c.rows, c.resolved, c.rewritten})
	}
}

package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"hudi-sentinel/internal/expect"
	"hudi-sentinel/internal/hudi/schema"
)

func record(name string, fields ...string) string {
	for i, field := range fields {
		name, kind, _ := strings.Cut(field, ":")
		fields[i] = fmt.Sprintf(`{"name": %q, "type": %s}`, name, kind)
	}
	return fmt.Sprintf(`{"type": "record", "name": %q, "namespace": "shop", "fields": [%s]}`, name, strings.Join(fields, ","))
}

func parse(t *testing.T, avro, ids string, implied ...string) *schema.Schema {
	t.Helper()
	parsed, err := schema.Parse(avro, ids, implied)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestEveryAvroTypeHasAColumn(t *testing.T) {
	parsed := parse(t, record("order",
		`_hoodie_record_key:"string"`, `_hoodie_is_deleted:"boolean", "default": "not even a boolean"`,
		`home:["null", `+record("place", `city:{"type": "string", "avro.java.string": "String"}`, `near:["null", "place"]`)+`]`, `work:"shop.place"`,
		`price:{"type": "fixed", "name": "f", "size": 5, "logicalType": "decimal", "precision": 10, "scale": 2}`,
		`at:[{"type": "long", "logicalType": "timestamp-micros"}, "null"]`, `kind:{"type": "enum", "name": "k", "symbols": ["A"]}`,
		`tags:{"type": "map", "values": {"type": "array", "items": ["null", "int", "string"]}}`,
	), "", "day")
	var got []string
	for _, column := range parsed.Columns {
		got = append(got, column.Path+":"+column.Type+map[bool]string{true: "!"}[column.Required])
	}
	expect.Equal(t, "columns", got, strings.Fields(`_hoodie_is_deleted:boolean home:struct work:struct! price:decimal(10,2)! at:timestamp kind:string! tags:map! day:string
		home.city:string! home.near:struct work.city:string! work.near:struct tags.value:array! tags.value.element:union`))
}

func TestWhatStatesNoSchema(t *testing.T) {
	for _, text := range []string{"", `"null"`, "null", record("empty")} {
		expect.Equal(t, text, parse(t, text, "", "day") == nil, true)
	}
	huge := record("t0", `a:"int"`)
	for i := 1; i < 40; i++ {
		huge = record(fmt.Sprint("t", i), "a:"+huge, fmt.Sprintf(`b:"t%d"`, i-1))
	}
	for name, text := range map[string]string{"torn": `{"type": "rec`, "no type": record("r", "a:7"), "a trillion columns": huge} {
		if _, err := schema.Parse(text, "", nil); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestDiffNamesEachChangeOnce(t *testing.T) {
	nested := func(fields ...string) string { return `{"type": "array", "items": ` + record("line", fields...) + `}` }
	before := record("a", `id:"int"`, `lines:`+nested(`sku:"string"`, `tax:"int"`))
	const numbered = `{"fields": [{"id": 0, "name": "id"}, {"id": 1, "name": "lines", "type": {"element_id": 2, "element": {"fields": [{"id": 3, "name": "sku"}, {"id": 4, "name": "tax"}]}}}]}`
	renamed := strings.NewReplacer(`"lines"`, `"items"`, `"tax"`, `"vat"`)
	for name, c := range map[string]struct{ idsBefore, after, idsAfter, want string }{
		"another writer's names and order": {"", record("b", `lines:`+nested(`tax:"int"`, `sku:"string"`), `id:"int"`), "", ""},
		"nested": {
			"", record("a", `id:["null", "int"]`, `lines:`+nested(`tax:"long"`, `size:`+record("size", `x:"int"`))), "",
			"made id optional, retyped lines.element.tax from int to long, added lines.element.size (struct), dropped lines.element.sku (string)",
		},
		"a whole array":           {"", record("a", `id:"int"`, `lines:"string"`), "", "retyped lines from array to string"},
		"renames without ids":     {"", renamed.Replace(before), "", "added items (array), dropped lines (array)"},
		"renames by id":           {numbered, renamed.Replace(before), renamed.Replace(numbered), "renamed lines to items, renamed lines.element.tax to items.element.vat"},
		"the first use of ids":    {"", renamed.Replace(before), renamed.Replace(numbered), "renamed lines to items, renamed lines.element.tax to items.element.vat"},
		"one name for another id": {numbered, before, strings.Replace(numbered, `"id": 0`, `"id": 9`, 1), "added id (int), dropped id (int)"},
	} {
		var got []string
		for _, change := range schema.Diff(parse(t, before, c.idsBefore), parse(t, c.after, c.idsAfter)) {
			got = append(got, change.String())
		}
		expect.Equal(t, name, strings.Join(got, ", "), c.want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(record("a", `b:["null", "a"]`, `c:{"type": "map", "values": "long"}`), `{"fields": [{"id": 0, "name": "b"}]}`)
	f.Fuzz(func(t *testing.T, avro, ids string) {
		if parsed, _ := schema.Parse(avro, ids, nil); parsed != nil {
			plain, _ := schema.Parse(record("a", `x:"int"`), "", nil)
			if schema.Diff(parsed, plain); len(parsed.Columns) == 0 {
				t.Error("a schema without columns")
			}
			schema.Diff(plain, parsed)
		}
	})
}

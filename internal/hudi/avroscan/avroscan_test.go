package avroscan_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"pgregory.net/rapid"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/avroscan"
)

const everyKind = `{"type": "record", "name": "Outer", "namespace": "a.b", "fields": [
	{"name": "ignored", "type": {"type": "array", "items": {"type": "record", "name": "Inner", "fields": [
		{"name": "f", "type": "float"}, {"name": "d", "type": "double"}, {"name": "b", "type": "bytes"},
		{"name": "e", "type": {"type": "enum", "name": "E", "symbols": ["X", "Y"]}},
		{"name": "x", "type": {"type": "fixed", "name": "X", "size": 3}}]}}},
	{"name": "again", "type": ["null", "a.b.Inner"]},
	{"name": "sizes", "type": ["null", {"type": "map", "values": "long"}]},
	{"name": "flag", "type": "boolean"},
	{"name": "text", "type": [{"type": "string", "avro.java.string": "String"}, "null"]}]}`

func TestReadsWhatAnotherLibraryEncodes(t *testing.T) {
	theirs := avro.MustParse(everyKind)
	ours, err := avroscan.Parse(everyKind)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		inner := map[string]any{"f": float32(1), "d": 2.0, "b": rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"), "e": "Y", "x": []byte("abc")}
		sizes := rapid.MapOf(rapid.String(), rapid.Int64()).Draw(t, "sizes")
		flag, text := rapid.Bool().Draw(t, "flag"), rapid.String().Draw(t, "text")
		data, err := theirs.Encode(map[string]any{"ignored": []any{inner, inner}, "again": inner, "sizes": sizes, "flag": flag, "text": text})
		if err != nil {
			t.Fatal(err)
		}
		gotSizes, gotFlag, gotText := map[string]int64{}, false, ""
		err = avroscan.Walk(ours, string(data), func(record avroscan.Value) {
			record.Fields(func(name string, field avroscan.Value) {
				switch name {
				case "sizes":
					field.Entries(func(key string, size avroscan.Value) { gotSizes[key] = size.Long() })
				case "flag":
					gotFlag = field.Bool()
				case "text":
					gotText = field.Text()
				}
			})
		})
		if err != nil || !maps.Equal(gotSizes, sizes) || gotFlag != flag || gotText != text {
			t.Fatalf("read %v %v %q, error %v", gotSizes, gotFlag, gotText, err)
		}
		cut := rapid.IntRange(0, len(data)-1).Draw(t, "cut")
		if err := avroscan.Walk(ours, string(data[:cut]), func(avroscan.Value) {}); !errors.Is(err, hudi.ErrCorrupt) {
			t.Fatalf("cut at %d: %v", cut, err)
		}
	})
}

func TestClaimsCostNothing(t *testing.T) {
	huge := string(binary.AppendVarint(nil, 1<<60))
	doubling := `{"type": "record", "name": "R0", "fields": []}`
	for i := 1; i < 60; i++ {
		doubling = fmt.Sprintf(`{"type": "record", "name": "R%d", "fields": [{"name": "a", "type": %s}, {"name": "b", "type": "R%d"}]}`, i, doubling, i-1)
	}
	for name, c := range map[string]struct{ schema, data, want string }{
		"string length":   {`"string"`, huge, "claims 1152921504606846976 bytes"},
		"negative length": {`"bytes"`, "\x01", "claims -1 bytes"},
		"map count":       {`{"type": "map", "values": "long"}`, huge, "cut short"},
		"endless nulls":   {`{"type": "array", "items": "null"}`, huge, "far more than its bytes"},
		"doubling schema": {doubling, "", "far more than its bytes"},
		"self-containing": {`{"type": "record", "name": "R", "fields": [{"name": "r", "type": "R"}]}`, "", "nest deeper"},
		"union branch":    {`["null"]`, "\x08", "no branch 4"},
		"surplus":         {`"int"`, "\x00\x00", "1 bytes follow"},
		"unknown type":    {`"Nothing"`, "", "not defined"},
		"large schema":    {strings.Repeat(" ", avroscan.MaxSchemaBytes) + `"int"`, "", "exceeds the limit"},
	} {
		schema, err := avroscan.Parse(c.schema)
		if err == nil {
			err = avroscan.Walk(schema, c.data, func(avroscan.Value) {})
		}
		if !errors.Is(err, hudi.ErrCorrupt) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func FuzzWalk(f *testing.F) {
	f.Add(everyKind, "\x00\x00\x02\x02\x02k\x06\x00\x01\x00\x02t")
	f.Fuzz(func(t *testing.T, text, data string) {
		schema, err := avroscan.Parse(text)
		if err == nil {
			err = avroscan.Walk(schema, data, func(avroscan.Value) {})
		}
		if err != nil && !errors.Is(err, hudi.ErrCorrupt) {
			t.Fatal(err)
		}
	})
}

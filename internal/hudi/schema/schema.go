// Package schema reads the schema that a commit states, and says how two of them
// differ. It compares columns and not text, since each writer names its records in its own way.
package schema

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The keys of a commit's extraMetadata that hold its Avro schema and, with schema on read, its columns' ids.
const (
	AvroKey = "schema"
	IDsKey  = "latest_schema"
)

// maxColumns bounds a schema whose named types refer to each other many times over.
const maxColumns = 100_000

// Column is a field at any depth, an array's element or a map's value.
type Column struct {
	// Path is such as address.city, tags.element or prices.value.
	Path string
	// Type is that of the column alone: one that holds others is struct, array or map.
	Type string
	// Required says that it is never null, and has no default either.
	Required bool
	// ID is 0 without schema on read.
	ID int
}

// Parent is the path of the column that holds this one, or "".
func (c Column) Parent() string { return c.Path[:max(strings.LastIndexByte(c.Path, '.'), 0)] }

func (c Column) name() string { return c.Path[strings.LastIndexByte(c.Path, '.')+1:] }

// HoldsOthers reports whether a type has columns inside it.
func HoldsOthers(kind string) bool { return kind == "struct" || kind == "array" || kind == "map" }

// Schema is a table's columns, without Hudi's own.
type Schema struct {
	// Columns are the outermost first, and otherwise in their order.
	Columns []Column
	// ByID says that Hudi follows columns by their ids, which it does with schema on read.
	ByID bool
	// HasMillis says that a timestamp is in milliseconds. Hudi then takes a file's long for the local timestamp that the table has.
	HasMillis bool
	// Digest covers each column's path, type and whether it is required, and not their order.
	Digest string

	byPath map[string]Column
}

// New returns the schema that has these columns.
func New(columns []Column) *Schema {
	s := &Schema{Columns: columns, byPath: make(map[string]Column, len(columns))}
	slices.SortStableFunc(columns, func(a, b Column) int { return strings.Count(a.Path, ".") - strings.Count(b.Path, ".") })
	lines := make([]string, len(columns))
	for i, column := range columns {
		s.byPath[strings.ToLower(column.Path)], s.ByID = column, s.ByID || column.ID > 0
		lines[i] = fmt.Sprintln(column.Path, column.Type, column.Required)
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "")))
	s.Digest = hex.EncodeToString(sum[:8])
	return s
}

// Find returns the column at a path, in any case of letters, as Spark and Hive do.
func (s *Schema) Find(path string) (Column, bool) {
	column, found := s.byPath[strings.ToLower(path)]
	return column, found
}

// IsHudis reports whether a column is one that Hudi adds to every row.
func IsHudis(path string) bool {
	name, found := strings.CutPrefix(path, "_hoodie_")
	return found && slices.Contains([]string{"commit_time", "commit_seqno", "record_key", "partition_path", "file_name", "operation"}, name)
}

// Parse reads the values of AvroKey and IDsKey. It returns nil if they state no column, as some deletes do.
// implied are the partition columns of a table that keeps them out of its files.
func Parse(avro, ids string, implied []string) (*Schema, error) {
	if strings.TrimSpace(avro) == "" {
		return nil, nil
	}
	var root, numbered any
	if err := json.Unmarshal([]byte(avro), &root); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if err := json.Unmarshal([]byte(cmp.Or(ids, "null")), &numbered); err != nil {
		return nil, fmt.Errorf("its ids are not JSON: %w", err)
	}
	p := parser{named: map[string]object{}, open: map[string]bool{}, ids: map[string]int{}}
	p.number("", numbered)
	if p.add("", root, false); p.err != nil || len(p.columns) == 0 {
		return nil, p.err
	}
	for _, name := range implied {
		if !slices.ContainsFunc(p.columns, func(c Column) bool { return strings.EqualFold(c.Path, name) }) {
			p.columns = append(p.columns, Column{Path: name, Type: "string"})
		}
	}
	parsed := New(p.columns)
	parsed.HasMillis = strings.Contains(avro, `timestamp-millis"`)
	return parsed, nil
}

type object = map[string]any

// parser takes what Java's Avro wrote, which a strict library would refuse for a default of the wrong type.
type parser struct {
	columns []Column
	// named holds the types that later fields may refer to, and open the records that are being read.
	named map[string]object
	open  map[string]bool
	ids   map[string]int
	err   error
}

func (p *parser) add(path string, node any, hasDefault bool) {
	if len(p.columns) >= maxColumns {
		p.err = fmt.Errorf("it has more than %d columns", maxColumns)
	}
	if p.err != nil || IsHudis(path) {
		return
	}
	required := !hasDefault
	if union, isUnion := node.([]any); isUnion {
		others := slices.DeleteFunc(slices.Clone(union), func(branch any) bool { return branch == "null" })
		required, node = required && len(others) == len(union), "union"
		if len(others) == 1 {
			node = others[0]
		}
	}
	definition, name := p.resolve(node)
	kind := typeOf(definition)
	if kind == "" && node != nil {
		p.err = errors.New("a column has no type")
	}
	if path != "" {
		p.columns = append(p.columns, Column{Path: path, Type: kind, Required: required, ID: p.ids[path]})
	}
	switch {
	case kind == "struct" && !p.open[name]:
		p.open[name] = name != ""
		for _, field := range fieldsOf(definition) {
			_, hasDefault := field["default"]
			p.add(join(path, text(field["name"])), field["type"], hasDefault)
		}
		delete(p.open, name)
	case kind == "array":
		p.add(join(path, "element"), definition["items"], false)
	case kind == "map":
		p.add(join(path, "value"), definition["values"], false)
	}
}

// resolve returns a type's definition, and its full name if it has one.
func (p *parser) resolve(node any) (object, string) {
	definition, defined := node.(object)
	if !defined {
		if definition = p.named[text(node)]; definition == nil {
			return object{"type": node}, ""
		}
	}
	name := text(definition["name"])
	full := join(text(definition["namespace"]), name)
	if defined && name != "" {
		p.named[name], p.named[full] = definition, definition
	}
	return definition, full
}

// number takes the ids from Hudi's own form of the schema. They count from 0, so each is kept one higher.
func (p *parser) number(path string, node any) {
	definition, _ := node.(object)
	child := func(name string, id, node any) {
		if n, isNumber := id.(float64); isNumber {
			p.ids[join(path, name)] = int(n) + 1
			p.number(join(path, name), node)
		}
	}
	for _, field := range fieldsOf(definition) {
		child(text(field["name"]), field["id"], field["type"])
	}
	child("element", definition["element_id"], definition["element"])
	child("value", definition["value_id"], definition["value"])
}

func typeOf(definition object) string {
	switch logical := text(definition["logicalType"]); {
	case logical == "decimal":
		scale, _ := definition["scale"].(float64)
		return fmt.Sprintf("decimal(%v,%v)", definition["precision"], scale)
	case logical == "date":
		return "date"
	case strings.HasPrefix(logical, "timestamp-"):
		return "timestamp"
	case strings.HasPrefix(logical, "local-timestamp-"):
		return "timestamp_ntz"
	}
	kind := text(definition["type"])
	return cmp.Or(map[string]string{"record": "struct", "enum": "string", "fixed": "bytes"}[kind], kind)
}

func fieldsOf(definition object) (fields []object) {
	list, _ := definition["fields"].([]any)
	for _, item := range list {
		if field, isObject := item.(object); isObject {
			fields = append(fields, field)
		}
	}
	return fields
}

func text(node any) string {
	s, _ := node.(string)
	return s
}

func join(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

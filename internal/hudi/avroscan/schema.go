// Package avroscan picks fields out of one Avro value without building it.
//
// A metadata record can list a million files, and an archived commit is mostly
// fields that an audit ignores, so strings are returned as parts of the input
// and everything unread is skipped. No claimed length causes an allocation, and
// the work is linear in the size of the input.
package avroscan

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
)

// MaxSchemaBytes is the size of the largest schema that Parse accepts.
const MaxSchemaBytes = 1 << 20

// maxDepth bounds the nesting of schemas and of values.
const maxDepth = 64

// ErrTooDeep marks a schema that Parse refuses although it may be sound.
var ErrTooDeep = fmt.Errorf("types nest deeper than %d", maxDepth)

// legalName takes what Java's Avro does, and so Hudi. Beyond ASCII it takes more.
var legalName = regexp.MustCompile(`^[A-Za-z_[:^ascii:]][\w[:^ascii:]]*$`)

type kind int

const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindBytes
	kindString
	kindRecord
	kindEnum
	kindArray
	kindMap
	kindFixed
	kindUnion
)

var kindNames = strings.Fields("null boolean int long float double bytes string record enum array map fixed union")

func kindOf(name string) kind { return kind(slices.Index(kindNames, name)) }

// Schema is the wire layout of a type. Defaults and logical types, which Hudi
// does not always spell legally, play no part in it.
type Schema struct {
	kind    kind
	members []*Schema // a record's fields, a union's branches, or the one element type
	names   []string  // a record's field names
	size    int64     // of a fixed
}

// Parse reads a schema in Avro's JSON form.
func Parse(text string) (*Schema, error) {
	if len(text) > MaxSchemaBytes {
		return nil, fmt.Errorf("%w: an Avro schema of %d bytes exceeds the limit of %d", hudi.ErrCorrupt, len(text), MaxSchemaBytes)
	}
	var tree any
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return nil, fmt.Errorf("%w: Avro schema: %w", hudi.ErrCorrupt, err)
	}
	schema, err := namedTypes{}.parse(tree, "", 0)
	if err != nil {
		return nil, fmt.Errorf("%w: Avro schema: %w", hudi.ErrCorrupt, err)
	}
	return schema, nil
}

// Schemas parses each distinct schema once. Every block of a log repeats its schema.
type Schemas map[string]*Schema

// Parse is like the function [Parse].
func (s Schemas) Parse(text string) (*Schema, error) {
	if schema, ok := s[text]; ok {
		return schema, nil
	}
	schema, err := Parse(text)
	if err != nil {
		return nil, err
	}
	const most = 16 // one a Hudi release; more would be a way to exhaust memory
	if len(s) < most {
		s[strings.Clone(text)] = schema
	}
	return schema, nil
}

// namedTypes holds the records, enums and fixeds defined so far, by full name.
type namedTypes map[string]*Schema

func (n namedTypes) parse(node any, namespace string, depth int) (*Schema, error) {
	if depth > maxDepth {
		return nil, ErrTooDeep
	}
	switch node := node.(type) {
	case string:
		return n.lookUp(node, namespace)
	case []any:
		return n.withMembers(&Schema{kind: kindUnion}, namespace, depth, node...)
	case map[string]any:
		name, _ := node["type"].(string)
		switch k := kindOf(name); k {
		case kindArray:
			return n.withMembers(&Schema{kind: k}, namespace, depth, node["items"])
		case kindMap:
			return n.withMembers(&Schema{kind: k}, namespace, depth, node["values"])
		case kindRecord, kindEnum, kindFixed:
			return n.define(k, node, namespace, depth)
		default:
			return n.parse(node["type"], namespace, depth+1)
		}
	default:
		return nil, fmt.Errorf("%v is not a type", node)
	}
}

func (n namedTypes) lookUp(name, namespace string) (*Schema, error) {
	switch k := kindOf(name); k {
	case kindNull, kindBoolean, kindInt, kindLong, kindFloat, kindDouble, kindBytes, kindString:
		return &Schema{kind: k}, nil
	default:
		for _, full := range []string{namespace + "." + name, name, "." + name} {
			if schema, ok := n[full]; ok {
				return schema, nil
			}
		}
		return nil, fmt.Errorf("type %.80q is not defined", name)
	}
}

func (n namedTypes) define(k kind, node map[string]any, namespace string, depth int) (*Schema, error) {
	name, _ := node["name"].(string)
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace, name = name[:dot], name[dot+1:]
	} else if own, ok := node["namespace"].(string); ok {
		namespace = own
	}
	if !legalName.MatchString(name) {
		return nil, fmt.Errorf("a type is named %.80q", name)
	}
	const maxNamespace = 1024 // it is copied into every name below it
	if len(namespace) > maxNamespace {
		return nil, fmt.Errorf("a namespace is longer than %d bytes", maxNamespace)
	}
	size, _ := node["size"].(float64)
	schema := &Schema{kind: k, size: int64(size)}
	n[namespace+"."+name] = schema

	fields, listed := node["fields"].([]any)
	if _, hasSymbols := node["symbols"].([]any); k == kindRecord && !listed || k == kindEnum && !hasSymbols {
		return nil, fmt.Errorf("type %.80q has no list of members", name)
	}
	types, taken := make([]any, len(fields)), map[string]bool{}
	for i, field := range fields {
		attributes, _ := field.(map[string]any)
		fieldName, _ := attributes["name"].(string)
		if !legalName.MatchString(fieldName) || taken[fieldName] {
			return nil, fmt.Errorf("the name %.80q of a field is illegal or repeated", fieldName)
		}
		taken[fieldName] = true
		schema.names, types[i] = append(schema.names, fieldName), attributes["type"]
	}
	return n.withMembers(schema, namespace, depth, types...)
}

func (n namedTypes) withMembers(schema *Schema, namespace string, depth int, nodes ...any) (*Schema, error) {
	for _, node := range nodes {
		member, err := n.parse(node, namespace, depth+1)
		if err != nil {
			return nil, err
		}
		schema.members = append(schema.members, member)
	}
	return schema, nil
}

package avroscan

// Value is the next value of the input. Call at most one of its methods, once;
// a value that is left alone is skipped. A null reads as the zero value or as
// an empty collection. After an error every value does, and Walk reports it.
type Value struct {
	in     *input
	schema *Schema
	depth  int
}

// Walk calls visit with the value that data encodes, which must fill data.
// Its errors match [hudi.ErrCorrupt].
func Walk(schema *Schema, data string, visit func(Value)) error {
	in := newInput(data, nil, 0)
	Value{in: in, schema: schema}.offer(visit)
	if in.remaining() > 0 {
		in.fail("%d bytes follow the value", in.remaining())
	}
	return in.err
}

// Fields visits the fields of a record.
func (v Value) Fields(visit func(name string, field Value)) {
	if record, ok := v.as(kindRecord, kindRecord); ok {
		// This is offer without its closure, which would cost a third of a large commit's time.
		v.in.steps -= int64(len(record.members))
		for i, may := 0, v.child(nil).step(); i < len(record.members) && may && v.in.err == nil; i++ {
			field, before := v.child(record.members[i]), v.in.remaining()
			if visit(record.names[i], field); v.in.remaining() == before {
				field.skip()
			}
		}
	}
}

// Items visits the items of an array.
func (v Value) Items(visit func(Value)) {
	if array, ok := v.as(kindArray, kindArray); ok {
		v.in.blocks(func() { v.child(array.members[0]).offer(visit) })
	}
}

// Entries visits the entries of a map.
func (v Value) Entries(visit func(key string, value Value)) {
	if entries, ok := v.as(kindMap, kindMap); ok {
		v.in.blocks(func() {
			key := v.in.take(v.in.long())
			v.child(entries.members[0]).offer(func(value Value) { visit(key, value) })
		})
	}
}

// Text returns a string or bytes as a part of the input, which it keeps in memory.
func (v Value) Text() string {
	if _, ok := v.as(kindString, kindBytes); ok {
		return v.in.take(v.in.long())
	}
	return ""
}

// Kept is Text, for a caller that decodes other formats too and needs the text to last.
func (v Value) Kept() string { return v.Text() }

// Long returns an int or a long.
func (v Value) Long() int64 {
	if _, ok := v.as(kindLong, kindInt); ok {
		return v.in.long()
	}
	return 0
}

// Bool returns a boolean.
func (v Value) Bool() bool {
	_, ok := v.as(kindBoolean, kindBoolean)
	return ok && v.in.take(1) == "\x01"
}

func (v Value) child(schema *Schema) Value {
	return Value{in: v.in, schema: schema, depth: v.depth + 1}
}

// offer lets visit read the value, and skips it if visit did not.
func (v Value) offer(visit func(Value)) {
	if !v.step() {
		return
	}
	before := v.in.remaining()
	if visit(v); v.in.remaining() == before {
		v.skip()
	}
}

// step reports whether the value may be read.
func (v Value) step() bool {
	if v.in.steps--; v.depth > maxDepth || v.in.steps < 0 {
		v.in.fail("its values nest deeper than %d, or are far more than its bytes", maxDepth)
	}
	return v.in.err == nil
}

// branch reads the index of a union and returns the type that follows.
func (v Value) branch() *Schema {
	if v.schema.kind != kindUnion {
		return v.schema
	}
	if in := v.in; in.at < len(in.data) { // nearly every index is one small byte
		if c := int(in.data[in.at]); c&0x81 == 0 && c>>1 < len(v.schema.members) {
			in.at++
			return v.schema.members[c>>1]
		}
	}
	index := v.in.long()
	if index < 0 || index >= int64(len(v.schema.members)) {
		v.in.fail("a union has no branch %d", index)
		return &Schema{kind: kindNull}
	}
	return v.schema.members[index]
}

func (v Value) as(want, alternative kind) (*Schema, bool) {
	schema := v.branch()
	if schema.kind != want && schema.kind != alternative && schema.kind != kindNull {
		v.in.fail("found %s where %s belongs", kindNames[schema.kind], kindNames[want])
	}
	return schema, v.in.err == nil && schema.kind != kindNull
}

func (v Value) skip() {
	v.schema = v.branch()
	switch v.schema.kind {
	case kindNull:
	case kindBoolean:
		v.in.take(1)
	case kindInt, kindLong, kindEnum:
		v.in.long()
	case kindFloat:
		v.in.take(4)
	case kindDouble:
		v.in.take(8)
	case kindFixed:
		v.in.take(v.schema.size)
	case kindBytes, kindString:
		v.in.take(v.in.long())
	case kindRecord:
		v.Fields(func(string, Value) {})
	case kindArray:
		v.Items(func(Value) {})
	case kindMap:
		v.Entries(func(string, Value) {})
	case kindUnion:
		v.in.fail("a union holds a union")
	}
}

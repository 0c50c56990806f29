package container

import (
	"fmt"
	"slices"
)

// Put adds an array to r, without copying it.
func Put[T Element](r *Record, name string, values ...T) {
	r.Fields = append(r.Fields, NewField(name, values))
}

// PutBool adds a truth value to r.
func PutBool(r *Record, name string, value bool) {
	var number uint8
	if value {
		number = 1
	}
	Put(r, name, number)
}

// PutPart adds a nested record to r.
func (r *Record) PutPart(name string, part *Record) {
	r.Fields = append(r.Fields, Field{Name: name, Kind: Part, Part: part})
}

// A Reader gets the fields of a record without copying them, even from a mapping.
// After a failure, which it shares with the readers of its parts, it gives zero values.
type Reader struct {
	record *Record
	err    *error
}

// NewReader returns a reader of r.
func NewReader(r *Record) *Reader { return &Reader{r, new(error)} }

// Fork returns a reader of the same record that shares no failures.
func (r *Reader) Fork() *Reader { return NewReader(r.record) }

// Type returns the record's type.
func (r *Reader) Type() string { return r.record.Type }

// Err returns the first failure.
func (r *Reader) Err() error { return *r.err }

// Require records an error that names the field, unless ok. It reports whether all is well so far.
func (r *Reader) Require(ok bool, name string) bool {
	if !ok && *r.err == nil {
		*r.err = r.record.Source.damage(fmt.Sprintf("field %q of %s is absent or inconsistent", name, r.record.Type))
	}
	return *r.err == nil
}

func (r *Reader) field(name string) Field {
	for _, f := range r.record.Fields {
		if f.Name == name {
			return f
		}
	}
	return Field{}
}

// Has reports whether the record has a field.
func (r *Reader) Has(name string) bool { return r.field(name).Name != "" }

// Len returns the length of an array, without reading it.
func (r *Reader) Len(name string) int {
	f := r.field(name)
	return len(f.Data) / max(kindSize[f.Kind], 1)
}

// Source returns the mapping that the arrays lie in, or nil.
func (r *Reader) Source() *Mapping { return r.record.Source }

// Part returns a reader of a nested record.
func (r *Reader) Part(name string) *Reader {
	part := r.field(name).Part
	if !r.Require(part != nil, name) {
		part = new(Record)
	}
	return &Reader{part, r.err}
}

// Check verifies a mapped field that will not be read, with what it nests.
func (r *Reader) Check(name string) error { return r.field(name).Check() }

// Lazy returns an array and, if it is mapped, the blocks to check before each use.
func Lazy[T Element](r *Reader, name string) ([]T, *Blocks) {
	f := r.field(name)
	values, ok := Values[T](f)
	if !r.Require(ok, name) {
		return nil, nil
	}
	return values, f.Blocks
}

// Slice returns an array that has been checked.
func Slice[T Element](r *Reader, name string) []T {
	if f := r.field(name); *r.err == nil {
		*r.err = f.Blocks.Check(0, len(f.Data))
	}
	values, _ := Lazy[T](r, name)
	return values
}

// Sized is Slice for an array that must have n values.
func Sized[T Element](r *Reader, name string, n int) []T {
	if values := Slice[T](r, name); r.Require(len(values) == n, name) {
		return values
	}
	return nil
}

// One returns a single number.
func One[T Element](r *Reader, name string) T {
	if values := Sized[T](r, name, 1); values != nil {
		return values[0]
	}
	return 0
}

// Bool returns what PutBool added.
func Bool(r *Reader, name string) bool { return One[uint8](r, name) != 0 }

// Within reports whether every value is at least lo and below hi.
func Within[T Element](values []T, lo, hi int) bool {
	for _, v := range values {
		if int64(v) < int64(lo) || int64(v) >= int64(hi) {
			return false
		}
	}
	return true
}

// Ascends reports whether offsets rise, not strictly, from 0 to end.
func Ascends[T Element](offsets []T, end int) bool {
	return len(offsets) > 0 && offsets[0] == 0 && int64(offsets[len(offsets)-1]) == int64(end) && slices.IsSorted(offsets)
}

//go:build unix || windows

package collection

import (
	"fmt"
	"slices"
	"time"

	"github.com/marginal/marginal"
)

// The limits of size. Anything past one is [marginal.ErrTooLarge].
const (
	MaxKeyBytes       = 1 << 10 // also of an attribute's name
	MaxAttributeBytes = 1 << 16 // of all the names and values of an item
	MaxPayloadBytes   = 1 << 26
	MaxAttributes     = 1 << 8  // names, in all the items that a collection has ever had
	MaxBatchBytes     = 1 << 29 // of the keys, vectors, attributes and payloads of one write
)

// An Item is what a collection keeps under a key.
type Item struct {
	Key        string // any bytes, but not empty
	Vector     []float32
	Attributes Attributes // to filter and group by
	Payload    []byte     // is only stored
}

// Attributes holds values by name. In a collection, all values under one name have one [Kind].
type Attributes map[string]Value

// A Kind is the type of an attribute.
type Kind uint8

// The kinds of attribute.
const (
	KindString Kind = iota + 1
	KindStrings
	KindInt
	KindTime
)

var kindNames = [...]string{KindString: "String", KindStrings: "Strings", KindInt: "Int", KindTime: "Time"}

func (k Kind) valid() bool { return k >= KindString && k <= KindTime }

// String returns the name of the function that makes a value of the kind.
func (k Kind) String() string {
	if !k.valid() {
		return fmt.Sprintf("Kind(%d)", uint8(k))
	}
	return kindNames[k]
}

// A Value is that of an attribute. The zero Value has no kind, and cannot be stored.
type Value struct {
	kind   Kind
	nanos  uint32 // of a time
	number int64  // an integer, or the seconds of a time
	text   string
	set    []string
}

// String returns a value that is one string.
func String(s string) Value { return Value{kind: KindString, text: s} }

// Strings returns a value that is a set of strings, such as tags. It may be empty.
func Strings(set ...string) Value {
	return Value{kind: KindStrings, set: slices.Compact(slices.Sorted(slices.Values(set)))}
}

// Int returns a value that is an integer.
func Int[N int | int64](n N) Value { return Value{kind: KindInt, number: int64(n)} }

// Time returns a value that is an instant, of any year, to the nanosecond. The time zone is not kept.
func Time(t time.Time) Value {
	return Value{kind: KindTime, number: t.Unix(), nanos: uint32(t.Nanosecond())}
}

// Kind returns the value's type, which is 0 for an attribute that an item lacks.
func (v Value) Kind() Kind { return v.kind }

// String returns the string. A value of another kind is formatted, and the zero Value is "".
func (v Value) String() string {
	switch v.kind {
	case KindStrings:
		return fmt.Sprint(v.set)
	case KindInt:
		return fmt.Sprint(v.number)
	case KindTime:
		return v.Time().Format(time.RFC3339Nano)
	}
	return v.text
}

// Strings returns a sorted copy of the set, or nil for another kind.
func (v Value) Strings() []string { return slices.Clone(v.set) }

// Int returns the integer, or 0 for another kind.
func (v Value) Int() int64 {
	if v.kind != KindInt {
		return 0
	}
	return v.number
}

// Time returns the instant in UTC, or the zero time for another kind.
func (v Value) Time() time.Time {
	if v.kind != KindTime {
		return time.Time{}
	}
	return time.Unix(v.number, int64(v.nanos)).UTC()
}

// size returns the bytes that count towards MaxAttributeBytes.
func (v Value) size() int {
	if v.kind == KindInt || v.kind == KindTime {
		return 8
	}
	size := len(v.text)
	for _, s := range v.set {
		size += len(s)
	}
	return size
}

// checkName reports a key, or the name of an attribute, that cannot be stored.
func checkName(what, name string) error {
	switch {
	case name == "":
		return fmt.Errorf("%w: %s is empty", marginal.ErrValue, what)
	case len(name) > MaxKeyBytes:
		return fmt.Errorf("%w: %s has %d bytes, and the limit is %d", marginal.ErrTooLarge, what, len(name), MaxKeyBytes)
	}
	return nil
}

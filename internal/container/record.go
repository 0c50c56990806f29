// Package container reads and writes the file that holds a model or an index.
// docs/format.md specifies it.
//
// A file is a header, a directory and the arrays. The directory is a tree of [Record]
// values with named fields, and has a CRC-32C for each block of each array. Arrays are
// aligned, so that a mapped file is used in place. [Read] verifies every block at once;
// [Map] reads only the directory, and [Blocks] verifies each block on first use.
package container

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// A Record is one stored object: its type and its named fields.
type Record struct {
	Type   string
	Fields []Field
	Source *Mapping // if not nil, arrays of the record and its parts may lie in it
}

// A Field is an array of numbers or a nested record.
type Field struct {
	Name   string
	Kind   Kind
	Data   []byte  // little-endian elements, aligned for their type
	Part   *Record // if Kind is Part
	Blocks *Blocks // if Data is mapped, and so not yet checked
	Finite bool    // Data is known to be float32 values with no NaN or infinity

	// An array that is only to be written may come in pieces, of this many bytes in all.
	pieces Pieces[byte]
	size   int64
}

// Kind is what a field holds. The values are part of the format.
type Kind uint8

// The kinds of field.
const (
	Part Kind = iota
	Int8
	Uint8
	Int32
	Uint32
	Int64
	Uint64
	Float32
	Float64
	Uint16
	kinds
)

var kindSize = [kinds]int{Int8: 1, Uint8: 1, Int32: 4, Uint32: 4, Int64: 8, Uint64: 8, Float32: 4, Float64: 8, Uint16: 2}

// Element is the types of array that a field can hold. An int is stored as an int64.
type Element interface {
	int | int8 | uint8 | uint16 | int32 | uint32 | int64 | uint64 | float32 | float64
}

func kindOf[T Element]() Kind {
	switch any(T(0)).(type) {
	case int8:
		return Int8
	case uint8:
		return Uint8
	case uint16:
		return Uint16
	case int32:
		return Int32
	case uint32:
		return Uint32
	case uint64:
		return Uint64
	case float32:
		return Float32
	case float64:
		return Float64
	}
	return Int64
}

// NewField returns the field that holds values. It may share their memory.
func NewField[T Element](name string, values []T) Field {
	kind := kindOf[T]()
	if int(unsafe.Sizeof(T(0))) != kindSize[kind] { // a 32-bit int
		return NewField(name, convert[int64](values))
	}
	data := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*kindSize[kind])
	return Field{Name: name, Kind: kind, Data: swapIfBigEndian(data, kindSize[kind])}
}

// Values returns the array in f, or false if it is of another kind or does not
// fit in T. It may share f's memory.
func Values[T Element](f Field) ([]T, bool) {
	if f.Kind != kindOf[T]() {
		return nil, false
	}
	if len(f.Data) == 0 {
		return nil, true
	}
	size := kindSize[f.Kind]
	if int(unsafe.Sizeof(T(0))) != size { // a 32-bit int
		wide, _ := Values[int64](f)
		values := convert[T](wide)
		return values, slices.Equal(convert[int64](values), wide)
	}
	data := swapIfBigEndian(f.Data, size)
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), len(data)/size), true
}

func convert[To, From Element](from []From) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}

func swapIfBigEndian(data []byte, size int) []byte {
	if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		return data
	}
	swapped := alignedBytes(len(data))
	copy(swapped, data)
	for element := range slices.Chunk(swapped, size) {
		slices.Reverse(element)
	}
	return swapped
}

// alignedBytes returns n zero bytes that are aligned for every Element.
func alignedBytes(n int) []byte {
	words := make([]uint64, (n+7)/8)
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), n)
}

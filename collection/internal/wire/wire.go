// Package wire reads and writes the varints, strings and arrays of a collection's records.
package wire

import (
	"encoding/binary"
	"errors"

	"github.com/marginal/marginal/internal/container"
)

// ErrMalformed means that a record does not have its layout.
var ErrMalformed = errors.New("a record is malformed")

// AppendCounts appends numbers that are not negative, as unsigned varints.
func AppendCounts[N ~int | ~int64 | ~uint8](dst []byte, counts ...N) []byte {
	for _, n := range counts {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	return dst
}

// AppendBytes appends the length of s, and s.
func AppendBytes[S string | []byte](dst []byte, s S) []byte {
	return append(AppendCounts(dst, len(s)), s...)
}

// A Number has a fixed size.
type Number interface {
	uint16 | uint32 | uint64 | int64 | float32
}

// AppendArray appends the number of values, and the values in little-endian order.
func AppendArray[N Number](dst []byte, values []N) []byte {
	return append(AppendCounts(dst, len(values)), container.NewField("", values).Data...)
}

// A Reader takes values off the front of a record. After a failure it returns zeros.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a reader of record.
func NewReader(record []byte) Reader { return Reader{rest: record} }

// Require makes the reader fail unless ok.
func (r *Reader) Require(ok bool) {
	if !ok {
		r.rest, r.failed = nil, true
	}
}

// More reports whether bytes are left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Rest returns the bytes that are left.
func (r *Reader) Rest() []byte { return r.rest }

// End returns [ErrMalformed] if the reader has failed or bytes are left.
func (r *Reader) End() error {
	if r.failed || r.More() {
		return ErrMalformed
	}
	return nil
}

// Count reads an unsigned varint.
func (r *Reader) Count() int64 {
	v, n := binary.Uvarint(r.rest)
	if r.Require(n > 0 && int64(v) >= 0); r.failed {
		return 0
	}
	r.rest = r.rest[n:]
	return int64(v)
}

// Signed reads a signed varint.
func (r *Reader) Signed() int64 {
	v, n := binary.Varint(r.rest)
	if r.Require(n > 0); r.failed {
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Len reads the number of some things that follow, each of at least size bytes.
func (r *Reader) Len(size int) int {
	n := r.Count()
	if r.Require(n <= int64(len(r.rest)/size)); r.failed {
		return 0
	}
	return int(n)
}

// Bytes reads what [AppendBytes] wrote, without copying it.
func (r *Reader) Bytes() []byte {
	n := r.Len(1)
	s := r.rest[:n:n]
	r.rest = r.rest[n:]
	return s
}

// Array reads a copy of what [AppendArray] wrote.
func Array[N Number](r *Reader) []N {
	values := make([]N, r.Len(binary.Size(N(0))))
	n, err := binary.Decode(r.rest, binary.LittleEndian, values)
	r.rest = r.rest[n:]
	r.Require(err == nil)
	return values
}

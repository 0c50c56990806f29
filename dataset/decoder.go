package dataset

import (
	"fmt"
	"io"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
	"github.com/marginal/marginal/internal/simd"
)

// A purpose says what becomes of a number that the result cannot hold as it is.
type purpose bool

const (
	asArray    purpose = false // it is an error
	asFeatures purpose = true  // a float is rounded to float32, and must then be finite
)

// A decoder reads a file's elements as values of type T.
type decoder[T Number] struct {
	r       io.Reader
	element element
	purpose purpose
	convert converter[T]       // nil if the elements are of type T
	place   func(i int) string // names the file's element i in an error
	present int                // how many elements r is known to hold
	done    int                // how many have been read
	scratch []uint64
}

// newDecoder returns a decoder of r, which is known to hold size bytes.
func newDecoder[T Number](r io.Reader, size int, e element, p purpose, place func(int) string) *decoder[T] {
	d := &decoder[T]{r: r, element: e, purpose: p, place: place, present: size / e.size}
	if own := elementOf[T](); own.kind != e.kind || own.size != e.size {
		d.convert = converterFor[T](e)
	}
	return d
}

// holds reports whether n more elements are known to be there.
func (d *decoder[T]) holds(n int) bool { return n <= d.present-d.done }

// read returns the next n values. Unless they are known to be there, it allocates for
// all n only once n/8 have arrived. So a false header costs little memory, and a true
// one a seventh more than the result.
func (d *decoder[T]) read(n int) ([]T, error) {
	var first []T
	if !d.holds(n) && n > chunkBytes/8 {
		var err error
		if first, err = d.read(n / 8); err != nil {
			return nil, err
		}
	}
	values := make([]T, n)
	return values, d.fill(values[copy(values, first):])
}

func (d *decoder[T]) fill(dst []T) error {
	for len(dst) > 0 {
		n := min(len(dst), chunkBytes/d.element.size)
		if err := d.fillChunk(dst[:n]); err != nil {
			return err
		}
		d.done += n
		dst = dst[n:]
	}
	return nil
}

func (d *decoder[T]) fillChunk(dst []T) error {
	raw := view[byte](dst)
	if d.convert != nil {
		size := len(dst) * d.element.size
		if 8*len(d.scratch) < size {
			d.scratch = make([]uint64, (size+7)/8)
		}
		raw = view[byte](d.scratch)[:size]
	}
	if n, err := io.ReadFull(d.r, raw); err != nil {
		return parse.Cut(err, "at "+d.place(d.done+n/d.element.size))
	}
	d.element.reorder(raw)
	if d.convert != nil {
		longInteger := d.element.kind != 'f' && d.element.size > 2 // perhaps an ID
		if i := d.convert(dst, raw, d.purpose == asArray || longInteger); i >= 0 {
			return fmt.Errorf("%w: %s is %v, which %T cannot hold exactly; read an Array of a type that can, or save floats to have them rounded",
				marginal.ErrValue, d.place(d.done+i), d.quote(raw, i), dst[i])
		}
	}
	if d.purpose == asFeatures && d.element.kind == 'f' {
		if i := simd.FirstNonFinite(view[float32](dst)); i >= 0 {
			return fmt.Errorf("%w: %s is %v as a float32", marginal.ErrNotFinite, d.place(d.done+i), dst[i])
		}
	}
	return nil
}

// quote returns element i of raw for a message.
func (d *decoder[T]) quote(raw []byte, i int) string {
	raw = raw[i*d.element.size:]
	switch d.element.kind {
	case 'f':
		return quoteAs[float64](d.element, raw)
	case 'i':
		return quoteAs[int64](d.element, raw)
	}
	return quoteAs[uint64](d.element, raw)
}

func quoteAs[T Number](e element, raw []byte) string {
	var v [1]T
	converterFor[T](e)(v[:], raw, false)
	return fmt.Sprint(v[0])
}

package marginal

import "fmt"

// The inputs and targets of this package are Storable, so that a model which
// keeps rows, such as neighbours or support vectors, can nest them.

const modulePath = "github.com/marginal/marginal"

func init() {
	Register(Dense{}.StoredType(), func(d *Decoder) (Dense, error) {
		x := Dense{Dim: Get[int](d, "dim"), Data: GetSlice[float32](d, "data")}
		if d.fields["data"].Finite {
			return x, x.validateShape()
		}
		return x, x.Validate()
	})
	Register(Sparse{}.StoredType(), func(d *Decoder) (Sparse, error) {
		x := Sparse{
			Dim: Get[int](d, "dim"), Offsets: GetSlice[int](d, "offsets"),
			Columns: GetSlice[int32](d, "columns"), Values: GetSlice[float32](d, "values"),
		}
		return x, x.Validate()
	})
	Register(Classes{}.StoredType(), func(d *Decoder) (Classes, error) {
		y := Classes{Labels: GetLabels(d, "labels"), Index: GetSlice[int](d, "index")}
		return y, y.Validate()
	})
	Register(Tags{}.StoredType(), func(d *Decoder) (Tags, error) {
		y := Tags{Labels: GetLabels(d, "labels"), Marks: convertMarks[Mark](GetSlice[int8](d, "marks"))}
		return y, y.Validate()
	})
	Register(Values{}.StoredType(), func(d *Decoder) (Values, error) {
		y := Values(GetSlice[float64](d, "values"))
		return y, y.Validate()
	})
}

// StoredType implements [Storable].
func (Dense) StoredType() string { return modulePath + ".Dense" }

// Encode implements [Storable].
func (x Dense) Encode(e *Encoder) {
	e.check(x.Validate())
	Put(e, "dim", x.Dim)
	Put(e, "data", x.Data...)
}

// StoredType implements [Storable].
func (Sparse) StoredType() string { return modulePath + ".Sparse" }

// Encode implements [Storable].
func (x Sparse) Encode(e *Encoder) {
	if e.check(x.Validate()); e.err != nil {
		return
	}
	// A slice of a larger input must not carry the other rows into the file.
	offsets := make([]int, x.Len()+1)
	var lo int
	if x.Len() > 0 {
		lo = x.Offsets[0]
		for i, offset := range x.Offsets {
			offsets[i] = offset - lo
		}
	}
	hi := lo + offsets[x.Len()]
	Put(e, "dim", x.Dim)
	Put(e, "offsets", offsets...)
	Put(e, "columns", x.Columns[lo:hi]...)
	Put(e, "values", x.Values[lo:hi]...)
}

// StoredType implements [Storable].
func (Classes) StoredType() string { return modulePath + ".Classes" }

// Encode implements [Storable].
func (y Classes) Encode(e *Encoder) {
	e.check(y.Validate())
	PutLabels(e, "labels", y.Labels)
	Put(e, "index", y.Index...)
}

// StoredType implements [Storable].
func (Tags) StoredType() string { return modulePath + ".Tags" }

// Encode implements [Storable].
func (y Tags) Encode(e *Encoder) {
	e.check(y.Validate())
	PutLabels(e, "labels", y.Labels)
	Put(e, "marks", convertMarks[int8](y.Marks)...)
}

// StoredType implements [Storable].
func (Values) StoredType() string { return modulePath + ".Values" }

// Encode implements [Storable].
func (y Values) Encode(e *Encoder) {
	e.check(y.Validate())
	Put(e, "values", y...)
}

// check refuses to save what could not be loaded again.
func (e *Encoder) check(err error) {
	if err != nil {
		e.Fail(fmt.Errorf("%s: %w", e.record.Type, err))
	}
}

func convertMarks[To, From ~int8](from []From) []To {
	to := make([]To, len(from))
	for i, mark := range from {
		to[i] = To(mark)
	}
	return to
}

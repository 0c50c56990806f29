package gram

import (
	"fmt"
	"math"
	"reflect"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// Kernel is kernel.Kernel, whose package imports this one.
type Kernel interface {
	Eval(a, b []float32) float64
}

// A Pairing reduces two rows to one number.
type Pairing int

// The pairings of rows a and b.
const (
	Dot          Pairing = iota // Σ a·b
	Distance                    // Σ (a − b)²
	ChiSquared                  // Σ (a − b)² / (a + b)
	Intersection                // Σ min(a, b)
	Lookup                      // the entry of a that belongs to training item b
	Custom                      // a user's Eval
)

// A Curve maps the value v of a pairing to that of the kernel.
type Curve int

// The curves.
const (
	Identity Curve = iota
	Exp            // exp(−Gamma·v)
	Power          // (Gamma·v + Offset)^Degree
	Tanh           // tanh(Gamma·v + Offset)
)

// A Func is a kernel with absolute settings. It can be a map key, but only
// [Func.Equal] sees that two calls of [Of] had the same user's kernel.
type Func struct {
	Pairing       Pairing
	Curve         Curve
	Gamma, Offset float64
	Degree        int

	custom *Kernel
}

// Builtin describes the kernels of package kernel, which sets it. It keeps this
// package's types out of that one's API.
var Builtin func(Kernel) (Func, bool)

// Of returns the Func of a kernel that kernel.Resolve returned, or that was loaded.
func Of(k Kernel) Func {
	if Builtin != nil {
		if f, ok := Builtin(k); ok {
			return f
		}
	}
	return Func{Pairing: Custom, custom: &k}
}

// Equal reports whether f and g are known to be the same function.
func (f Func) Equal(g Func) bool { return f == g || reflect.DeepEqual(f, g) }

// Base returns f without its curve. The values of the base are accurate enough for any Gamma.
func (f Func) Base() Func { return Func{Pairing: f.Pairing, custom: f.custom} }

// Finish sets dst to the values of f, given those of its base. dst may be base.
// A value that overflows is an error.
func (f Func) Finish(dst, base []float32) error {
	dst = dst[:len(base)]
	switch f.Curve {
	case Exp:
		simd.Exp(dst, base, float32(-f.Gamma))
		return nil
	case Power:
		simd.AffinePower(dst, base, float32(f.Gamma), float32(f.Offset), f.Degree)
	case Tanh:
		if err := checkFinite(base); err != nil {
			return err
		}
		simd.AffinePower(dst, base, float32(f.Gamma), float32(f.Offset), 1)
		simd.Tanh(dst)
		return nil
	default:
		if len(base) > 0 && &dst[0] != &base[0] {
			copy(dst, base)
		}
		if f.Pairing == Distance || f.Pairing == ChiSquared {
			return nil // An infinite distance is a kernel value of 0.
		}
	}
	return checkFinite(dst)
}

func checkFinite(values []float32) error {
	if j := simd.FirstNonFinite(values); j >= 0 {
		return fmt.Errorf("%w: a kernel value is %g in float32; scale the features", marginal.ErrNotFinite, values[j])
	}
	return nil
}

// Eval returns the value of f on dense rows of one length, in float64.
func (f Func) Eval(a, b []float32) float64 { return f.Curved(f.pair(a, b)) }

// Curved returns the value of f where its pairing is v.
func (f Func) Curved(v float64) float64 {
	switch f.Curve {
	case Exp:
		return math.Exp(-f.Gamma * v)
	case Power:
		return math.Pow(f.Gamma*v+f.Offset, float64(f.Degree))
	case Tanh:
		return math.Tanh(f.Gamma*v + f.Offset)
	}
	return v
}

func (f Func) pair(a, b []float32) float64 {
	switch f.Pairing {
	case Dot, Lookup:
		return simd.Dot64(a, b)
	case Distance:
		return simd.SquaredDistance64(a, b)
	case Custom:
		return (*f.custom).Eval(a, b)
	}
	if len(a) != len(b) {
		panic("kernel: rows of different lengths")
	}
	var sum float64
	for k, v := range a {
		sum += f.Pairing.Term(float64(v), float64(b[k]))
	}
	return sum
}

// Term returns what one feature adds to a built-in pairing.
func (p Pairing) Term(a, b float64) float64 {
	switch p {
	case Distance:
		return (a - b) * (a - b)
	case ChiSquared:
		if a+b == 0 {
			return 0
		}
		return (a - b) * (a - b) / (a + b)
	case Intersection:
		return min(a, b)
	}
	return a * b
}

// Diagonal sets dst[i] to the value of f between row rows[i] of x and itself.
// Nil rows are all of them.
func (f Func) Diagonal(dst []float32, x Rows, rows []int) error {
	dst = dst[:x.count(rows)]
	var s Scratch
	for i := range dst {
		r := pick(rows, i)
		switch {
		case f.Pairing == Distance || f.Pairing == ChiSquared:
			dst[i] = 0
		case f.Pairing == Lookup:
			dst[i] = x.dense.Row(x.item(r))[x.item(r)]
		case f.Pairing == Custom || !x.isSparse:
			row := x.denseRow(r, &s.left)
			dst[i] = float32(f.pair(row, row))
		default:
			_, values := x.sparse.Row(r)
			dst[i] = float32(f.pair(values, values))
		}
	}
	return f.Finish(dst, dst)
}

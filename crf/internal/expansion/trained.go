package expansion

import (
	"context"
	"errors"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/kernel"
)

// A Trained scores label y at x by Σ α[i][y]·k(xᵢ, x), over its support nodes. It is safe for concurrent use.
type Trained struct {
	kernel       kernel.Kernel
	support      marginal.Input
	Coefficients []float32 // of each label, for each support node
	Labels       int

	f       gram.Func
	columns *gram.Columns
	packed  packedCoefficients
}

func newTrained(k kernel.Kernel, support marginal.Input, coefficients []float32, labels int) (*Trained, error) {
	e := &Trained{kernel: k, support: support, Coefficients: coefficients, Labels: labels, f: gram.Of(k)}
	rows, err := e.f.SupportRows(support)
	if err != nil {
		return nil, fmt.Errorf("crf: %w", err)
	}
	e.columns = e.f.Columns(rows, nil)
	e.packed.set(coefficients, labels)
	return e, nil
}

// AddScores adds to dst the scores of the rows of x from first on.
func (e *Trained) AddScores(ctx context.Context, dst []float32, x marginal.Input, first int) error {
	rows, first, err := e.read(x, first, first+len(dst)/e.Labels)
	if err != nil {
		return fmt.Errorf("crf: %w", err)
	}
	matrix := matrix{rows: rows, columns: e.columns}
	return matrix.addProduct(ctx, dst, e.Labels, first, e.packed)
}

// read returns rows that have those of x from lo up to hi, starting at first. It leaves out the
// others where it can, since some kernels check every value that they are given.
func (e *Trained) read(x marginal.Input, lo, hi int) (rows gram.Rows, first int, err error) {
	switch part := x.(type) {
	case marginal.Dense:
		rows, err = e.f.Rows(part.Slice(lo, hi))
	case marginal.Sparse:
		rows, err = e.f.Rows(part.Slice(lo, hi))
	default:
		rows, err = e.f.Rows(x)
		first = lo
	}
	if err != nil {
		_, err = e.f.Rows(x) // which numbers the row as the caller does
		return rows, 0, err
	}
	return rows, first, e.columns.Check(rows)
}

// Put adds the sum to the fields of its owner.
func (e *Trained) Put(enc *marginal.Encoder) {
	marginal.PutPart(enc, "kernel", e.kernel)
	marginal.PutPart(enc, "support", e.support)
	marginal.Put(enc, "coefficients", e.Coefficients...)
	marginal.Put(enc, "labels", e.Labels)
}

// Get reads the fields that Put wrote, and checks them.
func Get(d *marginal.Decoder) (*Trained, error) {
	k, support := marginal.GetPart[kernel.Kernel](d, "kernel"), marginal.GetPart[marginal.Input](d, "support")
	coefficients, labels := marginal.GetSlice[float32](d, "coefficients"), marginal.Get[int](d, "labels")
	if err := d.Err(); err != nil {
		return nil, err
	}
	if labels > 0 && len(coefficients)%labels == 0 && len(coefficients)/labels == support.Len() && simd.FirstNonFinite(coefficients) < 0 {
		if e, err := newTrained(k, support, coefficients, labels); err == nil {
			return e, nil
		}
	}
	return nil, errors.New("the kernel, the support and the coefficients do not fit together")
}

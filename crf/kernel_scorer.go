package crf

import (
	"context"
	"fmt"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/kernel"
)

func init() { marginal.Register((*expansion)(nil).StoredType(), decodeExpansion) }

// An expansion is the [Scorer] of a [Kernel] potential.
type expansion struct {
	kernel       kernel.Kernel
	support      marginal.Input
	coefficients []float32 // of each label, for each support node
	labels       int
	rest         Scorer // the biases and the edges

	f       gram.Func
	columns *gram.Columns
	packed  packedCoefficients
}

func newExpansion(k kernel.Kernel, support marginal.Input, coefficients []float32, labels int, rest Scorer) (*expansion, error) {
	e := &expansion{kernel: k, support: support, coefficients: coefficients, labels: labels, rest: rest, f: gram.Of(k)}
	rows, err := e.f.SupportRows(support)
	if err != nil {
		return nil, fmt.Errorf("crf: %w", err)
	}
	e.columns = e.f.Columns(rows, nil)
	e.packed.set(coefficients, labels)
	return e, nil
}

// PerEdge implements [Scorer].
func (e *expansion) PerEdge() bool { return e.rest.PerEdge() }

// Score implements [Scorer].
func (e *expansion) Score(ctx context.Context, x Graphs, graphs []int, scores *Tables) error {
	if scores.Labels != e.labels {
		return fmt.Errorf("crf: %w: tables of %d labels, want %d", marginal.ErrShape, scores.Labels, e.labels)
	}
	bare, zeros := x, emptyOffsets.Get().(*[]int)
	defer emptyOffsets.Put(zeros)
	*zeros = array.Resize(*zeros, x.Len()+1)
	bare.nodes = marginal.Sparse{Offsets: *zeros}
	if err := e.rest.Score(ctx, bare, graphs, scores); err != nil {
		return err
	}
	for first, dst := range nodeRuns(scores, x.Bounds(), graphs) {
		rows, first, err := e.read(x.Nodes(), first, first+len(dst)/e.labels)
		if err != nil {
			return fmt.Errorf("crf: %w", err)
		}
		matrix := kernelMatrix{rows: rows, columns: e.columns}
		if err := matrix.addProduct(ctx, dst, e.labels, first, e.packed); err != nil {
			return err
		}
	}
	return nil
}

// emptyOffsets holds zeros, which make rows without features.
var emptyOffsets = sync.Pool{New: func() any { return new([]int) }}

// read returns rows that have those of x from lo up to hi, starting at first. It leaves out the
// others where it can, since some kernels check every value that they are given.
func (e *expansion) read(x marginal.Input, lo, hi int) (rows gram.Rows, first int, err error) {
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

// StoredType implements [marginal.Storable].
func (*expansion) StoredType() string { return storedPrefix + "Kernel" }

// Encode implements [marginal.Storable].
func (e *expansion) Encode(enc *marginal.Encoder) {
	marginal.PutPart(enc, "kernel", e.kernel)
	marginal.PutPart(enc, "support", e.support)
	marginal.Put(enc, "coefficients", e.coefficients...)
	marginal.Put(enc, "labels", e.labels)
	marginal.PutPart(enc, "rest", e.rest)
}

func decodeExpansion(d *marginal.Decoder) (*expansion, error) {
	k, support := marginal.GetPart[kernel.Kernel](d, "kernel"), marginal.GetPart[marginal.Input](d, "support")
	coefficients, labels := marginal.GetSlice[float32](d, "coefficients"), marginal.Get[int](d, "labels")
	rest := marginal.GetPart[Scorer](d, "rest")
	if err := d.Err(); err != nil {
		return nil, err
	}
	if labels > 0 && len(coefficients)%labels == 0 && len(coefficients)/labels == support.Len() && simd.FirstNonFinite(coefficients) < 0 {
		if e, err := newExpansion(k, support, coefficients, labels, rest); err == nil {
			return e, nil
		}
	}
	return nil, errInconsistent
}

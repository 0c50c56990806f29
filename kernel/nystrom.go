package kernel

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
)

const maxLandmarks = 8192

// Nystrom learns a map z with z(a)·z(b) ≈ k(a, b), for any positive semi-definite
// kernel. It draws landmarks from the training rows, in proportion to their
// weights, and the product is exact whenever a or b is one of them.
//
// With m landmarks, learning takes about m³/2 multiply-adds, and a row m kernel
// values and m² multiply-adds.
type Nystrom struct {
	Kernel Kernel // nil means RBF{}
	// Components is the number of landmarks to draw, at most 8,192; 0 means 512.
	// The map has fewer if there are fewer rows, or if some add nothing to the rest.
	Components int
	Seed       uint64
}

// Fit returns the map for data.
func (n Nystrom) Fit(ctx context.Context, data marginal.Dataset) (*NystromMap, error) {
	m, err := n.fit(ctx, data)
	return m, named(err)
}

// Learn implements [marginal.Step].
func (n Nystrom) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return asTransformer(n.Fit(ctx, data))
}

func (n Nystrom) fit(ctx context.Context, data marginal.Dataset) (*NystromMap, error) {
	if err := checkComponents(n.Components); err != nil {
		return nil, err
	}
	if n.Components > maxLandmarks {
		return nil, fmt.Errorf("%w: Components is %d, want at most %d", marginal.ErrTooLarge, n.Components, maxLandmarks)
	}
	k, x, err := trainingRows(ctx, n.Kernel, data)
	if err != nil {
		return nil, err
	}
	drawn := draw(data, cmp.Or(n.Components, 512), n.Seed)
	among := marginal.Dense{Data: make([]float32, len(drawn)*len(drawn)), Dim: len(drawn)}
	if err := gram.Of(k).Columns(x, drawn).Symmetric(ctx, among.Data, among.Dim); err != nil {
		return nil, err
	}
	kept, factor, err := cholesky(ctx, among)
	if err != nil {
		return nil, err
	}
	if len(kept) == 0 {
		return nil, fmt.Errorf("%w: no landmark has a kernel value above 0 with itself", marginal.ErrValue)
	}
	inverse, err := invertLower(ctx, factor)
	if err != nil {
		return nil, err
	}
	for i, at := range kept {
		kept[i] = drawn[at]
	}
	return newNystromMap(k, x.Support(kept), inverse)
}

// draw samples up to count rows by weight, without replacement. Each row gets an exponential
// random key whose rate is its weight, and the least keys win (Efraimidis and Spirakis, 2006).
func draw(data marginal.Dataset, count int, seed uint64) []int {
	var least array.Heap[float64, int] // by negated key
	source := rand.New(rand.NewPCG(seed, 0))
	for row := range data.Len() {
		if w := data.Weight(row); w > 0 {
			if key := -source.ExpFloat64() / w; len(least) < count || key > least[0].Key {
				if least.Push(key, row); len(least) > count {
					least.Pop()
				}
			}
		}
	}
	rows := make([]int, len(least))
	for i := range rows {
		_, rows[len(rows)-1-i] = least.Pop()
	}
	return rows
}

// A NystromMap is z(x) = L⁻¹·k(landmarks, x), where LLᵀ is the kernel matrix of
// the landmarks. It can be saved if its kernel can.
type NystromMap struct {
	kernel    Kernel
	landmarks marginal.Input
	inverse   marginal.Dense
	rows      rowMap
}

func newNystromMap(k Kernel, landmarks marginal.Input, inverse marginal.Dense) (*NystromMap, error) {
	f, n := gram.Of(k), inverse.Dim
	vectors, err := f.SupportRows(landmarks)
	if err != nil {
		return nil, err
	}
	if n == 0 || vectors.Len() != n || inverse.Len() != n {
		return nil, fmt.Errorf("%w: %d landmarks and a matrix of %d × %d", marginal.ErrShape, vectors.Len(), inverse.Len(), n)
	}
	if err := inverse.Validate(); err != nil {
		return nil, err
	}
	// Each band of components needs the landmarks only up to its own last one.
	const band = 128
	columns, bands := f.Columns(vectors, nil), make([]simd.Packed, (n+band-1)/band)
	for b := range bands {
		end := min((b+1)*band, n)
		bands[b].PackRows(inverse.Data[b*band*n:], end-b*band, end, n)
	}
	fill := func(dst marginal.Dense, x gram.Rows, lo int, w *workspace) error {
		values := w.floats(len(dst.Data))
		if err := columns.Range(values, n, x, lo, lo+dst.Len(), 0, n, &w.gram); err != nil {
			return err
		}
		for b := range bands {
			simd.MulPacked(dst.Data[b*band:], n, values, n, dst.Len(), &bands[b])
		}
		return nil
	}
	return &NystromMap{k, landmarks, inverse, rowMap{f, vectors.Dim(), n, n * (n + columns.Cost()), fill}}, nil
}

// Kernel returns the kernel, with the absolute settings that the data gave it.
func (m *NystromMap) Kernel() Kernel { return m.kernel }

// Components returns the number of features in a mapped row.
func (m *NystromMap) Components() int { return m.rows.out }

// Transform maps dense or sparse rows to dense ones.
func (m *NystromMap) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return m.rows.transform(ctx, x)
}

// AppendRow appends to dst what Transform gives to row. It does not allocate if dst has room.
func (m *NystromMap) AppendRow(dst, row []float32) ([]float32, error) {
	return m.rows.appendRow(dst, row)
}

// StoredType implements [marginal.Storable].
func (*NystromMap) StoredType() string { return storedPrefix + "NystromMap" }

// Encode implements [marginal.Storable].
func (m *NystromMap) Encode(e *marginal.Encoder) {
	marginal.PutPart(e, "kernel", m.kernel)
	marginal.PutPart(e, "landmarks", m.landmarks)
	marginal.PutPart(e, "inverse", m.inverse)
}

func init() {
	marginal.Register((*NystromMap)(nil).StoredType(), func(d *marginal.Decoder) (*NystromMap, error) {
		k, landmarks := marginal.GetPart[Kernel](d, "kernel"), marginal.GetPart[marginal.Input](d, "landmarks")
		inverse := marginal.GetPart[marginal.Dense](d, "inverse")
		if err := d.Err(); err != nil {
			return nil, err
		}
		return newNystromMap(k, landmarks, inverse)
	})
}

package kernel

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// maxFrequencyValues bounds the frequencies to 1 GiB.
const maxFrequencyValues = 1 << 28

// Fourier learns a map z with z(a)·z(b) ≈ k(a, b) for the RBF kernel: the cosines
// and sines of random projections. The error is about 1/√Components. [Nystrom]
// usually needs fewer components, but each of these costs less.
//
// Features × Components may be at most 2²⁹.
type Fourier struct {
	Kernel     RBF
	Components int // 0 means 1,024
	Seed       uint64
}

// Fit returns the map for data.
func (f Fourier) Fit(ctx context.Context, data marginal.Dataset) (*FourierMap, error) {
	m, err := f.fit(ctx, data)
	return m, named(err)
}

// Learn implements [marginal.Step].
func (f Fourier) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return asTransformer(f.Fit(ctx, data))
}

func (f Fourier) fit(ctx context.Context, data marginal.Dataset) (*FourierMap, error) {
	if err := checkComponents(f.Components); err != nil {
		return nil, err
	}
	k, x, err := trainingRows(ctx, f.Kernel, data)
	if err != nil {
		return nil, err
	}
	components := cmp.Or(f.Components, 1024)
	count := components - components/2
	if x.Dim() > maxFrequencyValues/count {
		return nil, fmt.Errorf("%w: %d components of %d features; use fewer, or Nystrom", marginal.ErrTooLarge, components, x.Dim())
	}
	// The kernel is the Fourier transform of a Gaussian of variance 2·Gamma.
	deviation := math.Sqrt(2*k.(RBF).Gamma) / (2 * math.Pi)
	frequencies := marginal.Dense{Data: make([]float32, x.Dim()*count), Dim: count}
	const grain = 1 << 16
	if err := work.Ranges(ctx, len(frequencies.Data), grain, func(lo, hi int) error {
		source := rand.New(rand.NewPCG(f.Seed, uint64(lo)))
		for at := lo; at < hi; at++ {
			frequencies.Data[at] = float32(deviation * source.NormFloat64())
		}
		return nil
	}); err != nil {
		return nil, err
	}
	centre := meanRow(ctx, data, x.Dim())
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return newFourierMap(k.(RBF), components, centre, frequencies)
}

// meanRow returns the weighted mean of dense or sparse rows.
func meanRow(ctx context.Context, data marginal.Dataset, dim int) []float32 {
	mean, _ := newSample(ctx, marginal.Nodes(data.X), data.Weight, dim).mean()
	centre := make([]float32, dim)
	for j, v := range mean {
		centre[j] = float32(v)
	}
	return centre
}

// A FourierMap takes a row to the cosines, then the sines, of its projections on
// random frequencies. It measures rows from the training mean, which changes no
// product and keeps the angles small.
type FourierMap struct {
	kernel      RBF
	centre      []float32
	frequencies marginal.Dense // in turns; a row for each feature
	rows        rowMap

	// Most callers need only one of these.
	packed func() *simd.Packed
	origin func() []float64 // the projections of a row of zeros
}

func newFourierMap(k RBF, components int, centre []float32, frequencies marginal.Dense) (*FourierMap, error) {
	dim, count := len(centre), frequencies.Dim
	if dim == 0 || frequencies.Len() != dim || components-components/2 != count || simd.FirstNonFinite(centre) >= 0 {
		return nil, fmt.Errorf("%w: the parts of the map do not fit together", marginal.ErrShape)
	}
	m := &FourierMap{kernel: k, centre: centre, frequencies: frequencies}
	m.rows = rowMap{k.form(), dim, components, len(frequencies.Data), m.fill}
	m.packed = sync.OnceValue(func() *simd.Packed {
		packed := new(simd.Packed)
		packed.PackColumns(frequencies.Data, count, dim, count)
		return packed
	})
	m.origin = sync.OnceValue(func() []float64 {
		origin := make([]float64, count)
		w := new(workspace)
		for j, v := range centre {
			w.factors, w.rows = append(w.factors, -float64(v)), append(w.rows, frequencies.Row(j))
		}
		simd.AxpyRows64(origin, w.factors, w.rows)
		return origin
	})
	return m, nil
}

// project sets w.sums to the projections of a sparse row.
func (m *FourierMap) project(w *workspace, features []int32, values []float32) {
	w.sums, w.factors, w.rows = append(w.sums[:0], m.origin()...), w.factors[:0], w.rows[:0]
	for k, feature := range features {
		w.factors, w.rows = append(w.factors, float64(values[k])), append(w.rows, m.frequencies.Row(int(feature)))
	}
	simd.AxpyRows64(w.sums, w.factors, w.rows)
	clear(w.rows) // so that a pooled workspace keeps no map alive
}

func (m *FourierMap) fill(dst marginal.Dense, x gram.Rows, lo int, w *workspace) error {
	n, dim, count := dst.Len(), len(m.centre), m.frequencies.Dim
	if sparse, ok := x.Sparse(); ok {
		for i := range n {
			features, values := sparse.Row(lo + i)
			m.project(w, features, values)
			for j, turns := range w.sums {
				dst.Data[i*dst.Dim+j] = float32(turns - math.RoundToEven(turns))
			}
		}
	} else {
		centred := w.floats(n * dim)
		for i := range n {
			simd.ShiftScale(centred[i*dim:][:dim], x.Dense().Row(lo+i), m.centre, 1, 1)
		}
		simd.MulPacked(dst.Data, dst.Dim, centred, dim, n, m.packed())
	}
	pairs, scale := dst.Dim/2, float32(math.Sqrt(2/float64(dst.Dim)))
	for i := range n {
		row := dst.Row(i)
		simd.SinCos(row[count:], row[:pairs], row[:pairs], scale)
		if pairs < count { // Alone, a cosine an eighth of a turn late has the same mean product.
			row[pairs] = scale * float32(math.Cos(2*math.Pi*(float64(row[pairs])-0.125)))
		}
	}
	return nil
}

// Kernel returns the kernel, with the absolute Gamma that the data gave it.
func (m *FourierMap) Kernel() RBF { return m.kernel }

// Components returns the number of features in a mapped row.
func (m *FourierMap) Components() int { return m.rows.out }

// Transform maps dense or sparse rows to dense ones.
func (m *FourierMap) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return m.rows.transform(ctx, x)
}

// AppendRow appends to dst what Transform gives to row. It does not allocate if dst has room.
func (m *FourierMap) AppendRow(dst, row []float32) ([]float32, error) {
	return m.rows.appendRow(dst, row)
}

// StoredType implements [marginal.Storable].
func (*FourierMap) StoredType() string { return storedPrefix + "FourierMap" }

// Encode implements [marginal.Storable].
func (m *FourierMap) Encode(e *marginal.Encoder) {
	marginal.PutPart(e, "kernel", m.kernel)
	marginal.Put(e, "components", m.rows.out)
	marginal.Put(e, "centre", m.centre...)
	marginal.PutPart(e, "frequencies", m.frequencies)
}

func init() {
	marginal.Register((*FourierMap)(nil).StoredType(), func(d *marginal.Decoder) (*FourierMap, error) {
		k, frequencies := marginal.GetPart[RBF](d, "kernel"), marginal.GetPart[marginal.Dense](d, "frequencies")
		components, centre := marginal.Get[int](d, "components"), marginal.GetSlice[float32](d, "centre")
		if err := d.Err(); err != nil {
			return nil, err
		}
		return newFourierMap(k, components, centre, frequencies)
	})
}

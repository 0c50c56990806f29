package linfit

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/linalg"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// The products in this file are in float64, and take each row to end in a 1 for the intercept.

// multiply sets z to the scores of all rows at the point v.
func (x *Design) multiply(ctx context.Context, z, v []float64) error {
	k := len(v) / (x.dim + 1)
	err := x.multiplyStored(ctx, z, v, k)
	for _, c := range x.corrections {
		for i, e := range c.errors {
			addScaled(z[i*k:][:k], -e, v[c.feature*k:])
		}
	}
	return err
}

func (x *Design) multiplyStored(ctx context.Context, z, v []float64, k int) error {
	if rows, ok := x.matrix.(*denseMatrix); ok {
		return rows.multiply(ctx, z, v, k)
	}
	return work.Ranges(ctx, x.n, (1<<17)/(k*(x.size/x.n+4)), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			features, values := x.row(i)
			if k == 1 {
				z[i] = sparseDot(features, values, v) + v[x.dim]
				continue
			}
			scores := z[i*k:][:k]
			copy(scores, v[x.dim*k:])
			for at, j := range features {
				addScaled(scores, float64(values[at]), v[int(j)*k:])
			}
		}
		return nil
	})
}

func sparseDot(features []int32, values []float32, w []float64) float64 {
	var even, odd float64
	for ; len(features) >= 2 && len(values) >= 2; features, values = features[2:], values[2:] {
		even, odd = even+float64(values[0])*w[features[0]], odd+float64(values[1])*w[features[1]]
	}
	if len(features) > 0 {
		even += float64(values[0]) * w[features[0]]
	}
	return even + odd
}

// addScaled adds a·x to y, for vectors too short to repay a call.
func addScaled(y []float64, a float64, x []float64) {
	for j, v := range x[:len(y)] {
		y[j] += a * v
	}
}

// multiply takes a panel of rows and a tile of classes at a time.
func (x *denseMatrix) multiply(ctx context.Context, z, v []float64, k int) error {
	const height, width = simd.TileRows, simd.PanelWidth
	d := x.Dim
	weights := make([]float64, (k+height-1)/height*height*d)
	for j := range d {
		for c, w := range v[j*k:][:k] {
			weights[(c/height*d+j)*height+c%height] = w
		}
	}
	n, grain := x.Len(), width*max(1, (1<<16)/(d*(k+height)))
	return work.ForWith(ctx, (n+grain-1)/grain, func() []float32 { return make([]float32, width*d) }, func(panel []float32, part int) error {
		for lo := part * grain; lo < min(n, (part+1)*grain); lo += width {
			rows := min(width, n-lo)
			simd.Transpose(panel, width, x.Data[lo*d:], d, rows, d)
			for first := 0; first < k; first += height {
				var tile simd.Tile64
				tile.Add(weights[first*d:][:height*d], panel)
				for c := first; c < min(k, first+height); c++ {
					for r, sum := range tile[(c-first)*width:][:rows] {
						z[(lo+r)*k+c] = sum + v[d*k+c]
					}
				}
			}
		}
		return nil
	})
}

// correlate sets u to Xᵀa, which is laid out as a point is.
func (x *Design) correlate(ctx context.Context, u, a []float64) error {
	k := len(a) / x.n
	sums := make([][]float64, min(parts(0.3*float64(x.size)*float64(k), 2*len(u)), 8))
	clear(u)
	err := work.For(ctx, len(sums), func(part int) error {
		if sums[part] = u; part > 0 {
			sums[part] = make([]float64, len(u))
		}
		lo, hi := x.n*part/len(sums), x.n*(part+1)/len(sums)
		for i := lo; i < hi; i++ {
			addScaled(sums[part][x.dim*k:], 1, a[i*k:])
		}
		return x.addCorrelations(ctx, sums[part], a, lo, hi, k)
	})
	if err != nil {
		return err
	}
	for _, sum := range sums[1:] {
		floats.Add(u, sum)
	}
	for _, c := range x.corrections {
		for i, e := range c.errors {
			addScaled(u[c.feature*k:][:k], -e, a[i*k:])
		}
	}
	return nil
}

func (x *sparseMatrix) addCorrelations(ctx context.Context, u, a []float64, lo, hi, k int) error {
	for i := lo; i < hi; i++ {
		if i%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if k == 1 && a[i] == 0 {
			continue
		}
		features, values := x.row(i)
		for at, j := range features {
			if k == 1 {
				u[j] += float64(values[at]) * a[i]
			} else {
				addScaled(u[int(j)*k:][:k], float64(values[at]), a[i*k:])
			}
		}
	}
	return nil
}

func (x *denseMatrix) addCorrelations(ctx context.Context, u, a []float64, lo, hi, k int) error {
	const depth = 32
	sums, factors, rows := make([][]float64, k), make([][]float64, k), make([][]float32, 0, depth)
	for c := range k {
		sums[c], factors[c] = make([]float64, x.Dim), make([]float64, depth)
	}
	for i := lo; i < hi && ctx.Err() == nil; rows = rows[:0] {
		for ; i < hi && len(rows) < depth; i++ {
			if row := a[i*k:][:k]; slices.ContainsFunc(row, func(v float64) bool { return v != 0 }) {
				for c, v := range row {
					factors[c][len(rows)] = v
				}
				rows = append(rows, x.Row(i))
			}
		}
		simd.AxpyRowsEach64(sums, 0, x.Dim, factors, 0, rows)
	}
	for c, sum := range sums {
		for j, v := range sum {
			u[j*k+c] += v
		}
	}
	return ctx.Err()
}

// gram sets g to Σ weights[i]·x[i]·x[i]ᵀ over the rows of x, which end in a 1 if ones is set.
// Each worker fills its own rows of g, so their number changes no bit.
func gram(ctx context.Context, g *linalg.Symmetric, x matrix, weights []float64, ones bool) error {
	_, dim, _ := x.shape()
	if ones {
		g.Reset(dim + 1)
	} else {
		g.Reset(dim)
	}
	if dense, ok := x.(*denseMatrix); ok {
		return g.AddGram(ctx, weights, func(row []float64, i int) {
			row[len(row)-1] = 1
			widen(row, dense.Row(i))
		})
	}
	workers := min(work.Workers(ctx), dim/64+1)
	return work.For(ctx, workers, func(worker int) error { return addSparseGram(ctx, g, x, weights, worker, workers) })
}

func addSparseGram(ctx context.Context, g *linalg.Symmetric, x matrix, weights []float64, worker, workers int) error {
	_, dim, _ := x.shape()
	// The upper triangle holds more in its first rows.
	edge := func(w int) int32 { return int32(dim * w * w / (workers * workers)) }
	lo, hi := edge(worker), edge(worker+1)
	for i, weight := range weights {
		if i%16 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		features, values := x.row(i)
		for at, j := range features {
			if j < lo || j >= hi || weight == 0 {
				continue
			}
			line, scaled, later := g.Row(int(j)), weight*float64(values[at]), values[at:len(features)]
			for q, other := range features[at:] {
				line[other] += scaled * float64(later[q])
			}
			if g.Len() > dim {
				line[dim] += scaled
			}
		}
	}
	if g.Len() > dim && worker == 0 {
		g.Row(dim)[dim] = floats.Sum(weights)
	}
	return nil
}

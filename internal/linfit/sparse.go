package linfit

import (
	"context"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// Rows are multiplied faster as dense ones if more than one value in sparsest is stored.
const sparsest = 6

type sparseMatrix struct{ marginal.Sparse }

func (x *sparseMatrix) shape() (n, dim, size int) {
	if x.Len() == 0 {
		return 0, x.Dim, 0
	}
	return x.Len(), x.Dim, x.Offsets[x.Len()] - x.Offsets[0]
}

func (x *sparseMatrix) row(i int) ([]int32, []float32) {
	lo, hi := x.Offsets[i], x.Offsets[i+1]
	return x.Columns[lo:hi], x.Values[lo:hi]
}

func (x *sparseMatrix) dot(i int, w []float32) float32 {
	features, values := x.row(i)
	values = values[:len(features)]
	var sum float32
	for ; len(features) >= 4 && len(values) >= 4; features, values = features[4:], values[4:] {
		sum += (values[0]*w[features[0]] + values[1]*w[features[1]]) + (values[2]*w[features[2]] + values[3]*w[features[3]])
	}
	for j, feature := range features {
		sum += values[j] * w[feature]
	}
	return sum
}

func (x *sparseMatrix) add(i int, a float32, w []float32) {
	features, values := x.row(i)
	values = values[:len(features)]
	for j, feature := range features {
		w[feature] += a * values[j]
	}
}

func (x *sparseMatrix) dots(z []float32, i int, w []float32) {
	features, values := x.row(i)
	simd.GatherRows(z, w, features, values)
}

func (x *sparseMatrix) adds(i int, a, w []float32) {
	features, values := x.row(i)
	simd.ScatterRows(a, w, features, values)
}

func (*sparseMatrix) byFeature(w []float32) []float32 { return w }

func (*sparseMatrix) pack(*simd.Packed, []float32, int) {}

func (x *sparseMatrix) scores(z []float32, lo, hi int, w []float32, k int, _ *simd.Packed, s *scratch) {
	if k == 1 && x.short(lo, hi) {
		x.scoreRun(z, x.Offsets[lo:hi+1], w, s)
		return
	}
	for i := lo; i < hi; i++ {
		if k == 1 {
			z[i-lo] = x.dot(i, w)
		} else {
			x.dots(z[(i-lo)*k:][:k], i, w)
		}
	}
}

func (x *sparseMatrix) addGradient(g, r []float32, lo, hi, k int, s *scratch) {
	if k == 1 && x.short(lo, hi) && mostlyNonzero(r) {
		x.addRun(g, r, x.Offsets[lo:hi+1], s)
		return
	}
	for i := lo; i < hi; i++ {
		if k > 1 {
			x.adds(i, r[(i-lo)*k:][:k], g)
		} else if a := r[i-lo]; a != 0 {
			x.add(i, a, g)
		}
	}
}

func (x *sparseMatrix) addMoments(ctx context.Context, sums, squares []float64, lo, hi int) error {
	const step = 1 << 16
	for p, end := x.Offsets[lo], x.Offsets[hi]; p < end && ctx.Err() == nil; p += step {
		values := x.Values[p:min(p+step, end)]
		for q, j := range x.Columns[p:][:len(values)] {
			v := float64(values[q])
			sums[j] += v
			squares[j] += v * v
		}
	}
	return ctx.Err()
}

func (x *sparseMatrix) addScatter(ctx context.Context, dst []float32, s sample, mean []float32) error {
	for r, i := range s.rows {
		if r%256 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		features, values := x.row(i)
		for p, j := range features {
			line, a, later := dst[int(j)*x.Dim:], s.weights[r]*values[p], values[p:len(features)]
			for q, other := range features[p:] {
				line[other] += a * later[q]
			}
		}
	}
	for j, m := range mean {
		simd.Axpy(-float32(s.total)*m, mean[j:], dst[j*x.Dim:][j:x.Dim])
	}
	return nil
}

func (x *sparseMatrix) transpose(ctx context.Context) (matrix, error) {
	n, dim, size := x.shape()
	// next[j+1] is where feature j goes on, and so ends up where feature j+1 begins.
	next := make([]int, dim+2)
	for _, j := range x.Columns[x.Offsets[0]:][:size] {
		next[j+2]++
	}
	for j := range dim {
		next[j+2] += next[j+1]
	}
	rows, moved := make([]int32, size), make([]float32, size)
	for i := range n {
		if i%256 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		features, values := x.row(i)
		for p, j := range features {
			at := next[j+1]
			rows[at], moved[at], next[j+1] = int32(i), values[p], at+1
		}
	}
	return &sparseMatrix{marginal.Sparse{Offsets: next[:dim+1], Columns: rows, Values: moved, Dim: n}}, nil
}

func (x *sparseMatrix) shifted(ctx context.Context, shift []float32) (matrix, error) {
	var moved []int32
	for j, by := range shift {
		if by != 0 {
			moved = append(moved, int32(j))
		}
	}
	out := marginal.Sparse{Offsets: make([]int, 1, len(x.Offsets)), Dim: x.Dim}
	for i := range x.Len() {
		features, values := x.row(i)
		begin := len(out.Columns)
		out.Columns = append(append(out.Columns, features...), moved...)
		slices.Sort(out.Columns[begin:])
		out.Columns = out.Columns[:begin+len(slices.Compact(out.Columns[begin:]))]
		for _, j := range out.Columns[begin:] {
			var v float32
			if len(features) > 0 && features[0] == j {
				v, features, values = values[0], features[1:], values[1:]
			}
			out.Values = append(out.Values, v-shift[j])
		}
		out.Offsets = append(out.Offsets, len(out.Values))
	}
	return &sparseMatrix{out}, ctx.Err()
}

func (x *sparseMatrix) only(features []int32) matrix {
	place := make([]int32, x.Dim) // counts from 1
	for j, feature := range features {
		place[feature] = int32(j + 1)
	}
	size := 0
	for _, feature := range x.Columns {
		size += int(min(place[feature], 1))
	}
	// Every value is written, and kept by stepping past it, which spares a branch.
	offsets, columns, kept := make([]int, len(x.Offsets)), make([]int32, size+1), make([]float32, size+1)
	end := 0
	for i := range x.Len() {
		features, values := x.row(i)
		for p, feature := range features {
			j := place[feature]
			columns[end], kept[end] = j-1, values[p]
			end += int(min(j, 1))
		}
		offsets[i+1] = end
	}
	return (&sparseMatrix{marginal.Sparse{Offsets: offsets, Columns: columns[:end], Values: kept[:end], Dim: len(features)}}).cheapest()
}

// compact drops unused features if they are many, and then lists those left.
func (x *sparseMatrix) compact() (matrix, []int32) {
	used := make([]bool, x.Dim)
	for _, j := range x.Columns {
		used[j] = true
	}
	var features []int32
	for j := range used {
		if used[j] {
			features = append(features, int32(j))
		}
	}
	if len(features) == 0 || len(features) > x.Dim*3/4 {
		return x.cheapest(), nil
	}
	place, out := make([]int32, x.Dim), x.Sparse
	for j, feature := range features {
		place[feature] = int32(j)
	}
	out.Columns, out.Dim = make([]int32, len(x.Columns)), len(features)
	for p, j := range x.Columns {
		out.Columns[p] = place[j]
	}
	return (&sparseMatrix{out}).cheapest(), features
}

// cheapest returns x in the form that is faster to multiply.
func (x *sparseMatrix) cheapest() matrix {
	if n, dim, size := x.shape(); size > n*dim/sparsest {
		return &denseMatrix{x.Dense()}
	}
	return x
}

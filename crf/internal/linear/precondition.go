package linear

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/linalg"
)

// eachValue calls do with each value of the training rows, and the group of weights that it
// multiplies. The groups are the rows of weights, and then each listed weight.
func (l *Training) eachValue(do func(group int, v float32)) {
	e := &l.encoding
	for i, row := range e.rows {
		do(int(row), valueAt(e.values, i))
	}
	for i := range e.dense.Len() {
		for j, v := range e.dense.Row(i) {
			do(j, v)
		}
	}
	for i, at := range e.terms {
		do(l.rows+int(at), valueAt(e.termValues, i))
	}
}

// groupOf returns the group of a weight, as eachValue numbers them.
func (l *layout) groupOf(at int) int {
	if listed := at - l.rows*l.stride(); listed >= 0 {
		return l.rows + listed
	}
	return at / l.stride()
}

// IsBinary tells whether every value of the training rows is 1.
func (l *Training) IsBinary() bool { return l.encoding.unit }

// Damping sets the entry of each weight whose feature has large values to 1 over their mean square.
func (l *Training) Damping(scale []float32) {
	moments := make([]moment, l.rows+len(l.outputs))
	l.eachValue(func(group int, v float32) { moments[group].add(v) })
	for at := range l.Size() {
		if m := moments[l.groupOf(at)]; m.large() {
			scale[at] = float32(m.count / m.sum)
		}
	}
}

// MeanSquares sets the entry of each weight to the sum of the squares of its feature, over n.
func (l *Training) MeanSquares(squares []float64, n float64) {
	squares = squares[:l.Size()]
	clear(squares)
	l.eachValue(func(group int, v float32) { squares[group] += float64(v) * float64(v) })
	for at := range slices.Backward(squares) { // A weight never comes before its group.
		squares[at] = squares[l.groupOf(at)] / n
	}
}

// Diagonal returns the map that multiplies a vector by scale, or nil if that is nil.
func Diagonal(scale []float32) func(v []float32) {
	if scale == nil {
		return nil
	}
	return func(v []float32) { applyMask(v, scale) }
}

// Correlations count for up to maxBlock features, and are taken from about blockSample nodes.
const maxBlock, blockSample = 300, 4096

// A BlockJacobi models the Hessian of a linear potential as curvature·E[x·xᵀ] + ridge for each label.
// It keeps just the diagonal for the edges, and for the nodes if they have many features.
type BlockJacobi struct {
	squares  []float64
	nodes    *Training
	products []float64 // nil, or E[x·xᵀ] for the rows of nodes
}

// NewBlockJacobi takes the layer of the nodes, and the mean square of the feature of every parameter.
func NewBlockJacobi(ctx context.Context, nodes *Training, squares []float64) (*BlockJacobi, error) {
	b, e, dim := &BlockJacobi{squares: squares, nodes: nodes}, &nodes.encoding, nodes.rows
	if dim > maxBlock || product(dim*dim, nodes.Width) > 1<<22 {
		return b, nil
	}
	b.products = make([]float64, dim*dim)
	n, x := len(e.ends)-1, make([]float64, dim)
	count := min(n, blockSample)
	for k := range count {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		clear(x)
		i := int(product(k, n) / int64(count))
		rows, values := e.row(i)
		for j, row := range rows {
			x[row] += float64(values[j])
		}
		for j, v := range e.dense.Data[i*e.dense.Dim:][:e.dense.Dim] {
			x[j] = float64(v)
		}
		for j, v := range x {
			if v != 0 {
				floats.AddScaled(b.products[j*dim:][:j+1], v/float64(count), x[:j+1])
			}
		}
	}
	for j := range dim { // The sample can miss a rare feature, or its largest values.
		if square := squares[j*nodes.stride()]; square > 2*b.products[j*dim+j] {
			b.products[j*dim+j] = square
		}
	}
	return b, nil
}

// Inverse returns the map that applies the inverse of the model. Each weight has its own ridge.
// Unless blocked is set, it takes just the diagonal.
func (b *BlockJacobi) Inverse(ctx context.Context, curvature float64, ridge func(at int) float64, blocked bool) (func(v []float32), error) {
	scale := make([]float32, len(b.squares))
	for at, square := range b.squares {
		scale[at] = float32(min(1/(curvature*square+ridge(at)), 1e30))
	}
	if b.products == nil || !blocked {
		return Diagonal(scale), nil
	}
	l, blocks := b.nodes, make([]block, b.nodes.Width)
	for label := range blocks {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var rows []int
		var ridges []float64
		for row := range l.rows {
			if at := row*l.stride() + label; valueAt(l.mask, at) != 0 {
				rows, ridges, scale[at] = append(rows, row), append(ridges, ridge(at)), 1
			}
		}
		blocks[label] = block{rows, b.matrix(rows, curvature, ridges)}
		if err := blocks[label].factor.Factorise(ctx); err != nil {
			return nil, err
		}
	}
	x := make([]float64, l.rows)
	return func(v []float32) {
		applyMask(v, scale)
		for label, block := range blocks {
			for i, row := range block.rows {
				x[i] = float64(v[row*l.stride()+label])
			}
			block.factor.Solve(x[:len(block.rows)])
			for i, row := range block.rows {
				v[row*l.stride()+label] = float32(x[i])
			}
		}
	}, nil
}

// A block is the Cholesky factor of the model for some rows of weights.
type block struct {
	rows   []int
	factor *linalg.Symmetric
}

// matrix returns the model for some rows. It raises the diagonal by what float32 cannot resolve,
// so that collinear features leave positive pivots.
func (b *BlockJacobi) matrix(rows []int, curvature float64, ridges []float64) *linalg.Symmetric {
	m := new(linalg.Symmetric)
	m.Reset(len(rows))
	for i, row := range rows {
		for j := i; j < len(rows); j++ {
			m.Row(i)[j] = curvature * b.products[rows[j]*b.nodes.rows+row]
		}
		m.Row(i)[i] = m.Row(i)[i]*(1+0x1p-23) + ridges[i]
	}
	return m
}

// Correlated tells whether the model has more than the diagonal.
func (b *BlockJacobi) Correlated() bool { return b.products != nil }

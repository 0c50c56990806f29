package linear

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/numbering"
	"github.com/marginal/marginal/internal/work"
)

// MaxWeights is the limit on the weights of the nodes, and on those of the edges. An int
// must count their bytes.
const MaxWeights = min(math.MaxInt32, math.MaxInt/4)

// A Training is a layer with its training rows.
type Training struct {
	layout
	encoding encoding
	mask     []float32        // 1 or 0 for each weight of the rows; nil if all are in use
	standard *standardisation // of the encoding; nil if it has the features as given
}

// Examples is the nodes or the edges of a problem.
type Examples struct {
	X            marginal.Input
	Width, Kinds int
	Kind, Output []int32 // of each row; a nil kind is 0, and an output of -1 is unknown
	Constant     bool
	AllPairs     func(features, width int) bool // whether every pair of a feature and an output gets a weight
	Standardise  bool
}

func (x *Examples) kindOf(i int) int {
	if x.Kind == nil {
		return 0
	}
	return int(x.Kind[i])
}

// Numbering leaves about so many bytes of garbage for each name, in its table and in sorting.
const garbagePerName = 128

// NewTraining gives weights to the features of x.
func NewTraining(ctx context.Context, x Examples) (*Training, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	features, numbered, err := numbering.Fit(ctx, x.X)
	if err != nil {
		return nil, err
	}
	if !features.Named() {
		return newTraining(ctx, x, features, numbered)
	}
	rows, _ := numbered.(marginal.Sparse)
	rowBytes := product(8, len(rows.Values))
	features.DropIndex()
	work.Collect(ctx, product(garbagePerName, features.Count()))
	l, err := newTraining(ctx, x, features, numbered)
	work.Collect(ctx, rowBytes)
	return l, err
}

// newTraining takes the rows of x as numbered.
func newTraining(ctx context.Context, x Examples, features numbering.Columns, numbered marginal.Input) (*Training, error) {
	l := &Training{layout: layout{Columns: features, Width: x.Width, Kinds: x.Kinds}}
	if product(l.Count()+1, x.Kinds) > MaxWeights {
		return nil, l.errTooLarge()
	}
	l.slots = make([]slot, (l.Count()+1)*x.Kinds)
	if x.Standardise {
		numbered, l.standard = standardise(numbered, l.Count(), x.Constant)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	rows, _ := numbered.(marginal.Sparse)
	if dense, ok := numbered.(marginal.Dense); ok {
		if x.Kind == nil && x.AllPairs(dense.Dim, x.Width) {
			return l, l.planMatrix(dense, x.Constant)
		}
		rows = dense.Sparse()
	}
	if err := l.plan(ctx, x, rows); err != nil {
		return nil, err
	}
	for i := range rows.Len() {
		if i%checkRows == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		numbers, values := rows.Row(i)
		l.encode(&l.encoding, numbering.Row{Numbers: numbers, Values: values}, x.kindOf(i))
	}
	return l, nil
}

// ShareByKind replaces the training rows by a row without features for each kind, for edges that share tables.
func (l *Training) ShareByKind() {
	l.encoding = encoding{}
	l.encodeKinds(&l.encoding)
}

// Resume copies into w the weights that an earlier layer has for the same features.
func (l *Training) Resume(w []float32, from *Trained) {
	row := make([]float32, l.Width)
	for f := range l.Count() + 1 {
		old := from.Count()
		if f < l.Count() {
			old = int(l.Translate(f, &from.Columns))
		}
		for kind := 0; old >= 0 && kind < l.Kinds; kind++ {
			clear(row)
			from.eachWeight(from.slots[old*l.Kinds+kind], func(output, at int) { row[output] = from.weights[at] })
			l.eachWeight(l.slots[f*l.Kinds+kind], func(output, at int) { w[at] = row[output] })
		}
	}
	applyMask(w, l.mask)
}

// Forward sets dst to the scores, under the weights w, of the training rows from first on.
func (l *Training) Forward(dst, w []float32, first int, s *Scratch) {
	l.forward(dst, w, &l.encoding, first, s)
}

// Backward adds Φᵀd to grad, where d is for the training rows from first on. Unless
// restricted is set, the caller must restrict the sum.
func (l *Training) Backward(grad, d []float32, first int, restricted bool, s *Scratch) {
	var mask []float32
	if restricted {
		mask = l.mask
	}
	l.backward(grad, d, mask, &l.encoding, first, s)
}

// SquaredNorm returns ‖Φᵀd‖². It works in zeros, which is as long as the weights, and leaves it zero.
func (l *Training) SquaredNorm(zeros, d []float32, first int, s *Scratch) float64 {
	l.Backward(zeros, d, first, true, s)
	return l.takeSquaredNorm(zeros, d, &l.encoding, first)
}

// Restrict zeroes the entries of v for the pairs that have no weight.
func (l *Training) Restrict(v []float32) { applyMask(v, l.mask) }

// Centre subtracts from each row of grad that has all its weights the mean of that row.
func (l *Training) Centre(grad []float32) {
	for at := 0; at < l.rows*l.stride(); at += l.stride() {
		if l.mask != nil && slices.Contains(l.mask[at:][:l.Width], 0) {
			continue
		}
		row, sum := grad[at:][:l.Width], 0.0
		for _, g := range row {
			sum += float64(g)
		}
		mean := float32(sum / float64(len(row)))
		for j := range row {
			row[j] -= mean
		}
	}
}

// Finish returns the layer that scores features as given, from weights for their standard form.
func (l *Training) Finish(params []float32) (Trained, error) {
	whole := l.unstandardised(params)
	out := whole.pruned()
	err := out.Index()
	return out, err
}

func (l *Training) unstandardised(params []float32) Trained {
	out := Trained{l.layout, params}
	if l.standard == nil {
		return out
	}
	w, lost := slices.Clone(out.weights), make([]float64, l.Width)
	for kind := range l.Kinds {
		clear(lost)
		for f, scale := range l.standard.scale {
			out.eachWeight(out.slots[f*l.Kinds+kind], func(output, at int) {
				w[at] = float32(float64(w[at]) * scale)
				lost[output] += float64(w[at]) * l.standard.shift[f]
			})
		}
		out.eachWeight(out.slots[l.Count()*l.Kinds+kind], func(output, at int) { w[at] -= float32(lost[output]) })
	}
	return Trained{out.layout, w}
}

func applyMask(v, mask []float32) {
	for i, m := range mask {
		v[i] *= m
	}
}

package crf

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// maxWeights is the limit on the weights of the nodes, and on those of the edges. An int
// must count their bytes.
const maxWeights = min(math.MaxInt32, math.MaxInt/4)

// product returns a·b, which may not fit in an int of 32 bits.
func product(a, b int) int64 { return int64(a) * int64(b) }

// A trainingLayer is a layer with its training rows.
type trainingLayer struct {
	layer
	encoding encoding
	mask     []float32 // 1 or 0 for each weight of the rows; nil if all are in use
	standard *standard // of the encoding; nil if it has the features as given
}

// examples is the nodes or the edges of a problem.
type examples struct {
	x            marginal.Input
	width, kinds int
	kind, output []int32 // of each row; a nil kind is 0, and an output of -1 is unknown
	constant     bool
	pairs        Pairs
	standardise  bool
}

func (x *examples) kindOf(i int) int {
	if x.kind == nil {
		return 0
	}
	return int(x.kind[i])
}

// newTrainingLayer gives weights to the features of x.
func newTrainingLayer(ctx context.Context, x examples) (*trainingLayer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	numbering, numbered, err := numberColumns(ctx, x.x)
	if err != nil {
		return nil, err
	}
	l := &trainingLayer{layer: layer{columns: numbering, width: x.width, kinds: x.kinds}}
	if product(l.count()+1, x.kinds) > maxWeights {
		return nil, l.errTooLarge()
	}
	l.places = make([]place, (l.count()+1)*x.kinds)
	if x.standardise {
		numbered, l.standard = standardise(numbered, l.count(), x.constant)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	rows, _ := numbered.(marginal.Sparse)
	if dense, ok := numbered.(marginal.Dense); ok {
		if x.kind == nil && x.pairs.all(dense.Dim, x.width) {
			return l, l.planMatrix(dense, x.constant)
		}
		rows = dense.Sparse()
	}
	if err := l.plan(ctx, x, rows); err != nil {
		return nil, err
	}
	for i := range rows.Len() {
		if i%blockNodes == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		numbers, values := rows.Row(i)
		l.encode(&l.encoding, sparseRow{numbers, values}, x.kindOf(i))
	}
	return l, nil
}

func (l *layer) errTooLarge() error {
	return fmt.Errorf("crf: %w: %d features with %d scores and %d kinds need over %d weights",
		marginal.ErrTooLarge, l.count(), l.width, l.kinds, maxWeights)
}

func (l *trainingLayer) planMatrix(x marginal.Dense, constant bool) error {
	if l.rows = x.Dim; constant {
		l.rows++
	}
	if product(l.rows, l.stride()) > maxWeights {
		return l.errTooLarge()
	}
	for f := range l.rows {
		l.places[f] = place{int32(f), wholeRow}
	}
	l.encodeDense(&l.encoding, x)
	return nil
}

// encodeDense sets e to the rows of x. The layer must be a matrix.
func (l *layer) encodeDense(e *encoding, x marginal.Dense) {
	e.reset()
	for range x.Len() {
		l.encode(e, sparseRow{}, 0)
	}
	e.dense = x
}

// eachOccurrence calls do for each feature of each row, with its place and the row's
// output. Outputs ascend, and first marks the first time that a place meets a known one.
func (l *trainingLayer) eachOccurrence(ctx context.Context, x examples, rows marginal.Sparse, do func(p int, output int32, first bool)) error {
	// The rows of each output are linked in a list, those of -1 first.
	heads, next := slices.Repeat([]int{-1}, l.width+1), make([]int, rows.Len())
	for i, output := range slices.Backward(x.output) {
		next[i], heads[output+1] = heads[output+1], i
	}
	last, visited := slices.Repeat([]int32{-1}, len(l.places)), 0
	for _, i := range heads {
		for ; i >= 0; i = next[i] {
			if visited++; visited%blockNodes == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			output, kind := x.output[i], x.kindOf(i)
			note := func(f int) {
				p := f*l.kinds + kind
				do(p, output, last[p] != output)
				last[p] = output
			}
			numbers, values := rows.Row(i)
			for j, f := range numbers {
				if values[j] != 0 { // of either sign
					note(int(f))
				}
			}
			if x.constant {
				note(l.count())
			}
		}
	}
	return nil
}

// A tally counts the rows in which a place occurs, and its distinct outputs.
type tally struct {
	rows    int
	outputs int32
}

// plan gives each place its weights.
func (l *trainingLayer) plan(ctx context.Context, x examples, rows marginal.Sparse) error {
	tallies, used := make([]tally, len(l.places)), 0
	err := l.eachOccurrence(ctx, x, rows, func(p int, _ int32, first bool) {
		if tallies[p].rows++; tallies[p].rows == 1 {
			used++
		}
		if first {
			tallies[p].outputs++
		}
	})
	all := x.pairs.all(used, l.width)
	if err == nil {
		err = l.arrange(tallies, all, rows)
	}
	if err != nil || all {
		return err
	}
	l.mask = make([]float32, l.rows*l.stride())
	return l.eachOccurrence(ctx, x, rows, func(p int, output int32, first bool) {
		switch at := l.places[p]; {
		case !first:
		case at.count == wholeRow:
			l.mask[int(at.start)*l.stride()+int(output)] = 1
		default:
			l.outputs[at.start+at.count-tallies[p].outputs] = output
			tallies[p].outputs--
		}
	})
}

// arrange chooses between a row and a list for each place, and reserves the encoding.
func (l *trainingLayer) arrange(tallies []tally, all bool, rows marginal.Sparse) error {
	var listed, inRows, inLists int
	stride := l.stride()
	for p, t := range tallies {
		// A row saves scalar work at each occurrence, and costs the solver its spare weights.
		k := int(t.outputs)
		if t.rows > 0 && (all || k == l.width || product(t.rows, k-1-stride/simd.PanelWidth/2) > product(4, stride-k)) {
			l.places[p], l.rows, inRows = place{int32(l.rows), wholeRow}, l.rows+1, inRows+t.rows
		} else {
			l.places[p], listed, inLists = place{int32(listed), t.outputs}, listed+k, inLists+t.rows*k
		}
		if product(l.rows, stride)+int64(listed) > maxWeights {
			return l.errTooLarge()
		}
	}
	l.outputs = make([]int32, listed)
	e := &l.encoding
	e.ends, e.rows, e.terms = make([]rowEnd, 1, rows.Len()+1), make([]int32, 0, inRows), make([]term, 0, inLists)
	if e.unit = allOnes(rows.Values); !e.unit {
		e.values, e.termValues = make([]float32, 0, inRows), make([]float32, 0, inLists)
	}
	return nil
}

// resume copies into w the weights that an earlier layer has for the same features.
func (l *trainingLayer) resume(w []float32, from *layer, weights []float32) {
	row := make([]float32, l.width)
	for f := range l.count() + 1 {
		old := from.count()
		if f < l.count() {
			old = int(l.translate(f, &from.columns))
		}
		for kind := 0; old >= 0 && kind < l.kinds; kind++ {
			clear(row)
			from.eachWeight(from.places[old*l.kinds+kind], func(output, at int) { row[output] = weights[at] })
			l.eachWeight(l.places[f*l.kinds+kind], func(output, at int) { w[at] = row[output] })
		}
	}
	applyMask(w, l.mask)
}

func applyMask(v, mask []float32) {
	for i, m := range mask {
		v[i] *= m
	}
}

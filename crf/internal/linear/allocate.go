package linear

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// checkRows is the number of rows between checks of the context.
const checkRows = 256

// product returns a·b, which may not fit in an int of 32 bits.
func product(a, b int) int64 { return int64(a) * int64(b) }

func (l *layout) errTooLarge() error {
	return fmt.Errorf("crf: %w: %d features with %d scores and %d kinds need over %d weights",
		marginal.ErrTooLarge, l.Count(), l.Width, l.Kinds, MaxWeights)
}

func (l *Training) planMatrix(x marginal.Dense, constant bool) error {
	if l.rows = x.Dim; constant {
		l.rows++
	}
	if product(l.rows, l.stride()) > MaxWeights {
		return l.errTooLarge()
	}
	for f := range l.rows {
		l.slots[f] = slot{int32(f), wholeRow}
	}
	l.encodeDense(&l.encoding, x)
	return nil
}

// eachOccurrence calls do for each feature of each row, with its slot and the row's
// output. Outputs ascend, and first marks the first time that a slot meets a known one.
func (l *Training) eachOccurrence(ctx context.Context, x Examples, rows marginal.Sparse, do func(p int, output int32, first bool)) error {
	// The rows of each output are linked in a list, those of -1 first.
	heads, next := slices.Repeat([]int{-1}, l.Width+1), make([]int, rows.Len())
	for i, output := range slices.Backward(x.Output) {
		next[i], heads[output+1] = heads[output+1], i
	}
	last, visited := slices.Repeat([]int32{-1}, len(l.slots)), 0
	for _, i := range heads {
		for ; i >= 0; i = next[i] {
			if visited++; visited%checkRows == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			output, kind := x.Output[i], x.kindOf(i)
			note := func(f int) {
				p := f*l.Kinds + kind
				do(p, output, last[p] != output)
				last[p] = output
			}
			numbers, values := rows.Row(i)
			for j, f := range numbers {
				if values[j] != 0 { // of either sign
					note(int(f))
				}
			}
			if x.Constant {
				note(l.Count())
			}
		}
	}
	return nil
}

// A tally counts the rows in which a slot occurs, and its distinct outputs.
type tally struct {
	rows    int
	outputs int32
}

// plan gives each slot its weights.
func (l *Training) plan(ctx context.Context, x Examples, rows marginal.Sparse) error {
	tallies, used := make([]tally, len(l.slots)), 0
	err := l.eachOccurrence(ctx, x, rows, func(p int, _ int32, first bool) {
		if tallies[p].rows++; tallies[p].rows == 1 {
			used++
		}
		if first {
			tallies[p].outputs++
		}
	})
	all := x.AllPairs(used, l.Width)
	if err == nil {
		err = l.arrange(tallies, all, rows)
	}
	if err != nil || all {
		return err
	}
	l.placeLists(x, rows)
	l.mask = make([]float32, l.rows*l.stride())
	return l.eachOccurrence(ctx, x, rows, func(p int, output int32, first bool) {
		switch at := l.slots[p]; {
		case !first:
		case at.count == wholeRow:
			l.mask[int(at.start)*l.stride()+int(output)] = 1
		default:
			l.outputs[at.start+at.count-tallies[p].outputs] = output
			tallies[p].outputs--
		}
	})
}

// placeLists puts the lists in the order in which the rows first use them. Most belong to rare
// features, so a pass over the rows then reads most of them in sequence.
func (l *Training) placeLists(x Examples, rows marginal.Sparse) {
	placed, end := make([]bool, len(l.slots)), int32(0)
	place := func(p int) {
		if at := &l.slots[p]; !placed[p] && at.count > 0 {
			at.start, end = end, end+at.count
		}
		placed[p] = true
	}
	for i := range rows.Len() {
		numbers, _ := rows.Row(i)
		for _, f := range numbers {
			place(int(f)*l.Kinds + x.kindOf(i))
		}
		place(l.Count()*l.Kinds + x.kindOf(i))
	}
}

// arrange chooses between a row and a list for each slot, and reserves the encoding.
func (l *Training) arrange(tallies []tally, all bool, rows marginal.Sparse) error {
	var listed, inRows, inLists int
	stride := l.stride()
	for p, t := range tallies {
		// A row saves scalar work at each occurrence, and costs the solver its spare weights.
		k := int(t.outputs)
		if t.rows > 0 && (all || k == l.Width || product(t.rows, k-1-stride/simd.PanelWidth/2) > product(4, stride-k)) {
			l.slots[p], l.rows, inRows = slot{int32(l.rows), wholeRow}, l.rows+1, inRows+t.rows
		} else {
			l.slots[p], listed, inLists = slot{0, t.outputs}, listed+k, inLists+t.rows*k
		}
		if product(l.rows, stride)+int64(listed) > MaxWeights {
			return l.errTooLarge()
		}
	}
	l.outputs = make([]int32, listed)
	e := &l.encoding
	e.ends, e.rows, e.terms = make([]rowEnd, 1, rows.Len()+1), make([]int32, 0, inRows), make([]int32, 0, inLists)
	if e.unit = allOnes(rows.Values); !e.unit {
		e.values, e.termValues = make([]float32, 0, inRows), make([]float32, 0, inLists)
	}
	return nil
}

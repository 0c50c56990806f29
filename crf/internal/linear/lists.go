package linear

import "github.com/marginal/marginal/crf/internal/numbering"

// A Weight adds its value, times that of a feature, to one score.
type Weight struct {
	Output int32
	Value  float32
}

// WeightLists has a list of weights for each feature.
type WeightLists struct {
	Bounds  []int32
	Weights []Weight
}

// List returns the weights of feature f.
func (l *WeightLists) List(f int) []Weight { return l.Weights[l.Bounds[f]:l.Bounds[f+1]] }

// FromLists lays out the weights of each feature, and those of the constant one.
func FromLists(c numbering.Columns, width int, features WeightLists, constant []Weight) Trained {
	count := c.Count()
	return fromSlots(c, width, 1, func(f int) []Weight {
		if f == count {
			return constant
		}
		return features.List(f)
	})
}

// fromSlots lays out the weights of each slot. It keeps no list that it is given.
func fromSlots(c numbering.Columns, width, kinds int, listOf func(slot int) []Weight) Trained {
	l := Trained{layout: layout{Columns: c, Width: width, Kinds: kinds, slots: make([]slot, (c.Count()+1)*kinds)}}
	// Features that bear on many scores tend to occur often, so they get rows, which
	// take at most this many times the memory of their weights.
	const sparsest = 8
	listed := 0
	for f := range l.slots {
		if k := len(listOf(f)); k > 1 && k*sparsest >= l.stride() {
			l.slots[f], l.rows = slot{int32(l.rows), wholeRow}, l.rows+1
		} else {
			l.slots[f], listed = slot{int32(listed), int32(k)}, listed+k
		}
	}
	l.outputs = make([]int32, listed)
	l.weights = make([]float32, l.Size())
	lists := l.weights[l.rows*l.stride():]
	for f, p := range l.slots {
		for i, w := range listOf(f) {
			if p.count == wholeRow {
				l.weights[int(p.start)*l.stride()+int(w.Output)] = w.Value
			} else {
				l.outputs[int(p.start)+i], lists[int(p.start)+i] = w.Output, w.Value
			}
		}
	}
	return l
}

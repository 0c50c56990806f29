package linear

import (
	"errors"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/numbering"
	"github.com/marginal/marginal/internal/simd"
)

// StoredType implements [marginal.Storable].
func (Trained) StoredType() string { return "github.com/marginal/marginal/crf.Layer" }

// Encode stores for each slot the length of its list, or -1 for a row, and then
// the weights without padding. Rows and lists are in the order of their slots.
func (l Trained) Encode(e *marginal.Encoder) {
	l.Put(e)
	marginal.Put(e, "width", l.Width)
	marginal.Put(e, "kinds", l.Kinds)
	counts, weights := make([]int32, len(l.slots)), make([]float32, 0, l.Size())
	outputs := make([]int32, 0, len(l.outputs))
	for i, p := range l.slots {
		if counts[i] = p.count; p.count > 0 {
			outputs = append(outputs, l.outputs[p.start:][:p.count]...)
		}
		l.eachWeight(p, func(_, at int) { weights = append(weights, l.weights[at]) })
	}
	marginal.Put(e, "counts", counts...)
	marginal.Put(e, "outputs", outputs...)
	marginal.Put(e, "weights", weights...)
}

// Decode reads what Encode wrote, and checks it. The limits are those of the model.
func Decode(d *marginal.Decoder, maxLabels, maxKinds int) (l Trained, err error) {
	if l.Columns, err = numbering.Get(d); err != nil {
		return l, err
	}
	l.Width, l.Kinds, l.outputs = marginal.Get[int](d, "width"), marginal.Get[int](d, "kinds"), marginal.GetSlice[int32](d, "outputs")
	counts, weights := marginal.GetSlice[int32](d, "counts"), marginal.GetSlice[float32](d, "weights")
	switch {
	case d.Err() != nil:
		return l, d.Err()
	case l.Width < 1 || l.Width > maxLabels*maxLabels || l.Kinds < 0 || l.Kinds > maxKinds,
		product(l.Kinds, l.Width) > MaxWeights || int64(len(counts)-l.Kinds) != product(l.Count(), l.Kinds),
		slices.ContainsFunc(l.outputs, func(output int32) bool { return output < 0 || int(output) >= l.Width }),
		simd.FirstNonFinite(weights) >= 0 || len(weights) > MaxWeights:
		return l, errLayout
	}
	listed := 0
	l.slots = make([]slot, len(counts))
	for i, count := range counts {
		switch {
		case count == wholeRow:
			l.slots[i], l.rows = slot{int32(l.rows), count}, l.rows+1
		case count >= 0 && int(count) <= len(l.outputs)-listed:
			l.slots[i], listed = slot{int32(listed), count}, listed+int(count)
		default:
			return l, errLayout
		}
	}
	if listed != len(l.outputs) || product(l.rows, l.Width) != int64(len(weights)-listed) {
		return l, fmt.Errorf("%w: %d weights", errLayout, len(weights))
	}
	l.weights = make([]float32, l.Size())
	for _, p := range l.slots {
		l.eachWeight(p, func(_, at int) { l.weights[at], weights = weights[0], weights[1:] })
	}
	return l, nil
}

var errLayout = errors.New("the layout of the weights is inconsistent")

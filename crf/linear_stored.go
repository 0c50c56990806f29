package crf

import (
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/simd"
)

func (*linearScorer) StoredType() string { return storedPrefix + "Linear" }

func (s *linearScorer) Encode(e *marginal.Encoder) {
	marginal.PutPart(e, "nodes", s.nodes)
	marginal.PutPart(e, "edges", s.edges)
	putIf(e, "perEdge", s.perEdge)
}

func decodeLinearScorer(d *marginal.Decoder) (*linearScorer, error) {
	nodes, edges := marginal.GetPart[trainedLayer](d, "nodes"), marginal.GetPart[trainedLayer](d, "edges")
	if d.Err() != nil {
		return nil, d.Err()
	}
	if nodes.kinds != 1 || (edges.kinds > 0 || edges.width > 1) && int64(edges.width) != product(nodes.width, nodes.width) {
		return nil, errInconsistent
	}
	return newLinearScorer(nodes, edges, d.Has("perEdge")), nil
}

func (trainedLayer) StoredType() string { return storedPrefix + "Layer" }

// Encode stores for each place the length of its list, or -1 for a row, and then
// the weights without padding. Rows and lists are in the order of their places.
func (l trainedLayer) Encode(e *marginal.Encoder) {
	l.putColumns(e)
	marginal.Put(e, "width", l.width)
	marginal.Put(e, "kinds", l.kinds)
	counts, weights := make([]int32, len(l.places)), make([]float32, 0, l.size())
	for i, p := range l.places {
		counts[i] = p.count
		l.eachWeight(p, func(_, at int) { weights = append(weights, l.weights[at]) })
	}
	marginal.Put(e, "counts", counts...)
	marginal.Put(e, "outputs", l.outputs...)
	marginal.Put(e, "weights", weights...)
}

func decodeLayer(d *marginal.Decoder) (l trainedLayer, err error) {
	l.columns = getColumns(d)
	l.width, l.kinds, l.outputs = marginal.Get[int](d, "width"), marginal.Get[int](d, "kinds"), marginal.GetSlice[int32](d, "outputs")
	counts, weights := marginal.GetSlice[int32](d, "counts"), marginal.GetSlice[float32](d, "weights")
	switch {
	case d.Err() != nil:
		return l, d.Err()
	case l.inconsistent(),
		l.width < 1 || l.width > MaxLabels*MaxLabels || l.kinds < 0 || l.kinds > MaxKinds,
		product(l.kinds, l.width) > maxWeights || int64(len(counts)-l.kinds) != product(l.count(), l.kinds),
		slices.ContainsFunc(l.outputs, func(output int32) bool { return output < 0 || int(output) >= l.width }),
		simd.FirstNonFinite(weights) >= 0 || len(weights) > maxWeights:
		return l, errInconsistent
	}
	listed := 0
	l.places = make([]place, len(counts))
	for i, count := range counts {
		switch {
		case count == wholeRow:
			l.places[i], l.rows = place{int32(l.rows), count}, l.rows+1
		case count >= 0 && int(count) <= len(l.outputs)-listed:
			l.places[i], listed = place{int32(listed), count}, listed+int(count)
		default:
			return l, errInconsistent
		}
	}
	if listed != len(l.outputs) || product(l.rows, l.width) != int64(len(weights)-listed) {
		return l, fmt.Errorf("%w: %d weights", errInconsistent, len(weights))
	}
	l.weights = make([]float32, l.size())
	for _, p := range l.places {
		l.eachWeight(p, func(_, at int) { l.weights[at], weights = weights[0], weights[1:] })
	}
	return l, nil
}

func (c *columns) putColumns(e *marginal.Encoder) {
	putIf(e, "named", c.named)
	if c.names != nil {
		marginal.PutPart(e, "names", c.names)
	}
	marginal.Put(e, "dim", c.dim)
	marginal.Put(e, "kept", c.kept...)
}

func getColumns(d *marginal.Decoder) columns {
	c := columns{named: d.Has("named"), dim: marginal.Get[int](d, "dim"), kept: marginal.GetSlice[int32](d, "kept")}
	if d.Has("names") {
		c.names = marginal.GetPart[*feature.Vocabulary](d, "names")
	}
	return c
}

func (c *columns) inconsistent() bool {
	return c.dim < 0 || c.dim > math.MaxInt32 || !ascendBelow(c.kept, c.dim) || c.named && c.dim != 0 || !c.named && c.names != nil
}

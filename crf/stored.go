package crf

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/simd"
)

const storedPrefix = "github.com/marginal/marginal/crf."

var errInconsistent = errors.New("the fields do not fit together")

func init() {
	marginal.Register((*Model)(nil).StoredType(), decodeModel)
	marginal.Register((*linearScorer)(nil).StoredType(), decodeLinearScorer)
	marginal.Register(trainedLayer{}.StoredType(), decodeLayer)
}

func putFlag(e *marginal.Encoder, name string, set bool) {
	if set {
		marginal.Put(e, name, 1)
	}
}

// StoredType implements [marginal.Storable].
func (*Model) StoredType() string { return storedPrefix + "Model" }

// Encode implements [marginal.Storable].
func (m *Model) Encode(e *marginal.Encoder) {
	marginal.PutLabels(e, "labels", m.labels)
	marginal.Put(e, "absent", m.absent...)
	marginal.Put(e, "kinds", m.kinds)
	marginal.Put(e, "forbidden", m.forbidden...)
	putFlag(e, "probabilistic", m.probabilistic)
	marginal.Put(e, "method", int(m.inference.Method))
	marginal.Put(e, "maxIterations", m.inference.MaxIterations)
	marginal.Put(e, "tolerance", m.inference.Tolerance)
	marginal.Put(e, "damping", m.inference.Damping)
	marginal.Put(e, "iterations", m.summary.Iterations)
	marginal.Put(e, "objective", m.summary.Objective)
	marginal.Put(e, "gap", m.summary.Gap)
	if m.offsets != nil {
		marginal.Put(e, "offsets", m.offsets...)
	}
	m.recipe.put(e)
	scorer := m.scorer
	if tags, ok := scorer.(*tagScorer); ok {
		marginal.Put(e, "pairs", tags.pairs...)
		scorer = tags.base
	}
	marginal.PutPart(e, "scorer", scorer)
}

func decodeModel(d *marginal.Decoder) (*Model, error) {
	m := &Model{
		labels: marginal.GetLabels(d, "labels"), absent: marginal.GetSlice[int](d, "absent"),
		kinds: marginal.Get[int](d, "kinds"), forbidden: marginal.GetSlice[int](d, "forbidden"),
		scorer: marginal.GetPart[Scorer](d, "scorer"), probabilistic: d.Has("probabilistic"), recipe: getRecipe(d),
		inference: Inference{
			infer.Method(marginal.Get[int](d, "method")), marginal.Get[int](d, "maxIterations"),
			marginal.Get[float64](d, "tolerance"), marginal.Get[float64](d, "damping"),
		},
		summary: Summary{marginal.Get[int](d, "iterations"), marginal.Get[float64](d, "objective"), marginal.Get[float64](d, "gap")},
	}
	if d.Has("offsets") {
		m.offsets = marginal.GetSlice[float32](d, "offsets")
	}
	if err := errors.Join(d.Err(), m.inference.validate(), marginal.Classes{Labels: m.labels}.Validate()); err != nil {
		return nil, err
	}
	n, kinds := len(m.labels), m.kinds
	valid := n > 0 && n <= MaxLabels && kinds >= 1 && kinds <= MaxKinds && kinds*n*n <= maxWeights
	base := m.scorer
	if d.Has("pairs") {
		var err error
		if m.tags, err = newTagGraph(n); err != nil {
			return nil, err
		}
		pairs := marginal.GetSlice[float32](d, "pairs")
		m.scorer, kinds = &tagScorer{base, n, pairs}, 0
		valid = n > 0 && m.absent == nil && m.kinds == len(m.tags.edges) && m.kinds == len(pairs) && simd.FirstNonFinite(pairs) < 0
	}
	if linear, ok := base.(*linearScorer); ok {
		valid = valid && linear.nodes.width == n && linear.edges.kinds == kinds
	}
	valid = valid && len(m.recipe.cells) == len(m.recipe.mapped) &&
		(m.offsets == nil || len(m.offsets) == m.choices() && simd.FirstNonFinite(m.offsets) < 0)
	if !valid || !ascendBelow(m.absent, n) || !ascendBelow(m.forbidden, m.kinds*m.choices()*m.choices()) {
		return nil, errInconsistent
	}
	return m, nil
}

// ascendBelow tells whether a list is sorted and lies in [0, limit).
func ascendBelow[T int | int32](list []T, limit int) bool {
	return len(list) == 0 || slices.IsSorted(list) && list[0] >= 0 && int(list[len(list)-1]) < limit
}

func (*linearScorer) StoredType() string { return storedPrefix + "Linear" }

func (s *linearScorer) Encode(e *marginal.Encoder) {
	marginal.PutPart(e, "nodes", s.nodes)
	marginal.PutPart(e, "edges", s.edges)
	putFlag(e, "perEdge", s.perEdge)
}

func decodeLinearScorer(d *marginal.Decoder) (*linearScorer, error) {
	nodes, edges := marginal.GetPart[trainedLayer](d, "nodes"), marginal.GetPart[trainedLayer](d, "edges")
	if d.Err() != nil {
		return nil, d.Err()
	}
	if nodes.kinds != 1 || (edges.kinds > 0 || edges.width > 1) && edges.width != nodes.width*nodes.width {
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
		l.width < 1 || l.width > MaxLabels*MaxLabels || l.kinds < 0 || l.kinds > MaxKinds || len(counts) != (l.count()+1)*l.kinds,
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
		case count >= 0:
			l.places[i], listed = place{int32(listed), count}, listed+int(count)
		default:
			return l, errInconsistent
		}
	}
	if listed != len(l.outputs) || l.rows*l.width+listed != len(weights) {
		return l, fmt.Errorf("%w: %d weights", errInconsistent, len(weights))
	}
	l.weights = make([]float32, l.size())
	for _, p := range l.places {
		l.eachWeight(p, func(_, at int) { l.weights[at], weights = weights[0], weights[1:] })
	}
	return l, nil
}

func (c *columns) putColumns(e *marginal.Encoder) {
	putFlag(e, "named", c.named)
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

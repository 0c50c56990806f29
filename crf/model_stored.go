package crf

import (
	"errors"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/crf/internal/linear"
	"github.com/marginal/marginal/crf/internal/neural"
	"github.com/marginal/marginal/crf/internal/template"
	"github.com/marginal/marginal/internal/simd"
)

const storedPrefix = "github.com/marginal/marginal/crf."

var errInconsistent = errors.New("the fields do not fit together")

func init() {
	marginal.Register((*Model)(nil).StoredType(), decodeModel)
	marginal.Register((*linearScorer)(nil).StoredType(), decodeLinearScorer)
	marginal.Register((*kernelScorer)(nil).StoredType(), decodeKernelScorer)
	marginal.Register(neuralScorer{}.StoredType(), decodeNeuralScorer)
	marginal.Register(neural.Group{}.StoredType(), neural.DecodeGroup)
	marginal.Register(linear.Trained{}.StoredType(), func(d *marginal.Decoder) (linear.Trained, error) {
		return linear.Decode(d, MaxLabels, MaxKinds)
	})
}

// putIf stores a field whose presence says that set is true.
func putIf(e *marginal.Encoder, name string, set bool) {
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
	putIf(e, "probabilistic", m.probabilistic)
	marginal.Put(e, "method", int(m.inference.Method))
	marginal.Put(e, "maxIterations", m.inference.MaxIterations)
	marginal.Put(e, "tolerance", m.inference.Tolerance)
	marginal.Put(e, "damping", m.inference.Damping)
	if m.inference.Gap != 0 {
		marginal.Put(e, "decodingGap", m.inference.Gap)
	}
	marginal.Put(e, "iterations", m.summary.Iterations)
	marginal.Put(e, "objective", m.summary.Objective)
	marginal.Put(e, "gap", m.summary.Gap)
	if m.offsets != nil {
		marginal.Put(e, "offsets", m.offsets...)
	}
	m.templates.Put(e)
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
		scorer: marginal.GetPart[Scorer](d, "scorer"), probabilistic: d.Has("probabilistic"),
		inference: Inference{
			Method: infer.Method(marginal.Get[int](d, "method")), MaxIterations: marginal.Get[int](d, "maxIterations"),
			Tolerance: marginal.Get[float64](d, "tolerance"), Damping: marginal.Get[float64](d, "damping"),
		},
		summary: Summary{marginal.Get[int](d, "iterations"), marginal.Get[float64](d, "objective"), marginal.Get[float64](d, "gap")},
	}
	if d.Has("decodingGap") {
		m.inference.Gap = marginal.Get[float64](d, "decodingGap")
	}
	if d.Has("offsets") {
		m.offsets = marginal.GetSlice[float32](d, "offsets")
	}
	var templatesErr error
	m.templates, templatesErr = template.Get(d)
	if err := errors.Join(d.Err(), templatesErr, m.inference.validate(), marginal.Classes{Labels: m.labels}.Validate()); err != nil {
		return nil, err
	}
	n, kinds := len(m.labels), m.kinds
	valid := n > 0 && n <= MaxLabels && kinds >= 1 && kinds <= MaxKinds && product(kinds, n*n) <= linear.MaxWeights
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
		valid = valid && linear.nodes.Width == n && linear.edges.Kinds == kinds
	}
	valid = valid && (m.offsets == nil || len(m.offsets) == m.choices() && simd.FirstNonFinite(m.offsets) < 0)
	if !valid || !ascendBelow(m.absent, n) || !ascendBelow(m.forbidden, m.kinds*m.choices()*m.choices()) {
		return nil, errInconsistent
	}
	return m, nil
}

// ascendBelow tells whether a list is sorted and lies in [0, limit).
func ascendBelow(list []int, limit int) bool {
	return len(list) == 0 || slices.IsSorted(list) && list[0] >= 0 && list[len(list)-1] < limit
}

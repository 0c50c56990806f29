package crf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/crf/internal/linear"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// MaxLabels is the limit on classes, whose pairs all have scores.
const MaxLabels = 1 << 12

// A setup is the settings that all learners have.
type setup struct {
	potential   Potential
	inference   Inference
	seed        uint64
	detach      bool // the loss cannot sum over unlabelled nodes
	pseudo      bool // it needs no inference
	online      bool // the learner takes one graph at a time
	earlier     *Model
	standardise bool // as in Problem
}

// A training is data and a function, ready for any learner.
type training struct {
	model  *Model // all but the scorer and the summary
	x      Graphs // as inference sees them
	all    []int
	truths []truth
	labels int
	kinds  int
	f      Function
	form   tableForm

	demand     demand
	footprint  infer.Footprint // of a workspace
	held       float64         // bytes beside the workspaces
	workspaces int             // that fit under the cap
}

func (s setup) prepare(ctx context.Context, data marginal.Dataset) (*training, error) {
	if err := errors.Join(ctx.Err(), s.inference.validate()); err != nil {
		return nil, err
	}
	if err := data.Validate(); err != nil {
		return nil, fmt.Errorf("crf: %w", err)
	}
	x, err := asGraphs(data.X)
	if err != nil {
		return nil, err
	}
	if s.potential == nil {
		s.potential = Linear{}
	}
	t := &training{model: &Model{labels: slices.Clone(marginal.LabelsOf(data.Y)), inference: s.inference, templates: x.templates.Record()}}
	var y []int32
	var p *Problem
	switch target := data.Y.(type) {
	case marginal.Classes:
		p, y, err = t.classProblem(x, target, data)
	case marginal.Tags:
		p, y, err = t.tagProblem(x, target, data)
	default:
		err = fmt.Errorf("crf: %w: a target of type %T; want Classes or Tags", marginal.ErrUnsupported, data.Y)
	}
	if err != nil {
		return nil, err
	}
	t.model.kinds, t.all, p.Seed, p.standardise = t.kinds, allGraphs(&t.x), s.seed, s.standardise
	if t.f, err = s.function(ctx, t.model, p); err != nil {
		return nil, err
	}
	t.form = tableForm{t.labels, t.kinds, t.f.PerEdge(), distanceOf(t.f)}
	if t.truths, err = newTruths(&t.x, y, p.Weights, t.form.perEdge, s.detach); err != nil {
		return nil, err
	}
	return t, t.planMemory(ctx, s)
}

// function prepares the potential for the model that is to be.
func (s setup) function(ctx context.Context, m *Model, p *Problem) (Function, error) {
	if n, ok := s.potential.(interface{ start(*Model) (*Model, error) }); ok {
		var err error
		if s.earlier, err = n.start(m); err != nil {
			return nil, err
		}
	}
	if s.earlier != nil && s.earlier.sameShape(m) {
		p.Earlier = s.earlier.scorer
	}
	if m.tags == nil {
		return s.potential.Prepare(ctx, p)
	}
	f := &tagFunction{tags: p.Labels, pairs: m.kinds}
	if e, ok := p.Earlier.(*tagScorer); ok {
		p.Earlier, f.earlier = e.base, e.pairs
	}
	var err error
	f.base, err = s.potential.Prepare(ctx, p)
	return f, err
}

func (t *training) classProblem(x Graphs, y marginal.Classes, data marginal.Dataset) (*Problem, []int32, error) {
	if len(y.Labels) > MaxLabels {
		return nil, nil, fmt.Errorf("crf: %w: %d classes, and the limit is %d", marginal.ErrTooLarge, len(y.Labels), MaxLabels)
	}
	if n := len(y.Labels); product(x.Kinds(), n*n) > linear.MaxWeights {
		return nil, nil, fmt.Errorf("crf: %w: %d kinds of edge between %d classes need over %d scores", marginal.ErrTooLarge, x.Kinds(), n, linear.MaxWeights)
	}
	rows, weights, err := weighGraphs(&x, data)
	if err != nil {
		return nil, nil, err
	}
	p := &Problem{X: keep(x, rows, len(weights)), Labels: len(y.Labels), Kinds: x.Kinds(), Y: make([]int, len(rows)), Weights: weights}
	seen := make([]bool, p.Labels)
	for i, row := range rows {
		if p.Y[i] = infer.Free; data.Weight(row) > 0 {
			p.Y[i], seen[y.Index[row]] = y.Index[row], true
		}
	}
	for label, ok := range seen {
		if !ok {
			t.model.absent = append(t.model.absent, label)
		}
	}
	t.x, t.labels, t.kinds = p.X, p.Labels, p.Kinds
	return p, convertLabels[int32](p.Y), nil
}

func (t *training) tagProblem(x Graphs, y marginal.Tags, data marginal.Dataset) (*Problem, []int32, error) {
	if err := data.ValidateTags(nil); err != nil {
		return nil, nil, fmt.Errorf("crf: %w", err)
	}
	graph, err := newTagGraph(len(y.Labels))
	if err != nil {
		return nil, nil, err
	}
	var rows []int
	var marks []int32
	p := &Problem{Labels: len(y.Labels)}
	for i := range y.Len() {
		if data.Weight(i) > 0 && slices.Max(y.Row(i)) != marginal.Unjudged {
			rows, p.Y, p.Weights = append(rows, i), append(p.Y, infer.Free), append(p.Weights, data.Weight(i))
			for _, mark := range y.Row(i) {
				marks = append(marks, int32(mark)) // Unjudged is infer.Free
			}
		}
	}
	if rows == nil {
		return nil, nil, fmt.Errorf("crf: %w: no tag is judged", marginal.ErrEmpty)
	}
	if x, _, err = graph.over(x); err != nil {
		return nil, nil, err
	}
	p.X, t.x, err = graph.over(keep(x, rows, len(rows)))
	t.model.tags, t.labels, t.kinds = graph, 2, len(graph.edges)
	return p, marks, err
}

// weighGraphs returns the rows and the weights of the graphs that have labelled nodes.
func weighGraphs(x *Graphs, data marginal.Dataset) (rows []int, weights []float64, err error) {
	rows = make([]int, 0, x.Len())
	for g := range x.Count() {
		var weight float64
		for i := x.bounds[g]; i < x.bounds[g+1]; i++ {
			w := data.Weight(i)
			if weight > 0 && w > 0 && w != weight {
				return nil, nil, fmt.Errorf("crf: %w: graph %d has nodes of weight %g and %g; those that are not 0 must agree",
					marginal.ErrValue, g, weight, w)
			}
			rows, weight = append(rows, i), max(weight, w)
		}
		if weight > 0 {
			weights = append(weights, weight)
		} else {
			rows = rows[:len(rows)-x.size(g)]
		}
	}
	return rows, weights, nil
}

// keep returns the given rows of x, which make so many graphs.
func keep(x Graphs, rows []int, graphs int) Graphs {
	if graphs < x.Count() {
		x, _ = x.Subset(rows).(Graphs)
	}
	return x
}

// maxWeight returns the greatest weight of a graph.
func (t *training) maxWeight() (weight float64) {
	for g := range t.truths {
		weight = max(weight, t.truths[g].weight)
	}
	return weight
}

// largeGraph is the number of nodes beyond which a graph with loops is costly to solve.
const largeGraph = 256

func isLargeAndLoopy(g infer.Graph) bool { return g.Nodes() > largeGraph && g.Loopy() }

// earlyInference returns the settings under which a learner first decodes. Each large graph keeps
// its messages, so a few iterations a visit let inference settle along with the weights.
func (t *training) earlyInference() Inference {
	in := t.model.inference
	if in.MaxIterations == 0 && in.Method != infer.LoopyBP && slices.ContainsFunc(t.x.shapes, isLargeAndLoopy) {
		in.MaxIterations = 3
	}
	return in
}

// forward sets w.scores to those of the given graphs.
func (t *training) forward(ctx context.Context, w *workspace, pass Pass, params []float32, graphs []int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w.loaded = false
	w.scores.resize(&t.x, graphs, t.form)
	return pass.Forward(ctx, params, graphs, &w.scores)
}

// linear returns the function as one that a learner can step along.
func (t *training) linear(learner string) (LinearFunction, error) {
	if _, ok := baseOf(t.f).(LinearFunction); !ok {
		return nil, fmt.Errorf("crf: %w: %s needs a LinearFunction, as Linear and Kernel give", marginal.ErrUnsupported, learner)
	}
	f, _ := t.f.(LinearFunction)
	return f, nil
}

// gram returns K·v for a function in dual form, in dst if that has room, and v itself for
// any other.
func (t *training) gram(ctx context.Context, dst, v []float32) ([]float32, error) {
	dual, ok := baseOf(t.f).(*kernelFunction)
	if !ok {
		return v, nil
	}
	dst, n := array.Resize(dst, len(v)), len(v)
	if t.model.tags != nil {
		n -= t.kinds
	}
	copy(dst[n:], v[n:])
	return dst, dual.Gram(ctx, dst[:n], v[:n])
}

// finish returns the model, with the learner's error if that allows one.
func (t *training) finish(ctx context.Context, params []float32, summary Summary, cause error) (*Model, error) {
	if cause != nil && !errors.Is(cause, marginal.ErrNotConverged) {
		return nil, cause
	}
	if simd.FirstNonFinite(params) >= 0 {
		return nil, errScoreOverflow
	}
	scorer, err := t.f.Finish(ctx, params)
	if err != nil {
		return nil, err
	}
	if f, ok := baseOf(t.f).(*kernelFunction); ok && !f.nodes.Definite() {
		summary.Gap = math.Inf(1)
	}
	t.model.scorer, t.model.summary = scorer, summary
	return t.model, cause
}

var errScoreOverflow = fmt.Errorf("crf: %w: the scores overflow; scale the features or the weights", marginal.ErrNotFinite)

// checkSettings refuses a number that is negative or not finite. Names has a name for each.
func checkSettings(names []string, values ...float64) error {
	for i, v := range values {
		if !(v >= 0) || math.IsInf(v, 0) {
			return fmt.Errorf("crf: %w: %s is %g", marginal.ErrSetting, names[i], v)
		}
	}
	return nil
}

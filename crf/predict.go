package crf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/work"
)

// A Labelling is the labels of one graph.
type Labelling struct {
	// Labels is the Classes of the nodes, or the Tags of one row.
	Labels marginal.Target
	// Score is the sum of the scores of nodes and edges. No labelling scores above
	// Bound, which is +Inf if inference gives none.
	Score, Bound float64
	infer.Status
}

// Marginals is the distribution over the labellings of one graph.
type Marginals struct {
	// Probabilities has a column for each class or tag, and a row for each row.
	Probabilities []float64
	// LogZ normalises scores: a labelling has the probability exp(Score − LogZ).
	LogZ float64
	infer.Status
}

// Predict implements [marginal.Predictor]. The decisions are the best labelling of
// each graph, so they need not be the best scores, which are the marginal
// probabilities. Only a model trained on [LogLoss] also gives them as Probabilities.
//
// If inference on a graph with loops runs out of iterations for the decisions or the
// Probabilities, the prediction comes with [marginal.ErrNotConverged]. Decode and
// Marginals give the status of each graph, and Decode alone is faster.
func (m *Model) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	q, err := m.newQuery(x, nil)
	if err != nil {
		return nil, err
	}
	if _, _, err := m.plan(ctx, q, true); err != nil { // before the result takes its memory
		return nil, err
	}
	p := &marginal.Prediction{Labels: m.Labels(), Scores: make([]float64, x.Len()*len(m.labels))}
	y := make([]int32, q.x.Len())
	var unsettled atomic.Int64
	err = m.solveEach(ctx, q, true, func(w *workspace, g int) error {
		best, err := w.solver.Decode(ctx, &w.problem)
		if err != nil {
			return err
		}
		copy(y[q.x.bounds[g]:], best.Labels)
		if limit := w.solver.MaxIterations; !m.probabilistic { // The marginals only rank.
			w.solver.MaxIterations = m.inference.MaxIterations
			defer func() { w.solver.MaxIterations = limit }()
		}
		all, err := m.marginals(ctx, w, p.Scores[q.features.bounds[g]*len(m.labels):])
		if !best.Converged || m.probabilistic && !all.Converged {
			unsettled.Add(1)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if p.Decided = m.target(p.Labels, y); m.probabilistic {
		p.Probabilities = make([]float64, len(p.Scores))
		if err := work.Ranges(ctx, len(p.Scores), 1<<17, func(lo, hi int) error {
			copy(p.Probabilities[lo:hi], p.Scores[lo:hi])
			return nil
		}); err != nil {
			return nil, err
		}
	}
	if n := unsettled.Load(); n > 0 {
		return p, fmt.Errorf("crf: %w: inference ran out of iterations on %d of %d graphs", marginal.ErrNotConverged, n, q.x.Count())
	}
	return p, nil
}

// target returns the labelling y in terms of a copy of the labels.
func (m *Model) target(labels []marginal.Label, y []int32) marginal.Target {
	if m.tags != nil {
		return marginal.Tags{Labels: labels, Marks: convertLabels[marginal.Mark](y)}
	}
	return marginal.Classes{Labels: labels, Index: convertLabels[int](y)}
}

// marginals solves w's problem, and writes the probabilities to the start of dst.
func (m *Model) marginals(ctx context.Context, w *workspace, dst []float64) (Marginals, error) {
	result, err := w.solver.Marginals(ctx, &w.problem)
	if err != nil {
		return Marginals{}, err
	}
	n := len(m.labels)
	if m.tags != nil {
		n = 1 // the last of the two
	}
	dst = dst[:w.problem.Graph.Nodes()*n]
	err = work.Chunks(ctx, len(dst)/n, n, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			row, sum := result.Node(i), 0.0
			for _, p := range row {
				sum += float64(p)
			}
			for j, p := range row[len(row)-n:] {
				dst[i*n+j] = float64(p) / sum
			}
		}
		return nil
	})
	return Marginals{dst, result.LogZ, result.Status}, err
}

// answerEach returns an answer for each graph of x.
func answerEach[T any](ctx context.Context, m *Model, x marginal.Input, fixes []Fix, marginals bool, answer func(w *workspace) (T, error)) ([]T, error) {
	q, err := m.newQuery(x, fixes)
	if err != nil {
		return nil, err
	}
	answers := make([]T, q.x.Count())
	err = m.solveEach(ctx, q, marginals, func(w *workspace, g int) (err error) {
		answers[g], err = answer(w)
		return err
	})
	if err != nil {
		return nil, err
	}
	return answers, nil
}

func (m *Model) labelling(labels []marginal.Label, l infer.Labelling) Labelling {
	return Labelling{m.target(labels, l.Labels), l.Score, l.Bound, l.Status}
}

// Decode returns the best labelling of each graph that agrees with the fixes. If
// there is none, the error is [infer.ErrInfeasible].
func (m *Model) Decode(ctx context.Context, x marginal.Input, fixes ...Fix) ([]Labelling, error) {
	labels := m.Labels()
	return answerEach(ctx, m, x, fixes, false, func(w *workspace) (Labelling, error) {
		best, err := w.solver.Decode(ctx, &w.problem)
		return m.labelling(labels, best), err
	})
}

// NBest returns up to n labellings of each graph, best first, as [infer.Solver.NBest] does.
func (m *Model) NBest(ctx context.Context, x marginal.Input, n int, fixes ...Fix) ([][]Labelling, error) {
	labels := m.Labels()
	return answerEach(ctx, m, x, fixes, false, func(w *workspace) ([]Labelling, error) {
		list, err := w.solver.NBest(ctx, &w.problem, n)
		out := make([]Labelling, len(list))
		for i, l := range list {
			out[i] = m.labelling(labels, l)
		}
		return out, err
	})
}

// Marginals returns the distribution of each graph, given the fixes.
func (m *Model) Marginals(ctx context.Context, x marginal.Input, fixes ...Fix) ([]Marginals, error) {
	return answerEach(ctx, m, x, fixes, true, func(w *workspace) (Marginals, error) {
		size := len(w.problem.Nodes)
		if m.tags != nil {
			size /= 2
		}
		return m.marginals(ctx, w, make([]float64, size))
	})
}

// LogProbability returns the logarithm of the probability of each graph's labels in y,
// which is Classes or Tags as in training. Unjudged tags are summed over. It is as exact
// as [Model.Marginals], and -Inf for a labelling that is forbidden.
func (m *Model) LogProbability(ctx context.Context, x marginal.Input, y marginal.Target) ([]float64, error) {
	q, err := m.newQuery(x, nil)
	if err != nil {
		return nil, err
	}
	given, err := m.columnsOf(x, y)
	if err != nil {
		return nil, err
	}
	out := make([]float64, q.x.Count())
	err = m.solveEach(ctx, q, true, func(w *workspace, g int) (err error) {
		out[g], err = logProbability(ctx, w, given[q.x.bounds[g]:q.x.bounds[g+1]])
		return err
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

func logProbability(ctx context.Context, w *workspace, y []int32) (float64, error) {
	all, err := w.solver.Marginals(ctx, &w.problem)
	if err != nil {
		return 0, err
	}
	logZ := all.LogZ
	if !slices.Contains(y, infer.Free) {
		score, err := w.problem.Score(y)
		return min(score-logZ, 0), err
	}
	w.problem.Fixed = y
	agreeing, err := w.solver.Marginals(ctx, &w.problem)
	switch {
	case errors.Is(err, infer.ErrInfeasible):
		return math.Inf(-1), nil
	case err != nil:
		return 0, err
	}
	return min(agreeing.LogZ-logZ, 0), nil
}

// columnsOf returns the label of each node of x as the model numbers it.
func (m *Model) columnsOf(x marginal.Input, y marginal.Target) ([]int32, error) {
	classes, isClasses := y.(marginal.Classes)
	tags, isTags := y.(marginal.Tags)
	if m.tags == nil && !isClasses || m.tags != nil && !isTags {
		return nil, fmt.Errorf("crf: %w: the target is a %T, unlike in training", marginal.ErrUnsupported, y)
	}
	if err := y.Validate(); err != nil {
		return nil, fmt.Errorf("crf: %w", err)
	}
	if y.Len() != x.Len() {
		return nil, fmt.Errorf("crf: %w: %d targets for %d rows", marginal.ErrShape, y.Len(), x.Len())
	}
	if isTags {
		if !slices.Equal(tags.Labels, m.labels) {
			return nil, fmt.Errorf("crf: %w: the tags are not those of the model", marginal.ErrValue)
		}
		return convertLabels[int32](tags.Marks), nil
	}
	column := make([]int32, len(classes.Labels))
	for j, label := range classes.Labels {
		column[j] = int32(slices.Index(m.labels, label))
	}
	out := make([]int32, y.Len())
	for i, j := range classes.Index {
		if out[i] = column[j]; out[i] < 0 {
			return nil, fmt.Errorf("crf: %w: row %d has class %q, which the model lacks", marginal.ErrValue, i, classes.At(i))
		}
	}
	return out, nil
}

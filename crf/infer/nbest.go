package infer

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

// A deviation is the best labelling that follows a known one from the roots up to
// a place in the order, and there takes another label.
type deviation struct {
	loss      float64 // against the best of all
	from      int
	at, label int32
}

// ranking holds the memory of NBest.
type ranking struct {
	found      []Labelling
	labels     []int32
	deviations array.Heap[float64, deviation] // by loss
	cutoff     float64                        // enough deviations lose no more than this
}

// NBest returns the n best labellings of a chain or forest, best first, or all
// that are allowed if those are fewer. Each costs time in nodes × labels, after
// one decoding, and its Bound is the first one's score. A loopy graph gives
// [marginal.ErrUnsupported].
func (s *Solver) NBest(ctx context.Context, p *Problem, n int) ([]Labelling, error) {
	if n < 1 {
		return nil, fmt.Errorf("infer: %w: asked for the %d best labellings", marginal.ErrSetting, n)
	}
	if p.Graph.Loopy() {
		return nil, fmt.Errorf("infer: %w: the best few labellings of a loopy graph", marginal.ErrUnsupported)
	}
	if err := s.load(ctx, p, false); err != nil {
		return nil, err
	}
	if err := s.checkForest(ctx, false); err != nil {
		return nil, err
	}
	r := &s.ranking
	*r = ranking{r.found[:0], array.Resize(r.labels, p.Graph.nodes), r.deviations[:0], math.Inf(1)}
	if err := s.loopy.decodeForest(ctx, &s.model, r.labels); err != nil {
		return nil, err
	}
	return r.rank(ctx, &s.loopy.passing, n)
}

// rank is Lawler's (1972) method. Every other labelling first departs from a found one at some node, so those
// departures partition what is left. The messages towards the roots give each part's best exactly, and a heap
// of the parts gives the next labelling, whose own part is then split in the same way.
func (r *ranking) rank(ctx context.Context, p *passing, n int) ([]Labelling, error) {
	nodes := len(r.labels)
	labelling := func(k int) []int32 { return r.labels[k*nodes : (k+1)*nodes : (k+1)*nodes] }
	for d := (deviation{at: int32(nodes)}); ; {
		k := len(r.found)
		score, err := p.score(ctx, labelling(k))
		if err != nil {
			return nil, err
		}
		if math.IsInf(score, -1) {
			return nil, ErrInfeasible
		}
		if r.found = append(r.found, Labelling{Score: score, Status: solved}); k+1 == n {
			break
		}
		if err := r.branch(ctx, p, d, k, labelling(k), n-k-1); err != nil {
			return nil, err
		}
		if len(r.deviations) == 0 {
			break
		}
		_, d = r.deviations.Pop()
		r.labels = append(r.labels, labelling(d.from)...)
		labelling(k + 1)[p.graph.nodeAt(int(d.at))] = d.label
		if err := p.backtrack(ctx, labelling(k+1), int(d.at)-1); err != nil {
			return nil, err
		}
	}
	for k := range r.found {
		r.found[k].Labels = labelling(k)
	}
	// The losses were rounded, so near ties may be out of order.
	slices.SortStableFunc(r.found, func(a, b Labelling) int { return cmp.Compare(b.Score, a.Score) })
	for k := range r.found {
		r.found[k].Bound = r.found[0].Score
	}
	return r.found, nil
}

// branch adds the deviations from labelling k, which d led to. It keeps about as
// many as are still wanted.
func (r *ranking) branch(ctx context.Context, p *passing, d deviation, k int, labels []int32, wanted int) error {
	for at := range int(d.at) {
		if p.checkDue() && ctx.Err() != nil {
			return ctx.Err()
		}
		i := p.graph.nodeAt(at)
		a, b := p.conditional(at, labels)
		taken := a[labels[i]] + b[labels[i]]
		for y, v := range a[:p.labels] {
			if loss := d.loss + float64(taken-(v+b[y])); loss < r.cutoff && int32(y) != labels[i] {
				r.deviations.Push(loss, deviation{loss, k, int32(at), int32(y)})
			}
		}
		if len(r.deviations)/2 > wanted {
			slices.SortFunc(r.deviations, func(a, b array.Keyed[float64, deviation]) int { return cmp.Compare(a.Key, b.Key) }) // still a heap
			r.deviations, r.cutoff = r.deviations[:wanted], r.deviations[wanted-1].Key
		}
	}
	return ctx.Err()
}

package infer

import (
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

// A Method treats graphs that have loops. Chains and forests are solved exactly
// under every method.
type Method int

// The methods.
const (
	// Auto is Enumerate for up to 2¹⁶ labellings, and Reweighted beyond.
	Auto Method = iota
	// Reweighted is sequential tree-reweighted message passing (TRW-S). It
	// converges, and gives an upper bound on the best score or on log Z.
	Reweighted
	// LoopyBP is damped belief propagation. It gives no bound and may oscillate,
	// but where it converges its marginals are often the closer ones.
	LoopyBP
	// Enumerate scores every labelling. It refuses more than 2²² of them.
	Enumerate
)

// A Solver holds the settings and the memory of inference. The zero value is
// ready. It serves one goroutine at a time, and itself uses all workers on a grid of
// over 4,096 nodes. On other graphs it allocates only while it grows. Results point into its
// memory, and last until its next call. A problem whose [Footprint] would pass the cap of
// [marginal.WithMemory] is [marginal.ErrTooLarge].
type Solver struct {
	Method Method
	// MaxIterations limits the iterations on a loopy graph, each of which is a sweep
	// forwards and one back. Where only small parts have yet to converge, it may pass as many
	// messages again within those. Zero means 200.
	MaxIterations int
	// Tolerance ends the iterations. Marginals have converged when no node's has moved
	// by more than Tolerance in a sweep, and each edge's agree with its nodes' within
	// 10·Tolerance. Decoding by TRW-S has when its bound meets the score, or has stopped
	// closing Tolerance of the gap in each iteration. Zero means 1e-4.
	Tolerance float64
	// Gap ends decoding by TRW-S once little is left to gain: when Bound − Score is at most this
	// share of the labelling's energy, or ten iterations have narrowed it by under a tenth of that.
	// The energy is how far the labelling falls short of the best score of each node and each edge alone.
	// Zero means 0.01 on graphs of over 4,096 nodes and none on others. A negative value means none.
	Gap float64
	// Damping is the share of its old value that a message keeps under LoopyBP,
	// below 1. Zero means 0.5, and a negative value means none.
	Damping float64

	model       model
	chain       chain
	loopy       loopy
	enumeration enumeration
	ranking     ranking
	labels      []int32
	marginals   Marginals
}

// A Status tells how far a result can be trusted.
type Status struct {
	// Exact is set if the result is right but for rounding.
	Exact bool
	// Converged is unset if the iterations ran out. The result is then the best
	// or latest one reached, and its bound still holds.
	Converged bool
	// Iterations is 0 where the method does not iterate.
	Iterations int
}

var solved = Status{Exact: true, Converged: true}

// A Labelling is a label for each node.
type Labelling struct {
	Labels []int32
	// Score is the score of Labels, cost included.
	Score float64
	// Bound is a score that no labelling exceeds, or +Inf if none is known.
	Bound float64
	Status
}

// Decode returns the labelling with the highest score, or on a large loopy
// graph the best that it finds. It never returns a forbidden one.
func (s *Solver) Decode(ctx context.Context, p *Problem) (Labelling, error) {
	if err := s.load(ctx, p, false); err != nil {
		return Labelling{}, err
	}
	s.labels = array.Resize(s.labels, p.Graph.nodes)
	enumerate, err := s.enumerates()
	switch {
	case err != nil, p.Graph.nodes == 0:
	case p.Graph.layout == nil && !s.model.tables.structured():
		err = s.chain.viterbi(ctx, &s.model, s.labels)
	case !p.Graph.Loopy():
		err = s.loopy.decodeForest(ctx, &s.model, s.labels)
	case enumerate:
		err = s.enumeration.decode(ctx, &s.model, s.labels)
	default:
		var best Labelling
		err = s.iterate(ctx, p, false, func() (_ float64, err error) {
			best, err = s.loopy.decode(ctx, s.labels)
			return best.Score, err
		})
		return best, err
	}
	if err != nil {
		return Labelling{}, err
	}
	score, err := s.model.score(ctx, s.labels)
	if err != nil {
		return Labelling{}, err
	}
	if math.IsInf(score, -1) {
		return Labelling{}, ErrInfeasible
	}
	return Labelling{s.labels, score, score, solved}, nil
}

// Marginals returns log Z and the probabilities of labels at nodes and edges.
// The problem's tables and messages must not change while the result is in use.
func (s *Solver) Marginals(ctx context.Context, p *Problem) (*Marginals, error) {
	if err := s.load(ctx, p, true); err != nil {
		return nil, err
	}
	m, out := &s.model, &s.marginals
	out.model, out.Excess, out.Stride, out.Nodes = m, 0, m.width, resize(out.Nodes, len(m.nodes))
	enumerate, err := s.enumerates()
	switch {
	case err != nil:
	case p.Graph.nodes == 0:
		out.LogZ, out.Status = 0, solved
	case p.Graph.layout == nil && !s.model.tables.structured():
		var ok bool
		if ok, err = s.chain.forwardBackward(ctx, m, out); !ok && err == nil {
			if err = s.checkForest(ctx, true); err == nil {
				err = s.loopy.sumForest(ctx, m, out)
			}
		}
	case !p.Graph.Loopy():
		err = s.loopy.sumForest(ctx, m, out)
	case enumerate:
		err = s.enumeration.sum(ctx, m, out)
	default:
		err = s.iterate(ctx, p, true, func() (float64, error) {
			err := s.loopy.marginals(ctx, out)
			return out.LogZ, err
		})
	}
	if err != nil {
		return nil, err
	}
	return out, nil
}

// enumerates reports whether the method is to list the labellings.
func (s *Solver) enumerates() (bool, error) {
	m := &s.model
	enumerate := s.Method.enumerates(m.graph, m.labels)
	if enumerate && labellings(m.graph, m.labels) > maxLabellings {
		return false, fmt.Errorf("infer: %w: %d nodes of %d labels have over %d labellings", marginal.ErrTooLarge, m.graph.nodes, m.labels, maxLabellings)
	}
	return enumerate, nil
}

func (s *Solver) load(ctx context.Context, p *Problem, marginals bool) error {
	if s.Method < Auto || s.Method > Enumerate || s.MaxIterations < 0 || !(s.Tolerance >= 0) || math.IsNaN(s.Gap) || math.IsNaN(s.Damping) || s.Damping >= 1 {
		return fmt.Errorf("infer: %w: Method %d, MaxIterations %d, Tolerance %v, Gap %v, Damping %v",
			marginal.ErrSetting, s.Method, s.MaxIterations, s.Tolerance, s.Gap, s.Damping)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := p.check(); err != nil {
		return err
	}
	if err := s.checkMemory(ctx, p, marginals); err != nil {
		return err
	}
	return s.model.load(ctx, p)
}

package calib

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/lbfgs"
)

// A stacking is what the members say of the held-out rows, from which the weights
// and the boost of [head.logPool] are learnt.
type stacking struct {
	*fitting
	head     *head
	evidence []float64 // for each row, for each member, for each label; NaN where a view is missing
	total    float64   // of the weights of the rows
}

// learnPool sets the weights and the boost of h, given each member's table of the
// held-out rows.
func (f *fitting) learnPool(ctx context.Context, h *head, tables [][]float64) error {
	views, width := len(tables), len(f.labels)
	s := stacking{fitting: f, head: h, evidence: make([]float64, 0, views*len(tables[0])), total: 1}
	// One wrong certainty must not decide the weights: it counts as odds of n to 1.
	certain := math.Log(float64(len(f.heldOut)))
	for i, row := range f.heldOut {
		for v, table := range tables {
			scores := table[i*width:][:width]
			h.calibrate(scores, h.members[v].Curves)
			h.toEvidence(scores, v, certain)
			s.evidence = append(s.evidence, scores...)
		}
		s.total += f.data.Weight(row)
	}
	x := make([]float32, views+1)
	solver := lbfgs.Minimizer{Tolerance: 1e-9}
	result, err := solver.Minimize(ctx, s.objective, x)
	if err == nil && result.Reason == lbfgs.Exhausted {
		err = fmt.Errorf("%w: they still move after %d steps", marginal.ErrValue, result.Iterations)
	}
	if err != nil {
		return fmt.Errorf("calib: learning the weights: %w", err)
	}
	for v, w := range softmax(x[:views]) {
		h.members[v].Weight = w
	}
	h.geometric, h.boost = true, float64(x[views])
	return nil
}

// objective is the log loss of the held-out rows plus γ²/2 − Σ ln wᵥ, over their
// total weight. Its variables are θ, of which the weights w are the softmax, and
// then the boost γ. The penalty is worth about a row to each view. It keeps γ finite
// and no weight at 0, so that a row which has only a poor view still uses it.
func (s stacking) objective(ctx context.Context, x, grad []float32) (float64, error) {
	views, width := len(x)-1, len(s.labels)
	w, boost := softmax(x[:views]), float64(x[views])
	loss, sums := boost*boost/2, make([]float64, views+1)
	for v := range views {
		loss, sums[v] = loss-math.Log(w[v]), float64(views)*w[v]-1
	}
	sums[views] = boost

	h := *s.head
	h.members, h.boost = slices.Clone(h.members), boost
	for v := range views {
		h.members[v].Weight = w[v]
	}
	z, slopes := make([]float64, width), make([]float64, views)
	for i, row := range s.heldOut {
		if i%256 == 0 && ctx.Err() != nil {
			return 0, ctx.Err()
		}
		weight, evidence := s.data.Weight(row), s.evidence[i*views*width:][:views*width]
		present, spread := h.spread(evidence)
		if weight == 0 || present == 0 {
			continue
		}
		h.logPool(z, evidence)
		loss += weight * s.lossAndResiduals(z, row)

		// The evidence of view v is multiplied by T·uᵥ, where uᵥ = wᵥ/present and T = exp(γ·spread).
		var meanSlope float64
		for v := range views {
			if slopes[v] = 0; !math.IsNaN(evidence[v*width]) {
				for j, residual := range z {
					slopes[v] += residual * evidence[v*width+j]
				}
				meanSlope += w[v] / present * slopes[v]
			}
		}
		weight *= math.Exp(boost * spread)
		sums[views] += weight * meanSlope * spread
		for v := range views {
			if u := w[v] / present; !math.IsNaN(evidence[v*width]) {
				sums[v] += weight * u * (slopes[v] - meanSlope - 2*boost*meanSlope*(u-1+spread))
			}
		}
	}
	for k, sum := range sums {
		grad[k] = float32(sum / s.total)
	}
	return loss / s.total, nil
}

// lossAndResiduals returns the log loss of a row, and replaces each of its log-odds
// by the probability less the truth.
func (s stacking) lossAndResiduals(z []float64, row int) (loss float64) {
	for j, logOdds := range z {
		mark := s.mark(row, j)
		switch {
		case mark == marginal.Positive:
			loss -= logLogistic(logOdds)
		case mark == marginal.Negative && !s.classes:
			loss -= logLogistic(-logOdds)
		}
		if z[j] = 0; mark != marginal.Unjudged {
			z[j] = logistic(logOdds) - float64(mark)
		}
	}
	return loss
}

func softmax(x []float32) []float64 {
	w, top := make([]float64, len(x)), slices.Max(x)
	for v := range x {
		w[v] = math.Exp(float64(x[v]) - float64(top))
	}
	return scaleToOne(w)
}

// scaleToOne divides w by its sum and returns it.
func scaleToOne(w []float64) []float64 {
	var sum float64
	for _, v := range w {
		sum += v
	}
	for i := range w {
		w[i] /= sum
	}
	return w
}

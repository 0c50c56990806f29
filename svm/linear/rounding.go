package linear

import (
	"context"
	"math"
	"slices"
)

// rounded returns a point in float32, with the objective that it then has. Where rounding would swamp
// the differences of a feature's weights, it also tries those differences alone. Under L1 it clears the
// weights that barely matter, if that costs at most spare.
func (e *pieces) rounded(ctx context.Context, point []float64, spare float64) solution {
	if e.k > 1 && e.penalty == L1 { // as in [solution.standardise]
		_, differences := e.split(point)
		point = slices.Clone(point)
		for j := range e.x.dim {
			var sorted []float64
			for c := range e.k {
				sorted = append(sorted, differences[c*e.width+j])
			}
			slices.Sort(sorted)
			point[e.base[j]*e.width+j] = -sorted[(e.k-1)/2]
		}
	}
	swamping := math.Inf(1)
	best := e.round(ctx, point, 0, swamping)
	for limit := 1e7; limit >= 1e4 && e.k > 1; limit /= 1000 {
		if found := e.round(ctx, point, 0, limit); found.objective < best.objective {
			best, swamping = found, limit
		}
	}
	for negligible := 0.1; negligible > 1e-10 && e.penalty == L1; negligible /= 10 {
		if found := e.round(ctx, point, negligible*e.unit, swamping); found.objective <= best.objective+spare {
			return found
		}
	}
	return best
}

// round clears each weight whose effect on any score is negligible, and takes off a feature's
// weights that of its base, if its effect is over swamping.
func (e *pieces) round(ctx context.Context, point []float64, negligible, swamping float64) solution {
	weights, differences := e.split(point)
	found := solution{weights: make([]float32, e.x.dim*e.k), intercepts: make([]float64, e.k)}
	for at, w := range weights {
		j, c := at%e.width, at/e.width
		if e.k > 1 && math.Abs(point[e.base[j]*e.width+j])*e.most[j] > swamping {
			w = differences[at]
		}
		if j == e.x.dim {
			found.intercepts[c] = w
		} else if !(math.Abs(w)*max(e.most[j], 1) <= negligible) {
			found.weights[j*e.k+c] = float32(w)
		}
	}
	if e.k > 1 {
		found.standardise(L2)
	}
	point = slices.Clone(point)
	for at, w := range found.weights {
		j, c := at/e.k, at%e.k
		if point[c*e.width+j] = float64(w); e.k > 1 && c != e.base[j] {
			point[c*e.width+j] -= float64(found.weights[j*e.k+e.base[j]])
		}
	}
	if e.trial == nil {
		e.trial = make([]float64, e.count)
	}
	e.levels(ctx, e.trial, point, 1)
	found.objective = e.value(ctx, point, e.trial)
	return found
}

// addRounding adds to the rivals' pieces what rounding weights of this size can.
func (e *pieces) addRounding(ctx context.Context, level []float64, weights []float32) {
	e.each(ctx, func(_ int, terms []term) {
		sizes := make([]float64, e.classes)
		for _, t := range terms {
			if t.own < 0 {
				break
			}
			clear(sizes)
			features, values := e.x.row(t.row)
			for at, v := range values {
				for c, w := range weights[featureAt(features, at)*e.k:][:e.k] {
					sizes[e.classes-e.k+c] += math.Abs(float64(v) * float64(w))
				}
			}
			for c, size := range sizes {
				if t.lo+c != t.own {
					level[t.lo+c] += 0x1p-24 * (size + sizes[t.own-t.lo])
				}
			}
		}
	})
}

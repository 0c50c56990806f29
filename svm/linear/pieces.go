package linear

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// pieces is a problem as an [interior] sees it. A row has a piece for each class: its
// score less that of the row's own class, plus a rival's margin. Under L1 a weight has the pieces −w and w.
// A row of a regression counts twice, once in each of two classes, with margins at its target ∓ Epsilon.
//
// A point holds the weights and the intercept of one column after another. Among rivals, each feature
// has a base: the class of its largest value. The point has the base's weight, and the others'
// differences from it, which that value may force to be tiny.
type pieces struct {
	*problem
	system
	x               *design
	classes         int    // 2 if there is one score, and then the first class scores 0
	width           int    // of a column
	size, count     int    // of a point, and of pieces
	terms           []term // the rows that have a cost, and then the penalties
	rows, penalties []term
	parts           [][]term
	base            []int     // by feature, or −1
	trial           []float64 // the levels of a rounded point
	most            []float64 // the size of each feature's largest value
}

// A term is the pieces from lo to hi of a row, or else of the weight at a place in a point.
type term struct {
	row, lo, hi int
	own         int // the piece of the row's class, or −1
	form        form
	cost        float64
	margin      float64
}

func newPieces(ctx context.Context, x *design, p *problem) (*pieces, error) {
	e := &pieces{problem: p, x: x, classes: max(p.k, 2), width: x.dim + 1}
	e.size = e.width * p.k
	e.base, e.most = slices.Repeat([]int{min(p.k-2, 0)}, e.width), make([]float64, e.width)
	e.terms = make([]term, 0, x.n*p.sides()+e.size)
	add := func(row, own int, cost float32, margin float64) {
		e.terms = append(e.terms, term{row, e.count, e.count + e.classes, e.count + own, p.form, float64(cost), margin})
		e.count += e.classes
		e.noteLargest(row, own)
	}
	for i, cost := range p.cost {
		if i%256 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		switch margin := float64(indicator(p.form != logistic)); {
		case cost == 0:
		case p.regression:
			add(i, 0, cost, -float64(p.target[i])-p.epsilon)
			add(i, 1, cost, float64(p.target[i])-p.epsilon)
		case p.k > 1:
			add(i, int(p.class[i]), cost, margin)
		default:
			add(i, int(indicator(p.target[i] > 0)), cost, margin)
		}
	}
	rows := len(e.terms)
	for at := 0; at < e.size && p.penalty == L1; at++ {
		if at%e.width < x.dim {
			e.terms, e.count = append(e.terms, term{at, e.count, e.count + 2, -1, absolute, 1, 0}), e.count+2
		}
	}
	e.rows, e.penalties = e.terms[:rows], e.terms[rows:]
	count := parts(float64(p.k)*float64(x.size+20*x.n), e.size)
	e.parts = slices.Collect(slices.Chunk(e.terms, len(e.terms)/count+1))
	return e, nil
}

// sides returns how many terms a row has.
func (p *problem) sides() int { return 1 + int(indicator(p.regression)) }

// noteLargest updates the largest values and the bases with a row of some class.
func (e *pieces) noteLargest(i, class int) {
	features, values := e.x.row(i)
	for at, v := range values {
		if j, size := featureAt(features, at), math.Abs(float64(v)); size > e.most[j] {
			if e.most[j] = size; e.k > 1 {
				e.base[j] = class
			}
		}
	}
}

// each visits the parts of the terms in parallel. Once ctx has ended it skips parts, so
// callers check ctx before they trust a result.
func (e *pieces) each(ctx context.Context, visit func(part int, terms []term)) {
	_ = work.For(ctx, len(e.parts), func(part int) error {
		visit(part, e.parts[part])
		return nil
	})
}

// sum adds up what a function finds in each part.
func (e *pieces) sum(ctx context.Context, of func(terms []term) float64) float64 {
	sums := make([]float64, len(e.parts))
	e.each(ctx, func(part int, terms []term) { sums[part] = of(terms) })
	return floats.Sum(sums)
}

// split returns the weights of a point, and their differences from the bases'.
func (e *pieces) split(point []float64) (weights, differences []float64) {
	weights, differences = slices.Clone(point), slices.Clone(point)
	for at := range point {
		if j := at % e.width; e.base[j] == at/e.width {
			differences[at] = 0
		} else if e.k > 1 {
			weights[at] += point[e.base[j]*e.width+j]
		}
	}
	return weights, differences
}

// levels sets the pieces at a point, with so many times their margins.
func (e *pieces) levels(ctx context.Context, dst, point []float64, margins float64) {
	weights, differences := e.split(point)
	e.each(ctx, func(_ int, terms []term) {
		for _, t := range terms {
			if t.own < 0 {
				dst[t.lo], dst[t.lo+1] = -weights[t.row], weights[t.row]
				continue
			}
			features, values := e.x.row(t.row)
			dst[t.lo] = 0
			for c := range e.k {
				dst[t.hi-e.k+c] = score(features, values, differences[c*e.width:][:e.width])
			}
			own := dst[t.own]
			for a := t.lo; a < t.hi; a++ {
				dst[a] = dst[a] - own + margins*t.margin
			}
			dst[t.own] = 0
		}
	})
}

// score returns that of a row under weights that end in the intercept.
func score(features []int32, values []float32, w []float64) float64 {
	sum := w[len(w)-1]
	if features != nil {
		for at, j := range features {
			sum += float64(values[at]) * w[j]
		}
		return sum
	}
	for ; len(values) >= 4 && len(w) >= 4; values, w = values[4:], w[4:] {
		sum += (float64(values[0])*w[0] + float64(values[1])*w[1]) + (float64(values[2])*w[2] + float64(values[3])*w[3])
	}
	for j, v := range values {
		sum += float64(v) * w[j]
	}
	return sum
}

// pull returns the gradient of the rows' Σ cost·share·piece by the weights and intercepts.
func (e *pieces) pull(ctx context.Context, share []float64) []float64 {
	pulls := make([]float64, len(e.parts)*e.size)
	e.each(ctx, func(part int, terms []term) {
		pull := make([]float64, e.size)
		for block := range slices.Chunk(terms, blockDepth) {
			for c := range e.k {
				e.addPull(pull[c*e.width:][:e.width], block, share, c)
			}
		}
		copy(pulls[part*e.size:], pull)
	})
	for pull := range slices.Chunk(pulls[e.size:], e.size) {
		floats.Add(pulls[:e.size], pull)
	}
	return pulls[:e.size]
}

// blockDepth is how many rows are gathered for a vector kernel.
const blockDepth = 64

// addPull adds the pull of a block on column c.
func (e *pieces) addPull(pull []float64, block []term, share []float64, c int) {
	rows, slopes := make([][]float32, 0, blockDepth), make([]float64, 0, blockDepth)
	for _, t := range block {
		if t.own < 0 {
			break
		}
		slope := t.cost * share[t.hi-e.k+c]
		if t.hi-e.k+c == t.own {
			slope = -t.cost * others(share[t.lo:t.hi], t.own-t.lo)
		}
		pull[e.x.dim] += slope
		features, values := e.x.row(t.row)
		for at, j := range features {
			pull[j] += slope * float64(values[at])
		}
		if len(features) < len(values) {
			rows, slopes = append(rows, values), append(slopes, slope)
		}
	}
	simd.AxpyRows64(pull[:e.x.dim], slopes, rows)
}

// others returns the sum of all values but one.
func others(values []float64, but int) (sum float64) {
	for c, v := range values {
		if c != but {
			sum += v
		}
	}
	return sum
}

// gradient returns that of the objective by a point, if the shares are held.
func (e *pieces) gradient(ctx context.Context, share, point []float64) []float64 {
	_, g := e.split(e.pull(ctx, share))
	slopes, _ := e.split(point)
	for _, t := range e.penalties {
		slopes[t.row] = share[t.lo+1] - share[t.lo]
	}
	for at, slope := range slopes {
		if j := at % e.width; j < e.x.dim {
			if g[at] += slope; e.k > 1 && e.base[j] != at/e.width {
				g[e.base[j]*e.width+j] += slope
			}
		}
	}
	return g
}

// value returns the objective at a point whose pieces have these levels.
func (e *pieces) value(ctx context.Context, point, level []float64) float64 {
	sum := e.sum(ctx, func(terms []term) float64 { return totalLoss(terms, level) })
	if e.penalty == L2 {
		weights, _ := e.split(point)
		sum += e.halfSquare(weights)
	}
	return sum
}

// totalLoss adds up some terms, whose pieces have these levels.
func totalLoss(terms []term, level []float64) (sum float64) {
	for _, t := range terms {
		loss := slices.Max(level[t.lo:t.hi])
		switch t.form {
		case squared:
			loss *= loss
		case logistic:
			top, rest := t.lo+slices.Index(level[t.lo:t.hi], loss), 0.0
			for a := t.lo; a < t.hi; a++ {
				if a != top {
					rest += math.Exp(level[a] - loss)
				}
			}
			loss += math.Log1p(rest)
		}
		sum += t.cost * loss
	}
	return sum
}

// halfSquare returns the L2 penalty of weights that have intercepts among them.
func (e *pieces) halfSquare(weights []float64) (sum float64) {
	for at, w := range weights {
		if at%e.width < e.x.dim {
			sum += w * w / 2
		}
	}
	return sum
}

// bound returns the dual objective of some shares, which no objective is below. Under L1 it scales them
// down until they are feasible. What rounding leaves of the pull on an intercept is charged as in [primal.gap].
func (e *pieces) bound(ctx context.Context, share, point []float64) (bound float64) {
	pull, scale := e.pull(ctx, share), 1.0
	for at, g := range pull {
		if at%e.width == e.x.dim {
			bound -= math.Abs(g) * (e.unit + math.Abs(point[at]))
		} else if e.penalty == L1 {
			scale = min(scale, 1/math.Abs(g))
		}
	}
	if e.penalty == L2 {
		bound -= e.halfSquare(pull)
	}
	return bound + e.sum(ctx, func(terms []term) float64 { return totalGain(terms, share, scale) })
}

// totalGain returns what the rows among some terms add to the dual objective, at scaled shares.
func totalGain(terms []term, share []float64, scale float64) (sum float64) {
	for _, t := range terms {
		if t.own < 0 {
			break
		}
		rivals := scale * others(share[t.lo:t.hi], t.own-t.lo)
		gain := rivals * t.margin
		switch t.form {
		case squared:
			gain -= rivals * rivals / 4
		case logistic:
			gain = -(1 - rivals) * math.Log1p(-min(rivals, 1-1e-16))
			for a := t.lo; a < t.hi; a++ {
				if a != t.own {
					gain -= scale * share[a] * math.Log(scale*share[a])
				}
			}
		}
		sum += t.cost * gain
	}
	return sum
}

// featureAt returns the feature of a row's value. Dense rows list no features.
func featureAt(features []int32, at int) int {
	if features == nil {
		return at
	}
	return int(features[at])
}

package calib

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/work"
)

// A Tagger is a fitted [Thresholds] or [BestK]: a learner's model, and a rule that decides
// the tags from its scores. It can be saved if that model can.
type Tagger struct {
	rule
	base marginal.Predictor
}

// A rule gives a row the tags whose log-odds are above cut. If they are fewer than least,
// it gives that many of the likeliest.
type rule struct {
	labels   []marginal.Label
	sigmoids []Sigmoid // make the scores of the tags comparable
	cut      float64
	least    int
}

// Base returns the learner's model, which was fitted to all the rows.
func (t *Tagger) Base() marginal.Predictor { return t.base }

// Labels returns the label of each score.
func (t *Tagger) Labels() []marginal.Label { return slices.Clone(t.labels) }

// Least returns how many tags a row gets even if they are below their thresholds.
func (t *Tagger) Least() int { return t.least }

// Thresholds returns, for each label, the score above which it is always given.
// Those of a [BestK] are +Inf.
func (t *Tagger) Thresholds() []float64 {
	thresholds := make([]float64, len(t.sigmoids))
	for j, s := range t.sigmoids {
		if thresholds[j] = math.Inf(1); s != never {
			thresholds[j] = -(t.cut + s.B) / s.A
		}
	}
	return thresholds
}

// Predict implements [marginal.Predictor]. If the learner's prediction comes with
// [marginal.ErrNotConverged], so does this one.
func (t *Tagger) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	if x == nil || t.base == nil {
		return nil, fmt.Errorf("calib: %w: the input is nil, or the Tagger was not fitted", marginal.ErrEmpty)
	}
	whole := source{Dataset: marginal.Dataset{X: x}, view: -1}
	p, unconverged := t.base.Predict(ctx, x)
	if err := predictionFailure(p, unconverged); err != nil {
		return nil, whole.wrap(err)
	}
	scores, err := whole.table(p, t.labels, array.Range[int](0, x.Len()))
	if err != nil {
		return nil, whole.wrap(err)
	}
	p, err = t.predict(ctx, scores, p.Probabilities)
	return p, cmp.Or(err, whole.wrap(unconverged))
}

// predict decides the tags. The prediction keeps the scores and the probabilities.
func (r rule) predict(ctx context.Context, scores, probabilities []float64) (*marginal.Prediction, error) {
	const scoresPerTask = 1 << 14
	p := &marginal.Prediction{Labels: slices.Clone(r.labels), Scores: scores, Probabilities: probabilities}
	tags := marginal.Tags{Labels: p.Labels, Marks: make([]marginal.Mark, len(scores))}
	err := work.Ranges(ctx, p.Len(), scoresPerTask/len(r.labels)+1, func(lo, hi int) error {
		logOdds, best := make([]float64, len(r.labels)), []int(nil)
		for i := lo; i < hi; i++ {
			marks, given := tags.Row(i), 0
			for j, score := range p.Row(i) {
				if logOdds[j] = r.sigmoids[j].LogOdds(score); logOdds[j] > r.cut {
					marks[j], given = marginal.Positive, given+1
				}
			}
			if given < r.least {
				best = highest(best, logOdds, r.least)
				for _, j := range best {
					marks[j] = marginal.Positive
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	p.Decided = tags
	return p, nil
}

// highest returns, in the memory of dst, the places of the k ≥ 1 highest values above -Inf.
// They come in falling order, with the first of equals first.
func highest(dst []int, values []float64, k int) []int {
	dst, floor := dst[:0], math.Inf(-1)
	for j, v := range values {
		if v <= floor {
			continue
		}
		if len(dst) < k {
			dst = append(dst, j)
		}
		at := len(dst) - 1
		for ; at > 0 && values[dst[at-1]] < v; at-- {
			dst[at] = dst[at-1]
		}
		if dst[at] = j; len(dst) == k {
			floor = values[dst[k-1]]
		}
	}
	return dst
}

// StoredType implements [marginal.Storable].
func (*Tagger) StoredType() string { return storedPrefix + "Tagger" }

// Encode implements [marginal.Storable].
func (t *Tagger) Encode(e *marginal.Encoder) {
	e.Fail(t.check())
	var as, bs []float64
	for _, s := range t.sigmoids {
		as, bs = append(as, s.A), append(bs, s.B)
	}
	marginal.PutPart(e, "base", t.base)
	marginal.PutLabels(e, "labels", t.labels)
	marginal.Put(e, "a", as...)
	marginal.Put(e, "b", bs...)
	marginal.Put(e, "cut", t.cut)
	marginal.Put(e, "least", t.least)
}

func decodeTagger(d *marginal.Decoder) (*Tagger, error) {
	t := &Tagger{base: marginal.GetPart[marginal.Predictor](d, "base"), rule: rule{
		labels: marginal.GetLabels(d, "labels"), cut: marginal.Get[float64](d, "cut"), least: marginal.Get[int](d, "least"),
	}}
	as, bs := marginal.GetSlice[float64](d, "a"), marginal.GetSlice[float64](d, "b")
	if len(as) != len(bs) {
		return nil, errInconsistent
	}
	for j, a := range as {
		t.sigmoids = append(t.sigmoids, Sigmoid{A: a, B: bs[j]})
	}
	return t, t.check()
}

func (r rule) check() error {
	if len(r.sigmoids) != len(r.labels) || math.IsNaN(r.cut) || r.least < 0 || r.least > len(r.labels) ||
		slices.ContainsFunc(r.sigmoids, func(s Sigmoid) bool { return s.A > 0 || s.check() != nil }) {
		return errInconsistent
	}
	return marginal.Tags{Labels: r.labels}.Validate()
}

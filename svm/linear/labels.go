package linear

import (
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/linfit"
)

// plan turns classes or tags into problems.
func (c Classifier) plan(s settings, data marginal.Dataset) (plan, error) {
	labels := marginal.LabelsOf(data.Y)
	if labels == nil {
		return plan{}, fmt.Errorf("linear: %w: a Classifier needs Classes or Tags, not %T", marginal.ErrUnsupported, data.Y)
	}
	factors, err := estimator.ClassFactors(c.ClassWeights, labels)
	if err != nil {
		return plan{}, fmt.Errorf("linear: %w", err)
	}
	if y, ok := data.Y.(marginal.Classes); ok {
		return c.planClasses(s, data, y, factors)
	}
	if c.Loss == CrammerSinger {
		return plan{}, fmt.Errorf("linear: %w: CrammerSinger needs one class a row; for tags use Hinge", marginal.ErrUnsupported)
	}
	if err := data.ValidateTags(nil); err != nil {
		return plan{}, fmt.Errorf("linear: %w", err)
	}
	y, _ := data.Y.(marginal.Tags)
	return plan{output: outputTags, problems: len(labels), pose: func(tag int) *problem {
		side := make([]int, data.Len())
		for i := range side {
			side[i] = int(y.Marks[i*len(labels)+tag])
		}
		return poseBinary(s, tag, side, c.weigh(data, side, []float64{1, factors[tag]}), 1)
	}}, nil
}

// weigh returns the weight of each row. Rows of a negative class are left out.
func (c Classifier) weigh(data marginal.Dataset, class []int, factors []float64) []float64 {
	if c.Balanced {
		totals := make([]float64, len(factors))
		for i, k := range class {
			if k >= 0 {
				totals[k] += data.Weight(i)
			}
		}
		factors = slices.Clone(factors)
		estimator.Equalise(factors, totals)
	}
	weights := make([]float64, len(class))
	for i, k := range class {
		if k >= 0 {
			weights[i] = data.Weight(i) * factors[k]
		}
	}
	return weights
}

func (c Classifier) planClasses(s settings, data marginal.Dataset, y marginal.Classes, factors []float64) (plan, error) {
	weights := c.weigh(data, y.Index, factors)
	totals := make([]float64, len(y.Labels))
	for i, k := range y.Index {
		totals[k] += weights[i]
	}
	var seen []int
	for k, total := range totals {
		if total > 0 {
			seen = append(seen, k)
		}
	}
	switch {
	case len(seen) == 0:
		return plan{}, fmt.Errorf("linear: %w: ClassWeights leaves no row with any weight", marginal.ErrEmpty)
	case len(seen) == 2 && c.Loss != CrammerSinger:
		return plan{output: outputPair, problems: 1, pose: func(int) *problem {
			p := poseBinary(s, seen[1], y.Index, weights, seen[1])
			p.mirror = seen[0]
			return p
		}}, nil
	case len(seen) > 2 && (c.Loss == SquaredHinge || c.Loss == Hinge):
		return plan{output: outputClasses, problems: len(seen), pose: func(k int) *problem {
			return poseBinary(s, seen[k], y.Index, weights, seen[k])
		}}, nil
	}
	p, place := newProblem(s, len(weights), seen), make([]int, len(totals))
	for k, class := range seen {
		if place[class] = k; s.Loss == linfit.Logistic {
			p.Prior[k] = math.Log(totals[class] / slices.Max(totals))
		}
	}
	p.Class, p.Settled = make([]int32, len(weights)), len(seen) == 1
	for i, class := range y.Index {
		p.Class[i], p.Cost[i] = int32(place[class]), s.c*weights[i]
	}
	kind := outputJoint
	if s.Loss == linfit.Logistic {
		kind = outputClasses
	}
	return plan{output: kind, problems: 1, pose: func(int) *problem { return p }}, nil
}

// poseBinary sets the rows of the positive class against the others.
func poseBinary(s settings, column int, class []int, weights []float64, positive int) *problem {
	p := newProblem(s, len(class), []int{column})
	var yes, no float64
	for i, weight := range weights {
		p.Cost[i] = s.c * weight
		if class[i] == positive {
			p.Target[i], yes = 1, yes+weight
		} else {
			p.Target[i], no = -1, no+weight
		}
	}
	p.Settled = yes == 0 || no == 0
	switch {
	case yes == no:
	case s.Loss == linfit.Logistic && p.Settled: // the best intercept is infinite: count half a row on each side
		p.Prior[0] = math.Log((yes + 0.5) / (no + 0.5))
	case s.Loss == linfit.Logistic:
		p.Prior[0] = math.Log(yes / no)
	case s.Loss == linfit.Absolute:
		p.Prior[0] = math.Copysign(1, yes-no)
	default:
		p.Prior[0] = (yes - no) / (yes + no)
	}
	return p
}

package calib

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/work"
)

// The best micro-F1 comes from one cut on the probabilities of all the tags (Lipton, Elkan
// and Narayanaswamy, 2014). So each tag gets a sigmoid, and the cut is tuned on them all.
// A tag with few positives cannot fit a sigmoid alone. Its slope and offset have a Gaussian
// prior around the sigmoid of all the tags together, which shrinks its threshold towards theirs.
const (
	slopePrecision  = 10  // the slope is within about 30% of the common one
	offsetPrecision = 2   // the log-odds at the common threshold are within about 0.7
	leastSlope      = 0.1 // of the common one

	// commonNegatives is about how many low scores the common sigmoid is fitted to.
	commonNegatives = 1 << 16
)

// fitRule learns the rule of a [Thresholds] or a [BestK].
func (f *fitting) fitRule(ctx context.Context) (rule, error) {
	width := len(f.labels)
	r := rule{labels: slices.Clone(f.labels), sigmoids: slices.Repeat([]Sigmoid{{A: -1}}, width), cut: math.Inf(1)}
	positive, _ := f.weigh(f.sources[0], f.train)
	var rows, tagsPerRow float64
	for _, row := range f.train {
		rows += f.data.Weight(row)
	}
	for _, weight := range positive {
		tagsPerRow += ratio(weight, rows)
	}
	usual := max(int(math.Ceil(tagsPerRow-1e-9)), 1)
	if !f.tagging.tuned {
		r.least = min(cmp.Or(f.tagging.k, usual), width)
		return r, nil
	}

	h := f.heldOutScores()
	if err := h.fitSigmoids(ctx, r.sigmoids); err != nil {
		return r, f.sources[0].wrap(estimator.WithoutModel(err))
	}
	for j, weight := range positive {
		if weight == 0 {
			r.sigmoids[j] = never
		}
	}
	for row := range slices.Chunk(h.scores, width) {
		for j, score := range row {
			row[j] = r.sigmoids[j].LogOdds(score)
		}
	}
	most := min(2*usual, width)
	if f.tagging.independent {
		most = 0
	}
	var err error
	r.cut, r.least, err = h.bestCut(ctx, most)
	return r, err
}

func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// A scoreTable has a score for each tag of some rows of a plan.
type scoreTable struct {
	*plan
	rows   []int
	scores []float64
}

// heldOutScores returns the scores of the inner folds. A tag that a fold cannot learn
// scores -Inf there. If that befalls every tag, in-sample scores stand in, as for [Platt].
func (f *fitting) heldOutScores() scoreTable {
	c, width := f.coverage[0], len(f.labels)
	if c.inSample && c.allRare() {
		return scoreTable{f.plan, slices.Concat(f.heldOut, f.kept), f.gather(0)}
	}
	scores := make([]float64, 0, len(f.heldOut)*width)
	for k, fold := range f.folds {
		for i := range fold.HeldOut {
			for j, lacked := range c.lacks[k] {
				score := math.Inf(-1)
				if !lacked {
					score = f.results[0][k].table[i*width+j]
				}
				scores = append(scores, score)
			}
		}
	}
	return scoreTable{f.plan, f.heldOut, scores}
}

// each calls visit for every judged score that has weight.
func (h scoreTable) each(ctx context.Context, visit func(score float64, mark marginal.Mark, weight float64)) error {
	y := h.data.Y.(marginal.Tags)
	for i, row := range h.rows {
		if i%256 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		weight := h.data.Weight(row)
		for j, mark := range y.Row(row) {
			if mark != marginal.Unjudged && weight > 0 {
				visit(h.scores[i*len(h.labels)+j], mark, weight)
			}
		}
	}
	return nil
}

// commonSigmoid returns the sigmoid of all the tags together, and their best common threshold.
// Most scores are negatives below that, so a sample stands for those.
func (h scoreTable) commonSigmoid(ctx context.Context) (common Sigmoid, threshold float64, err error) {
	if threshold, _, err = h.bestCut(ctx, 0); err != nil {
		return common, 0, err
	}
	var all sample
	share, random := min(commonNegatives/float64(len(h.scores)), 1), rand.NewPCG(1, 1)
	err = h.each(ctx, func(score float64, mark marginal.Mark, weight float64) {
		if mark == marginal.Positive || score > threshold {
			all.add(score, mark, weight)
		} else if float64(random.Uint64()>>11) < share*(1<<53) {
			all.add(score, mark, weight/share)
		}
	})
	if err != nil || !all.hasBoth() { // the scores of one kind are all infinite
		return Sigmoid{A: -1}, 0, err
	}
	if math.IsInf(threshold, 0) {
		threshold, _ = all.extent()
	}
	common, err = all.sigmoid(ctx)
	return common, threshold, err
}

// fitSigmoids sets each tag's sigmoid to the likeliest under the prior.
func (h scoreTable) fitSigmoids(ctx context.Context, sigmoids []Sigmoid) error {
	common, threshold, err := h.commonSigmoid(ctx)
	if err != nil {
		return err
	}
	return work.ForWith(ctx, len(sigmoids), func() *sample { return new(sample) }, func(s *sample, j int) error {
		*s = sample{points: s.points[:0]}
		for i, row := range h.rows {
			s.add(h.scores[i*len(sigmoids)+j], h.mark(row, j), h.data.Weight(row))
		}
		// Scores are measured from the threshold, in the common sigmoid's log-odds.
		total := s.positive + s.negative + 1
		l := likelihood{
			points: s.points, middle: threshold, radius: -1 / common.A,
			mean: line{1, common.LogOdds(threshold)}, precision: line{slopePrecision / total, offsetPrecision / total},
		}
		for i, p := range l.points {
			l.points[i] = point{(p.score - l.middle) / l.radius, p.target, p.weight / total}
		}
		best, err := l.maximise(ctx, l.mean, true)
		if err == nil && best.slope < leastSlope {
			best, err = l.maximise(ctx, line{leastSlope, l.mean.offset}, false)
		}
		sigmoids[j] = l.sigmoid(best)
		return err
	})
}

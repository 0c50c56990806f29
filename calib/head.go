package calib

import (
	"context"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

// tieBreak times asinh z joins the log-probability of a class whose log-odds are z.
// It orders classes whose probabilities against the rest all round to 1.
const tieBreak = 1e-10

// A head turns the scores of learners into log-odds. It does not use the members' Base.
type head struct {
	labels  []marginal.Label
	classes bool
	members []Member
	shares  []float64 // of each label in training
	shifts  []float64 // for a changed prior; may be nil

	geometric bool    // the members are pooled by logPool, and not by linearPool
	boost     float64 // the log-exponent of logPool
}

func (h *head) twoClasses() bool { return h.classes && len(h.labels) == 2 }

// curves returns how many a member has.
func (h *head) curves() int {
	if h.twoClasses() {
		return 1
	}
	return len(h.labels)
}

// argument returns what the curve of label j is applied to.
func (h *head) argument(scores []float64, j int) float64 {
	switch {
	case !h.twoClasses():
		return scores[j]
	case scores[0] == scores[1]: // even if both are infinite
		return 0
	}
	return scores[1]/2 - scores[0]/2
}

// calibrate replaces a member's scores of one row by log-odds. NaN, which marks a
// missing view, stays.
func (h *head) calibrate(scores []float64, curves []Curve) {
	if math.IsNaN(scores[0]) {
		return
	}
	if h.twoClasses() {
		z := curves[0].LogOdds(h.argument(scores, 1))
		scores[0], scores[1] = -z, z
		return
	}
	for j, curve := range curves {
		z := curve.LogOdds(scores[j])
		if h.classes {
			z = logLogistic(z) + tieBreak*math.Asinh(z)
		}
		scores[j] = z
	}
	if h.classes {
		oddsAgainstRest(scores)
	}
}

// combine sets dst to the log-odds of a row. It overwrites scores, which holds
// those of the first member, then of the second, and so on.
func (h *head) combine(dst, scores []float64) {
	width, present := len(dst), 0
	for v, m := range h.members {
		row := scores[v*width:][:width]
		if m.Weight == 0 {
			row[0] = math.NaN()
		}
		if !math.IsNaN(row[0]) {
			h.calibrate(row, m.Curves)
			copy(dst, row)
			present++
		}
	}
	switch {
	case present == 0:
		for j, share := range h.shares {
			dst[j] = logit(share)
		}
	case present > 1 && h.geometric:
		for v := range h.members {
			h.toEvidence(scores[v*width:][:width], v, certainty)
		}
		h.logPool(dst, scores)
	case present > 1:
		h.linearPool(dst, scores)
	}
	for j, shift := range h.shifts {
		if h.classes {
			dst[j] = logLogistic(dst[j])
		}
		dst[j] += shift
	}
	if h.classes && h.shifts != nil {
		oddsAgainstRest(dst)
	}
}

// predict combines a table of scores from each member.
func (h *head) predict(ctx context.Context, tables [][]float64) (*marginal.Prediction, error) {
	const scoresPerTask = 4096
	width := len(h.labels)
	logOdds, probs := make([]float64, len(tables[0])), make([]float64, len(tables[0]))
	err := work.Ranges(ctx, len(logOdds)/width, scoresPerTask/width+1, func(lo, hi int) error {
		scores := make([]float64, len(tables)*width)
		for at := lo * width; at < hi*width; at += width {
			for v, table := range tables {
				copy(scores[v*width:], table[at:at+width])
			}
			h.combine(logOdds[at:at+width], scores)
		}
		for at := lo * width; at < hi*width; at++ {
			probs[at] = logistic(logOdds[at])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var p *marginal.Prediction
	if h.classes {
		p = marginal.DecideClasses(h.labels, logOdds)
	} else {
		p = marginal.DecideTags(h.labels, logOdds, 0)
	}
	p.Probabilities = probs
	return p, nil
}

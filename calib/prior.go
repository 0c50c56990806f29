package calib

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

// A Prior gives the share of rows that have each label where a model is used, if
// that is not their share in training, as when negatives were subsampled. Shares
// lie strictly between 0 and 1. A tag that is not listed keeps its share. Classes
// that are not listed divide the remainder as they do in training; if all are
// listed, the shares must sum to 1.
type Prior map[marginal.Label]float64

// ShiftPrior corrects a probability p that was learnt where a share from of the
// rows are positive, for use where a share to are. By Bayes' rule it multiplies the
// odds of p by the odds of to over those of from. The result is NaN unless p lies
// in [0, 1] and both shares lie strictly between.
func ShiftPrior(p, from, to float64) float64 {
	shift := logit(to) - logit(from)
	if !array.Finite(shift) {
		return math.NaN()
	}
	return logistic(logit(p) + shift)
}

func (p Prior) check(labels []marginal.Label, classes bool) error {
	var sum float64
	for _, label := range slices.SortedFunc(maps.Keys(p), marginal.Label.Compare) {
		if !slices.Contains(labels, label) {
			return fmt.Errorf("calib: %w: the Prior lists %q, which is not a label (an int and a string never match)", marginal.ErrSetting, label)
		}
		if sum += p[label]; !(p[label] > 0 && p[label] < 1) {
			return fmt.Errorf("calib: %w: the Prior of %q is %g, want above 0 and below 1", marginal.ErrSetting, label, p[label])
		}
	}
	if all := len(p) == len(labels); classes && (all && math.Abs(sum-1) > 1e-6 || !all && sum >= 1) {
		return fmt.Errorf("calib: %w: the Prior of %d of %d classes sums to %g", marginal.ErrSetting, len(p), len(labels), sum)
	}
	return nil
}

// shifts returns what a checked p adds to the log-odds of each tag, or to the
// log-probability of each class. It is nil if p is empty.
func (p Prior) shifts(labels []marginal.Label, classes bool, trained []float64) []float64 {
	if len(p) == 0 {
		return nil
	}
	wantedRest, trainedRest := 1.0, 0.0
	for j, label := range labels {
		if wantedRest -= p[label]; p[label] == 0 {
			trainedRest += trained[j]
		}
	}
	shifts := make([]float64, len(labels))
	for j, label := range labels {
		switch share, listed := p[label]; {
		case trained[j] == 0: // no prior revives a class that was never seen
		case classes && listed:
			shifts[j] = math.Log(share) - math.Log(trained[j])
		case classes:
			shifts[j] = math.Log(wantedRest) - math.Log(trainedRest)
		case listed:
			shifts[j] = logit(share) - logit(trained[j])
		}
	}
	return shifts
}

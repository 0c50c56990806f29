package metrics

import (
	"cmp"
	"math"

	"github.com/marginal/marginal"
)

// AP returns the average precision of ranking the rows by falling score,
//
//	AP = Σ (Rₜ − Rₜ₋₁) Pₜ,
//
// where Pₜ and Rₜ are precision and recall down to the t-th distinct score. There
// is no interpolation. Without a positive row the error is [ErrUndefined].
func AP(scores []float64, truth []marginal.Mark, weights []float64) (float64, error) {
	t, err := countRanking(scores, truth, weights)
	if err != nil {
		return 0, err
	}
	ap, _ := t.ap()
	return ap, nil
}

// AUC returns the area under the ROC curve: the chance that a positive row
// outscores a negative one, a tie counting half. Without both it is [ErrUndefined].
func AUC(scores []float64, truth []marginal.Mark, weights []float64) (float64, error) {
	t, err := countRanking(scores, truth, weights)
	if err != nil {
		return 0, err
	}
	auc, ok := t.auc()
	if !ok {
		return 0, errOneSided
	}
	return auc, nil
}

// PrecisionAt returns the number of positives among the k best-scoring judged
// rows, divided by k. A tie across the cut counts in proportion.
func PrecisionAt(k int, scores []float64, truth []marginal.Mark, weights []float64) (float64, error) {
	if err := cmp.Or(checkCutoff(k), checkRanking(scores, truth, weights)); err != nil {
		return 0, err
	}
	t, _ := countTopRows(k, scores, truth, weights)
	return t.hitsAt(float64(k)) / float64(k), nil
}

// countTopRows counts only rows that may be among the first k, and returns them too.
func countTopRows(k int, scores []float64, truth []marginal.Mark, weights []float64) (t rankCounts, rows []int) {
	rows = topRows(k, scores, func(i int) bool { return truth[i] != marginal.Unjudged && weightAt(weights, i) >= 1 })
	t.count(pick(scores, rows), pick(truth, rows), pick(weights, rows))
	return t, rows
}

// RecallAt returns the share of the positives that are among the k best-scoring
// judged rows. A tie across the cut counts in proportion.
func RecallAt(k int, scores []float64, truth []marginal.Mark, weights []float64) (float64, error) {
	if err := cmp.Or(checkCutoff(k), checkRanking(scores, truth, weights)); err != nil {
		return 0, err
	}
	t, rows := countTopRows(k, scores, truth, weights)
	positive := t.positive
	for i, mark := range truth {
		if len(rows) > 0 && rows[0] == i {
			rows = rows[1:]
		} else {
			positive += float64(max(mark, 0)) * weightAt(weights, i)
		}
	}
	if positive == 0 {
		return 0, errNoPositive
	}
	return t.hitsAt(float64(k)) / positive, nil
}

// NDCG returns the discounted cumulative gain of the k best-scoring rows,
//
//	DCG = Σ gain(rank) / log₂(rank + 1),
//
// divided by that of the best order. Rows of equal score share their mean gain.
// Gains must not be negative; if all are 0 the error is [ErrUndefined].
func NDCG(k int, scores, gains []float64) (float64, error) {
	if err := cmp.Or(checkCutoff(k), checkScores(scores, len(gains)), checkAmounts("gain", gains)); err != nil {
		return 0, err
	}
	ideal := dcg(greatest(k, gains, everyRow), k)
	if ideal == 0 {
		return 0, undefined("no row has a gain")
	}
	leading := topRows(k, scores, everyRow)
	scores, gains = pick(scores, leading), pick(gains, leading)
	rows := descendingOrder(scores, byRow)
	var ranked []float64
	for lo := 0; lo < min(k, len(rows)); lo = len(ranked) {
		hi, sum := lo, 0.0
		for ; hi < len(rows) && scores[rows[hi]] == scores[rows[lo]]; hi++ {
			sum += gains[rows[hi]]
		}
		for range hi - lo {
			ranked = append(ranked, sum/float64(hi-lo))
		}
	}
	return dcg(ranked, k) / ideal, nil
}

func dcg(gains []float64, k int) float64 {
	var sum float64
	for i, gain := range first(gains, k) {
		if gain > 0 {
			sum += gain / math.Log2(float64(i+2))
		}
	}
	return sum
}

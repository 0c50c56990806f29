package metrics

import (
	"slices"

	"github.com/marginal/marginal"
)

// A rankCounts holds the weight of the rows at and between some thresholds. Measures
// that change only at a positive need only the positives' scores as thresholds,
// which saves sorting the negatives. Its buffers serve one ranking after another.
type rankCounts struct {
	thresholds         []float64 // distinct and ascending
	levels             []level   // one for each threshold
	positive, negative float64   // total weights

	// A bucket index for the binary search: equal cells cover the thresholds' range, and
	// those in cell c begin at starts[c].
	starts []int
	scale  float64
}

type level struct {
	positive, negative float64 // of the rows that score the threshold
	above              float64 // of the negatives between it and the next
}

// countRanking checks and counts one ranking.
func countRanking(scores []float64, truth []marginal.Mark, weights []float64) (*rankCounts, error) {
	if err := checkRanking(scores, truth, weights); err != nil {
		return nil, err
	}
	t := new(rankCounts)
	t.count(scores, truth, weights)
	if t.positive == 0 {
		return nil, errNoPositive
	}
	return t, nil
}

func (t *rankCounts) count(scores []float64, truth []marginal.Mark, weights []float64) {
	t.thresholds, t.levels, t.positive, t.negative = t.thresholds[:0], t.levels[:0], 0, 0
	for i, mark := range truth {
		if mark == marginal.Positive && weightAt(weights, i) > 0 {
			t.thresholds = append(t.thresholds, scores[i])
		}
	}
	if len(t.thresholds) == 0 {
		return
	}
	sortAscending(t.thresholds)
	t.thresholds = slices.Compact(t.thresholds)
	t.levels = append(t.levels, make([]level, len(t.thresholds))...)
	t.indexCells()

	var negative float64
	for i, mark := range truth {
		s, w := scores[i], weightAt(weights, i)
		if mark == marginal.Negative {
			negative += w
		}
		if s < t.thresholds[0] || mark == marginal.Unjudged {
			continue
		}
		switch j := t.floor(s); {
		case mark == marginal.Positive:
			t.levels[j].positive += w
		case s == t.thresholds[j]:
			t.levels[j].negative += w
		default:
			t.levels[j].above += w
		}
	}
	t.negative = negative
	for _, l := range slices.Backward(t.levels) { // the order of the measures, so that recall ends at exactly 1
		t.positive += l.positive
	}
}

func (t *rankCounts) indexCells() {
	const cellsPerThreshold, maxCells = 16, 1 << 18
	n := len(t.thresholds)
	cells := min(cellsPerThreshold*n, maxCells)
	t.starts = append(t.starts[:0], make([]int, cells+1)...)
	t.scale = float64(cells) / (t.thresholds[n-1] - t.thresholds[0])
	for _, s := range t.thresholds {
		t.starts[t.cell(s)+1]++
	}
	for c := range cells {
		t.starts[c+1] += t.starts[c]
	}
}

// cell never falls as s rises, which is all that floor relies on. An empty or
// infinite range gives NaN or +Inf, and so the last cell.
func (t *rankCounts) cell(s float64) int {
	last := len(t.starts) - 2
	if x := (s - t.thresholds[0]) * t.scale; x < float64(last) {
		return int(x)
	}
	return last
}

// floor returns the last threshold that is at most s. There must be one.
func (t *rankCounts) floor(s float64) int {
	c := t.cell(s)
	lo, hi := t.starts[c], t.starts[c+1]
	for lo < hi {
		if mid := int(uint(lo+hi) >> 1); t.thresholds[mid] <= s {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo - 1
}

func (t *rankCounts) ap() (float64, bool) {
	var sum, hits, seen float64
	for _, l := range slices.Backward(t.levels) {
		hits += l.positive
		seen += l.above + l.negative + l.positive
		sum += l.positive * (hits / seen)
	}
	return sum / t.positive, t.positive > 0
}

func (t *rankCounts) auc() (float64, bool) {
	var lost, ahead float64
	for _, l := range slices.Backward(t.levels) {
		ahead += l.above
		lost += l.positive * ((ahead + l.negative/2) / t.negative)
		ahead += l.negative
	}
	return max(1-lost/t.positive, 0), t.positive > 0 && t.negative > 0
}

// hitsAt returns the weight of the positives among the first k, expected over
// all orders of equal scores.
func (t *rankCounts) hitsAt(k float64) float64 {
	var hits float64
	for _, l := range slices.Backward(t.levels) {
		k -= l.above
		tied := l.positive + l.negative
		if k < tied {
			return hits + l.positive*(max(k, 0)/tied)
		}
		hits, k = hits+l.positive, k-tied
	}
	return hits
}

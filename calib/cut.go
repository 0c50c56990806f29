package calib

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// F1 peaks with the cut just below the score of some positive. So only the positives are
// sorted, and all the scores are counted in the bins between them.

// A weighing is the weight of some negatives and of some positives, indexed by their mark.
type weighing [2]float64

// scoreBins counts scores. Bin 0 is below edges[0], and bin b starts at edges[b-1].
type scoreBins struct {
	edges   []float64
	weights []weighing
	tops    []float64 // the highest score of each bin
}

func (b *scoreBins) place(score float64) int {
	if len(b.edges) == 0 || score < b.edges[0] {
		return 0
	}
	at, found := slices.BinarySearch(b.edges, score)
	if found {
		at++
	}
	return at
}

// cutBelow returns a cut that the scores of a bin are above, and those of lower bins are not.
func (b *scoreBins) cutBelow(bin int) float64 {
	if bin == len(b.weights) {
		return math.Inf(1)
	}
	lo, hi := b.tops[bin-1], b.edges[bin-1]
	if middle := lo/2 + hi/2; middle >= lo && middle < hi {
		return middle
	}
	return lo
}

func (h scoreTable) bin(ctx context.Context) (b scoreBins, positives float64, err error) {
	err = h.each(ctx, func(score float64, mark marginal.Mark, weight float64) {
		if mark == marginal.Positive {
			if positives += weight; !math.IsInf(score, -1) {
				b.edges = append(b.edges, score)
			}
		}
	})
	if err != nil {
		return b, 0, err
	}
	slices.Sort(b.edges)
	b.edges = slices.Compact(b.edges)
	b.weights, b.tops = make([]weighing, len(b.edges)+1), slices.Repeat([]float64{math.Inf(-1)}, len(b.edges)+1)
	err = h.each(ctx, func(score float64, mark marginal.Mark, weight float64) {
		at := b.place(score)
		b.weights[at][mark] += weight
		b.tops[at] = max(b.tops[at], score)
	})
	return b, positives, err
}

// bestCut returns the cut, and the least number of tags for a row, up to most, that give
// the best micro-F1. Of equals it takes the fewest tags.
func (h scoreTable) bestCut(ctx context.Context, most int) (cut float64, least int, err error) {
	bins, positives, err := h.bin(ctx)
	if err != nil {
		return 0, 0, err
	}
	width, leaders := len(h.labels), make([][]int, len(h.rows))
	for i := 0; i < len(leaders) && most > 0 && ctx.Err() == nil; i++ {
		leaders[i] = highest(make([]int, 0, most), h.scores[i*width:][:width], most)
	}
	var forced weighing // of the tags that are given whatever the cut
	best := -1.0
	for k := 0; k <= most && ctx.Err() == nil; k++ {
		given := forced
		for bin := len(bins.weights); bin > 0; bin-- {
			// The margin keeps rounding from choosing among equals.
			if f1 := ratio(2*given[marginal.Positive], positives+given[marginal.Positive]+given[marginal.Negative]); f1 > best+1e-12 {
				best, cut, least = f1, bins.cutBelow(bin), k
			}
			for mark, weight := range bins.weights[bin-1] {
				given[mark] += weight
			}
		}
		for i, row := range h.rows {
			if k >= len(leaders[i]) {
				continue
			}
			if j := leaders[i][k]; h.mark(row, j) != marginal.Unjudged {
				bins.weights[bins.place(h.scores[i*width+j])][h.mark(row, j)] -= h.data.Weight(row)
				forced[h.mark(row, j)] += h.data.Weight(row)
			}
		}
	}
	return cut, least, ctx.Err()
}

package lsh

import (
	"math"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/seq"
	"github.com/marginal/marginal/internal/simd"
)

// A cellQueue yields cells by ascending rank. Most are never asked for, so it only
// keeps the best of each group, and searches a group again when it loses that.
type cellQueue struct {
	ranks []float32 // +Inf once returned
	best  []int     // cell of each group
	least []float32 // and its rank
}

const queueGroup = 64

func (q *cellQueue) start(ranks []float32) {
	groups := search.CeilDiv(len(ranks), queueGroup)
	q.ranks, q.best, q.least = append(q.ranks[:0], ranks...), seq.Resize(q.best, groups), seq.Resize(q.least, groups)
	for group := range groups {
		q.findBest(group)
	}
}

func (q *cellQueue) findBest(group int) {
	first := group * queueGroup
	cell := first + simd.ArgMin(q.ranks[first:min(first+queueGroup, len(q.ranks))])
	q.best[group], q.least[group] = cell, q.ranks[cell]
}

// next returns the first cell that it has not returned before, or −1.
func (q *cellQueue) next() int {
	group := simd.ArgMin(q.least)
	if !(q.least[group] <= math.MaxFloat32) {
		return -1
	}
	cell := q.best[group]
	q.ranks[cell] = float32(math.Inf(1))
	q.findBest(group)
	return cell
}

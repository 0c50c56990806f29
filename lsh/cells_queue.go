package lsh

import (
	"math"

	"github.com/marginal/marginal/internal/seq"
)

// A cellQueue yields cells by ascending rank. It is a tournament, in which taking
// the winner has no branch to mispredict: node i holds the lesser of nodes 2i and 2i+1.
type cellQueue struct {
	nodes []uint64 // a rank, as bits that order as it does, and then its cell
}

func (q *cellQueue) start(ranks []float32) {
	q.nodes = seq.Resize(q.nodes, 2*len(ranks))
	nodes, leaves := q.nodes, q.nodes[len(ranks):][:len(ranks)]
	for cell, rank := range ranks {
		bits := math.Float32bits(rank)
		leaves[cell] = uint64(bits^(uint32(int32(bits)>>31)|1<<31))<<32 | uint64(cell)
	}
	for i := len(ranks) - 1; i > 0; i-- {
		nodes[i] = min(nodes[2*i], nodes[2*i+1])
	}
}

// next returns the first cell that it has not returned before, or −1.
func (q *cellQueue) next() int {
	nodes, winner := q.nodes, uint64(math.MaxUint64)
	if nodes[1] == winner {
		return -1
	}
	cell := int(uint32(nodes[1]))
	for i := len(nodes)/2 + cell; i > 1; i >>= 1 {
		nodes[i] = winner
		winner = min(winner, nodes[i^1])
	}
	nodes[1] = winner
	return cell
}

package lsh

import (
	"math"

	"github.com/marginal/marginal/internal/seq"
)

// guesses keeps the k least of some numbers that are not negative, as their bits.
type guesses struct {
	least []uint32 // the greatest first: in order if there are few, and else a heap
}

func (g *guesses) start(k int) {
	g.least = seq.Resize(g.least, k)
	for i := range g.least {
		g.least[i] = math.Float32bits(math.MaxFloat32)
	}
}

// bound returns the k-th least so far.
func (g *guesses) bound() float32 { return math.Float32frombits(g.least[0]) }

// offer takes the magnitude of a guess, and returns the new bound.
func (g *guesses) offer(guess float32) float32 {
	const few = 24
	least, v := g.least, math.Float32bits(guess)&^(1<<31)
	if v >= least[0] {
		return g.bound()
	}
	at := 0
	if len(least) <= few {
		for ; at+1 < len(least); at++ {
			least[at] = min(least[at], max(least[at+1], v))
		}
		least[at] = min(least[at], v)
		return g.bound()
	}
	for child := 1; child < len(least); child = 2*at + 1 {
		if child+1 < len(least) {
			child += int((least[child] - least[child+1]) >> 31)
		}
		if least[child] <= v {
			break
		}
		least[at], at = least[child], child
	}
	least[at] = v
	return g.bound()
}

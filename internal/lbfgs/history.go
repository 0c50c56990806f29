package lbfgs

import (
	"math"
)

// A history is a ring of pairs: a step s, and z = P·y for the change y that it
// made in the gradient.
type history struct {
	size, n     int
	next, count int // the slot to fill, and the pairs in use before it
	// vectors holds block 0 of s₀, z₀, s₁, z₁, …, then block 1 of each, and so on.
	vectors []float32
	sy, zy  []float64 // sᵢ·yⱼ for j no older than i, and zᵢ·yⱼ, at i·size+j
	dots    []float64 // of each vector with the gradient
	alpha   []float64
	gamma   float64   // the scale of P
	factors []float32 // of each vector in the direction
}

func (h *history) reset(size, n int) {
	if h.size != size || h.n != n {
		*h = history{
			size: size, n: n, vectors: make([]float32, 2*size*n),
			sy: make([]float64, size*size), zy: make([]float64, size*size),
			dots: make([]float64, 2*size), alpha: make([]float64, size), factors: make([]float32, 2*size),
		}
	}
	h.forget()
}

func (h *history) forget() { h.next, h.count = 0, 0 }

// block returns the values lo to hi of every vector.
func (h *history) block(lo, hi int) []float32 { return h.vectors[2*h.size*lo : 2*h.size*hi] }

// slot returns the place of the pair of the given age, where 0 is the newest.
func (h *history) slot(age int) int { return (h.next - 1 - age + h.size) % h.size }

// reach returns how many slots, from the first, cover those in use and the next.
func (h *history) reach() int {
	if h.count > h.next {
		return h.size
	}
	return h.next + 1
}

// push takes the pair in the next slot into use, given the products of its y with
// each vector, unless its curvature is not positive.
func (h *history) push(withY []float64) {
	j := h.next
	gamma := withY[2*j] / withY[2*j+1]
	if !(withY[2*j] > 0 && gamma > 0) || math.IsInf(gamma, 0) {
		h.count = min(h.count, h.size-1)
		return
	}
	h.gamma, h.next, h.count = gamma, (j+1)%h.size, min(h.count+1, h.size)
	for age := range h.count {
		i := h.slot(age)
		h.sy[i*h.size+j] = withY[2*i]
		h.zy[i*h.size+j], h.zy[j*h.size+i] = withY[2*i+1], withY[2*i+1]
	}
}

// recurse runs the two-loop recursion. The direction is then
// −gamma·P·g + Σ factors[k]·vector k.
func (h *history) recurse() {
	for age := range h.count {
		i := h.slot(age)
		sq := h.dots[2*i]
		for newer := range age {
			j := h.slot(newer)
			sq -= h.alpha[j] * h.sy[i*h.size+j]
		}
		h.alpha[i] = sq / h.sy[i*h.size+i]
	}
	for age := h.count - 1; age >= 0; age-- {
		i := h.slot(age)
		yr := h.gamma * h.dots[2*i+1]
		for other := range h.count {
			j := h.slot(other)
			yr -= h.gamma * h.alpha[j] * h.zy[i*h.size+j]
			if other > age {
				yr -= float64(h.factors[2*j]) * h.sy[j*h.size+i]
			}
		}
		h.factors[2*i] = float32(yr/h.sy[i*h.size+i] - h.alpha[i])
		h.factors[2*i+1] = float32(h.gamma * h.alpha[i])
	}
}

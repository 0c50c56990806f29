package simd

import "math"

// Directions are evenly spaced directions in the plane, from the x axis towards the y axis.
//
// A gradient g between two neighbouring directions u and v is α·u + β·v for one pair
// α, β ≥ 0, and these are its shares of their bins. They take no root and no arc tangent:
// with Δ the angle between directions, α is (g × v)/sin Δ. They differ from shares that
// are linear in the angle by at most 0.05·|g| for Δ = 45°, and 0.01·|g| for Δ = 20°.
type Directions struct {
	normals  []float32 // for each direction, to the one before it and the one after
	opposite float32   // −1 if a gradient's sign is ignored, and else 0
}

// NewDirections divides the circle into n ≥ 3 directions. If signed is false it divides
// half the circle, into n ≥ 2, and opposite gradients count alike.
func NewDirections(n int, signed bool) Directions {
	d, delta := Directions{opposite: -1}, math.Pi/float64(n)
	if signed {
		d.opposite, delta = 0, 2*delta
	}
	component := func(v float64) float32 { return float32(math.Round(v/math.Sin(delta)*0x1p30) / 0x1p30) } // 0 stays 0
	for k := range n {
		before, after := float64(k-1)*delta, float64(k+1)*delta
		d.normals = append(d.normals, component(-math.Sin(before)), component(math.Cos(before)), component(math.Sin(after)), component(-math.Cos(after)))
	}
	return d
}

// Len returns the number of directions.
func (d Directions) Len() int { return len(d.normals) / 4 }

// Split sets dst[k·n+x], for x < n, to the share of direction k in the gradient
//
//	(row[x+2] − row[x], below[x+1] − above[x+1]).
//
// It panics unless n is a multiple of [PanelWidth], dst has n values for each
// direction, and the rows have n + 2.
func (d Directions) Split(dst, above, row, below []float32) {
	n := len(row) - 2
	mustMatch(n%PanelWidth, 0)
	mustMatch(len(dst), n*d.Len())
	mustMatch(len(above), len(row))
	mustMatch(len(below), len(row))
	const span = 4096
	for x := 0; x < n; x += span {
		splitGradients(dst[x:], above[x:], row[x:], below[x:], d.normals, d.Len(), n, min(span, n-x), d.opposite)
	}
}

func splitGradientsGeneric(dst, above, row, below, normals []float32, bins, stride, n int, opposite float32) {
	for k := range bins {
		normal := [4]float32(normals[4*k:])
		for x := range n {
			dx, dy := row[x+2]-row[x], below[x+1]-above[x+1]
			a, b := dx*normal[0]+dy*normal[1], dx*normal[2]+dy*normal[3]
			dst[k*stride+x] = max(0, min(a, b), opposite*max(a, b))
		}
	}
}

// SIFTLen is the length of a SIFT descriptor: four runs of four cells of eight directions.
const SIFTLen = 128

const siftRun = SIFTLen / 4

// RootSIFT writes a descriptor for each start. Its values v are four runs of cells, stride
// apart, times window. They are capped at 0.2·‖v‖, and then each becomes the byte nearest to
//
//	512 · min(1, ‖v‖/floor) · √(v / Σv).
//
// The cells must not be negative, and floor must be positive. It panics if a run is
// outside cells, or unless dst has [SIFTLen] bytes for each start.
func RootSIFT(dst []uint8, cells []float32, starts []int32, stride int, window *[SIFTLen]float32, floor float32) {
	mustMatch(len(dst), SIFTLen*len(starts))
	for _, start := range starts {
		mustHold(cells[start:], 4, siftRun, stride)
	}
	const span = 256
	var scratch [SIFTLen]float32
	for i := 0; i < len(starts); i += span {
		rootSIFT(dst[i*SIFTLen:], cells, starts[i:], window[:], scratch[:], stride, min(span, len(starts)-i), floor)
	}
}

func rootSIFTGeneric(dst []uint8, cells []float32, starts []int32, window, scratch []float32, stride, n int, floor float32) {
	for i, start := range starts[:n] {
		var squares, sum float32
		for j, w := range window {
			v := w * cells[int(start)+j/siftRun*stride+j%siftRun]
			scratch[j], squares = v, squares+v*v
		}
		limit := 0.2 * float32(math.Sqrt(float64(squares)))
		for j, v := range scratch {
			scratch[j] = min(v, limit)
			sum += scratch[j]
		}
		gain := 512 * 512 * min(squares, floor*floor) / max(sum*floor*floor, 1e-30)
		for j, v := range scratch {
			dst[i*SIFTLen+j] = uint8(min(int(math.Sqrt(float64(v*gain))+0.5), 255))
		}
	}
}

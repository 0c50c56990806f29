package foe

import "github.com/marginal/marginal/internal/simd"

// run is the number of windows filtered at once. All the responses to a run stay
// in the first-level cache.
const run = 2 * simd.FilterBlock

// maxWidth keeps the offsets within a window to 32 bits.
const maxWidth = 1 << 26

// A grid lays a plane out as a padded plane: one array, with a mirrored margin of half a
// filter all round. A window is known by the index of its top left corner, and
// runs of windows carry on from row to row, so that no width is a special case.
// The windows that straddle two rows are computed and dropped.
type grid struct {
	width, height int
	size          int // of a window's side
	stride        int

	window  simd.Taps // a window's pixels, by columns
	mirrors []mirror
	// keep is 1 for a true window and 0 for another, by column. It goes on for a
	// run beyond the row's end. keepLast is for the last run.
	keep, keepLast []float32
}

// A mirror ties a place in the margin to the pixel that it repeats.
type mirror struct{ outer, inner int }

func newGrid(width, height, size int) *grid {
	g := &grid{width: width, height: height, size: size, stride: width + size - 1}
	g.window = simd.NewTaps(size*size, func(t int) int { return t%size*g.stride + t/size })
	margin := size / 2
	g.mirrors = make([]mirror, 0, g.stride*(height+2*margin)-width*height)
	for y := -margin; y < height+margin; y++ {
		for x := -margin; x < width+margin; x++ {
			if x == 0 && 0 <= y && y < height {
				x = width
			}
			g.mirrors = append(g.mirrors, mirror{g.index(x, y), g.index(reflected(x, width), reflected(y, height))})
		}
	}
	g.keep, g.keepLast = make([]float32, g.stride+run), make([]float32, run)
	for i := range g.keep {
		if i%g.stride < width {
			g.keep[i] = 1
		}
	}
	last := (g.runs() - 1) * run
	copy(g.keepLast[:height*g.stride-last], g.keep[last%g.stride:])
	return g
}

// reflected folds i into [0, n), so that -1 gives 0 and n gives n-1.
func reflected(i, n int) int {
	i = (i%(2*n) + 2*n) % (2 * n)
	return min(i, 2*n-1-i)
}

func (g *grid) index(x, y int) int { return (y+g.size/2)*g.stride + x + g.size/2 }

func (g *grid) runs() int { return (g.height*g.stride + run - 1) / run }

// extent is the distance in a padded plane from a window's first pixel to its last.
func (g *grid) extent() int { return (g.size - 1) * (g.stride + 1) }

// validWindows marks the true windows of the run that begins at start.
func (g *grid) validWindows(start int) []float32 {
	if start+run >= g.height*g.stride {
		return g.keepLast
	}
	return g.keep[start%g.stride:][:run]
}

func (g *grid) newPadded() []float32 { return make([]float32, g.runs()*run+g.extent()) }

func (g *grid) row(padded []float32, y int) []float32 { return padded[g.index(0, y):][:g.width] }

// pad returns a new padded plane that holds p.
func (g *grid) pad(p Plane) []float32 {
	padded := g.newPadded()
	for y := range g.height {
		copy(g.row(padded, y), p.row(y))
	}
	g.fillMargin(padded)
	return padded
}

// unpad is the reverse of pad.
func (g *grid) unpad(padded []float32) Plane {
	p := newPlane(g.width, g.height)
	for y := range g.height {
		copy(p.row(y), g.row(padded, y))
	}
	return p
}

func (g *grid) fillMargin(padded []float32) {
	for _, m := range g.mirrors {
		padded[m.outer] = padded[m.inner]
	}
}

func (g *grid) clearMargin(padded []float32) {
	for _, m := range g.mirrors {
		padded[m.outer] = 0
	}
}

// foldMargin is the transpose of fillMargin: it moves what is in the margin to
// the pixels mirrored there.
func (g *grid) foldMargin(padded []float32) {
	for _, m := range g.mirrors {
		padded[m.inner] += padded[m.outer]
		padded[m.outer] = 0
	}
}

// bands holds the starts of runs, in groups so long that the windows of one share
// pixels only with those of the two beside it.
type bands [][]int

// bands returns the runs that wanted accepts, or all if it is nil.
func (g *grid) bands(wanted func(start int) bool) bands {
	const leastRuns = 32 // worth handing to a worker
	var all bands
	starts, first := make([]int, 0, g.runs()), 0
	for start := 0; start < g.runs()*run; start += run {
		if wanted == nil || wanted(start) {
			starts = append(starts, start)
		}
		if len(starts)-first == max(leastRuns, g.extent()/run+1) {
			all, first = append(all, starts[first:]), len(starts)
		}
	}
	if first < len(starts) {
		all = append(all, starts[first:])
	}
	return all
}

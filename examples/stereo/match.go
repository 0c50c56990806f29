package main

import (
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/marginal/marginal/crf/infer"
)

// Neighbours pay a weight for each step between their disparities, up to a limit, so that a slanted surface is
// cheap and the edge of an object is not too dear. The weight falls from the sum of these two to the first
// as the contrast between the pixels grows.
const edgeWeight, flatWeight, contrastScale = 2, 8, 16

var smoothness = infer.Distance{Form: infer.TruncatedLinear, Limit: 6}

// A large pair is matched in bands of rows, so that its memory is bounded. Each has margins that are thrown away.
const (
	bandScores = 48 << 20 // of pixels times disparities; each takes 16 bytes
	bandMargin = 12       // rows
)

// match returns the disparity of each pixel of the left view.
func match(ctx context.Context, leftImage, rightImage image.Image, disparities int) ([]int32, error) {
	size := leftImage.Bounds().Size()
	if other := rightImage.Bounds().Size(); other != size {
		return nil, fmt.Errorf("the left view is %d×%d pixels and the right one %d×%d", size.X, size.Y, other.X, other.Y)
	}
	rows := bandScores/(size.X*infer.Stride(disparities)) - 2*bandMargin
	if rows < 1 {
		return nil, fmt.Errorf("rows of %d pixels are too long for %d disparities; scale the pair down", size.X, disparities)
	}
	white := whiteOf(leftImage, rightImage)
	left, right := newView(leftImage, white), newView(rightImage, white)
	m := matcher{disparities: disparities, solver: infer.Solver{Gap: 0.05}}
	var all []int32
	for first := 0; first < size.Y; first += rows {
		last := min(first+rows, size.Y)
		top := max(first-bandMargin, 0)
		bottom := min(top+rows+2*bandMargin, size.Y) // The first band is the largest, so no memory grows.
		band, err := m.matchBothWays(ctx, left.rows(top, bottom), right.rows(top, bottom))
		if err != nil {
			return nil, err
		}
		all = append(all, band[(first-top)*size.X:(last-top)*size.X]...)
	}
	return all, nil
}

// A matcher holds the memory that all bands use in turn.
type matcher struct {
	disparities int
	solver      infer.Solver
	scores      []float32
}

// matchBothWays returns the disparities of the left view. A pixel that the right view does not match back is
// hidden from it, or wrong.
func (m *matcher) matchBothWays(ctx context.Context, left, right view) ([]int32, error) {
	forth, err := m.decode(ctx, left, right)
	if err != nil {
		return nil, err
	}
	back, err := m.decode(ctx, right.mirrored(), left.mirrored())
	if err != nil {
		return nil, err
	}
	for first := 0; first < len(forth); first += left.width {
		row, other := forth[first:][:left.width], back[first:][:left.width]
		slices.Reverse(other)
		for x, d := range row {
			if there := x - int(d); there < 0 || max(d-other[there], other[there]-d) > 1 {
				row[x] = unknown
			}
		}
		fillFromBackground(row)
	}
	return forth, nil
}

// decode returns the best disparities of the left view under the random field.
func (m *matcher) decode(ctx context.Context, left, right view) ([]int32, error) {
	grid, err := infer.Grid(left.height, left.width)
	if err != nil {
		return nil, err
	}
	weights := make([]float32, grid.Edges())
	for e := range weights {
		edge := grid.Edge(e)
		weights[e] = float32(edgeWeight + flatWeight*math.Exp(-contrast(&left.pixels[edge.From], &left.pixels[edge.To])/contrastScale))
	}
	edges, err := infer.NewDistanceTables(ctx, m.disparities, infer.ByEdge, smoothness, weights)
	if err != nil {
		return nil, err
	}
	m.scores = slices.Grow(m.scores[:0], len(left.pixels)*m.disparities)
	for i := range left.pixels {
		inView, sum := min(i%left.width+1, m.disparities), float32(0)
		for d := range inView {
			score := -mismatch(&left.pixels[i], &right.pixels[i-d])
			m.scores, sum = append(m.scores, score), sum+score
		}
		// Nothing is known of a match beyond the border, so it scores the mean of the others.
		for range m.disparities - inView {
			m.scores = append(m.scores, sum/float32(inView))
		}
	}
	best, err := m.solver.Decode(ctx, &infer.Problem{Graph: grid, Nodes: m.scores, Edges: edges})
	return slices.Clone(best.Labels), err
}

const unknown = -1

// fillFromBackground gives each run of unknown disparities the lesser of those at its ends: what one
// camera cannot see belongs to the farther surface.
func fillFromBackground(row []int32) {
	for lo := 0; lo < len(row); lo++ {
		hi := lo
		for hi < len(row) && row[hi] == unknown {
			hi++
		}
		var d int32
		switch {
		case lo > 0 && hi < len(row):
			d = min(row[lo-1], row[hi])
		case lo > 0:
			d = row[lo-1]
		case hi < len(row):
			d = row[hi]
		}
		for ; lo < hi; lo++ {
			row[lo] = d
		}
	}
}

package ivf

import (
	"cmp"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/recall"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// A stray is a row or a query that is unusually far from every centre. What sets it apart, such as a logo
// or a rare topic, is too rare to have cells of its own. So the rows that share it lie in any cells, where
// no forecast expects them. Strays are too few to show in a mean over all rows, and are calibrated apart.

// A member is a row, and the centre that is nearest to it.
type member struct {
	row, centre int32
	square      float64 // of its residual
}

// findStrays lists the strays, farthest first, and returns the squared residual above which a row overflows. That takes
// a cell's worth of the farthest, whose traits may be too rare even for probes to meet, and all that are beyond four times
// the 90th percentile in length.
func (f *File) findStrays(rows, nearest []int32, squares []float64) (farthest float64) {
	var some []float64
	for i := 0; i < len(squares); i += len(squares)/1024 + 1 {
		some = append(some, squares[i])
	}
	slices.Sort(some)
	fence, farthest := recall.Fence(some), min(16*some[len(some)*9/10], search.Longest)
	for i, square := range squares {
		if square > fence && square < search.Longest {
			f.strays = append(f.strays, member{rows[i], nearest[i], square})
		}
	}
	slices.SortFunc(f.strays, func(a, b member) int { return cmp.Or(cmp.Compare(b.square, a.square), cmp.Compare(a.row, b.row)) })
	if worth := cellSize(len(rows)); worth < len(f.strays) {
		return min(farthest, f.strays[worth].square)
	}
	return farthest
}

// remoteness tells how far a routed query is from its best centre: by squared distance, or for inner products by angle.
func (f *File) remoteness(t *route) float64 {
	value := float64(f.value(t, t.best))
	if centre := f.centres.Row(t.best); f.byProducts() {
		return value / math.Sqrt(simd.Dot64(centre, centre)+search.Tiny)
	}
	return value
}

// Strays returns count of the stray rows of a file that has just been built, the farthest most often.
func (f *File) Strays(x *search.Matrix, count int) recall.Strays {
	s := recall.Strays{Directions: marginal.Dense{Dim: x.Dim}}
	var row []float32
	centre, residual := make([]float32, x.Dim), make([]float32, x.Dim)
	count = min(count, len(f.strays))
	for i := range count {
		m := f.strays[i+(len(f.strays)-count)*i/count*i/count]
		f.frame.Place(residual, x.Row(int(m.row), &row))
		f.point(centre, int(m.centre))
		simd.Axpy(-1, centre, residual)
		s.Rows, s.Directions.Data = append(s.Rows, m.row), array.Resize(s.Directions.Data, (i+1)*x.Dim)
		direction := s.Directions.Row(i)
		if copy(direction, residual); !f.byProducts() { // from the mean of all rows, at least as far as they usually lie
			copy(direction, f.frame.Centre)
			simd.Axpy(float32(1/min(math.Sqrt(m.square), 1))/f.frame.Scale, residual, direction)
		}
	}
	f.strays = nil
	return s
}

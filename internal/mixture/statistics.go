package mixture

import (
	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// Statistics holds, for each component, the sums of γ, γ·d and γ·d² over the rows, where γ is
// the row's share and d its difference from the component's origin. Taking differences first,
// in float64, keeps the variance of a tight cluster that lies far from 0.
type Statistics struct {
	Counts, First, Second []float64

	// A block's assignments, sorted by component, and the rows of one component.
	ends   []int32
	places []int32
	shares []float64
	rows   []float32
}

// Reset empties s for k components of dim features. With a dim of 0 it only counts.
func (s *Statistics) Reset(k, dim int) {
	s.Counts, s.First, s.Second = array.Resize(s.Counts, k), array.Resize(s.First, k*dim), array.Resize(s.Second, k*dim)
	clear(s.Counts)
	clear(s.First)
	clear(s.Second)
}

// Add adds the rows of x as they are assigned, each times its weight unless weights is nil.
// The origins repeat if there are more components than they cover.
func (s *Statistics) Add(x marginal.Dense, assignments []Assignment, weights, origins []float64) {
	s.sort(assignments, weights)
	s.rows = array.Resize(s.rows, len(x.Data))
	dim, from := len(s.First)/len(s.Counts), int32(0)
	for c, to := range s.ends {
		places, shares := s.places[from:to], s.shares[from:to]
		if from = to; len(places) == 0 {
			continue
		}
		if s.Counts[c] += floats.Sum(shares); dim == 0 {
			continue
		}
		for at, i := range places {
			copy(s.rows[at*dim:][:dim], x.Data[int(i)*dim:])
		}
		simd.AddMoments(s.First[c*dim:][:dim], s.Second[c*dim:][:dim], origins[c*dim%len(origins):][:dim], s.rows[:len(places)*dim], shares)
	}
}

// sort is a counting sort by component.
func (s *Statistics) sort(assignments []Assignment, weights []float64) {
	n := len(assignments)
	s.ends, s.places, s.shares = array.Resize(s.ends, len(s.Counts)), array.Resize(s.places, n), array.Resize(s.shares, n)
	ends, places, shares := s.ends, s.places, s.shares
	clear(ends)
	for _, a := range assignments {
		ends[a.Component]++
	}
	var start int32
	for c, count := range ends {
		ends[c], start = start, start+count
	}
	for _, a := range assignments {
		at := ends[a.Component]
		ends[a.Component]++
		places[at], shares[at] = a.Row, float64(a.Share)
		if weights != nil {
			shares[at] *= weights[a.Row]
		}
	}
}

func (s *Statistics) merge(other *Statistics) {
	floats.Add(s.Counts, other.Counts)
	floats.Add(s.First, other.First)
	floats.Add(s.Second, other.Second)
}

// AppendNearest appends the assignments that give each row wholly to its nearest centre.
func AppendNearest(dst []Assignment, nearest []int32) []Assignment {
	for i, c := range nearest {
		dst = append(dst, Assignment{Row: int32(i), Component: c, Share: 1})
	}
	return dst
}

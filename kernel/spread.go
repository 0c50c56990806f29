package kernel

import (
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/gram"
)

// A sample is weighted rows whose features are numbered from 0 up to width.
type sample struct {
	n, width int
	row      func(i int) (features []int32, values []float32)
	weight   func(i int) float64
	heaviest int
	stopped  func() error // once it fails, visits end early and results are of no use
}

// newSample reads dense or sparse rows. If sparse ones have more than limit
// features, and more than they have values, it renumbers those in use.
func newSample(ctx context.Context, x marginal.Input, weight func(int) float64, limit int) sample {
	s := sample{n: x.Len(), weight: weight, stopped: ctx.Err}
	for i := range s.n {
		if weight(i) > weight(s.heaviest) {
			s.heaviest = i
		}
	}
	switch x := x.(type) {
	case marginal.Dense:
		all := array.Range[int32](0, x.Dim)
		s.width, s.row = x.Dim, func(i int) ([]int32, []float32) { return all, x.Row(i) }
	case marginal.Sparse:
		s.width, s.row = x.Dim, x.Row
		if stored := x.Columns[x.Offsets[0]:x.Offsets[s.n]]; x.Dim > max(limit, len(stored)) {
			var numbers gram.Numbering
			numbers.Reset(len(stored), x.Dim)
			renumbered := make([]int32, len(stored))
			for k, j := range stored {
				renumbered[k] = numbers.Add(j)
			}
			s.width, s.row = numbers.Len(), func(i int) ([]int32, []float32) {
				_, values := x.Row(i)
				return renumbered[x.Offsets[i]-x.Offsets[0]:][:len(values)], values
			}
		}
	}
	return s
}

// each visits the rows that have weight, and returns the sum of the weights. It
// scales them to at most 1, so that no sum overflows.
func (s sample) each(visit func(w float64, features []int32, values []float32)) (total float64) {
	most := s.weight(s.heaviest)
	for i := range s.n {
		if i%1024 == 1023 && s.stopped() != nil {
			break
		}
		if w := s.weight(i) / most; w > 0 {
			features, values := s.row(i)
			visit(w, features, values[:len(features)])
			total += w
		}
	}
	return total
}

// mean returns each feature's mean, and the share of the weight in which it is not stored.
func (s sample) mean() (mean, absent []float64) {
	// Sums are taken about one row, so that equal rows have exactly their own mean.
	mean, absent = make([]float64, s.width), make([]float64, s.width)
	features, values := s.row(s.heaviest)
	for k, j := range features {
		mean[j] = float64(values[k])
	}
	shift, stored := make([]float64, s.width), make([]float64, s.width)
	total := s.each(func(w float64, features []int32, values []float32) {
		for k, j := range features {
			shift[j] += w * (float64(values[k]) - mean[j])
			stored[j] += w
		}
	})
	for j := range mean {
		absent[j] = (total - stored[j]) / total
		mean[j] += shift[j]/total - absent[j]*mean[j]
	}
	return mean, absent
}

// spread returns the typical size of a pairing: the mean distance between the
// rows and their mean, or their mean squared length under a dot product. It is 1
// in place of 0.
func spread(ctx context.Context, x marginal.Input, weight func(int) float64, p gram.Pairing) float64 {
	if size := newSample(ctx, x, weight, 0).spread(p); size > 0 {
		return size
	}
	return 1
}

func (s sample) spread(p gram.Pairing) float64 {
	var zeros, sum float64
	centre := make([]float64, s.width)
	if p != gram.Dot {
		var absent []float64
		centre, absent = s.mean()
		for j, share := range absent {
			zeros += share * p.Term(0, centre[j])
		}
	}
	total := s.each(func(w float64, features []int32, values []float32) {
		var distance float64
		for k, j := range features {
			if v := float64(values[k]); p == gram.ChiSquared {
				distance += p.Term(v, centre[j])
			} else {
				distance += (v - centre[j]) * (v - centre[j])
			}
		}
		sum += w * distance
	})
	return zeros + sum/total
}

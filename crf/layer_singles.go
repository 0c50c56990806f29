package crf

import (
	"context"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/paced"
	"github.com/marginal/marginal/internal/simd"
)

// A single is a place that occurs in just one row, as most do in a small corpus. Every gradient
// treats the singles x of a row alike, so from a start at zero, and without an L1 penalty, their
// weights stay v·x/‖x‖. One of them, its lead, thus trains v for all, with the value ‖x‖.
type single struct {
	lead  int32
	share float32 // x/‖x‖; 0 for a place that is no single
}

// mergeSingles returns the rows without the singles that do not lead, and takes those off the
// tallies. It does nothing unless singles are the most of the places in use.
func (l *trainingLayer) mergeSingles(ctx context.Context, x examples, rows marginal.Sparse, tallies []tally, used int) (marginal.Sparse, error) {
	count := 0
	for _, t := range tallies {
		if t.rows == 1 {
			count++
		}
	}
	if 2*count <= used {
		return rows, nil
	}
	l.singles = make([]single, len(l.places))
	room := rows.Offsets[rows.Len()] - rows.Offsets[0]
	out := marginal.Sparse{Offsets: make([]int, 1, rows.Len()+1), Columns: make([]int32, 0, room), Values: make([]float32, 0, room)}
	err := l.eachStretch(ctx, rows.Len(), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			numbers, values := rows.Row(i)
			placeOf := func(j int) int { return int(numbers[j])*l.kinds + x.kindOf(i) }
			lead, square := -1, 0.0
			for j, v := range values {
				switch {
				case v == 0:
				case tallies[placeOf(j)].rows > 1:
					out.Columns, out.Values = append(out.Columns, numbers[j]), append(out.Values, v)
				default:
					if square += float64(v) * float64(v); lead < 0 || max(v, -v) > max(values[lead], -values[lead]) {
						lead = j // the largest, whose share cannot underflow
					}
				}
			}
			for j, v := range values {
				if p := placeOf(j); v != 0 && tallies[p].rows == 1 {
					l.singles[p], tallies[p] = single{int32(placeOf(lead)), float32(float64(v) / math.Sqrt(square))}, tally{}
				}
			}
			if lead >= 0 {
				out.Columns, out.Values = append(out.Columns, numbers[lead]), append(out.Values, float32(math.Sqrt(square)))
				tallies[placeOf(lead)].rows = 1
			}
			out.Offsets = append(out.Offsets, len(out.Columns))
		}
	})
	return out, err
}

// partSingles returns the layer in which each single has its own row of weights again.
func (l *trainingLayer) partSingles(w []float32) trainedLayer {
	out := trainedLayer{l.layer, w}
	if l.singles == nil {
		return out
	}
	out.places, out.rows = make([]place, len(l.places)), 0
	for p, s := range l.singles {
		if s.share != 0 || l.places[p].count == wholeRow {
			out.places[p], out.rows = place{int32(out.rows), wholeRow}, out.rows+1
		}
	}
	out.weights = paced.Floats(nil, out.size())
	stride := l.stride()
	for p, s := range l.singles {
		if s.share == 0 {
			s = single{int32(p), 1}
		}
		if to := out.places[p]; to.count == wholeRow {
			simd.Axpy(s.share, w[int(l.places[s.lead].start)*stride:][:stride], out.weights[int(to.start)*stride:][:stride])
		}
	}
	return out
}

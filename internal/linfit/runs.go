package linfit

import "slices"

// short reports whether some rows are better taken as one run of values. The end of a
// row's own loop is mispredicted, which costs as much as tens of values do.
func (x *sparseMatrix) short(lo, hi int) bool { return x.Offsets[hi]-x.Offsets[lo] < 32*(hi-lo) }

func mostlyNonzero(values []float32) bool {
	var count float32
	for _, v := range values {
		count += indicator(v != 0)
	}
	return 3*int(count) > len(values)
}

// scoreRun finds the scores of the rows at some offsets as differences of a running sum.
func (x *sparseMatrix) scoreRun(z []float32, offsets []int, w []float32, s *scratch) {
	first := offsets[0]
	features := x.Columns[first:offsets[len(z)]]
	s.sums = slices.Grow(s.sums[:0], len(features)+1)[:len(features)+1]
	values, after := x.Values[first:][:len(features)], s.sums[1:][:len(features)]
	var sum float64
	for p, j := range features {
		sum += float64(values[p] * w[j])
		after[p] = sum
	}
	for i := range z {
		z[i] = float32(s.sums[offsets[i+1]-first] - s.sums[offsets[i]-first])
	}
}

// addRun adds r times the rows at some offsets to g.
func (x *sparseMatrix) addRun(g, r []float32, offsets []int, s *scratch) {
	first := offsets[0]
	features := x.Columns[first:offsets[len(r)]]
	s.starts = slices.Grow(s.starts[:0], len(features)+1)[:len(features)+1]
	clear(s.starts)
	for i := range r {
		s.starts[offsets[i]-first] = int32(i)
	}
	values, starts := x.Values[first:][:len(features)], s.starts[:len(features)]
	var i int32
	for p, j := range features {
		i = max(i, starts[p])
		g[j] += r[i] * values[p]
	}
}

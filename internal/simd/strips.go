package simd

import "unsafe"

// StripWidth is the length of a [Strip].
const StripWidth = 16

// A Strip is one row of a matrix that sparse vectors multiply in float64.
type Strip [StripWidth]float64

// Gather adds Σ values[i]·table[index[i]] to s. It panics if index and values differ
// in length, or an index is out of range.
func (s *Strip) Gather(table []Strip, index []int32, values []float32) {
	mustMatch(len(index), len(values))
	for lo := 0; lo < len(index); lo += maxStrips {
		mustIndex(gatherStrips(s[:], flatStrips(table), index[lo:min(lo+maxStrips, len(index))], values[lo:]))
	}
}

// Scatter adds values[i]·s to table[index[i]], for each i. It panics as Gather does.
func (s *Strip) Scatter(table []Strip, index []int32, values []float32) {
	mustMatch(len(index), len(values))
	for lo := 0; lo < len(index); lo += maxStrips {
		mustIndex(scatterStrips(s[:], flatStrips(table), index[lo:min(lo+maxStrips, len(index))], values[lo:]))
	}
}

// FillStrips sets table[j][l] to value j of vector l, for up to StripWidth vectors of length
// len(table). It writes only what changes, so features that no vector has cost no memory.
func FillStrips(table []Strip, vectors []float32) {
	count := len(vectors) / len(table)
	for j := range table {
		strip := table[j][:count]
		for l := range strip {
			if v := float64(vectors[l*len(table)+j]); strip[l] != v {
				strip[l] = v
			}
		}
	}
}

// RotateStrips sets x = table[i] and y = table[i+1] to cos·x − sin·y and sin·x + cos·y, for
// i from the last down to 0. rotations holds each cos and sin in turn, some thousands at most.
// It panics unless table has a row more than there are rotations.
func RotateStrips(table []Strip, rotations []float64) {
	mustMatch(2*len(table), len(rotations)+2)
	rotateStrips(flatStrips(table), rotations)
}

// Reflect subtracts u[i]·s from table[i], for each i, and then sets s to Σ next[i]·table[i].
// u has some thousands of values at most. It panics if table or next is shorter.
func (s *Strip) Reflect(table []Strip, u, next []float64) {
	reflectStrips(s[:], flatStrips(table[:len(u):len(table)]), u, next[:len(u):len(next)])
}

// maxStrips are taken in one call, since each may miss the cache.
const maxStrips = maxSpan / (2 * StripWidth)

func flatStrips(table []Strip) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(table))), len(table)*StripWidth)
}

func gatherStripsGeneric(v, table []float64, index []int32, values []float32) (ok bool) {
	for i, row := range index {
		if uint(row) >= uint(len(table)/StripWidth) {
			return false
		}
		addStrip((*Strip)(v), float64(values[i]), (*Strip)(table[int(row)*StripWidth:]))
	}
	return true
}

func scatterStripsGeneric(v, table []float64, index []int32, values []float32) (ok bool) {
	for i, row := range index {
		if uint(row) >= uint(len(table)/StripWidth) {
			return false
		}
		addStrip((*Strip)(table[int(row)*StripWidth:]), float64(values[i]), (*Strip)(v))
	}
	return true
}

func rotateStripsGeneric(table, rotations []float64) {
	for i := len(rotations)/2 - 1; i >= 0; i-- {
		x, y := (*Strip)(table[i*StripWidth:]), (*Strip)(table[(i+1)*StripWidth:])
		cos, sin := rotations[2*i], rotations[2*i+1]
		for l := range x {
			x[l], y[l] = cos*x[l]-sin*y[l], sin*x[l]+cos*y[l]
		}
	}
}

func reflectStripsGeneric(along, table, u, next []float64) {
	var sum Strip
	for i := range u {
		row := (*Strip)(table[i*StripWidth:])
		addStrip(row, -u[i], (*Strip)(along))
		addStrip(&sum, next[i], row)
	}
	copy(along, sum[:])
}

func addStrip(sum *Strip, factor float64, x *Strip) {
	for l := range sum {
		sum[l] += factor * x[l]
	}
}

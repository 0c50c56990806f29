package lsh

import "math"

// between returns the point halfway between the values of rank at − 1 and at, counting
// from 0, or the least value if at is 0. It takes linear time on average (Hoare's
// selection), and overwrites values and spare, which are equally long.
func between(values, spare []float32, at int) float32 {
	below := float32(math.Inf(-1)) // the greatest that has been left behind
	for {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot, less, more := max(min(a, b), min(max(a, b), c)), 0, 0
		for _, v := range values {
			values[less], spare[more] = v, v
			less, more = less+int(above(pivot, v)), more+int(above(v, pivot))
		}
		switch upTo := len(values) - more; {
		case at < less:
			values = values[:less]
		case at >= upTo:
			values, spare, at, below = spare[:more], values, at-upTo, pivot
		case at > less:
			return pivot
		default:
			for _, v := range values[:less] {
				below = max(below, v)
			}
			if math.IsInf(float64(below), -1) {
				return pivot
			}
			return below/2 + pivot/2
		}
	}
}

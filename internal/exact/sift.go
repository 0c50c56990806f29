package exact

import (
	"math"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// siftRun is how many scores share one least value.
const siftRun = 256

// sift calls measure for each score within reach, and measure returns the new reach.
// It starts with the least, which spare most of the others in a search for k hits.
// It takes 1 to shelfRows scores, and overwrites them.
func sift(scores []float32, k int, reach float32, measure func(i int) float32) {
	switch {
	case k > len(scores)/2:
	case len(scores) <= siftRun:
		for range 2*k + 16 {
			i := simd.ArgMin(scores)
			if scores[i] > reach {
				return
			}
			if scores[i] <= reach {
				scores[i], reach = sifted, measure(i)
			}
		}
	default:
		var done bool
		if reach, done = siftRuns(scores, k, reach, measure); done {
			return
		}
	}
	for i, score := range scores {
		if score <= reach {
			reach = measure(i)
		}
	}
}

// sifted replaces the score of a row that has been measured.
var sifted = float32(math.NaN())

// siftRuns takes the least scores of many, and reports whether no other is within reach.
func siftRuns(scores []float32, k int, reach float32, measure func(i int) float32) (float32, bool) {
	var places [shelfRows / siftRun]uint16
	var room [len(places)]float32
	least := room[:search.CeilDiv(len(scores), siftRun)]
	update := func(run int) {
		first := run * siftRun
		i := first + simd.ArgMin(scores[first:min(first+siftRun, len(scores))])
		places[run], least[run] = uint16(i), scores[i]
	}
	for run := range least {
		update(run)
	}
	for range 2*k + 16 {
		run := simd.ArgMin(least)
		if !(least[run] <= reach) {
			return reach, reach <= math.MaxFloat32
		}
		i := int(places[run])
		scores[i], reach = sifted, measure(i)
		update(run)
	}
	return reach, false
}

package exact

import (
	"math"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// runLength is how many scores share one least value.
const runLength = 256

// measureBestFirst calls measure for each score within reach, and measure returns the new reach.
// It starts with the least, which spare most of the others in a search for k hits.
// It takes 1 to listRows scores, and overwrites them.
func measureBestFirst(scores []float32, k int, reach float32, measure func(i int) float32) {
	switch {
	case k > len(scores)/2:
	case len(scores) <= runLength:
		for range 2*k + 16 {
			i := simd.ArgMin(scores)
			if scores[i] > reach {
				return
			}
			if scores[i] <= reach {
				scores[i], reach = measuredScore, measure(i)
			}
		}
	default:
		var done bool
		if reach, done = measureRunsBestFirst(scores, k, reach, measure); done {
			return
		}
	}
	for i, score := range scores {
		if score <= reach {
			reach = measure(i)
		}
	}
}

// measuredScore replaces the score of a row that has been measured.
var measuredScore = float32(math.NaN())

// measureRunsBestFirst takes the least scores of many, and reports whether no other is within reach.
func measureRunsBestFirst(scores []float32, k int, reach float32, measure func(i int) float32) (float32, bool) {
	var places [listRows / runLength]uint16
	var room [len(places)]float32
	least := room[:search.CeilDiv(len(scores), runLength)]
	update := func(run int) {
		first := run * runLength
		i := first + simd.ArgMin(scores[first:min(first+runLength, len(scores))])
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
		scores[i], reach = measuredScore, measure(i)
		update(run)
	}
	return reach, false
}

package recall

import (
	"math"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/topk"
)

// StartEvidence resets a collector for the rows from which q is to judge its risk: its hits,
// and at least the [Depth] nearest, since rules are calibrated for so many. A search by radius
// has just those. The collector has IDs of its own, so it takes its own function for q's groups.
func StartEvidence(c *topk.Collector, q *search.Query, group func(int64) int64) {
	goal := topk.Goal{K: max(q.K, Depth), Radius: math.MaxFloat64}
	switch {
	case q.K == math.MaxInt:
		goal.K = Depth
	case q.Group != nil: // there may be no more groups than hits
		goal.K, goal.Group = q.K, group
	}
	c.Reset(goal)
}

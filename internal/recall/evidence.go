package recall

import (
	"math"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/topk"
)

// StartEvidence resets a collector for the rows from which q is to judge its risk: its hits,
// and at least the [Depth] nearest, since rules are calibrated for so many. A search by radius
// has just those. The collector has IDs of its own, so it takes a function that
// gives the [Subgroup] of the row being offered.
func StartEvidence(c *topk.Collector, q *search.Query, subgroup func(int64) int64) {
	goal := topk.Goal{K: max(q.K, Depth), Radius: math.MaxFloat64}
	switch {
	case q.K == math.MaxInt:
		goal.K = Depth
	case q.Group != nil:
		goal.K, goal.Group = q.K*subgroups(q), subgroup
	}
	c.Reset(goal)
}

// Subgroup returns the subgroup that a row's ID hashes to. A grouped search for k hits needs [Depth] rows of
// evidence, but there may be fewer groups than that. So each hit that a group may have gets s = ⌈Depth/k⌉
// subgroups, and the evidence is the best row of each of the best k·s subgroups. Those are at
// least Depth rows, and some k of them keep to the quotas.
func Subgroup(q *search.Query, id int64) int64 {
	group, hash := q.Group(id), uint64(id)*0x9e3779b97f4a7c15>>32
	most, parts := min(max(q.PerGroup, 1), q.K)*subgroups(q), min(q.Quota(group), q.K)*subgroups(q)
	return group*int64(most) + int64(hash*uint64(parts)>>32)
}

func subgroups(q *search.Query) int { return (Depth-1)/q.K + 1 }

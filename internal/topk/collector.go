// Package topk collects the best hits of a search.
package topk

import (
	"math"
	"slices"
)

// A Hit is a row's ID and its distance from the query.
type Hit struct {
	ID       int64
	Distance float64
}

// AnyHit is Hit and the public types that look like it.
type AnyHit interface {
	~struct {
		ID       int64
		Distance float64
	}
}

// Before is the order of hits: by distance, then by ID.
func (h Hit) Before(other Hit) bool {
	return h.Distance < other.Distance || h.Distance == other.Distance && h.ID < other.ID
}

// Compare is [Hit.Before] for sorting.
func Compare[H AnyHit](a, b H) int {
	switch {
	case Hit(a).Before(Hit(b)):
		return -1
	case Hit(a) == Hit(b):
		return 0
	}
	return 1
}

// fewHits are kept in order faster than in a heap.
const fewHits = 32

// A Collector keeps the best hits offered to it. The order of the offers makes no
// difference. It reuses its memory from one search to the next.
type Collector struct {
	Goal
	// Bound is the distance beyond which an offer would be turned down.
	Bound float64

	// Without groups, up to fewHits are kept in order, and more in no order until
	// there are K. Otherwise they are a heap, the worst hit first.
	heap   []Hit
	groups groups
}

// Reset starts a search.
func (c *Collector) Reset(goal Goal) {
	c.Goal, c.Bound, c.heap = goal, goal.Radius, c.heap[:0]
	if goal.K == 0 {
		c.Bound = math.Inf(-1)
	}
	if goal.Group != nil {
		c.groups.reset()
	}
}

// Restart forgets the hits but keeps their bound, for a search that will offer all of them again.
func (c *Collector) Restart() {
	bound := c.Bound
	c.Reset(c.Goal)
	c.Bound = bound
}

// Hits returns the hits so far, in no order.
func (c *Collector) Hits() []Hit { return c.heap }

// Len returns the number of hits so far.
func (c *Collector) Len() int { return len(c.heap) }

// Allows reports whether the filter lets a row be offered.
func (c *Collector) Allows(id int64) bool { return c.Filter == nil || c.Filter(id) }

// Offer considers a row that the filter allows and that has not been offered before.
func (c *Collector) Offer(id int64, distance float64) {
	if distance <= c.Bound {
		c.insert(Hit{id, distance})
	}
}

func (c *Collector) insert(hit Hit) {
	switch {
	case c.Group != nil:
		c.insertInGroup(hit)
	case c.K <= fewHits:
		c.insertInOrder(hit)
	case len(c.heap) < c.K:
		if c.heap = append(c.heap, hit); len(c.heap) == c.K {
			for at := len(c.heap)/2 - 1; at >= 0; at-- {
				c.down(at, c.heap[at], 0)
			}
			c.Bound = c.heap[0].Distance
		}
	case hit.Before(c.heap[0]):
		c.down(0, hit, 0)
		c.Bound = c.heap[0].Distance
	}
}

func (c *Collector) insertInOrder(hit Hit) {
	switch last := c.K - 1; {
	case len(c.heap) <= last:
		c.heap = append(c.heap, hit)
	case last >= 0 && hit.Before(c.heap[last]):
		c.heap[last] = hit
	default:
		return
	}
	at := len(c.heap) - 1
	for ; at > 0 && hit.Before(c.heap[at-1]); at-- {
		c.heap[at] = c.heap[at-1]
	}
	if c.heap[at] = hit; len(c.heap) == c.K {
		c.Bound = c.heap[c.K-1].Distance
	}
}

// insertInGroup lets a hit replace the worst of its group if that is full, or else the worst of all.
func (c *Collector) insertInGroup(hit Hit) {
	group := c.Group(hit.ID)
	switch worst, count := c.groups.worst(group, c.heap); {
	case count >= c.Quota(group):
		if count > 0 && hit.Before(c.heap[worst]) {
			c.down(worst, hit, c.groups.memberAt[worst])
		}
	case len(c.heap) < c.K:
		c.heap = append(c.heap, hit)
		c.up(len(c.heap)-1, hit, c.groups.add(group))
	case hit.Before(c.heap[0]):
		c.down(0, hit, c.groups.transfer(c.groups.memberAt[0], group))
	}
	if len(c.heap) == c.K {
		c.Bound = c.heap[0].Distance
	}
}

func (c *Collector) up(at int, hit Hit, member int) {
	for at > 0 && c.heap[(at-1)/2].Before(hit) {
		c.move(at, (at-1)/2)
		at = (at - 1) / 2
	}
	c.put(at, hit, member)
}

func (c *Collector) down(at int, hit Hit, member int) {
	for child := 2*at + 1; child < len(c.heap); child = 2*at + 1 {
		if child+1 < len(c.heap) {
			child += worse(c.heap[child], c.heap[child+1])
		}
		if !hit.Before(c.heap[child]) {
			break
		}
		c.move(at, child)
		at = child
	}
	c.put(at, hit, member)
}

// worse returns 1 if b is the worse hit, and 0 if a is. Only a tie takes a branch.
func worse(a, b Hit) (second int) {
	if a.Distance < b.Distance {
		second = 1
	}
	if a.Distance == b.Distance && a.ID < b.ID {
		return 1
	}
	return second
}

func (c *Collector) move(to, from int) {
	c.heap[to] = c.heap[from]
	if c.Group != nil {
		c.groups.place(c.groups.memberAt[from], to)
	}
}

func (c *Collector) put(at int, hit Hit, member int) {
	c.heap[at] = hit
	if c.Group != nil {
		c.groups.place(member, at)
	}
}

// Append ends the search and appends its hits to dst, best first.
func Append[H AnyHit](dst []H, c *Collector) []H {
	c.Goal = Goal{} // lets go of the caller's functions
	slices.SortFunc(c.heap, Compare[Hit])
	dst = slices.Grow(dst, len(c.heap))
	for _, hit := range c.heap {
		dst = append(dst, H(hit))
	}
	c.heap = c.heap[:0]
	return dst
}

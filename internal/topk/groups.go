package topk

// groups tracks which hits of a heap belong to which group. A member stands for one hit as it
// moves through the heap, and the members of a group form a linked list.
type groups struct {
	members  []member
	memberAt []int         // for each place in the heap
	first    map[int64]int // member of each group, plus 1
}

type member struct {
	group int64
	place int
	next  int // plus 1
}

func (g *groups) reset() {
	if g.members, g.memberAt = g.members[:0], g.memberAt[:0]; g.first == nil {
		g.first = map[int64]int{}
	}
	clear(g.first)
}

// worst returns the place of a group's worst hit, and the number of its hits.
func (g *groups) worst(group int64, heap []Hit) (place, count int) {
	for next := g.first[group]; next > 0; next = g.members[next-1].next {
		if count++; count == 1 || heap[place].Before(heap[g.members[next-1].place]) {
			place = g.members[next-1].place
		}
	}
	return place, count
}

// add returns a new member of a group, which must then be placed.
func (g *groups) add(group int64) int {
	g.members, g.memberAt = append(g.members, member{group: group, next: g.first[group]}), append(g.memberAt, 0)
	g.first[group] = len(g.members)
	return len(g.members) - 1
}

// transfer moves member m to another group, and returns it.
func (g *groups) transfer(m int, group int64) int {
	old := g.members[m]
	switch before := g.first[old.group]; {
	case before != m+1:
		for g.members[before-1].next != m+1 {
			before = g.members[before-1].next
		}
		g.members[before-1].next = old.next
	case old.next > 0:
		g.first[old.group] = old.next
	default:
		delete(g.first, old.group)
	}
	g.members[m], g.first[group] = member{group: group, next: g.first[group]}, m+1
	return m
}

func (g *groups) place(m, at int) { g.memberAt[at], g.members[m].place = m, at }

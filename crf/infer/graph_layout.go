package infer

import "github.com/marginal/marginal/internal/array"

// A layout orders the nodes for sweeps of messages and lists their neighbours.
// In a forest, each node comes before its parent and so has at most one later
// neighbour. A loopy graph keeps the order of its nodes. A chain needs no layout:
// the methods of Graph below work out what it would hold.
type layout struct {
	edges   []Edge
	kinds   int
	loopy   bool
	order   []int32
	spans   []span  // of each place in the order
	links   []link  // each also names the message that its node receives by it
	toward  []int32 // for each edge, its link at From
	chains  int     // the greatest span.chains
	columns int     // of a loopy graph that is part of a grid, or else 0
	whole   bool    // it is all of a grid, with the edges as Grid numbers them
}

// A span holds a node's links: to earlier nodes from first, to later ones from middle.
type span struct{ first, middle, end int32 }

// chains returns how many monotonic chains pass through the node, when as few
// as possible cover each edge once.
func (s span) chains() int { return int(max(s.middle-s.first, s.end-s.middle, 1)) }

// A link is one end of an edge.
type link struct {
	node int32 // at the other end
	back int32 // the link at the other end
	edge int32
	side int32 // 0 at From and 1 at To
}

// nodeAt returns the node at a place in the order.
func (g Graph) nodeAt(place int) int {
	if g.layout == nil {
		return place
	}
	return int(g.order[place])
}

// spanAt returns the links of the node at a place.
func (g Graph) spanAt(place int) span {
	if g.layout == nil {
		return span{int32(max(2*place-1, 0)), int32(2 * place), int32(min(2*place+1, 2*g.nodes-2))}
	}
	return g.spans[place]
}

func (g Graph) link(k int32) link {
	if g.layout == nil {
		return link{node: k>>1 + 1 - k&1, back: k ^ 1, edge: k >> 1, side: k & 1}
	}
	return g.links[k]
}

// linkOf returns the link of edge e at its From.
func (g Graph) linkOf(e int) int32 {
	if g.layout == nil {
		return int32(2 * e)
	}
	return g.toward[e]
}

func newLayout(nodes int, edges []Edge) *layout {
	l := &layout{edges: edges, order: leafOrder(nodes, edges)}
	if l.loopy = len(l.order) < nodes; l.loopy {
		l.order = array.Range[int32](0, nodes)
	}
	if l.connect(); l.loopy {
		l.columns = l.gridColumns()
		l.whole = l.columns > 0 && l.isWhole()
	}
	return l
}

// leafOrder removes leaves for as long as there are any, and lists them. Only a
// forest loses all of its nodes.
func leafOrder(nodes int, edges []Edge) []int32 {
	// Once a node has one neighbour left, the XOR of its neighbours names it.
	degree, others := make([]int32, nodes), make([]int32, nodes)
	for _, e := range edges {
		degree[e.From]++
		degree[e.To]++
		others[e.From] ^= e.To
		others[e.To] ^= e.From
	}
	order := make([]int32, 0, nodes)
	for start := range int32(nodes) {
		for i := start; i <= start && 0 <= degree[i] && degree[i] <= 1; i = others[i] {
			order = append(order, i)
			if degree[i]--; degree[i] < 0 {
				break
			}
			degree[i] = -1
			degree[others[i]]--
			others[others[i]] ^= i
		}
	}
	return order
}

// connect fills in the rest from edges and order.
func (l *layout) connect() {
	l.spans, l.links, l.toward = make([]span, len(l.order)), make([]link, 2*len(l.edges)), make([]int32, len(l.edges))
	rank, next := make([]int32, len(l.order)), make([]span, len(l.order))
	for p, i := range l.order {
		rank[i] = int32(p)
	}
	// take uses up one of the links of i that may lead to j.
	take := func(i, j int32) int32 {
		n := &next[i].first
		if rank[j] > rank[i] {
			n = &next[i].middle
		}
		*n++
		return *n - 1
	}
	for _, e := range l.edges {
		take(e.From, e.To)
		take(e.To, e.From)
		l.kinds = max(l.kinds, int(e.Kind)+1)
	}
	var used int32
	for p, i := range l.order {
		s := span{used, used + next[i].first, used + next[i].first + next[i].middle}
		l.spans[p], next[i], used = s, s, s.end
		l.chains = max(l.chains, s.chains())
	}
	for k, e := range l.edges {
		from, to := take(e.From, e.To), take(e.To, e.From)
		l.links[from], l.links[to], l.toward[k] = link{e.To, to, int32(k), 0}, link{e.From, from, int32(k), 1}, from
	}
}

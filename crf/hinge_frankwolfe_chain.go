package crf

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A chainFlow is the [dualBlock] of a chain. Labellings are paths through the trellis of nodes and
// labels, so their masses form a flow, and only the flow on each arc is kept (Garber and Meshi, 2016).
// The away labelling is the path of least value along arcs that have flow. It differs from the decoded
// path in some segments, and each segment moves its own amount of mass. On chains of 100 nodes this is
// twice as fast as an [activeSet].
type chainFlow struct {
	*flowScratch
	arcs      []arc   // by node
	curvature float64 // about ‖φ(y) − φ(y′)‖² for each node in which they differ
}

type arc struct {
	pair
	mass float64
}

// A pair is a label at a node and one at the node before, or 0 before the first.
type pair struct {
	node          int32
	before, label int16
}

// flowScratch serves all flows. A value in it is a score plus a cost.
type flowScratch struct {
	least        []float64 // value of the paths to each node and label, after a row for the start
	total        []float64 // the same for the paths that end in each arc
	towardValues []float64 // the value of each pair of the decoded path
	// The arcs of the away path and of the decoded path at each node. One of the latter is -1 if it has no flow yet.
	away, toward []int
	segments     []segment
	spare        []arc
}

// A segment is the nodes from lo up to hi, at which the two paths have different pairs.
type segment struct {
	lo, hi      int
	rise        float64 // in value
	most, share float64 // the mass that it has, and its part in the step
}

func newFlow(y []int32, mass float64, scratch *flowScratch) *chainFlow {
	f := &chainFlow{scratch, make([]arc, len(y)), 1}
	for i := range y {
		f.arcs[i] = arc{pairOf(y, i), mass}
	}
	return f
}

func pairOf(y []int32, node int) pair {
	if node == 0 {
		return pair{0, 0, int16(y[0])}
	}
	return pair{int32(node), int16(y[node-1]), int16(y[node])}
}

// entries returns where the scores of a pair are. That of the edge is negative at the first node.
func (p pair) entries(t *Tables) (node, edge int) {
	n := t.Labels
	node, edge = int(p.node)*n+int(p.label), int(p.before)*n+int(p.label)
	if t.PerEdge || p.node == 0 {
		edge += int(p.node-1) * n * n
	}
	return node, edge
}

func (p pair) addTo(d *Tables, amount float32) {
	node, edge := p.entries(d)
	if d.Nodes[node] += amount; edge >= 0 {
		d.Edges[edge] += amount
	}
}

// value returns the score plus cost of the entries of a pair, once w has been decoded.
func (w *workspace) value(node, edge int) float64 {
	v := float64(w.scores.Nodes[node]) + float64(w.costs[node])
	if edge >= 0 {
		v += float64(w.scores.Edges[edge])
	}
	return v
}

// improve gives each segment the step that it would take alone, by an estimate of its
// curvature. One exact line search then scales them all.
func (f *chainFlow) improve(ctx context.Context, s *frankWolfe, _ *truth, augmented []int32) (gap float64, err error) {
	if gap = f.shortestPaths(s.workspace, augmented); !array.Finite(gap) {
		return 0, errScoreOverflow
	}
	f.backtrack(augmented, s.labels)
	largest := f.findSegments(s.workspace, augmented)
	if !(largest > 0) {
		return gap, nil
	}
	if err := s.d.zeroLike(ctx, &s.scores); err != nil {
		return 0, err
	}
	nodes, step, rise := 0.0, math.Inf(1), 0.0
	for k := range f.segments {
		d := &f.segments[k]
		d.share /= largest
		nodes, step, rise = nodes+d.nodes()*d.share*d.share, min(step, d.most/d.share), rise+d.share*d.rise
		for i := d.lo; i < d.hi; i++ {
			f.arcs[f.away[i]].addTo(&s.d, float32(d.share))
			pairOf(augmented, i).addTo(&s.d, float32(-d.share))
		}
	}
	norm := s.function.SquaredNorm(s.graph[0], &s.d)
	if f.curvature = norm / nodes; norm*step > rise {
		step = rise / norm
	}
	s.dual += step * (rise - step*norm/2)
	f.shift(augmented, step)
	simd.AffinePower(s.d.Nodes, s.d.Nodes, float32(step), 0, 1)
	simd.AffinePower(s.d.Edges, s.d.Edges, float32(step), 0, 1)
	return gap, s.pass.Backward(ctx, s.w, nil, s.graph, &s.d)
}

// nodes returns in about how many the labels differ.
func (d *segment) nodes() float64 { return float64(max(d.hi-d.lo-1, 1)) }

// shortestPaths sets least, total and towardValues, and returns Σ mass·(value of y − value).
func (f *chainFlow) shortestPaths(w *workspace, y []int32) (gap float64) {
	n := w.scores.Labels
	f.least, f.total, f.towardValues = array.Resize(f.least, (len(y)+1)*n), array.Resize(f.total, len(f.arcs)), array.Resize(f.towardValues, len(y))
	least, total, offered := f.least, f.total, f.towardValues
	for i := range y {
		offered[i] = w.value(pairOf(y, i).entries(&w.scores))
	}
	least[0] = math.Inf(1)
	for filled := 1; filled < len(least); filled *= 2 {
		copy(least[filled:], least[:filled])
	}
	least[0] = 0
	for k, a := range f.arcs {
		node, edge := a.entries(&w.scores)
		v := w.value(node, edge)
		gap, total[k] = gap+a.mass*(offered[a.node]-v), least[int(a.node)*n+int(a.before)]+v
		least[n+node] = min(least[n+node], total[k])
	}
	return gap
}

// backtrack sets toward to the arcs of y, and away to those of the path of least value. There are n labels.
func (f *chainFlow) backtrack(y []int32, n int) {
	f.away, f.toward = array.Resize(f.away, len(y)), array.Resize(f.toward, len(y))
	arcs, total, last := f.arcs, f.total, f.least[len(y)*n:]
	label, k := int16(slices.Index(last, slices.Min(last))), len(arcs)-1
	for i := len(y) - 1; i >= 0; i-- {
		giving, receiving, wanted, best := -1, -1, pairOf(y, i), math.Float64bits(f.least[(i+1)*n+int(label)])
		for ; k >= 0 && arcs[k].node == wanted.node; k-- { // without a branch on the values
			a := &arcs[k]
			if math.Float64bits(total[k])^best|uint64(a.label^label) == 0 {
				giving = k
			}
			if (a.before^wanted.before)|(a.label^wanted.label) == 0 {
				receiving = k
			}
		}
		f.away[i], f.toward[i], label = giving, receiving, arcs[giving].before
	}
}

// findSegments lists those in which y is worth more, and returns the largest share.
func (f *chainFlow) findSegments(w *workspace, y []int32) (largest float64) {
	f.segments = f.segments[:0]
	d := segment{most: math.Inf(1)}
	for i, k := range f.away {
		from := f.arcs[k]
		d.hi, d.rise, d.most = i+1, d.rise+(f.towardValues[i]-w.value(from.entries(&w.scores))), min(d.most, from.mass)
		if int32(from.label) != y[i] && d.hi < len(y) {
			continue
		}
		if d.rise > 0 {
			d.share = min(d.most, d.rise/(d.nodes()*f.curvature))
			f.segments, largest = append(f.segments, d), max(largest, d.share)
		}
		d = segment{lo: d.hi, most: math.Inf(1)}
	}
	return largest
}

// shift moves step times its share from each segment to y. It drops the arcs that this
// empties, but for rounding.
func (f *chainFlow) shift(y []int32, step float64) {
	kept, done := f.spare[:0], 0
	for _, d := range f.segments {
		for i, mass := d.lo, step*d.share; mass > 0 && i < d.hi; i++ {
			k := f.away[i]
			if to := f.toward[i]; to >= 0 {
				f.arcs[to].mass += mass
			} else {
				kept, done = append(append(kept, f.arcs[done:k]...), arc{pairOf(y, i), mass}), k
			}
			if f.arcs[k].mass -= mass; f.arcs[k].mass <= 1e-12*mass {
				kept, done = append(kept, f.arcs[done:k]...), k+1
			}
		}
	}
	f.spare, f.arcs = kept, slices.Replace(f.arcs, 0, done, kept...)
}

func (f *chainFlow) cost(c costTable, t *truth) (sum float64) {
	for _, a := range f.arcs {
		sum += a.mass * float64(c.values[int(t.y[a.node])*c.labels+int(a.label)])
	}
	return sum
}

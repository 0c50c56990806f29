package infer

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// The most labellings that Auto and Enumerate list.
const (
	autoLabellings = 1 << 16
	maxLabellings  = 1 << 22
)

// An enumeration lists the labellings of a loopy graph as numbers whose digit i
// is the label of node i. It adds or sums out one digit at a time, so each
// labelling costs a few vector operations however many edges there are.
type enumeration struct {
	*model
	all    []float32 // for each labelling: its energy, then its weight
	part   []float32 // the same for the nodes before one node
	terms  []float32 // a row for each earlier node
	joints []float32 // a table for each pair of nodes
	units  []float32 // ones
	best   []int32   // the labelling of least energy
}

// labellings returns how many a graph has, or any number above the limit.
func labellings(g Graph, labels int) int {
	count := 1
	for i := 0; i < g.nodes && count <= maxLabellings; i++ {
		count = min(count, maxLabellings/labels+1) * labels
	}
	return count
}

// enumerates reports whether the method is to list the labellings of a graph.
func (m Method) enumerates(g Graph, labels int) bool {
	return g.Loopy() && labels > 1 && (m == Enumerate || m == Auto && labellings(g, labels) <= autoLabellings)
}

// list fills in the energies, sets best, and returns its number.
func (e *enumeration) list(ctx context.Context, m *model) (best int, err error) {
	total := labellings(m.graph, m.labels)
	e.model, e.all, e.part = m, resize(e.all, total), resize(e.part, total/m.labels)
	e.all[0] = 0
	for k, size := 0, 1; k < m.graph.nodes; k, size = k+1, size*m.labels {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		peak := max(slices.Max(m.node(k)), -math.MaxFloat32)
		for y := m.labels - 1; y >= 0; y-- { // label 0 overwrites what the others read
			part := e.all[y*size:][:size]
			if y == 0 {
				part = e.part[:size]
			}
			e.spread(part, k, y, peak-m.node(k)[y])
			if y == 0 {
				simd.Axpy(1, part, e.all[:size])
			} else {
				simd.Axpy(1, e.all[:size], part)
			}
		}
	}
	if best = simd.ArgMin(e.all); e.all[best] > math.MaxFloat32 {
		return 0, ErrInfeasible
	}
	e.best = array.Resize(e.best, m.graph.nodes)
	for i, left := 0, best; i < len(e.best); i, left = i+1, left/m.labels {
		e.best[i] = int32(left % m.labels)
	}
	return best, nil
}

// spread sets part to the energy that label y at node k adds to each labelling
// of the earlier nodes.
func (e *enumeration) spread(part []float32, k, y int, own float32) {
	labels, g := e.labels, e.graph
	e.terms = array.Resize(e.terms, k*labels)
	clear(e.terms)
	for _, l := range g.links[g.spans[k].first:g.spans[k].middle] {
		terms := e.terms[int(l.node)*labels:][:labels]
		row, scale := e.tables.row(l.side, e.tables.index(g, int(l.edge)), int32(y))
		for x, v := range row[:labels] {
			terms[x] -= scale * v
		}
	}
	part[0] = own
	for j, size := 0, 1; j < k; j, size = j+1, size*labels {
		for x := labels - 1; x >= 0; x-- {
			simd.AffinePower(part[x*size:][:size], part[:size], 1, e.terms[j*labels+x], 1)
		}
	}
}

func (e *enumeration) decode(ctx context.Context, m *model, labels []int32) error {
	_, err := e.list(ctx, m)
	copy(labels, e.best)
	return err
}

func (e *enumeration) sum(ctx context.Context, m *model, out *Marginals) error {
	best, err := e.list(ctx, m)
	if err != nil {
		return err
	}
	top, err := m.score(ctx, e.best)
	if err != nil {
		return err
	}
	n, labels := m.graph.nodes, m.labels
	simd.AffinePower(e.all, e.all, 1, -e.all[best], 1)
	simd.Exp(e.all, e.all, -1)
	// The others are summed apart, so that log Z less the top score keeps its digits.
	others := simd.AbsoluteSum(e.all[:best]) + simd.AbsoluteSum(e.all[best+1:])
	if len(e.units) < len(e.part) {
		e.units = resize(e.units, len(e.part))
		fill(e.units, 1)
	}
	e.joints = array.Resize(e.joints, n*(n-1)/2*labels*labels)
	clear(out.Nodes)
	for k, size := n-1, len(e.part); k >= 0; k, size = k-1, size/labels {
		if err := ctx.Err(); err != nil {
			return err
		}
		for y := range labels {
			part := e.all[y*size:][:size]
			if y == 0 {
				part = e.part[:copy(e.part, part)]
			} else {
				simd.Axpy(1, part, e.all[:size])
			}
			out.Nodes[k*m.width+y] = e.gather(part, k, y)
		}
	}
	scale := 1 / e.all[0]
	simd.AffinePower(out.Nodes, out.Nodes, scale, 0, 1)
	simd.AffinePower(e.joints, e.joints, scale, 0, 1)
	out.LogZ, out.Status, out.pairs = top+math.Log1p(others), solved, e
	return nil
}

// gather is the reverse of spread. It sums out the earlier nodes from the
// weights in part, notes each one's share with label y at node k, and returns
// the total.
func (e *enumeration) gather(part []float32, k, y int) float32 {
	for j, size := k-1, len(part); j >= 0; j-- {
		size /= e.labels
		row, first := e.joint(k, j)[y*e.labels:][:e.labels], part[:size]
		for x := range row {
			block := part[x*size:][:size]
			if row[x] = float32(simd.Dot64(block, e.units[:size])); x > 0 {
				simd.Axpy(1, block, first)
			}
		}
	}
	return part[0]
}

// joint returns the table with a row for each label of node k, for j < k.
func (e *enumeration) joint(k, j int) []float32 {
	size := e.labels * e.labels
	return e.joints[(k*(k-1)/2+j)*size:][:size]
}

func (e *enumeration) addEdges(dst []float32, from, to int, weight float32) {
	for _, edge := range e.graph.edges[from:to] {
		joint := e.joint(int(max(edge.From, edge.To)), int(min(edge.From, edge.To)))
		down, across := e.labels, 1
		if edge.From < edge.To {
			down, across = across, down
		}
		for a := range e.labels {
			for b := range e.labels {
				dst[a*e.labels+b] += weight * joint[a*down+b*across]
			}
		}
	}
}

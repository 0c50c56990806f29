package infer

import (
	"context"
	"math/bits"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A model is a problem with its costs and fixed labels folded into the scores.
type model struct {
	simd.Lattice
	distanceScratch
	graph         Graph
	labels, width int
	nodes         []float32 // rows padded with -Inf
	padded        int       // how much of nodes has its padding
	tables        *Tables
	givenTables   *Tables // the problem's own, without costs
	withCost      Tables

	checkEvery  int // steps between looks at the context, a power of two
	steps       int
	zeros, ones []float32
	pairs       []float32 // scratch for a table
	exact       []float64 // scratch for a row
}

// setLabels prepares what depends only on the number of labels.
func (m *model) setLabels(labels int) {
	m.Reset(labels)
	m.band.Reset(labels)
	m.labels, m.width, m.padded = labels, Stride(labels), 0
	m.checkEvery = 1 << bits.Len(uint(1<<21/(labels*m.width+256)))
	m.zeros, m.ones, m.exact = resize(m.zeros, m.width), resize(m.ones, m.width), array.Resize(m.exact, labels)
	fill(m.ones, 1)
}

// load takes on a valid problem.
func (m *model) load(ctx context.Context, p *Problem) error {
	if p.Edges.labels != m.labels {
		m.setLabels(p.Edges.labels)
	}
	m.graph, m.tables, m.givenTables = p.Graph, p.Edges, p.Edges
	if p.Cost.Edges != nil {
		if err := m.withCost.setSum(ctx, p.Graph, p.Edges, p.Cost.Edges); err != nil {
			return err
		}
		m.tables = &m.withCost
	}
	if p.Graph.nodes*m.width > cap(m.nodes) {
		m.padded = 0
	}
	m.nodes = resize(m.nodes, p.Graph.nodes*m.width)
	var err error
	if p.Graph.isLargeGrid() {
		shared := *p // so that p need not be on the heap
		err = work.Ranges(ctx, p.Graph.nodes, max(1<<17/m.width, 1), func(lo, hi int) error { return m.loadNodes(&shared, lo, hi) })
	} else {
		err = m.eachChunk(ctx, func(lo, hi int) error { return m.loadNodes(p, lo, hi) })
	}
	if err == nil {
		m.padded = max(m.padded, len(m.nodes))
	}
	return err
}

// checkDue counts a step, such as a message, and tells whether it is time to look at the context.
func (m *model) checkDue() bool {
	m.steps++
	return m.steps&(m.checkEvery-1) == 0
}

// eachChunk calls do on runs of the nodes, and looks at the context in between.
func (m *model) eachChunk(ctx context.Context, do func(lo, hi int) error) error {
	return work.Chunks(ctx, m.graph.nodes, m.width, do)
}

func (m *model) loadNodes(p *Problem, lo, hi int) error {
	own := m.rows(m.nodes, lo, hi)
	if hi*m.width > m.padded && m.labels < m.width {
		fill(own, forbidden)
	}
	for i, stride := lo, p.stride(); i < hi; i++ {
		copy(m.node(i), p.Nodes[i*stride:])
		if p.Cost.Nodes != nil {
			simd.Axpy(1, p.Cost.Nodes[i*stride:][:m.labels], m.node(i))
		}
	}
	if i := simd.FirstAbove(own, maxScore); i >= 0 {
		return badNode(lo+i/m.width, i%m.width, own[i])
	}
	for i := lo; p.Cost.Truth != nil && i < hi; i++ {
		if y := p.Cost.Truth[i]; y != Free {
			row := m.row(m.nodes, i)
			kept := row[y]
			m.AddRows(row, row, m.ones, 1, 1)
			row[y] = kept
		}
	}
	for i := lo; p.Fixed != nil && i < hi; i++ {
		if y := p.Fixed[i]; y != Free {
			row := m.node(i)
			kept := row[y]
			for k := range row {
				row[k] = forbidden
			}
			row[y] = kept
		}
	}
	return nil
}

// rows returns the padded rows from lo up to hi.
func (m *model) rows(rows []float32, lo, hi int) []float32 { return rows[lo*m.width : hi*m.width] }

// row returns padded row i of rows.
func (m *model) row(rows []float32, i int) []float32 { return rows[i*m.width:][:m.width] }

// node returns the scores of node i, without padding.
func (m *model) node(i int) []float32 { return m.nodes[i*m.width:][:m.labels] }

// edgeRow returns, up to a scale, what the edge at a link scores for each label of its node, given that of the other.
func (m *model) edgeRow(l link, labels []int32) (row []float32, scale float32) {
	return m.tables.row(1-l.side, m.tables.index(m.graph, int(l.edge)), labels[l.node])
}

func (m *model) score(ctx context.Context, labels []int32) (sum float64, err error) {
	edges := m.graph.Edges()
	err = work.Chunks(ctx, max(edges, len(labels)), 1, func(lo, hi int) error {
		part := edgeScore(m.graph, m.tables, labels, lo, min(hi, edges))
		for i := lo; i < min(hi, len(labels)); i++ {
			part += float64(m.nodes[i*m.width+int(labels[i])])
		}
		sum += part
		return nil
	})
	return sum, err
}

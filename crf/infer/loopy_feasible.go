package infer

import (
	"context"
	"slices"

	"github.com/marginal/marginal/internal/array"
)

// A feasibleSearch finds some allowed labelling of a loopy graph where message passing
// has found none. It backtracks while maintaining arc consistency (Sabin and
// Freuder 1994). The problem is NP-hard, so only the context bounds its time.
type feasibleSearch struct {
	*passing
	removed []bool  // laid out as the node scores
	trail   []int   // what has been removed, in order
	choices []int   // the length of the trail before each choice
	queue   []int32 // nodes that have lost labels
	queued  []bool
}

func (s *feasibleSearch) find(ctx context.Context, p *passing, labels []int32) error {
	s.passing, s.trail, s.choices, s.queue = p, s.trail[:0], s.choices[:0], append(s.queue[:0], p.graph.order...)
	s.removed, s.queued = array.Resize(s.removed, len(p.nodes)), array.Resize(s.queued, len(labels))
	for i := range s.queued {
		for y, v := range p.node(i) {
			s.gone(i)[y] = v == forbidden
		}
		if s.queued[i] = true; p.checkDue() && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	// Nodes are labelled from the last, so i is the next one.
	for i := len(labels) - 1; ; {
		consistent, err := s.propagate(ctx)
		switch {
		case err != nil:
			return err
		case consistent && i < 0:
			return nil
		case consistent:
			s.pick(i, labels)
			i--
		case len(s.choices) == 0:
			return ErrInfeasible
		default:
			i++
			s.undo()
			s.remove(i, int(labels[i]))
		}
	}
}

// pick gives node i the most promising label that it has left.
func (s *feasibleSearch) pick(i int, labels []int32) {
	a, b := s.conditional(i, labels)
	best := -1
	for y, gone := range s.gone(i) {
		if !gone && (best < 0 || a[y]+b[y] > a[best]+b[best]) {
			best = y
		}
	}
	labels[i], s.choices = int32(best), append(s.choices, len(s.trail))
	for y, gone := range s.gone(i) {
		if !gone && y != best {
			s.remove(i, y)
		}
	}
}

// undo takes back the last choice and all that followed from it.
func (s *feasibleSearch) undo() {
	mark := s.choices[len(s.choices)-1]
	for _, at := range s.trail[mark:] {
		s.removed[at] = false
	}
	s.trail, s.choices = s.trail[:mark], s.choices[:len(s.choices)-1]
}

func (s *feasibleSearch) gone(i int) []bool { return s.removed[i*s.width:][:s.labels] }

func (s *feasibleSearch) remove(i, y int) {
	s.removed[i*s.width+y], s.trail = true, append(s.trail, i*s.width+y)
	if !s.queued[i] {
		s.queued[i], s.queue = true, append(s.queue, int32(i))
	}
}

// propagate removes the labels that some neighbour cannot go with. It reports
// whether every node still has one.
func (s *feasibleSearch) propagate(ctx context.Context) (consistent bool, err error) {
	for consistent = true; len(s.queue) > 0; {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		i := int(s.queue[len(s.queue)-1])
		s.queue, s.queued[i] = s.queue[:len(s.queue)-1], false
		if consistent = consistent && slices.Contains(s.gone(i), false); consistent {
			for _, l := range s.graph.links[s.graph.spans[i].first:s.graph.spans[i].end] {
				s.revise(i, l)
			}
		}
	}
	return consistent, nil
}

// revise removes the labels of l.node that go with none of those of node i.
func (s *feasibleSearch) revise(i int, l link) {
next:
	for y, gone := range s.gone(int(l.node)) {
		if gone {
			continue
		}
		row, _ := s.tables.row(1-l.side, s.tables.index(s.graph, int(l.edge)), int32(y))
		for x, gone := range s.gone(i) {
			if !gone && row[x] != forbidden {
				continue next
			}
		}
		s.remove(int(l.node), y)
	}
}

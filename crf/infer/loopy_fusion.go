package infer

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/array"
)

// On a large graph, each iteration's labelling is better than the best so far in some places and worse in
// others. The nodes at which the two differ fall into connected components, which no edge joins to each other.
// So each component can take the better of its two labellings, and the result is at least as good as both.
type fusion struct {
	component []int32
	seen      []bool
}

// fuse improves best with the parts of trial that score higher.
func (l *loopy) fuse(ctx context.Context, best *Labelling) (err error) {
	labels, f := best.Labels, &l.fusion
	if math.IsInf(best.Score, -1) {
		copy(labels, l.trial)
		best.Score, err = l.score(ctx, labels)
		return err
	}
	f.seen = array.Resize(f.seen, len(labels))
	clear(f.seen)
	var total float64
	for start, label := range l.trial {
		if label == labels[start] || f.seen[start] {
			continue
		}
		gain, err := l.gainOfComponent(ctx, int32(start), labels)
		if err != nil {
			return err
		}
		if gain > 0 {
			total += gain
			for _, i := range f.component {
				labels[i] = l.trial[i]
			}
		}
	}
	if best.Score += total; total > math.Abs(best.Score) { // The sum has lost digits.
		best.Score, err = l.score(ctx, labels)
	}
	return err
}

// gainOfComponent finds the component of a node, and returns how much higher trial scores on it than labels do.
func (l *loopy) gainOfComponent(ctx context.Context, start int32, labels []int32) (gain float64, err error) {
	f, g, trial := &l.fusion, l.graph, l.trial
	f.component, f.seen[start] = append(f.component[:0], start), true
	for next := 0; next < len(f.component); next++ {
		i := f.component[next]
		node := l.node(int(i))
		gain += float64(node[trial[i]]) - float64(node[labels[i]])
		for _, to := range g.links[g.spans[i].first:g.spans[i].end] {
			differs := trial[to.node] != labels[to.node]
			if differs && !f.seen[to.node] {
				f.component, f.seen[to.node] = append(f.component, to.node), true
			}
			if !differs || to.side == 0 { // An edge within the component counts once.
				gain += l.edgeScore(to, i, trial) - l.edgeScore(to, i, labels)
			}
		}
		if l.checkDue() && ctx.Err() != nil {
			return 0, ctx.Err()
		}
	}
	return gain, nil
}

// edgeScore returns the score of the edge at a link of node i.
func (m *model) edgeScore(l link, i int32, labels []int32) float64 {
	row, scale := m.edgeRow(l, labels)
	return float64(scale * row[labels[i]])
}

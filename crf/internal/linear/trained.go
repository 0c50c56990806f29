package linear

import (
	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/crf/internal/numbering"
	"github.com/marginal/marginal/feature"
)

// A Trained is a layer with its weights. It is safe for concurrent use.
type Trained struct {
	layout
	weights []float32
}

// ScoreScratch is the memory in which one goroutine scores new rows.
type ScoreScratch struct {
	Scratch
	encoding
	row numbering.Row
}

// ScoreNodes writes the scores of the rows of x from lo up to hi to the start of dst, and returns
// the rest of dst. Matrix is what IsMatrix reports.
func (l *Trained) ScoreNodes(dst []float32, x marginal.Input, lo, hi int, matrix bool, w *ScoreScratch) []float32 {
	w.reset()
	if dense, ok := x.(marginal.Dense); ok && matrix {
		l.encodeDense(&w.encoding, dense.Slice(lo, hi))
	} else if named, ok := x.(feature.Strings); ok {
		l.encodeNames(w, named, lo, hi)
	} else {
		for i := lo; i < hi; i++ {
			l.Read(&w.row, x, i)
			l.encode(&w.encoding, w.row, 0)
		}
	}
	return l.emit(dst, w)
}

// encodeNames looks up the names of all the rows together, so that their cache misses overlap.
func (l *Trained) encodeNames(w *ScoreScratch, x feature.Strings, lo, hi int) {
	w.row.Numbers, w.unit = l.AppendNames(w.row.Numbers[:0], x.Names[lo:hi]), x.Values == nil
	for i, left := lo, w.row.Numbers; i < hi; i++ {
		row := numbering.Row{Numbers: left[:len(x.Names[i])]}
		if left = left[len(row.Numbers):]; x.Values != nil {
			row.Values = x.Values[i]
		}
		l.encode(&w.encoding, row, 0)
	}
}

// ScoreEdges is like ScoreNodes for the edges of g from lo up to hi. Edge e has row first+e of x.
func (l *Trained) ScoreEdges(dst []float32, x marginal.Input, first int, g infer.Graph, lo, hi int, w *ScoreScratch) []float32 {
	w.reset()
	for e := lo; e < hi; e++ {
		l.Read(&w.row, x, first+e)
		l.encode(&w.encoding, w.row, int(g.Edge(e).Kind))
	}
	return l.emit(dst, w)
}

// ScoreKinds writes to dst the table of each kind of edge, for edges without features.
func (l *Trained) ScoreKinds(dst []float32, w *ScoreScratch) {
	l.encodeKinds(&w.encoding)
	l.emit(dst, w)
}

// emit writes the scores of the rows that w has encoded to the start of dst, and returns the rest.
func (l *Trained) emit(dst []float32, w *ScoreScratch) []float32 {
	n := (len(w.ends) - 1) * l.Width
	l.forward(dst[:n], l.weights, &w.encoding, 0, &w.Scratch)
	return dst[n:]
}

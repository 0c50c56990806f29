package recall

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/topk"
)

// Depth is the number of hits of a probe. A search for fewer goes as far as for so many.
const Depth = 10

// A Kind is a way to make probes from rows.
type Kind int

// The kinds.
const (
	Row      Kind = iota // a row, with itself and its copies hidden
	Unseen               // a row, with its whole group of near copies hidden, like a frame of a new video
	Filtered             // a row, with many of its neighbours refused by a filter
	Mixture              // the mean of two rows, which lies between clusters
	Average              // the mean of many, which lies near the mean of all
	Outlier              // a blend of two rows, moved far away from the mean of all
	Opposite             // a row, reflected in that mean, or negated under inner products
	Noise                // Gaussian, about the mean
	Given                // one of the caller's queries
	Stray                // one of the [Strays], with itself and its copies hidden
	Trait                // the direction in which one strays, with that row hidden
	kinds
)

const mostHidden = 256

// A Probe is a query whose true hits are known.
type Probe struct {
	Kind       Kind
	Vector     []float32
	Hits       []int32 // the nearest rows that are not hidden
	Farthest   float64 // the distance of the last
	Hidden     []int32 // nearer rows, which a search treats as never indexed, or as refused if the kind is Filtered
	Remoteness float64 // how badly the index fits the query, if its [Tracer] tells
}

// Start begins a search for the probe's hits.
func (p *Probe) Start(q *search.Query) {
	q.Start(&search.Vectors{Dense: marginal.Dense{Data: p.Vector, Dim: len(p.Vector)}}, 0, false, topk.Goal{K: Depth, Radius: math.Inf(1)})
}

// NewProbes returns up to count probes of each kind, and finds their hits in a snapshot
// of one exact segment whose IDs are its row numbers.
func NewProbes(ctx context.Context, exact search.Snapshot, given marginal.Dense, count int, seed uint64) (probes []Probe, err error) {
	g := newGenerator(exact.Segments[0].Body, seed)
	for kind := range Stray {
		vectors := given
		if kind != Given {
			vectors = g.vectors(kind, count)
		}
		goal := topk.Goal{K: Depth, Radius: math.Inf(1)}
		switch kind {
		case Row:
			goal.K *= 2
		case Unseen, Filtered:
			goal.K += mostHidden
		}
		nearest, err := search.Batch[topk.Hit](ctx, exact, &search.Vectors{Dense: vectors}, goal)
		if err != nil {
			return nil, err
		}
		for i, hits := range nearest {
			hidden, rows := g.hidden(kind, hits), make([]int32, len(hits))
			for at, hit := range hits {
				rows[at] = int32(hit.ID)
			}
			if hidden+Depth <= len(rows) {
				probes = append(probes, Probe{
					Kind: kind, Vector: vectors.Row(i), Hits: rows[hidden:][:Depth], Farthest: hits[hidden+Depth-1].Distance, Hidden: rows[:hidden],
				})
			}
		}
	}
	return probes, nil
}

// A generator draws probes in the frame of the rows, in which they have mean 0 and a mean square of 1.
type generator struct {
	rows   marginal.Dense
	frame  *search.Frame
	random *rand.Rand
}

func newGenerator(b *search.Body, seed uint64) *generator {
	// Equal rows count once, since an exact search for one of them measures them all.
	const sample = 4096
	rows, drawn, seen := marginal.Dense{Dim: b.Dim()}, search.SampleRows(b.Matrix, sample), map[uint32]bool{}
	for i := range drawn.Len() {
		if hash := search.HashRow(drawn.Row(i)); !seen[hash] {
			rows.Data, seen[hash] = append(rows.Data, drawn.Row(i)...), true
		}
	}
	frame, _ := search.NewFrame(search.MatrixOf(rows), b.Metric, 1024)
	return &generator{rows, frame, rand.New(rand.NewPCG(seed, 1))}
}

func (g *generator) anyRow() []float32 { return g.rows.Row(g.random.IntN(g.rows.Len())) }

func (g *generator) vectors(kind Kind, count int) marginal.Dense {
	x, space := marginal.Dense{Dim: g.rows.Dim}, search.Space{Metric: g.frame.Metric, Dim: g.rows.Dim}
	v, point := marginal.Dense{Data: make([]float32, x.Dim), Dim: x.Dim}, make([]float32, x.Dim)
	addRows := func(rows int, weight float32) {
		for range rows {
			g.frame.Place(point, g.anyRow())
			simd.Axpy(weight/g.frame.Scale, point, v.Data)
		}
	}
	for range count {
		switch copy(v.Data, g.frame.Centre); kind {
		case Mixture, Average:
			rows := 2
			if kind == Average {
				rows = 4 << g.random.IntN(4)
			}
			addRows(rows, 1/float32(rows))
		case Outlier:
			far := float32(4 * math.Pow(8, g.random.Float64()))
			addRows(1, far*0.8)
			addRows(1, far*0.6)
		case Opposite:
			if addRows(1, -1); space.Metric == search.InnerProduct {
				simd.Axpy(-2, g.frame.Centre, v.Data)
			}
		case Noise:
			for j := range v.Data {
				v.Data[j] += float32(g.random.NormFloat64()/math.Sqrt(float64(x.Dim))) / g.frame.Scale
			}
		default:
			copy(v.Data, g.anyRow())
		}
		if canSearch(space, v.Data) {
			x.Data = append(x.Data, v.Data...)
		}
	}
	return x
}

func canSearch(space search.Space, query []float32) bool {
	v := marginal.Dense{Data: query, Dim: len(query)}
	return v.Validate() == nil && space.CheckQueries(&search.Vectors{Dense: v}) == nil
}

// hidden returns how many of a probe's nearest rows to hide. It never parts equals.
func (g *generator) hidden(kind Kind, nearest []topk.Hit) (count int) {
	switch kind {
	case Row:
		count = 1
	case Unseen:
		// A group of near copies ends at the widest gap between distances.
		widest := 0.0
		for i := 2; i <= mostHidden && i < len(nearest); i++ {
			if gap := nearest[i].Distance - nearest[i-1].Distance; gap >= widest {
				count, widest = i, gap
			}
		}
	case Filtered:
		count = int(8 * math.Pow(mostHidden/8, g.random.Float64()))
	default:
		return 0
	}
	for count < len(nearest) && nearest[count].Distance == nearest[count-1].Distance {
		count++
	}
	return count
}

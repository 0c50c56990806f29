package infer_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/crf/infer"
)

var inf = float32(math.Inf(1))

// A sample is a problem together with the raw scores that the oracle reads.
type sample struct {
	infer.Problem
	labels           int
	edges, edgeCosts rawTables
	distance         infer.Distance // of Edges
}

type rawTables struct {
	sharing infer.Sharing
	scores  []float32
}

func (r rawTables) index(g infer.Graph, e int) int {
	return [...]int{0, int(g.Edge(e).Kind), e}[r.sharing]
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A draw says how scores are drawn.
type draw struct{ node, edge, forbid float64 }

func scores(r *rand.Rand, n int, spread, forbid float64) []float32 {
	s := make([]float32, n)
	for i := range s {
		if s[i] = float32(r.NormFloat64() * spread); r.Float64() < forbid {
			s[i] = -inf
		}
	}
	return s
}

func drawTables(r *rand.Rand, g infer.Graph, labels int, sharing infer.Sharing, d draw) rawTables {
	count := [...]int{1, g.Kinds() + 1, g.Edges()}[sharing]
	return rawTables{sharing, scores(r, count*labels*labels, d.edge, d.forbid)}
}

func newSample(r *rand.Rand, g infer.Graph, labels int, sharing infer.Sharing, d draw) *sample {
	s := &sample{labels: labels, edges: drawTables(r, g, labels, sharing, d)}
	s.Problem = infer.Problem{Graph: g, Stride: labels, Nodes: scores(r, g.Nodes()*labels, d.node, d.forbid/2)}
	s.Edges = must(infer.NewTables(context.Background(), labels, sharing, s.edges.scores))
	return s
}

// decorate adds, at random, gaps between rows, fixed labels and costs.
func (s *sample) decorate(r *rand.Rand) *sample {
	n := s.Graph.Nodes()
	if r.IntN(2) == 0 {
		s.Stride += 1 + r.IntN(20)
		spaced := slices.Repeat([]float32{float32(math.NaN())}, n*s.Stride)
		for i := range n {
			copy(spaced[i*s.Stride:], s.Nodes[i*s.labels:][:s.labels])
		}
		s.Nodes = spaced
	}
	for _, known := range []*[]int32{&s.Fixed, &s.Cost.Truth} {
		if r.IntN(3) == 0 {
			for range n {
				*known = append(*known, int32(max(r.IntN(2*s.labels)-s.labels, infer.Free)))
			}
		}
	}
	if r.IntN(4) == 0 {
		s.Cost.Nodes = scores(r, len(s.Nodes), 1, 0)
	}
	if r.IntN(4) == 0 {
		s.edgeCosts = drawTables(r, s.Graph, s.labels, infer.Sharing(r.IntN(3)), draw{edge: 1})
		s.Cost.Edges = must(infer.NewTables(context.Background(), s.labels, s.edgeCosts.sharing, s.edgeCosts.scores))
	}
	return s
}

func (s *sample) score(y []int32) (sum float64) {
	for i, label := range y {
		at := i*s.Stride + int(label)
		sum += float64(s.Nodes[at])
		if s.Cost.Nodes != nil {
			sum += float64(s.Cost.Nodes[at])
		}
		if s.Cost.Truth != nil && s.Cost.Truth[i] >= 0 && s.Cost.Truth[i] != label {
			sum++
		}
		if s.Fixed != nil && s.Fixed[i] >= 0 && s.Fixed[i] != label {
			return math.Inf(-1)
		}
	}
	for e := range s.Graph.Edges() {
		for _, t := range [...]rawTables{s.edges, s.edgeCosts} {
			if t.scores != nil {
				sum += float64(t.scores[t.index(s.Graph, e)*s.labels*s.labels+s.pair(e, y)])
			}
		}
	}
	return sum
}

func (s *sample) pair(e int, y []int32) int {
	edge := s.Graph.Edge(e)
	return int(y[edge.From])*s.labels + int(y[edge.To])
}

// A truth is what listing every labelling gives.
type truth struct {
	ranked       []float64 // the allowed scores, best first
	logZ         float64
	nodes, edges []float64
}

func (s *sample) each(f func(y []int32, score float64)) {
	y := make([]int32, s.Graph.Nodes())
	for {
		if score := s.score(y); !math.IsInf(score, -1) {
			f(y, score)
		}
		i := 0
		for ; i < len(y) && int(y[i]) == s.labels-1; i++ {
			y[i] = 0
		}
		if i == len(y) {
			return
		}
		y[i]++
	}
}

func (s *sample) truth() (t truth) {
	s.each(func(_ []int32, score float64) { t.ranked = append(t.ranked, score) })
	if len(t.ranked) == 0 {
		return t
	}
	slices.Sort(t.ranked)
	slices.Reverse(t.ranked)
	for _, score := range t.ranked {
		t.logZ += math.Exp(score - t.ranked[0])
	}
	t.logZ = t.ranked[0] + math.Log(t.logZ)
	t.nodes, t.edges = make([]float64, s.Graph.Nodes()*s.labels), make([]float64, s.Graph.Edges()*s.labels*s.labels)
	s.each(func(y []int32, score float64) {
		p := math.Exp(score - t.logZ)
		for i, label := range y {
			t.nodes[i*s.labels+int(label)] += p
		}
		for e := range s.Graph.Edges() {
			t.edges[e*s.labels*s.labels+s.pair(e, y)] += p
		}
	})
	return t
}

func near(t *testing.T, name string, want []float64, got []float32, tol float64) {
	t.Helper()
	for i, v := range got {
		if !(math.Abs(want[i]-float64(v)) <= tol) {
			require.Failf(t, name, "value %d is %v, want %v", i, v, want[i])
		}
	}
}

// checkMarginals compares everything that m offers with want.
func (s *sample) checkMarginals(t *testing.T, want truth, m *infer.Marginals, tol float64) {
	t.Helper()
	require.InDelta(t, want.logZ, m.LogZ, tol*float64(s.Graph.Nodes()+1))
	for i := range s.Graph.Nodes() {
		near(t, "node", want.nodes[i*s.labels:], m.Node(i), tol)
		near(t, "padding", make([]float64, m.Stride), m.Nodes[i*m.Stride+s.labels:(i+1)*m.Stride], 0)
	}
	clear(m.Nodes) // the caller may
	size := s.labels * s.labels
	wantSums := make([]float64, len(s.edges.scores))
	for e := range s.Graph.Edges() {
		near(t, "edge", want.edges[e*size:], m.Edge(nil, e), tol)
		for i, p := range want.edges[e*size:][:size] {
			wantSums[s.edges.index(s.Graph, e)*size+i] -= p / 2
		}
	}
	if s.distance.Form != 0 {
		wantSums, tol = contract(s.distance, s.labels, wantSums), tol*max(between(s.distance, 0, s.labels-1), 1)
	}
	sums := slices.Repeat([]float32{1}, len(wantSums))
	for i := range wantSums {
		wantSums[i]++
	}
	require.NoError(t, m.AddEdges(t.Context(), sums, -0.5))
	near(t, "summed edges", wantSums, sums, tol*float64(s.Graph.Edges()))
}

// randomForest has edges of three kinds that point either way, and shuffled nodes.
func randomForest(r *rand.Rand, nodes int) []infer.Edge {
	var edges []infer.Edge
	name := r.Perm(nodes)
	for i := 1; i < nodes; i++ {
		e := infer.Edge{From: int32(name[i]), To: int32(name[r.IntN(i)]), Kind: r.Int32N(3)}
		if r.IntN(2) == 0 {
			e.From, e.To = e.To, e.From
		}
		if r.IntN(6) > 0 {
			edges = append(edges, e)
		}
	}
	return edges
}

// randomLoopy needs two nodes, and may join a pair more than once.
func randomLoopy(r *rand.Rand, nodes int) infer.Graph {
	for {
		g := must(infer.NewGraph(nodes, append(randomForest(r, nodes), randomForest(r, nodes)...)))
		if g.Loopy() {
			return g
		}
	}
}

// randomSize returns a size with at most about 4,000 labellings.
func randomSize(r *rand.Rand, least int) (nodes, labels int) {
	size := [][2]int{{6, 1}, {9, 2}, {9, 2}, {6, 3}, {6, 3}, {5, 4}, {4, 7}, {3, 16}, {2, 22}, {2, 35}, {2, 50}}[r.IntN(11)]
	return least + r.IntN(size[0]-least+1), size[1]
}

package infer_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/marginal/marginal/crf/infer"
)

func BenchmarkSolver(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		name    string
		graph   infer.Graph
		labels  int
		sharing infer.Sharing
	}{
		{"chain8", infer.Chain(8), 26, infer.Shared},
		{"chain25", infer.Chain(25), 22, infer.Shared},
		{"chain25pair", infer.Chain(25), 2, infer.Shared},
		{"chain25wide", infer.Chain(25), 300, infer.Shared},
		{"tree25", must(infer.NewGraph(25, randomForest(r, 25))), 22, infer.Shared},
		{"complete6", must(infer.Complete(6)), 2, infer.ByEdge},
		{"complete14", must(infer.Complete(14)), 2, infer.ByEdge},
		{"grid10", must(infer.Grid(10, 10)), 11, infer.ByEdge},
		{"grid512pair", must(infer.Grid(512, 512)), 2, infer.ByKind},
		{"grid512", must(infer.Grid(512, 512)), 11, infer.ByKind},
	} {
		s := newSample(r, c.graph, c.labels, c.sharing, draw{2, 1, 0})
		solver := infer.Solver{MaxIterations: 5}
		sums := make([]float32, len(s.edges.scores))
		run := func(name string, f func() infer.Status) {
			b.Run(c.name+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				status := f()
				for b.Loop() {
					f()
				}
				b.ReportMetric(float64(status.Iterations), "iterations")
			})
		}
		run("decode", func() infer.Status { return must(solver.Decode(b.Context(), &s.Problem)).Status })
		run("gradient", func() infer.Status {
			m := must(solver.Marginals(b.Context(), &s.Problem))
			_ = m.AddEdges(b.Context(), sums, 1)
			return m.Status
		})
	}
}

// stereoProblem returns noisy matching costs of slanted patches, and edges that are weaker between patches.
func stereoProblem(rows, columns, labels int, d infer.Distance) *infer.Problem {
	r, g := rand.New(rand.NewPCG(1, 1)), must(infer.Grid(rows, columns))
	patch := func(i int32) int { return (int(i)/columns+int(i)%columns/3)/40*7 + int(i)%columns/50*3 }
	nodes, weights := make([]float32, 0, g.Nodes()*labels), make([]float32, g.Edges())
	for i := range g.Nodes() {
		truth := (5*patch(int32(i)) + i%columns/16) % labels
		for y := range labels {
			nodes = append(nodes, -float32(2*min(max(y-truth, truth-y), 3)+r.IntN(32)))
		}
	}
	for e := range weights {
		if weights[e] = 4; patch(g.Edge(e).From) != patch(g.Edge(e).To) || r.IntN(4) == 0 {
			weights[e] = 2
		}
	}
	return &infer.Problem{Graph: g, Nodes: nodes, Edges: must(infer.NewDistanceTables(context.Background(), labels, infer.ByEdge, d, weights))}
}

// BenchmarkStereo decodes at the defaults, with a new solver each time.
func BenchmarkStereo(b *testing.B) {
	linear := infer.Distance{Form: infer.TruncatedLinear, Limit: 4}
	for _, c := range []struct {
		name                  string
		rows, columns, labels int
		distance              infer.Distance
	}{
		{"linear", 480, 640, 64, linear},
		{"potts", 480, 640, 64, infer.Distance{Form: infer.Potts}},
		{"quadratic", 480, 640, 64, infer.Distance{Form: infer.TruncatedQuadratic, Limit: 9}},
		{"linear", 152, 202, 64, linear},
		{"linear", 152, 202, 640, linear},
	} {
		b.Run(fmt.Sprintf("%s/%dx%dx%d", c.name, c.columns, c.rows, c.labels), func(b *testing.B) {
			p := stereoProblem(c.rows, c.columns, c.labels, c.distance)
			b.ReportAllocs()
			var best infer.Labelling
			for b.Loop() {
				best = must(new(infer.Solver).Decode(b.Context(), p))
			}
			b.ReportMetric(float64(best.Iterations), "iterations")
			b.ReportMetric(100*(best.Score-best.Bound)/best.Score, "%gap")
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*best.Iterations)/float64(len(p.Nodes)), "ns/score/iteration")
		})
	}
}

func BenchmarkTables(b *testing.B) {
	s := scores(rand.New(rand.NewPCG(1, 1)), 180*11*11, 1, 0)
	var t infer.Tables
	b.ReportAllocs()
	for b.Loop() {
		if err := t.Reset(b.Context(), 11, infer.ByEdge, s); err != nil {
			b.Fatal(err)
		}
	}
}

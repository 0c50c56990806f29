package infer_test

import (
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

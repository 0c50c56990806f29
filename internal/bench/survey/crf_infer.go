package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/marginal/marginal/crf/infer"
)

func init() {
	for _, c := range []struct {
		shape, method string
		nodes, labels int
	}{
		{"chain", "exact", 50_000, 4}, {"chain", "exact", 2000, 100},
		{"tree", "exact", 20_000, 4}, {"tree", "exact", 2000, 100},
		{"grid", "reweighted", 1000, 2}, {"grid", "reweighted", 400, 32}, {"grid", "loopy-bp", 1000, 2},
		{"complete", "enumerate", 15, 2},
	} {
		name := fmt.Sprintf("%s/%s/%d-labels", c.shape, c.method, c.labels)
		pose := func(t *trial) (*infer.Solver, *infer.Problem) {
			method := map[string]infer.Method{"reweighted": infer.Reweighted, "loopy-bp": infer.LoopyBP, "enumerate": infer.Enumerate}[c.method]
			return &infer.Solver{Method: method}, inferenceProblem(t, c.shape, c.nodes, c.labels)
		}
		add("infer/decode/"+name, func(t *trial) operation {
			solver, p := pose(t)
			problems := []*infer.Problem{p}
			// One spot where the bound cannot meet the score turns 5 iterations into 150, so one draw tells little.
			for c.method == "reweighted" && len(problems) < 10 {
				problems = append(problems, &infer.Problem{Graph: p.Graph, Nodes: normals(t, len(p.Nodes), 1), Edges: p.Edges})
			}
			iterations := 0
			for _, p := range problems {
				iterations += must((&infer.Solver{Method: solver.Method}).Decode(t.ctx, p)).Iterations
			}
			if noteIterations(t, iterations); len(problems) > 1 {
				t.shape = fmt.Sprintf("%d of %s", len(problems), t.shape)
			}
			return func(ctx context.Context) error {
				for _, p := range problems {
					if _, err := solver.Decode(ctx, p); err != nil {
						return err
					}
				}
				return nil
			}
		})
		add("infer/marginals/"+name, func(t *trial) operation {
			solver, p := pose(t)
			noteIterations(t, must((&infer.Solver{Method: solver.Method}).Marginals(t.ctx, p)).Iterations)
			return func(ctx context.Context) error { return onlyError(solver.Marginals(ctx, p)) }
		})
	}
}

// noteIterations adds them to the shape, since they depend more on the scores drawn than on the size.
func noteIterations(t *trial, iterations int) {
	if iterations > 0 {
		t.shape += fmt.Sprintf(", %d iterations", iterations)
	}
}

// inferenceProblem has random scores, in which neighbours tend to agree.
func inferenceProblem(t *trial, shape string, nodes, labels int) *infer.Problem {
	var graph infer.Graph
	switch n := t.count(9, nodes); shape {
	case "chain":
		graph = infer.Chain(n)
	case "tree":
		edges := make([]infer.Edge, n-1)
		for i := range edges {
			edges[i] = infer.Edge{From: int32(t.random.IntN(i + 1)), To: int32(i + 1)}
		}
		graph = must(infer.NewGraph(n, edges))
	case "grid":
		side := int(math.Sqrt(float64(n)))
		graph = must(infer.Grid(side, side))
	default: // three more nodes make eight times the labellings
		graph = must(infer.Complete(t.bySize(4, nodes, nodes+3)))
	}
	t.shape = fmt.Sprintf("%d nodes", graph.Nodes())
	// Some tables need thirty times the iterations of others, so all sizes and seeds share one.
	table := normals(&trial{random: rand.New(rand.NewPCG(1, 1))}, labels*labels, 0.2)
	for label := range labels {
		table[label*labels+label]++
	}
	return &infer.Problem{Graph: graph, Nodes: normals(t, graph.Nodes()*labels, 1), Edges: must(infer.NewTables(t.ctx, labels, infer.Shared, table))}
}

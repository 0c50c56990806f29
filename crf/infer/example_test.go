package infer_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/marginal/marginal/crf/infer"
)

// Tag three words as outside (0), beginning (1) or inside (2) a name.
func ExampleSolver() {
	ctx := context.Background()
	never := float32(math.Inf(-1))
	transitions, err := infer.NewTables(ctx, 3, infer.Shared, []float32{
		0, 0, never, // no name goes on without having begun
		0, -1, 1,
		0, -1, 0,
	})
	if err != nil {
		log.Fatal(err)
	}
	problem := &infer.Problem{Graph: infer.Chain(3), Edges: transitions, Nodes: []float32{
		3, 0, never,
		0, 1, 2,
		0.5, 0, 1,
	}}

	var solver infer.Solver
	ranked, err := solver.NBest(ctx, problem, 2)
	if err != nil {
		log.Fatal(err)
	}
	for _, l := range ranked {
		fmt.Println(l.Labels, l.Score)
	}
	m, err := solver.Marginals(ctx, problem)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("word 1: %.2f, log Z: %.2f\n", m.Node(1), m.LogZ)
	// Output:
	// [0 1 2] 6
	// [0 1 0] 4.5
	// word 1: [0.08 0.78 0.14], log Z: 6.51
}

// Clean a noisy picture with edges that reward equal labels.
func ExampleGrid() {
	const rows, cols = 4, 6
	const noisy = "###..." + "#.#..." + "###.#." + "###..."
	ctx := context.Background()
	grid, err := infer.Grid(rows, cols)
	if err != nil {
		log.Fatal(err)
	}
	smooth, err := infer.NewTables(ctx, 2, infer.Shared, []float32{0.5, 0, 0, 0.5})
	if err != nil {
		log.Fatal(err)
	}
	nodes := make([]float32, 2*len(noisy))
	for i, pixel := range noisy {
		if nodes[2*i+1] = -1; pixel == '#' {
			nodes[2*i+1] = 1
		}
	}
	best, err := new(infer.Solver).Decode(ctx, &infer.Problem{Graph: grid, Nodes: nodes, Edges: smooth})
	if err != nil {
		log.Fatal(err)
	}
	for r := range rows {
		fmt.Println(best.Labels[r*cols:][:cols])
	}
	fmt.Println("exact:", best.Exact)
	// Output:
	// [1 1 1 0 0 0]
	// [1 1 1 0 0 0]
	// [1 1 1 0 0 0]
	// [1 1 1 0 0 0]
	// exact: true
}

// Smoothing removes a spike, and keeps the step where the edge is weak.
func ExampleNewDistanceTables() {
	const levels = 8
	var scores []float32
	seen := []int{1, 1, 6, 1, 1, 5, 5}
	for _, v := range seen {
		for level := range levels {
			scores = append(scores, -infer.Distance{Form: infer.TruncatedQuadratic, Limit: 3}.Between(level, v))
		}
	}
	ctx, distance := context.Background(), infer.Distance{Form: infer.TruncatedLinear, Limit: 3}
	edges, err := infer.NewDistanceTables(ctx, levels, infer.ByEdge, distance, []float32{3, 3, 3, 3, 0.5, 3})
	if err != nil {
		log.Fatal(err)
	}
	best, err := new(infer.Solver).Decode(ctx, &infer.Problem{Graph: infer.Chain(len(seen)), Nodes: scores, Edges: edges})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(best.Labels, best.Score)
	// Output: [1 1 1 1 1 5 5] -4.5
}

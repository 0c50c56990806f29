package crf_test

import (
	"context"
	"fmt"
	"log"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
)

// potts is a potential of two parameters, for chains whose nodes have a score for each
// label already: one weighs those scores, and one rewards neighbours that agree.
// It is its own Function, Pass and Scorer.
type potts struct {
	train  crf.Graphs
	params []float32
}

func (potts) Prepare(_ context.Context, p *crf.Problem) (crf.Function, error) {
	return potts{train: p.X}, nil
}

func (potts) Start() []float32    { return make([]float32, 2) }
func (potts) PerEdge() bool       { return false }
func (p potts) NewPass() crf.Pass { return p }

func (potts) Finish(_ context.Context, params []float32) (crf.Scorer, error) {
	return potts{params: params}, nil
}

func (p potts) Forward(ctx context.Context, params []float32, graphs []int, scores *crf.Tables) error {
	return potts{params: params}.Score(ctx, p.train, graphs, scores)
}

func (p potts) Backward(_ context.Context, grad, _ []float32, graphs []int, d *crf.Tables) error {
	for i, v := range givenScores(p.train, graphs) {
		grad[0] += v * d.Nodes[i]
	}
	for label := range d.Labels {
		grad[1] += d.Edges[label*d.Labels+label]
	}
	return nil
}

// SquaredNorm makes potts a LinearFunction, which Hinge and Perceptron need.
func (p potts) SquaredNorm(graph int, d *crf.Tables) float64 {
	var grad [2]float32
	_ = p.Backward(context.Background(), grad[:], nil, []int{graph}, d) // it never fails
	return float64(grad[0]*grad[0] + grad[1]*grad[1])
}

func (p potts) Score(_ context.Context, x crf.Graphs, graphs []int, scores *crf.Tables) error {
	given := givenScores(x, graphs)
	if len(given) != len(scores.Nodes) {
		return fmt.Errorf("%w: want dense rows with a score for each label", marginal.ErrShape)
	}
	for i, v := range given {
		scores.Nodes[i] = p.params[0] * v
	}
	clear(scores.Edges)
	for label := range scores.Labels {
		scores.Edges[label*scores.Labels+label] = p.params[1]
	}
	return nil
}

func givenScores(x crf.Graphs, graphs []int) (given []float32) {
	rows, _ := x.Nodes().(marginal.Dense)
	for _, g := range graphs {
		given = append(given, rows.Data[x.Bounds()[g]*rows.Dim:x.Bounds()[g+1]*rows.Dim]...)
	}
	return given
}

func ExamplePotential() {
	ctx := context.Background()
	// The scores of the second node favour the wrong label.
	scores := marginal.Dense{Dim: 2, Data: []float32{1, 0, 0.4, 0.6, 1, 0, 1, 0, 0, 1, 0, 1, 0, 1}}
	x, err := crf.Chains(scores, []int{7})
	if err != nil {
		log.Fatal(err)
	}
	train := marginal.Dataset{X: x, Y: marginal.NewClasses([]int{0, 0, 0, 0, 1, 1, 1})}
	for _, learner := range []marginal.Trainer{
		crf.LogLoss{Potential: potts{}}, crf.Hinge{Potential: potts{}, C: 1}, crf.Perceptron{Potential: potts{}},
	} {
		model, err := learner.Train(ctx, train)
		if err != nil {
			log.Fatal(err)
		}
		p, err := model.Predict(ctx, x)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(p.Decided.(marginal.Classes).Index)
	}
	// Output:
	// [0 0 0 0 1 1 1]
	// [0 0 0 0 1 1 1]
	// [0 0 0 0 1 1 1]
}

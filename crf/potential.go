package crf

import (
	"context"

	"github.com/marginal/marginal/crf/infer"
)

// A Potential holds the settings of a family of functions from features to scores,
// such as [Linear]. The interface is open: any function that can pass a gradient
// back can sit under any graph.
//
// For multi-label data a Potential sees each row as a graph of one node, with no
// kinds of edge and one label for each tag, whose score is that of the tag being
// present. The learner adds the scores of pairs of tags.
type Potential interface {
	// Prepare returns the function to be trained on p, which has been validated.
	Prepare(ctx context.Context, p *Problem) (Function, error)
}

// A Problem is the training data as a [Potential] sees it. It must not be changed.
type Problem struct {
	X       Graphs
	Labels  int       // the number of labels that a node can take
	Kinds   int       // the number of kinds of edge; 0 for multi-label data
	Y       []int     // each node's label, or -1 if it has none, as in multi-label data
	Weights []float64 // each graph's weight, which is positive
	Seed    uint64
	// Earlier, if not nil, was trained for the same labels and kinds. A function
	// may start from it.
	Earlier Scorer

	standardise bool // the learner cannot adapt its steps to features with large values
}

// A Function maps a vector of parameters to the scores of the training graphs.
// [LogLoss] trains any Function by L-BFGS. A [LinearFunction] serves every learner.
// An [Optimizer] trains by its own method, under LogLoss or [Hinge].
type Function interface {
	// Start returns a new vector of the parameters that training begins with.
	Start() []float32
	// PerEdge tells whether each edge has its own table, as in [Tables].
	PerEdge() bool
	// NewPass returns scratch space for one goroutine. Passes run side by side.
	NewPass() Pass
	// Finish returns the trained function. It may keep params.
	Finish(ctx context.Context, params []float32) (Scorer, error)
}

// A Pass takes a [Function] forward and back over batches of training graphs, which
// are given by their numbers in [Problem.X], in any order.
type Pass interface {
	// Forward overwrites every entry of scores, which has the size of the batch.
	Forward(ctx context.Context, params []float32, graphs []int, scores *Tables) error
	// Backward adds to grad the gradient of a loss with respect to the parameters,
	// given its gradient d with respect to the scores. It follows a Forward of the
	// same parameters and graphs, and must not change d.
	Backward(ctx context.Context, grad, params []float32, graphs []int, d *Tables) error
}

// A Scorer is a trained [Function]. It is immutable and safe for concurrent use.
// A model can be saved if its Scorer is a marginal.Storable.
type Scorer interface {
	// PerEdge is as in [Function].
	PerEdge() bool
	// Score overwrites every entry of scores, which has the size of the given
	// graphs of x. The features are valid and the kinds of edge are known ones, but
	// Score must refuse features of another type or dimension than in training, and
	// tables of another size than it was trained for.
	Score(ctx context.Context, x Graphs, graphs []int, scores *Tables) error
}

// A Smoother is a [Function] or a [Scorer] that may give each table as one weight.
type Smoother interface {
	// Distance is as in [Tables]. A Function and its Scorer must agree on it.
	Distance() infer.Distance
}

// A LinearFunction is a [Function] whose scores are Φw, for parameters w that start
// at zero unless there is a [Problem.Earlier].
// [Hinge] and [Perceptron] need one. They call Backward, which adds Φᵀd,
// without a Forward, with nil params, and with the parameters themselves as grad.
// From then on the parameters change only in that way, through that Pass.
type LinearFunction interface {
	Function
	// SquaredNorm returns ‖Φᵀd‖² for the tables d of one graph. It is called by one
	// goroutine at a time.
	SquaredNorm(graph int, d *Tables) float64
}

// An Optimizer is a [Function] that minimises the loss by its own method, such as
// stochastic descent, and applies the penalty as it sees fit. [LogLoss] and [Hinge]
// then use it in place of their own solvers.
type Optimizer interface {
	Function
	// Minimize moves params to a minimum of the objective. An error that wraps
	// marginal.ErrNotConverged leaves usable parameters. For multi-label data, params
	// goes on past those of Start, with the weights of the pairs of tags.
	Minimize(ctx context.Context, objective Objective, params []float32) error
}

// An Objective is the weighted sum of the losses of the training graphs, plus
// L1·‖w‖₁ + L2·‖w‖².
type Objective struct {
	L1, L2 float64
	// Loss returns the weighted sum of the losses of the given graphs, without the
	// penalty, and overwrites grad with its gradient. It divides a batch among the
	// workers, with the same bits at any number of them, and serves one call at a
	// time. The loss is +Inf where scores overflow.
	Loss func(ctx context.Context, params, grad []float32, graphs []int) (float64, error)

	risk *risk // lets [Neural] fuse the gradient with its steps
}

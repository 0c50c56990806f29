package svm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/kernel"
)

// A Perceptron is the averaged kernel perceptron (Freund and Schapire, 1999). It
// visits the rows in random order and adds to f(x) = Σ β·k(xᵢ, x) + b those that it
// gets wrong. The model is the mean of f over all visits. It has no C to tune, and
// is usually a little less accurate than a tuned [Classifier], whose data it takes.
//
// A tag has one machine, and so do two classes, which score −f and f. More classes
// have one each, and a mistake moves the true class and the best wrong one; their
// scores are moved, row by row, so that 0 lies midway between the best two. The bias
// moves as if the kernel had the mean of k(x, x) added to it. A row of weight 3 is
// visited three times in succession, against the same wrong class.
//
// A machine's Iterations counts the mistakes on its tag, or on all the classes, and its
// Objective is the weight of those in the last epoch. It always counts as converged.
type Perceptron struct {
	Kernel kernel.Kernel // nil means kernel.RBF{}
	Epochs int           // the visits to each row; 0 means 10
	Seed   uint64

	// Balanced and ClassWeights are as in [Classifier].
	Balanced     bool
	ClassWeights map[marginal.Label]float64
}

var multiclassRule = newRule(rule{"classes", fitsMulticlass, scoreCentred, marginal.DecideClasses})

func scoreCentred(h *head, scores, values, spare []float64) {
	scoreMulticlass(h, scores, values, spare)
	estimator.Centre(scores)
}

// Fit returns the model of data.
func (p Perceptron) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	return p.learner().fit(ctx, data)
}

// Train implements [marginal.Trainer].
func (p Perceptron) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return estimator.AsPredictor(p.Fit(ctx, data))
}

// SharesWith implements [marginal.Sharer]. All kernel machines share work.
func (Perceptron) SharesWith(other marginal.Trainer) bool { return isLearner(other) }

// RunBatch implements [marginal.Sharer]. It shares distances and kernel values as [Classifier.RunBatch] does.
func (Perceptron) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runBatch(ctx, data, jobs, done)
}

func (p Perceptron) learner() learner {
	return learner{formulation: classification{p.Balanced, p.ClassWeights}, kernel: p.Kernel, c: 1, primalLearner: p}
}

func (p Perceptron) check() error {
	if p.Epochs < 0 {
		return fmt.Errorf("%w: Epochs is %d, want more than 0", marginal.ErrSetting, p.Epochs)
	}
	return nil
}

func (Perceptron) rules() (classes, tags *rule) { return multiclassRule, tagRule }

// roundRows is the number of visits that need only the kernel among themselves.
// Their mistakes then reach all the other rows in one block.
const roundRows = 384

func (p Perceptron) learn(ctx context.Context, v *view, problems []problem) error {
	epochs := cmp.Or(p.Epochs, 10)
	ctx, advance := marginal.StartTask(ctx, "kernel perceptron", epochs)
	diagonal := make([]float32, len(v.rows))
	if err := v.f.Diagonal(diagonal, v.x, v.rows); err != nil {
		return err
	}
	states := make([]*perceptronState, len(problems))
	for i, c := range problems {
		states[i] = newPerceptronState(c, diagonal)
	}
	source, order := rand.New(rand.NewPCG(p.Seed, 0)), array.Range[int](0, len(v.rows))
	square := make([]float32, min(roundRows, len(order))*min(roundRows, len(order)))
	for range epochs {
		source.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
		for _, t := range states {
			t.wrong = 0
		}
		for round := range slices.Chunk(order, roundRows) {
			if err := visitRound(ctx, v, states, round, square); err != nil {
				return err
			}
		}
		advance(1)
	}
	for _, t := range states {
		if err := t.average(v.rows); err != nil {
			return err
		}
	}
	return nil
}

// visitRound visits some places of the view, and brings every f up to date.
func visitRound(ctx context.Context, v *view, states []*perceptronState, round []int, square []float32) error {
	if slices.ContainsFunc(states, func(t *perceptronState) bool { return t.errsIn(round) }) {
		if err := v.square(ctx, square, len(round), array.Pick(v.rows, round)); err != nil {
			return err
		}
	}
	var sums, steps [][]float64
	for _, t := range states {
		if err := ctx.Err(); err != nil {
			return err
		}
		for j, column := range t.visit(round, square) {
			if column != nil {
				sums, steps = append(sums, t.f[j]), append(steps, column)
			}
		}
	}
	var rows []int
	factors := make([][]float64, len(steps))
	for a, place := range round {
		if slices.ContainsFunc(steps, func(column []float64) bool { return column[a] != 0 }) {
			rows = append(rows, v.rows[place])
			for j, column := range steps {
				factors[j] = append(factors[j], column[a])
			}
		}
	}
	return v.combineEach(ctx, sums, rows, factors)
}

// A perceptronState is the perceptron of one problem. The mean of β over time is β − late/time, so
// averaging costs nothing between mistakes.
type perceptronState struct {
	problem
	f        [][]float64 // without the bias, as of the start of the round
	beta     [][]float64
	late     [][]float64 // each change of β times the time before it
	bias     []float64
	biasStep float64 // the change of the bias for a unit of β
	time     float64 // the weight visited
	wrong    float64
	updates  int
	values   []float64 // scratch for one row
}

func newPerceptronState(c problem, diagonal []float32) *perceptronState {
	k := len(c.machines)
	t := &perceptronState{problem: c, f: c.table(), beta: c.table(), late: c.table(), bias: make([]float64, k), values: make([]float64, k)}
	var sum, total float64
	for i, w := range c.weights {
		sum, total = sum+w*math.Abs(float64(diagonal[i])), total+w
	}
	if t.biasStep = 1; sum > 0 {
		t.biasStep = sum / total
	}
	return t
}

// margin returns the margin of the row at place i, whose machines have t.values less
// their biases, and which machines a mistake would raise and lower. One may be none.
func (t *perceptronState) margin(i int) (margin float64, up, down int) {
	value := func(j int) float64 { return t.values[j] + t.bias[j] }
	if len(t.values) == 1 {
		if t.truth[i] == 1 {
			return value(0), 0, none
		}
		return -value(0), none, 0
	}
	up, down = t.truth[i], none
	for j := range t.values {
		if j != up && (down == none || value(j) > value(down)) {
			down = j
		}
	}
	return value(up) - value(down), up, down
}

func (t *perceptronState) errsIn(round []int) bool {
	return slices.ContainsFunc(round, func(i int) bool {
		for j, f := range t.f {
			t.values[j] = f[i]
		}
		margin, _, _ := t.margin(i)
		return margin <= 0 && t.weights[i] > 0
	})
}

// visit learns from a round, whose kernel matrix is square. It returns each
// machine's change of β in the round, or nil.
func (t *perceptronState) visit(round []int, square []float32) [][]float64 {
	n := len(round)
	steps, gained := make([][]float64, len(t.f)), make([][]float64, len(t.f))
	for a, i := range round {
		for j, f := range t.f {
			if t.values[j] = f[i]; gained[j] != nil {
				t.values[j] += gained[j][a]
			}
		}
		start, weight := t.time, t.weights[i]
		t.time += weight
		margin, up, down := t.margin(i)
		if margin > 0 || weight == 0 {
			continue
		}
		row := square[a*n:][:n]
		gain := (math.Abs(float64(row[a])) + t.biasStep) * float64(min(len(t.f), 2))
		count := min(weight, math.Floor(-margin/gain)+1) // Copies after these would be right.
		t.updates, t.wrong = t.updates+1, t.wrong+count
		move := func(j int, step float64) {
			if j == none {
				return
			}
			if steps[j] == nil {
				steps[j], gained[j] = make([]float64, n), make([]float64, n)
			}
			steps[j][a], t.bias[j] = step, t.bias[j]+step*t.biasStep
			t.beta[j][i], t.late[j][i] = t.beta[j][i]+step, t.late[j][i]+step*(start+max(count-1, 0)/2)
			for b := a + 1; b < n; b++ {
				gained[j][b] += step * float64(row[b])
			}
		}
		move(up, count)
		move(down, -count)
	}
	return steps
}

// average sets the machines to their means over time.
func (t *perceptronState) average(rows []int) error {
	for j, beta := range t.beta {
		m := &t.machines[j]
		for i := 0; i < len(beta) && t.time > 0; i++ {
			beta[i] -= t.late[j][i] / t.time
			m.Bias += t.biasStep * beta[i]
		}
		m.Objective, m.Iterations, m.Converged = t.wrong, t.updates, true
		if m.expand(rows, beta); !array.Finite(m.Bias) {
			return fmt.Errorf("%w: the solution overflows; scale the weights", marginal.ErrNotFinite)
		}
	}
	return nil
}

package svm

import (
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/kernel"
)

// Parameters describes a support vector machine that was trained elsewhere. The
// layout and the signs are those of scikit-learn's SVC, NuSVC, SVR, NuSVR and
// OneClassSVM, whose attributes the comments name.
//
// Classes have a machine for each pair, in the order (0, 1), (0, 2), … (1, 2), ….
// Among three or more, a positive value speaks for the earlier class of the pair;
// with two, it speaks for the second. The class that wins most pairs is chosen, the
// first of equals, and the scores are those of a [Classifier].
type Parameters struct {
	// Kernel must have its Gamma (_gamma), if it takes one.
	Kernel kernel.Kernel
	// Labels names up to 1,024 classes (classes_), in the order of the scores. A
	// regression and a one-class machine have none.
	Labels []marginal.Label
	// OneClass marks a machine without Labels as one of [OneClass], and no regression.
	OneClass bool
	// BreakTies gives three or more classes the scores of scikit-learn's "ovr" decision
	// function: a class's votes plus s/(3(|s| + 1)), where s is the sum of its margins.
	// The best score is chosen (break_ties). CalibratedClassifierCV calibrates these scores.
	BreakTies bool

	// SupportVectors is a [marginal.Dense] or a [marginal.Sparse], class after class
	// (support_vectors_). Under [kernel.Precomputed] it is sparse, and each row has
	// a 1 in the column of its training item (support_).
	SupportVectors marginal.Input
	// Counts has the number of support vectors of each class (n_support_).
	// It is not read without Labels.
	Counts []int
	// Coefficients has one row fewer than there are classes, or else one row, and a
	// column for each support vector (dual_coef_). A vector's column holds its
	// coefficient against each of the other classes in turn.
	Coefficients [][]float64
	// Intercepts has one for each machine (intercept_).
	Intercepts []float64

	// ProbA and ProbB are empty, or have one for each pair (probA_, probB_). With d
	// the value in favour of a pair's earlier class, that class has the probability
	// 1/(1 + exp(A·d + B)). The pairs are coupled as in scikit-learn, whose iteration
	// moves even the probability of a single pair, by up to about 0.005; [Model.WithSigmoid]
	// and LIBSVM leave that one as it is. The probabilities change neither the
	// scores nor the choice, and may favour another class.
	ProbA, ProbB []float64
}

// Model checks the parameters and returns their model, which keeps a copy of them.
func (p Parameters) Model() (*Model, error) {
	m, err := p.assemble()
	if err == nil {
		err = m.prepareImported()
	}
	if err != nil {
		return nil, named(err)
	}
	return m, nil
}

// assemble returns the model without its scorer.
func (p Parameters) assemble() (*Model, error) {
	k, err := kernel.Absolute(p.Kernel)
	if err != nil {
		return nil, err
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	n := p.SupportVectors.Len()
	m := &Model{kernel: k, rows: array.Range[int](0, n)}
	m.vectors = p.SupportVectors.Subset(m.rows)
	if len(p.Labels) == 0 {
		m.rule, m.groups = valueRule, []int{n}
		m.machines = []Machine{{Positive: none, Negative: none, Bias: p.Intercepts[0], Converged: true}}
		m.machines[0].expand(m.rows, p.Coefficients[0])
		if p.OneClass {
			m.svmType = oneClassType
		}
		return m, nil
	}
	m.rule, m.labels = voteRule, slices.Clone(p.Labels)
	if p.BreakTies && len(p.Labels) > 2 {
		m.rule = tieBreakRule
	}
	m.machines, m.groups = p.pairs(m.rows)
	if len(p.ProbA) > 0 {
		m.odds = sigmoids{a: slices.Clone(p.ProbA), b: slices.Clone(p.ProbB), alwaysCoupled: true}
	}
	return m, nil
}

// pairs returns the machines, with the later class as the positive one, and where
// each class's vectors end.
func (p Parameters) pairs(rows []int) (machines []Machine, ends []int) {
	bounds := []int{0}
	for i, count := range p.Counts {
		bounds = append(bounds, bounds[i]+count)
	}
	machines = make([]Machine, 0, len(p.Intercepts))
	for i := range p.Labels {
		for j := i + 1; j < len(p.Labels); j++ {
			m := Machine{Positive: j, Negative: i, Bias: p.Intercepts[len(machines)], Converged: true}
			m.expand(rows[bounds[i]:], p.Coefficients[j-1][bounds[i]:bounds[i+1]])
			m.expand(rows[bounds[j]:], p.Coefficients[i][bounds[j]:bounds[j+1]])
			if len(p.Labels) > 2 {
				m.Bias = -m.Bias
				negate(m.Coefficients)
			}
			machines = append(machines, m)
		}
	}
	return machines, bounds[1:]
}

func negate(values []float64) {
	for i, v := range values {
		values[i] = -v
	}
}

func pairsOf(classes int) int { return classes * (classes - 1) / 2 }

func (p Parameters) check() error {
	if err := checkVectors(p.SupportVectors); err != nil {
		return fmt.Errorf("the support vectors: %w", err)
	}
	n, rows, machines := p.SupportVectors.Len(), 1, 1
	if k := len(p.Labels); k > 0 {
		if err := p.checkClasses(n); err != nil {
			return err
		}
		rows, machines = k-1, pairsOf(k)
	}
	switch {
	case len(p.Coefficients) != rows:
		return fmt.Errorf("%w: %d rows of Coefficients for %d Labels, want %d", marginal.ErrShape, len(p.Coefficients), len(p.Labels), rows)
	case len(p.Intercepts) != machines:
		return fmt.Errorf("%w: %d Intercepts for %d Labels, want %d", marginal.ErrShape, len(p.Intercepts), len(p.Labels), machines)
	case len(p.ProbA) != len(p.ProbB) || len(p.ProbA) > 0 && len(p.ProbA) != pairsOf(len(p.Labels)):
		return fmt.Errorf("%w: %d of ProbA and %d of ProbB for %d pairs of classes", marginal.ErrShape, len(p.ProbA), len(p.ProbB), pairsOf(len(p.Labels)))
	case !array.Finite(p.Intercepts...) || !array.Finite(p.ProbA...) || !array.Finite(p.ProbB...):
		return fmt.Errorf("%w: one of Intercepts, ProbA and ProbB", marginal.ErrNotFinite)
	}
	for i, row := range p.Coefficients {
		if len(row) != n {
			return fmt.Errorf("%w: row %d has %d Coefficients for %d support vectors", marginal.ErrShape, i, len(row), n)
		}
		if !array.Finite(row...) {
			return fmt.Errorf("%w: one of row %d of Coefficients", marginal.ErrNotFinite, i)
		}
	}
	return nil
}

func checkVectors(x marginal.Input) error {
	switch x.(type) {
	case nil, marginal.Dense, marginal.Sparse:
	default:
		return fmt.Errorf("%w: they are a %T, want marginal.Dense or marginal.Sparse", marginal.ErrUnsupported, x)
	}
	if err := marginal.Validate(x); err != nil {
		return err
	}
	if rows, _ := (gram.Func{}).Rows(x); rows.Dim() == 0 {
		return fmt.Errorf("%w: Dim is 0", marginal.ErrShape)
	}
	return nil
}

func (p Parameters) checkClasses(vectors int) error {
	sum := 0
	for _, count := range p.Counts {
		sum += min(count, vectors+1)
	}
	switch k := len(p.Labels); {
	case k > maxClasses:
		return errClasses(k)
	case p.OneClass:
		return fmt.Errorf("%w: a OneClass machine takes no Labels", marginal.ErrSetting)
	case len(p.Counts) != k || sum != vectors || slices.Min(p.Counts) < 0:
		return fmt.Errorf("%w: the counts %v do not divide %d support vectors among %d classes", marginal.ErrShape, p.Counts, vectors, k)
	}
	return marginal.Classes{Labels: p.Labels}.Validate()
}

func errClasses(k int) error {
	return fmt.Errorf("%w: %d classes, and the limit is %d", marginal.ErrTooLarge, k, maxClasses)
}

// Package linear learns models that score a row x as w·x + b: linear support vector
// machines, logistic and softmax regression, the averaged perceptron, ridge regression,
// the lasso and linear support vector regression.
//
// Choose it over package svm for many rows or many sparse features, or to keep
// prediction to one dot product a label. Rows need no scaling or centring for the solvers
// to converge, though the penalty still favours features with large values. The intercept
// is never penalised.
//
// [LIBLINEAR] reads and writes that program's model files, and [Parameters] builds a
// model from weights and intercepts, such as scikit-learn's.
//
// # Convergence
//
// A nil error means that a duality gap, computed in float64, proves the objective to be within the
// tolerance of its minimum. [Model.Gap] reports it. Otherwise the model comes with
// [marginal.ErrNotConverged].
//
// A fast method runs first, in float32: preconditioned L-BFGS (Nocedal, 1980) for most problems,
// dual coordinate descent (Hsieh and others, 2008) for many features, and under [L1] a proximal Newton
// method (Lee, Sun and Saunders, 2014) or OWL-QN (Andrew and Gao, 2007) on a working set of features.
// If its gap is too large, an interior-point method (Mehrotra, 1992) solves the problem in float64.
//
// # Cost
//
// A pass takes time in proportion to the stored values times the labels. A model holds
// four bytes for each feature and label. Training copies the rows only to drop those of
// weight 0 or features that never occur, to shift features that are far from zero, to
// make dense what is more than a sixth full, to take a working set under [L1], or to transpose wide rows. Hessians and
// factors are kept only within [marginal.WithMemory]. More than 2²⁸ features, or 2³⁰ features times
// labels, are [marginal.ErrTooLarge].
package linear

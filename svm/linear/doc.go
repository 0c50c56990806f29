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
// # Solvers
//
// Most problems go to L-BFGS (Nocedal, 1980), or OWL-QN (Andrew and Gao, 2007) on a
// growing selection of the features under [L1]. A step is one pass over the rows. For up
// to 2,048 features it is preconditioned by a Hessian estimated from a sample of the rows,
// so tens of passes are usual. Losses with corners are solved exactly through a sequence of
// smooth ones, by the method of multipliers (Rockafellar, 1976).
//
// Coordinate descent goes first where it is likely to be quicker, and hands over if it is
// not: on the dual (Hsieh and others, 2008; Keerthi and others, 2008) for hinge and
// regression losses on many features, and on the weights (Yuan, Ho and Lin, 2012) for
// smooth losses under [L1]. If there are up to 4,096 rows, and no more than features,
// the dual is finished by Newton's method on the rows' products, whatever their scales.
//
// Rows with values that dwarf the rest of their feature are let in only as they prove to have a loss.
// Problems of up to 2,048 weights meet heavy tails and doubtful plateaus with an interior-point method
// in float64 (Mehrotra, 1992).
//
// Training ends when the duality gap is within the tolerance. On badly conditioned rows
// the gap stays far above the true error, so it also ends when the last third of the steps,
// and at least ten (fifty without a Hessian), have together gained less than a tenth of the tolerance. Otherwise the
// model comes with [marginal.ErrNotConverged].
//
// # Cost
//
// A pass takes time in proportion to the stored values times the labels. A model holds
// four bytes for each feature and label. Training copies the rows only to drop those of
// weight 0 or features that never occur, to shift features that are far from zero, to
// make dense what is more than a sixth full, to leave out outliers, or to take them by feature under [L1]. Hessians and
// products are kept only within [marginal.WithMemory]. More than 2²⁸ features, or 2³⁰ features times
// labels, are [marginal.ErrTooLarge].
package linear

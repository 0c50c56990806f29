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
// smooth ones, by the method of multipliers (Rockafellar, 1976). Hinge and regression
// losses on many features go to dual coordinate descent (Hsieh and others, 2008) first.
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
// weight 0 or features that never occur, to shift features that are far from zero, or to
// make dense what is more than a sixth full. More than 2²⁸ features, or 2³⁰ features times
// labels, are [marginal.ErrTooLarge].
package linear

// Package svm holds kernel machines: support vector classification, regression and
// novelty detection, kernel logistic regression and the kernel perceptron.
//
// A [Classifier] with the default RBF kernel is a strong first choice for up to
// about 100,000 rows of comparably scaled features. Tune its C and its kernel's
// width with package cv: all these machines share distances and kernel values across
// a whole search. For more rows, or for very many sparse features, choose package
// svm/linear. [Logistic] gives probabilities directly, but keeps every row; a
// [Perceptron] has no C to tune.
//
// [LIBSVM] reads and writes that program's model files, and [Parameters] builds a
// model from support vectors and coefficients, such as scikit-learn's.
//
// # Cost
//
// Training takes about rows × support vectors kernel values, and predicting one
// value for each support vector. Kernel rows are cached up to the cap of
// [marginal.WithMemory]; the model is the same under any cap and at any number of
// workers.
//
// # Papers
//
//   - Cortes and Vapnik, "Support-vector networks", 1995.
//   - Schölkopf, Platt, Shawe-Taylor, Smola and Williamson, "Estimating the support
//     of a high-dimensional distribution", 2001.
//   - Wu, Lin and Weng, "Probability estimates for multi-class classification by
//     pairwise coupling", 2004.
//   - Fan, Chen and Lin, "Working set selection using second order information for
//     training support vector machines", 2005.
//   - Wen, Shi, Li, He and Chen, "ThunderSVM: a fast SVM library on GPUs and CPUs", 2018.
package svm

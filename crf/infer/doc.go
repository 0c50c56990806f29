// Package infer finds the best labellings and the marginals of a pairwise
// graphical model, given its scores. Package crf learns such scores; use this
// package alone when they come from elsewhere, such as a network or a hidden
// Markov model.
//
// A [Problem] joins a [Graph], a score for each node and label, and [Tables] of
// scores for the pairs of labels on edges. A [Solver] answers it, by a method
// that the graph's shape picks:
//
//	chain            Viterbi, scaled forward-backward    exact
//	tree or forest   max-product, sum-product            exact
//	loopy, small     enumeration                         exact
//	loopy, large     tree-reweighted message passing     gives a bound
//
// Each result has a [Status] that says whether it is exact and whether it
// converged. Running out of iterations is not an error, so look at it.
//
// With L labels, a chain, a forest or one iteration on a loopy graph takes time
// in edges·L², and memory in (nodes + edges)·L beside the tables. Under a [Distance],
// such as Potts, a table is one weight and the time is in edges·L. Arithmetic is
// in float32, so a probability is off by up to about 1e-6 times the size of the
// scores. No range of scores and no length of chain makes it underflow.
//
// # Papers
//
//   - Rabiner (1989), A tutorial on hidden Markov models and selected
//     applications in speech recognition.
//   - Kolmogorov (2006), Convergent tree-reweighted message passing for energy
//     minimization.
//   - Felzenszwalb and Huttenlocher (2006), Efficient belief propagation for early
//     vision.
//   - Wainwright, Jaakkola and Willsky (2005), A new class of upper bounds on
//     the log partition function.
//   - Meltzer, Globerson and Weiss (2009), Convergent message passing
//     algorithms: a unifying view.
package infer

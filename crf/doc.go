// Package crf labels the nodes of sequences, trees, grids and other graphs together,
// and gives rows sets of tags that go together. Choose it over a classifier when a
// label says something about its neighbours.
//
// A labelling's score is a sum over the nodes and edges. Three parts vary independently:
//
//   - A [Potential] turns features into scores: [Linear], [Neural], [Kernel] or your own.
//   - [Inference] finds the best labelling and the marginals, through package infer.
//     It is exact on chains, forests and small graphs.
//   - A learner fits the potential: [LogLoss] for a conditional random field, [Hinge]
//     for a structured SVM, or [Perceptron]. Each is a [marginal.Trainer], and returns
//     a [Model].
//
// # Data
//
// The input is [Graphs], in which a row is a node, and the target is
// [marginal.Classes]. A node of weight 0 is unlabelled; the other nodes of a graph
// must have one weight, which is the graph's. [CoNLL] and [ReadCRFsuite] read sequences,
// and [ReadCRFsuiteModel] reads a model that CRFsuite trained.
//
// For text, [Window] and [Spelling] make the features. The model keeps them, so [Model.Sentence]
// takes plain words. [Model.FeatureWeights] and [Model.TransitionWeights] show what it learnt.
//
// With [marginal.Tags] as the target, the input is plain rows. Each becomes a fully
// connected graph over the tags, in which an unjudged tag is unlabelled.
//
// # Potentials of your own
//
// To train a network elsewhere, pass its scores as [Tables] to [LogLoss.Gradient] or
// [Hinge.Gradient]. To have it trained here, implement [Potential]. Only that needs
// [Problem], [Function], [Pass], [Scorer], [LinearFunction], [Optimizer] and [Objective].
//
// # Cost
//
// With L labels, a pass of linear potentials over chains or forests takes time in
// values·L + edges·L², where values counts the features that are not zero. Each
// feature of an edge costs L². On graphs with loops, each iteration of inference costs
// edges·L² again. Under a [Linear.Distance], an edge costs L in place of L², and each of
// its features 1. L-BFGS keeps about 25 vectors of weights.
//
// Training or inference whose scores and messages would pass the cap of
// [marginal.WithMemory] is refused with [marginal.ErrTooLarge].
//
// # Papers
//
//   - Besag, Statistical analysis of non-lattice data, 1975.
//   - Collins, Discriminative training methods for hidden Markov models, 2002.
//   - Franc and Sonnenburg, Optimized cutting plane algorithm for support vector
//     machines, 2008.
//   - Garber and Meshi, Linear-memory and decomposition-invariant linearly convergent
//     conditional gradient algorithm for structured polytopes, 2016.
//   - Ghamrawi and McCallum, Collective multi-label classification, 2005.
//   - Joachims, Finley and Yu, Cutting-plane training of structural SVMs, 2009.
//   - Kiwiel, An aggregate subgradient method for nonsmooth convex minimization, 1983.
//   - Lacoste-Julien, Jaggi, Schmidt and Pletscher, Block-coordinate Frank-Wolfe
//     optimization for structural SVMs, 2013.
//   - Lafferty, McCallum and Pereira, Conditional random fields, 2001.
//   - Lafferty, Zhu and Liu, Kernel conditional random fields, 2004.
//   - Osokin et al., Minding the gaps for block Frank-Wolfe optimization of structured
//     SVMs, 2016.
//   - Taskar, Guestrin and Koller, Max-margin Markov networks, 2003.
//   - Tsochantaridis, Joachims, Hofmann and Altun, Large margin methods for structured
//     and interdependent output variables, 2005.
//   - Wainwright, Estimating the "wrong" graphical model, 2006.
package crf

// The files of this package go by job, and share a prefix within each:
//
//	graphs*, tables       the input, and the scores of a batch of graphs
//	potential*            features to scores; the weights are in internal/linear, internal/expansion and internal/neural
//	training*             what all learners share: the data, the losses of a batch, online steps
//	logloss*, hinge*,
//	perceptron            the learners and their solvers
//	multilabel            tags as a graph, around any potential
//	model*, predict*      the trained model, and inference under it
//	memory                what training and inference need, against the cap
//	read*                 files; the parsers are in internal/conll and internal/crfsuite

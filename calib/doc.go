// Package calib turns the scores of any learner into probabilities or into decisions on
// tags, and fuses learners that each see one descriptor of the same items.
//
//   - [Platt] fits a sigmoid to each label's scores. Choose it first: it has two
//     parameters, so it needs few positives.
//   - [Isotonic] fits any rising curve. Choose it if every label has hundreds of
//     positives and the sigmoid's reliability diagram is bent.
//   - [Fusion] calibrates a learner on each of [marginal.Views] and combines their
//     probabilities, with learnt, equal or given weights. A row may lack views.
//   - [Thresholds] learns which tags to give, for the best micro-F1. [BestK] gives each
//     row a fixed number. Both keep the learner's scores and probabilities.
//   - [FitSigmoid], [FitIsotonic] and [ShiftPrior] work on plain numbers.
//   - [Parameters] wraps a predictor in sigmoids that were fitted elsewhere.
//
// The calibrators take classes or tags, and any input that their learners take.
// Curves and weights are learnt from scores of held-out rows, in inner folds that
// never split a group or a graph. The learner is then fitted to all the rows.
//
// The scores of a [Model] are log-odds, so they still rank where probabilities
// round to 0 or 1. Every fitted curve rises strictly: a tag, or one of two classes, is
// ranked as its learner ranks it, except that two scores tie if the rise between them
// is lost in rounding. With more classes, each has a curve against the
// rest, and a row's probabilities are divided by their sum.
//
// Training costs a fit for each inner fold and one more. The fits go to
// [marginal.RunJobs] together, so a learner shares work among them, and among all
// the folds and candidates of a search. Predicting adds a few exponentials a score.
//
// # References
//
//   - Platt, Probabilistic outputs for support vector machines, 1999.
//   - Lin, Lin and Weng, A note on Platt's probabilistic outputs for support vector machines, 2007.
//   - Zadrozny and Elkan, Transforming classifier scores into accurate multiclass probability estimates, 2002.
//   - Saerens, Latinne and Decaestecker, Adjusting the outputs of a classifier to new a priori probabilities, 2002.
//   - Heskes, Selecting weighting factors in logarithmic opinion pools, 1998.
//   - Snoek, Worring and Smeulders, Early versus late fusion in semantic video analysis, 2005.
//   - Lipton, Elkan and Narayanaswamy, Optimal thresholding of classifiers to maximize F1 measure, 2014.
package calib

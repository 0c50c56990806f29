// Package marginal defines what its learners, indexes and tools have in common:
// the data they take, the two interfaces they implement, and how they are saved.
//
// A [Trainer] is a struct of settings whose zero value works. It turns a [Dataset]
// into a [Predictor], which turns an [Input] into a [Prediction]. Beside Train, each
// trainer has a Fit method that returns its concrete model. Models are immutable,
// safe for concurrent use, and copy what they keep of the caller's slices.
//
// # Packages
//
//   - [github.com/marginal/marginal/knn] finds the nearest rows exactly, and
//     [github.com/marginal/marginal/lsh] faster, at a recall that you name.
//   - [github.com/marginal/marginal/svm/linear] learns from sparse rows or very
//     many, and [github.com/marginal/marginal/svm] from up to about 100,000, with
//     a [github.com/marginal/marginal/kernel].
//   - [github.com/marginal/marginal/crf] labels sequences, trees and grids, and
//     [github.com/marginal/marginal/crf/foe] restores images.
//   - [github.com/marginal/marginal/cv] tunes any learner on a measure of
//     [github.com/marginal/marginal/metrics], and
//     [github.com/marginal/marginal/calib] gives it probabilities.
//   - [github.com/marginal/marginal/dataset] reads files, and
//     [github.com/marginal/marginal/feature] prepares rows.
//
// # Data
//
// Rows are [Dense], [Sparse], several [Views] of the same items, or any other
// [Input] that a learner knows. Their targets are [Classes] (one a row), [Tags]
// (many a row, each positive, negative or not judged) or real [Values].
//
// # Resources
//
// Long calls stop within about 100 ms of their context's cancellation and leave no
// goroutine behind. The context also carries the caps set by [WithWorkers] and
// [WithMemory], which nested calls share, and the callback set by [WithProgress].
// The same seed gives the same bits on one kind of CPU at any number of workers.
//
// # Errors
//
// Bad data and bad settings give an error that names the culprit and wraps a
// sentinel such as [ErrShape], before anything is changed.
//
// # Storage
//
// [Save] and [Load] keep any model or index, with all that it nests, in one
// checksummed file. [Open] maps a large index instead of reading it.
//
// # Writing a learner
//
// Most programs need nothing below. A learner checks its data with [Dataset.Validate]
// and [Validate], builds its answer with [DecideClasses], [DecideTags] or [DecideValues],
// and reports progress through [StartTask]. Its model can be saved through [Storable],
// [Register] and the Put and Get functions. As a [Sharer], it runs the [Job] values of a
// search faster together than apart. [github.com/marginal/marginal/learntest] tests all of this.
package marginal

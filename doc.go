// Package marginal holds what the module's learners and indexes share: the data that
// they take, the interfaces that they implement, and the file that they are saved in.
//
//	data := marginal.Dataset{
//		X: marginal.Dense{Dim: 2, Data: []float32{0, 1, 1, 0}},
//		Y: marginal.NewClasses([]string{"cat", "dog"}),
//	}
//	model, err := svm.Classifier{}.Fit(ctx, data)
//	p, err := model.Predict(ctx, rows)
//	err = marginal.SaveFile("model.mrgl", model)
//
// # What a program needs
//
//   - A [Dataset] pairs rows with their targets.
//   - Rows are [Dense] or [Sparse], a [Mixed] table, or several [Views] of the same items.
//   - Targets are [Classes] (one a row), [Tags] (any number a row) or real [Values].
//   - A [Trainer] is a struct of settings whose zero value works. Its Fit method returns
//     the concrete model, and Train returns the same as a [Predictor].
//   - A [Prediction] holds the scores, probabilities and decisions for some rows.
//   - [Join] makes one model of several that know different labels.
//   - [SaveFile] and [Load] keep any model or index, with all that it nests, in one
//     checksummed file. [Open] maps a large index instead of reading it.
//
// Models are immutable, safe for concurrent use, and copy what they keep of the caller's
// slices. Bad data and bad settings give an error that names the cause and wraps a
// sentinel such as [ErrShape], before anything is changed.
//
// Long calls stop within about 100 ms of their context's cancellation and leave no
// goroutine behind, except that a write to an index may start a merge. The context also
// carries the caps set by [WithWorkers] and [WithMemory], which nested calls share, and
// the callback set by [WithProgress].
// The same seed gives the same bits on one kind of CPU at any number of workers.
//
// # Packages
//
//   - [github.com/marginal/marginal/knn] finds the nearest rows exactly, and
//     [github.com/marginal/marginal/lsh] faster, at a recall that you name.
//     [github.com/marginal/marginal/collection] keeps such an index in a durable
//     directory, with keys and attributes.
//   - [github.com/marginal/marginal/svm/linear] learns from sparse rows or very
//     many, and [github.com/marginal/marginal/svm] from up to about 100,000, with
//     a [github.com/marginal/marginal/kernel].
//   - [github.com/marginal/marginal/crf] labels sequences, trees and grids, and
//     [github.com/marginal/marginal/crf/foe] restores images.
//   - [github.com/marginal/marginal/cv] tunes any learner on a measure of
//     [github.com/marginal/marginal/metrics], and
//     [github.com/marginal/marginal/calib] gives it probabilities.
//   - [github.com/marginal/marginal/dataset] reads files,
//     [github.com/marginal/marginal/vision] describes images, and
//     [github.com/marginal/marginal/feature] prepares rows.
//
// # What the author of a learner needs
//
// The other names are for writing a [Trainer], or a [Step] and its [Transformer], that
// works with cross-validation, pipelines and storage.
//
//   - Check data with [Dataset.Validate] and [Validate]. [Nodes] gives the rows of a
//     [Structured] input, and [LabelsOf] the labels of a [Target].
//   - Build a prediction with [DecideClasses], [DecideTags] or [DecideValues].
//   - Report progress with [StartTask], and split the cap on memory with [ShareMemory].
//   - To be saved, implement [Storable] with [Put] and its variants, and [Register] a
//     decoder that uses [Get] and its variants.
//   - Optionally, be a [RowScorer] to score one row without allocating, or a
//     [WarmTrainer] to start from an earlier model.
//   - To share work between the fits of a cross-validation, be a [Sharer]. Each fit is a
//     [Job]: [RunJobs] runs them, and [Batches] and [ByFold] group them. A [Divider] and
//     [Divide] spread a batch over machines.
//   - Test all of this with [github.com/marginal/marginal/learntest].
package marginal

// Package learntest checks that a [marginal.Trainer] keeps the contract on which
// cross-validation, pipelines and storage rely. Every trainer of this module runs
// it, and so can yours:
//
//	func TestConformance(t *testing.T) {
//		learntest.Run(t, lda.Trainer{}, learntest.Config{Classes: true, Dense: true})
//	}
//
// The [Config] declares what the trainer takes. Each check then runs on every
// pair of a declared target and a declared input:
//
//	learns          9 in 10 held-out decisions are right, or R² is at least 0.8
//	bad-training    empty, ragged, non-finite and mismatched data give the right sentinel,
//	                as do tags without negatives ([marginal.Dataset.ValidateTags]) unless it learns from those
//	bad-rows        so do such rows at prediction
//	unsupported     what is not declared gives [marginal.ErrUnsupported]
//	ownership       the caller's slices are neither written nor kept, nor a model's given away
//	repeatable      one worker and several give the same bits
//	single-rows     a row scores the same alone and in a batch; no rows give no scores
//	concurrent      so do training and prediction from several goroutines
//	labels          ints and strings come back as given, in the order given
//	row-order       the order of the training rows does not matter
//	absent-class    a class without training rows keeps its column and is never chosen
//	unjudged        an unjudged tag counts as neither positive nor negative
//	weights         weight 3 is three copies, and weight 0 none
//	sparse          sparse rows are their dense equals
//	wide            sparse rows with a Dim of 2·10⁹ take little memory, or give [marginal.ErrTooLarge]
//	decisions       decisions are the best scores, and probabilities rank as scores do
//	cancellation    a cancelled call gives the context's error, never half a result
//	storage         a loaded model predicts the same bits
//	row-scorer      a [marginal.RowScorer] agrees with Predict and does not allocate
//	                (the race detector makes pools allocate, so there only the first is checked)
//	warm-start      a [marginal.WarmTrainer] reaches the model that Train does
//	sharing         a [marginal.Sharer] equals independent jobs and reads no held-out target
//
// A panic fails any check, and so does a goroutine left behind.
//
// The problems have about 100 training rows of 8 features between 0 and 1.3, in
// four clusters that differ in place and in angle and are linearly separable.
// The suite trains about 40 models for each pair; Classes make two targets, of
// two classes and of four. Run it under the race detector too.
package learntest

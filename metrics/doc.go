// Package metrics measures rankings, decisions, probabilities, regressions and images.
//
// The measures come in four forms.
//
//   - On one list of scores: [AP], [AUC], [PrecisionAt], [RecallAt], [NDCG],
//     [PRCurve], [ROCCurve] and [ReliabilityCurve]. Equal scores form one group,
//     so the order of the rows never matters.
//   - On targets and a prediction: [MAP], [MeanAUC], [Accuracy], [F1], [MicroF1],
//     [Confusion], [LogLoss], [Brier], [CalibrationError], [Reliability], [MSE], [R2]
//     and, on sequences, [Chunks].
//   - On the results of a search: the methods of [Query], which follow trec_eval
//     and allow incomplete judgements, and [SearchRecall]. A [Shortlist] collects each
//     label's best results from a stream of predictions.
//   - On two images: [PSNR] and [SSIM], or [PlanePSNR] and [PlaneSSIM] for float pixels.
//
// Weights may be nil. A row of weight 3 counts as three copies of it. Unjudged
// marks take no part. NaN and lengths that differ are errors.
//
// Truth and prediction are matched by label, not by column, so a test set need
// not have the labels of the training set. A label that only the model has is
// negative in every row. A label that only the truth has is never decided, has
// probability 0 and scores the same in every row, so its AP is that of chance.
// Having no label in common is an error.
//
// # Cost
//
// The measures of one list take O(n) time on n evenly spread scores, and O(n log n)
// at worst. AP and AUC sort only the positives, and the measures at a cutoff only the
// rows that reach it. Those of a prediction take time linear in its scores, likewise.
//
// # References
//
//   - Järvelin and Kekäläinen, Cumulated gain-based evaluation of IR techniques, 2002.
//   - Buckley and Voorhees, Retrieval evaluation with incomplete information, 2004.
//   - Wang, Bovik, Sheikh and Simoncelli, Image quality assessment: from error visibility to structural similarity, 2004.
//   - Yilmaz and Aslam, Estimating average precision with incomplete and imperfect judgments, 2006.
//   - Yilmaz, Kanoulas and Aslam, A simple and efficient sampling method for estimating AP and NDCG, 2008.
//   - McSherry and Najork, Computing information retrieval performance measures efficiently in the presence of tied scores, 2008.
package metrics

// Package lsh finds near rows approximately, at a recall that the caller names.
//
// Start with [Cells], an inverted file with quantised residuals, which is the fastest on
// all the data that we have measured:
//
//	index, err := lsh.Cells{Recall: 0.95}.Build(ctx, vectors, ids)
//	hits, err := index.Search(ctx, query, 10)
//
// [Hamming] and [Tables] are the two classical designs of locality-sensitive hashing, over
// the hash functions of a [Family]. All three give an [Index] with every method of a
// [knn.Index], and all are a [knn.Builder], so the classifier of package knn works over them.
// Only the choice of candidates is approximate: each distance that is returned is exact.
//
// [Binary] is for codes that the caller brings, such as perceptual hashes, and is exact.
//
// # Recall
//
// Recall is the mean share of a query's true k nearest rows that a search returns.
// Each query decides for itself when to stop, by comparing its hits so far with what the
// remaining cells, Hamming shells or buckets could still hold. So an easy query is quick,
// and one that is unlike the rows, or under a filter or [knn.Distinct], goes further.
// A hopeless one ends in an exact search. [knn.Recall] sets the recall of one search.
//
// Rows are indexed in segments. When one is built, the stopping rule is calibrated on a few
// thousand probes of every difficulty, and the hardest kind sets it. Ordinary queries
// therefore get more than the recall asked for. A search by radius finds every copy of the query.
//
// A segment that is small or without structure is searched exactly, where that is as fast.
// [Index.Tuning] tells what was chosen, and [Index.MeasureRecall] measures any queries.
//
// # Cost
//
// An index keeps the rows, to measure candidates; what [knn.Exact] would, for hopeless
// queries; and its own codes. One that [marginal.Open] has mapped needs only its own codes
// in memory. Building takes several times as long as for [knn.Exact], so it pays from some
// tens of thousands of rows, and most where queries come one at a time.
//
// # References
//
//   - J. Gao and C. Long, "RaBitQ: quantizing high-dimensional vectors with a
//     theoretical error bound for approximate nearest neighbor search", 2024.
//   - M. Charikar, "Similarity estimation techniques from rounding algorithms", 2002.
//   - Y. Gong and S. Lazebnik, "Iterative quantization: a Procrustean approach to
//     learning binary codes", 2011.
//   - Q. Lv, W. Josephson, Z. Wang, M. Charikar and K. Li, "Multi-probe LSH", 2007.
package lsh

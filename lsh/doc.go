// Package lsh finds near rows by hashing, at a recall that the caller names.
//
// Start with [Cells], which is the fastest on all the data that we have measured:
//
//	index, err := lsh.Cells{Recall: 0.95}.Build(ctx, vectors, ids)
//	hits, err := index.Search(ctx, query, 10)
//
// [Hamming] and [Tables] are the two classical designs, over the hash functions of a
// [Family]. All three give an [Index] with every method of a [knn.Index], and all are
// a [knn.Builder], so the classifier of package knn works over them. Only the choice
// of candidates is approximate: each distance that is returned is exact.
//
// [Binary] is for codes that the caller brings, such as perceptual hashes, and is exact.
//
// # Recall
//
// Recall is the mean share of a query's true k nearest rows that a search returns. An
// index searches for about a thousand of its own rows, or for the caller's Queries,
// and picks the least effort at which it is 95% sure to reach the target, for k of 1,
// 10 and 100, and in [Cells] of 1,000 and 10,000. Other k get more than their share. A
// filter, [knn.Distinct] or a radius make a search go on until it has seen enough rows
// that count. A search by radius finds every copy of the query.
//
// A row searches without its copies, as an unseen query would have none.
// The promise holds for queries like those of the sample. If yours differ from the
// rows, as text embeddings do from those of images, pass some as Queries.
//
// Rows are indexed in segments, and each is tuned when it is built. A segment that
// hashing would not speed up, being small or without structure, is searched exactly.
// [Index.Tuning] tells what was chosen, and [Index.MeasureRecall] measures again.
//
// # Cost
//
// An index keeps the rows, to measure candidates, and its codes. One that
// [marginal.Open] has mapped needs only the codes in memory. Building takes several
// times as long as for [knn.Exact], so it pays from some tens of thousands of rows,
// and most where queries come one at a time.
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

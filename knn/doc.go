// Package knn finds the nearest rows to a query, exactly, and classifies by them.
//
// [Exact] builds an [Index] for top-k and radius search under four metrics. It is
// fit for a live service: rows carry the caller's IDs, and can be replaced and
// deleted while others search. They can be kept as float16 or int8 ([Precision]).
// [Classifier] and [Regressor] learn from the neighbours that any [Searcher] finds.
//
// Where a few missed hits are a fair price for speed, package lsh has indexes with
// the same methods.
//
// # Methods
//
// The index picks its method from the rows, and all methods give the same hits:
//
//   - Few dimensions: a k-d tree.
//   - Rows that form clusters or fill few of their dimensions: k-means cells, most
//     of which the triangle inequality rules out.
//   - Otherwise a scan. Cells and scans read int8 codes, along the leading principal
//     axes where those hold most of the variance. A row's code and its rounding error
//     give a true lower bound, and only rows whose bound is good enough are measured.
//   - Up to a few hundred rows, or a filter that allows few: each is compared.
//   - Sparse rows: an inverted file, with bounds of the same kind.
//
// Distances are computed in float64 from the rows as stored, so they stay right for
// data far from the origin.
//
// # Cost
//
// A search takes time linear in the number of rows at worst, and allocates only its
// result. Building takes about as long as two thousand searches, and less for
// small sets. An index holds at most 1.4 times its rows' bytes plus 64 bytes a row.
//
// # References
//
//   - J. H. Friedman, J. L. Bentley and R. A. Finkel, "An algorithm for finding best
//     matches in logarithmic expected time", 1977.
//   - J. L. Bentley and J. B. Saxe, "Decomposable searching problems I:
//     static-to-dynamic transformation", 1980.
//   - R. Weber, H.-J. Schek and S. Blott, "A quantitative analysis and performance
//     study for similarity-search methods in high-dimensional spaces", 1998.
package knn

// Package linfit minimises the objectives of package svm/linear, and proves that it has.
//
// A [Problem] is a penalty on the weights plus a convex loss on the rows of a [Design].
// [Solve] treats every one in three stages:
//
//  1. A first-order or quasi-Newton method runs in float32, for a limited time. Its own
//     estimates decide only when to ask for a check. It is dual coordinate ascent for wide rows or
//     a small cost under L2 (dual.go), proximal Newton for a smooth loss of one score under L1
//     (proximal.go), and otherwise L-BFGS (primal.go). A non-smooth loss under L1 skips this stage.
//  2. The check evaluates the model and a feasible dual point in float64 (certificate.go).
//     Their difference, the duality gap, bounds the distance from the minimum.
//  3. If the gap is above the tolerance, a primal-dual interior-point method solves the problem
//     in float64 (interior.go), from a cold start and under the same check. Its linear systems
//     have an unknown for each weight or for each row, whichever is cheaper, and are solved by
//     conjugate gradients where neither factor fits in memory (costs.go).
//
// So a fault in a solver can cost time or end in an error, but cannot pass a wrong model. The one allowance
// beyond the tolerance is for rounding a regression that fits its rows exactly (rounding.go).
// Before stage 3, a feature that is a combination of others but for its rounding to float32 is replaced by
// that combination (dependent.go). The objective and its bound are then both those of the corrected rows.
//
// A point is a model in float64: the weights, and then the intercepts. The multipliers are the dual
// variables, one for each score of each row.
package linfit

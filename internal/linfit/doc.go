// Package linfit minimises the objectives of package svm/linear, and proves that it has.
//
// A [Problem] is a penalty on the weights plus a convex loss on the rows of a [Design].
// [Solve] treats every one in three stages:
//
//  1. A first-order or quasi-Newton method runs in float32, for a limited time. Its own
//     estimates decide only when to ask for a check.
//  2. The check evaluates the model and a feasible dual point in float64 (certificate.go).
//     Their difference, the duality gap, bounds the distance from the minimum.
//  3. If the gap is above the tolerance, a primal-dual interior-point method solves the problem
//     in float64 (interior.go), under the same check. Its linear systems have an unknown for
//     each weight or for each row, whichever is cheaper, and are solved by conjugate gradients
//     where neither factor fits in memory (costs.go).
//
// So a fault in a solver can cost time or end in an error, but cannot pass a wrong model.
package linfit

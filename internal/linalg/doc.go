// Package linalg holds the dense factorisations.
//
//   - [Symmetric] sums outer products, and solves with the Cholesky factor of the result.
//   - [Cholesky32] is that factor in float32, for preconditioners.
//   - [Pivoted] finds a Cholesky factor of low rank from a few columns of a matrix.
//   - [Eigen] finds the eigenvalues and leading eigenvectors of a symmetric matrix.
//   - [Dots] multiplies two matrices.
//
// Gonum's counterparts cannot be cancelled and take several times as long. The results here
// do not depend on the number of workers.
package linalg

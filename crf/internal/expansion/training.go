// Package expansion holds the node scores of crf.Kernel: f(x, y) = Σ α[i][y]·k(xᵢ, x).
//
// By the representer theorem, the best function under a penalty on its norm is such a sum over the
// training nodes. With K their kernel matrix, their scores are Kα and the squared norm is αᵀKα, so
// training needs only products with K. [Training] keeps as many rows of K as memory allows, and computes
// the others a tile at a time. [Trained] keeps the nodes whose coefficients are not zero.
package expansion

import (
	"context"
	"fmt"
	"math"
	"math/bits"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/numbering"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/kernel"
)

// A Training is the kernel matrix K of the training nodes. The coefficients α that its methods take have a
// row of labels for each node.
type Training struct {
	kernel        kernel.Kernel
	matrix        matrix
	nodes, labels int

	scratch scratch            // of SquaredNorm
	packed  packedCoefficients // of Product
}

// NewTraining fits the kernel's defaults to the nodes, and computes as much of K as the cap on memory allows.
func NewTraining(ctx context.Context, k kernel.Kernel, nodes marginal.Dataset, labels int) (*Training, error) {
	k, err := kernel.Resolve(k, nodes)
	if err != nil {
		return nil, fmt.Errorf("crf: %w", err)
	}
	rows, err := gram.Of(k).Rows(nodes.X)
	if err != nil {
		return nil, fmt.Errorf("crf: %w", err)
	}
	f := &Training{kernel: k, matrix: matrix{rows: rows, columns: gram.Of(k).Columns(rows, nil)}, nodes: nodes.Len(), labels: labels}
	return f, f.matrix.keep(ctx)
}

// Definite tells whether the kernel is positive semi-definite on any rows.
func (f *Training) Definite() bool {
	switch k := f.kernel.(type) {
	case kernel.Linear, kernel.RBF, kernel.ChiSquared, kernel.Intersection:
		return true
	case kernel.Polynomial:
		return k.Gamma >= 0 && k.Offset >= 0
	}
	return false
}

// Resume gives the coefficients of each earlier support node to a node with its features.
func (f *Training) Resume(alpha []float32, e *Trained) {
	if e.Labels == f.labels && e.f.Equal(gram.Of(f.kernel)) {
		waiting := map[uint64][]int{}
		for i := range e.support.Len() {
			key := fingerprint(e.support, i)
			waiting[key] = append(waiting[key], i)
		}
		for i := range f.nodes {
			if key := fingerprint(f.matrix.rows.Support([]int{i}), 0); len(waiting[key]) > 0 {
				copy(alpha[i*f.labels:][:f.labels], e.Coefficients[waiting[key][0]*f.labels:])
				waiting[key] = waiting[key][1:]
			}
		}
	}
}

// fingerprint hashes the non-zero features of row i. A collision only spoils a start.
func fingerprint(x marginal.Input, i int) (hash uint64) {
	var row numbering.Row
	new(numbering.Columns).Read(&row, x, i)
	for j, v := range row.Values {
		if v != 0 {
			hash = (bits.RotateLeft64(hash, 29) ^ uint64(row.Numbers[j])<<32 ^ uint64(math.Float32bits(v))) * 0x9e3779b97f4a7c15
		}
	}
	return hash
}

// Product sets dst to K·alpha, summed in float64 if precise is set.
func (f *Training) Product(ctx context.Context, dst, alpha []float32, precise bool) error {
	if precise {
		return f.matrix.preciseProduct(ctx, dst, alpha, f.labels)
	}
	clear(dst)
	f.packed.set(alpha, f.labels)
	return f.matrix.addProduct(ctx, dst, f.labels, 0, f.packed)
}

// SquaredNorm returns Σ k(xᵢ, xⱼ)·dᵢ·dⱼ over the nodes from first up to last.
func (f *Training) SquaredNorm(first, last int, d []float32) (sum float64) {
	for a, v := range d {
		if v == 0 {
			continue
		}
		row, _, err := f.matrix.tile(&f.scratch, first+a/f.labels, first+a/f.labels+1, first, last)
		if err != nil {
			return 0 // The step that follows meets the same values, and reports it.
		}
		y, dot := a%f.labels, 0.0
		for j, k := range row[:last-first] {
			dot += float64(k) * float64(d[j*f.labels+y])
		}
		sum += float64(v) * dot
	}
	return max(sum, 0)
}

// Finish returns the sum over the nodes that have a coefficient.
func (f *Training) Finish(alpha []float32) (*Trained, error) {
	support := []int{}
	var coefficients []float32
	for i := range f.nodes {
		if row := alpha[i*f.labels:][:f.labels]; simd.MaxAbs(row) != 0 {
			support, coefficients = append(support, i), append(coefficients, row...)
		}
	}
	return newTrained(f.kernel, f.matrix.rows.Support(support), coefficients, f.labels)
}

package linear

import (
	"context"
	"sync"

	"github.com/marginal/marginal/internal/huge"
	"github.com/marginal/marginal/internal/simd"
)

// views holds what only some solvers need of a design. Each is made when first asked
// for, and then shared by all tags and values of C.
type views struct {
	mu       sync.Mutex
	norms    []float32
	columns  matrix
	products []float32
}

// squaredNorms returns the square of each row's length.
func (x *design) squaredNorms() []float32 {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.norms == nil {
		x.norms = make([]float32, x.n)
		for i := range x.norms {
			_, values := x.row(i)
			x.norms[i] = simd.Dot(values, values)
		}
	}
	return x.norms
}

// transposed returns a row for each feature.
func (x *design) transposed(ctx context.Context) (matrix, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.columns == nil {
		columns, err := x.transpose(ctx)
		if err != nil {
			return nil, err
		}
		x.columns = columns
	}
	return x.columns, nil
}

// rowProducts returns the dot product of every row with every other.
func (x *design) rowProducts(ctx context.Context) ([]float32, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.products != nil {
		return x.products, nil
	}
	n := x.n
	products := huge.Make[float32](n * n)
	if err := x.multiplyRows(ctx, products); err != nil {
		return nil, err
	}
	for lo := productStrip; lo < n; lo += productStrip {
		simd.Transpose(products[lo*n:], n, products[lo:], n, lo, min(productStrip, n-lo))
	}
	x.products = products
	return products, nil
}

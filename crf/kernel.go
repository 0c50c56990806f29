package crf

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/kernel"
)

// MaxKernelNodes is the most training nodes that a [Kernel] potential takes.
const MaxKernelNodes = 1 << 16

// Kernel is the [Potential] that scores label y at a node with features x by
//
//	f(x, y) = Σ α[i][y]·k(xᵢ, x) + b[y],
//
// a sum over the training nodes, and penalises the norm of that sum in the kernel's
// space. Edges are scored as by [Linear]. Under [Hinge] this is the dual form of the
// structured SVM (Taskar, Guestrin and Koller, 2003), and under [LogLoss] the kernel CRF
// (Lafferty, Zhu and Liu, 2004). Unless the kernel is positive semi-definite there is no
// minimum, so the [Summary] has a gap only for kernels that are known to be.
//
// The cost is quadratic. With n training nodes, a pass over the data takes up to n² multiply-adds
// for each label, and the kernel matrix 4n² bytes; what [marginal.WithMemory] leaves no
// room for is computed again in each pass. Over [MaxKernelNodes] nodes are
// [marginal.ErrTooLarge]. For more, put [kernel.Nystrom] before a [Linear] potential in a
// feature.Pipeline.
type Kernel struct {
	Kernel kernel.Kernel // nil means kernel.RBF{}
}

// Prepare implements [Potential].
func (k Kernel) Prepare(ctx context.Context, p *Problem) (Function, error) {
	n := p.X.Len()
	if n > MaxKernelNodes {
		return nil, fmt.Errorf("crf: %w: a kernel potential takes %d nodes, not %d; use kernel.Nystrom and a linear one",
			marginal.ErrTooLarge, MaxKernelNodes, n)
	}
	data := marginal.Dataset{X: p.X.Nodes(), Weights: make([]float64, 0, n)}
	for g, weight := range p.Weights {
		for range p.X.size(g) {
			data.Weights = append(data.Weights, weight)
		}
	}
	resolved, err := kernel.Resolve(k.Kernel, data)
	if err != nil {
		return nil, fmt.Errorf("crf: %w", err)
	}
	rows, err := gram.Of(resolved).Rows(data.X)
	if err != nil {
		return nil, fmt.Errorf("crf: %w", err)
	}
	bare := *p
	bare.X.nodes, bare.Earlier = marginal.Sparse{Offsets: make([]int, n+1)}, nil
	earlier, _ := p.Earlier.(*expansion)
	if earlier != nil {
		bare.Earlier = earlier.rest
	}
	rest, err := Linear{}.Prepare(ctx, &bare)
	if err != nil {
		return nil, err
	}
	f := &kernelFunction{
		kernel: resolved, matrix: kernelMatrix{rows: rows, columns: gram.Of(resolved).Columns(rows, nil)},
		bounds: p.X.Bounds(), nodes: n, labels: p.Labels, rest: rest.(LinearFunction), earlier: earlier,
	}
	if err := f.matrix.keep(ctx); err != nil {
		return nil, err
	}
	return f, nil
}

// A kernelFunction is a [LinearFunction] in dual form: its penalty is ‖w‖² = αᵀKα, and Backward adds
// the coefficients of Φᵀd, which a learner multiplies by K where it needs to. Its parameters
// are a coefficient for each node and label, followed by those of rest.
type kernelFunction struct {
	kernel        kernel.Kernel
	matrix        kernelMatrix
	bounds        []int
	nodes, labels int
	rest          LinearFunction // the biases and the edges
	earlier       *expansion

	known   []float32 // if not nil, K times the parameters that Forward gets
	precise bool      // Gram sums in float64

	scratch kernelScratch      // of SquaredNorm
	packed  packedCoefficients // of Gram
}

// definite tells whether the kernel is positive semi-definite on any rows.
func (f *kernelFunction) definite() bool {
	switch k := f.kernel.(type) {
	case kernel.Linear, kernel.RBF, kernel.ChiSquared, kernel.Intersection:
		return true
	case kernel.Polynomial:
		return k.Gamma >= 0 && k.Offset >= 0
	}
	return false
}

func (f *kernelFunction) split(params []float32) (alpha, rest []float32) {
	return params[:f.nodes*f.labels], params[f.nodes*f.labels:]
}

// Start gives the coefficients of each earlier support node to a node with its features.
func (f *kernelFunction) Start() []float32 {
	alpha := make([]float32, f.labels*f.nodes)
	if e := f.earlier; e != nil && e.labels == f.labels && e.f.Equal(gram.Of(f.kernel)) {
		waiting := map[uint64][]int{}
		for i := range e.support.Len() {
			key := fingerprint(e.support, i)
			waiting[key] = append(waiting[key], i)
		}
		for i := range f.nodes {
			if key := fingerprint(f.matrix.rows.Support([]int{i}), 0); len(waiting[key]) > 0 {
				copy(alpha[i*f.labels:][:f.labels], e.coefficients[waiting[key][0]*f.labels:])
				waiting[key] = waiting[key][1:]
			}
		}
	}
	return append(alpha, f.rest.Start()...)
}

// fingerprint hashes the non-zero features of row i. A collision only spoils a start.
func fingerprint(x marginal.Input, i int) (hash uint64) {
	var row sparseRow
	new(columns).read(&row, x, i)
	for j, v := range row.values {
		if v != 0 {
			hash = (bits.RotateLeft64(hash, 29) ^ uint64(row.numbers[j])<<32 ^ uint64(math.Float32bits(v))) * 0x9e3779b97f4a7c15
		}
	}
	return hash
}

func (f *kernelFunction) PerEdge() bool { return f.rest.PerEdge() }

func (f *kernelFunction) NewPass() Pass {
	return &kernelPass{kernelFunction: f, rest: f.rest.NewPass()}
}

func (f *kernelFunction) Gram(ctx context.Context, dst, params []float32) error {
	alpha, rest := f.split(params)
	clear(dst[:len(alpha)])
	copy(dst[len(alpha):], rest)
	if f.precise {
		return f.matrix.preciseProduct(ctx, dst[:len(alpha)], alpha, f.labels)
	}
	f.packed.set(alpha, f.labels)
	return f.matrix.addProduct(ctx, dst[:len(alpha)], f.labels, 0, f.packed)
}

// SquaredNorm adds Σ k(xᵢ, xⱼ)·dᵢ·dⱼ, over the nodes of the graph, to the linear part's.
func (f *kernelFunction) SquaredNorm(graph int, d *Tables) float64 {
	first, last, sum := f.bounds[graph], f.bounds[graph+1], 0.0
	for a, v := range d.Nodes {
		if v == 0 {
			continue
		}
		row, _, err := f.matrix.tile(&f.scratch, first+a/f.labels, first+a/f.labels+1, first, last)
		if err != nil {
			return 0 // The step that follows meets the same values, and reports it.
		}
		y, dot := a%f.labels, 0.0
		for j, k := range row[:last-first] {
			dot += float64(k) * float64(d.Nodes[j*f.labels+y])
		}
		sum += float64(v) * dot
	}
	return max(sum, 0) + f.rest.SquaredNorm(graph, d)
}

// Finish keeps the nodes that have a coefficient.
func (f *kernelFunction) Finish(ctx context.Context, params []float32) (Scorer, error) {
	alpha, others := f.split(params)
	rest, err := f.rest.Finish(ctx, slices.Clone(others))
	if err != nil {
		return nil, err
	}
	support := []int{}
	var coefficients []float32
	for i := range f.nodes {
		if row := alpha[i*f.labels:][:f.labels]; !isZero(row) {
			support, coefficients = append(support, i), append(coefficients, row...)
		}
	}
	return newExpansion(f.kernel, f.matrix.rows.Support(support), coefficients, f.labels, rest)
}

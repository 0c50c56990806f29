package crf

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/crf/internal/expansion"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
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
	Kernel   kernel.Kernel  // nil means kernel.RBF{}
	Distance infer.Distance // as in [Linear]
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
	nodes, err := expansion.NewTraining(ctx, k.Kernel, data, p.Labels)
	if err != nil {
		return nil, err
	}
	bare := *p
	bare.X.nodes, bare.Earlier = marginal.Sparse{Offsets: make([]int, n+1)}, nil
	earlier, _ := p.Earlier.(*kernelScorer)
	if earlier != nil {
		bare.Earlier = earlier.rest
	}
	rest, err := Linear{Distance: k.Distance}.Prepare(ctx, &bare)
	if err != nil {
		return nil, err
	}
	return &kernelFunction{nodes: nodes, size: n * p.Labels, bounds: p.X.Bounds(), rest: rest.(LinearFunction), earlier: earlier}, nil
}

// A kernelFunction is a [LinearFunction] in dual form: its penalty is ‖w‖² = αᵀKα, and Backward adds
// the coefficients of Φᵀd, which a learner multiplies by K where it needs to. Its parameters
// are a coefficient for each node and label, followed by those of rest.
type kernelFunction struct {
	nodes   *expansion.Training
	size    int // of the coefficients
	bounds  []int
	rest    LinearFunction // the biases and the edges
	earlier *kernelScorer

	known   []float32 // if not nil, K times the parameters that Forward gets
	precise bool      // Gram sums in float64
}

func (f *kernelFunction) split(params []float32) (alpha, rest []float32) {
	return params[:f.size], params[f.size:]
}

func (f *kernelFunction) Start() []float32 {
	alpha := make([]float32, f.size)
	if f.earlier != nil {
		f.nodes.Resume(alpha, f.earlier.nodes)
	}
	return append(alpha, f.rest.Start()...)
}

func (f *kernelFunction) PerEdge() bool { return f.rest.PerEdge() }

func (f *kernelFunction) Distance() infer.Distance { return distanceOf(f.rest) }

func (f *kernelFunction) NewPass() Pass {
	return &kernelPass{f, f.nodes.NewPass(), f.rest.NewPass()}
}

// Gram sets dst to K·α, followed by the other parameters as they are.
func (f *kernelFunction) Gram(ctx context.Context, dst, params []float32) error {
	alpha, rest := f.split(params)
	copy(dst[len(alpha):], rest)
	return f.nodes.Product(ctx, dst[:len(alpha)], alpha, f.precise)
}

func (f *kernelFunction) SquaredNorm(graph int, d *Tables) float64 {
	return f.nodes.SquaredNorm(f.bounds[graph], f.bounds[graph+1], d.Nodes) + f.rest.SquaredNorm(graph, d)
}

func (f *kernelFunction) Finish(ctx context.Context, params []float32) (Scorer, error) {
	alpha, others := f.split(params)
	rest, err := f.rest.Finish(ctx, slices.Clone(others))
	if err != nil {
		return nil, err
	}
	nodes, err := f.nodes.Finish(alpha)
	return &kernelScorer{nodes, rest}, err
}

type kernelPass struct {
	f     *kernelFunction
	nodes *expansion.Pass
	rest  Pass
}

func (p *kernelPass) Forward(ctx context.Context, params []float32, graphs []int, scores *Tables) error {
	alpha, rest := p.f.split(params)
	if err := p.rest.Forward(ctx, rest, graphs, scores); err != nil {
		return err
	}
	runs := nodeRuns(scores, p.f.bounds, graphs)
	if p.f.known == nil {
		return p.nodes.Forward(ctx, alpha, runs)
	}
	for first, dst := range runs {
		simd.Axpy(1, p.f.known[first*scores.Labels:][:len(dst)], dst)
	}
	return nil
}

func (p *kernelPass) Backward(ctx context.Context, grad, params []float32, graphs []int, d *Tables) error {
	alpha, rest := p.f.split(grad)
	if err := p.nodes.Backward(ctx, alpha, params == nil, nodeRuns(d, p.f.bounds, graphs)); err != nil {
		return err
	}
	return p.rest.Backward(ctx, rest, nil, graphs, d)
}

// nodeRuns yields the first row and the entries of each run of consecutive nodes in t.
func nodeRuns(t *Tables, bounds, graphs []int) iter.Seq2[int, []float32] {
	return func(yield func(int, []float32) bool) {
		left := t.Nodes
		for lo, hi := range consecutive(graphs) {
			n := (bounds[hi] - bounds[lo]) * t.Labels
			if !yield(bounds[lo], left[:n]) {
				return
			}
			left = left[n:]
		}
	}
}

// An kernelScorer is the [Scorer] of a [Kernel] potential.
type kernelScorer struct {
	nodes *expansion.Trained
	rest  Scorer // the biases and the edges
}

// PerEdge implements [Scorer].
func (e *kernelScorer) PerEdge() bool { return e.rest.PerEdge() }

// Distance implements [Smoother].
func (e *kernelScorer) Distance() infer.Distance { return distanceOf(e.rest) }

// Score implements [Scorer].
func (e *kernelScorer) Score(ctx context.Context, x Graphs, graphs []int, scores *Tables) error {
	if scores.Labels != e.nodes.Labels {
		return fmt.Errorf("crf: %w: tables of %d labels, want %d", marginal.ErrShape, scores.Labels, e.nodes.Labels)
	}
	bare, zeros := x, emptyOffsets.Get().(*[]int)
	defer emptyOffsets.Put(zeros)
	*zeros = array.Resize(*zeros, x.Len()+1)
	bare.nodes = marginal.Sparse{Offsets: *zeros}
	if err := e.rest.Score(ctx, bare, graphs, scores); err != nil {
		return err
	}
	for first, dst := range nodeRuns(scores, x.Bounds(), graphs) {
		if err := e.nodes.AddScores(ctx, dst, x.Nodes(), first); err != nil {
			return err
		}
	}
	return nil
}

// emptyOffsets holds zeros, which make rows without features.
var emptyOffsets = sync.Pool{New: func() any { return new([]int) }}

// StoredType implements [marginal.Storable].
func (*kernelScorer) StoredType() string { return storedPrefix + "Kernel" }

// Encode implements [marginal.Storable].
func (e *kernelScorer) Encode(enc *marginal.Encoder) {
	e.nodes.Put(enc)
	marginal.PutPart(enc, "rest", e.rest)
}

func decodeKernelScorer(d *marginal.Decoder) (*kernelScorer, error) {
	rest := marginal.GetPart[Scorer](d, "rest")
	nodes, err := expansion.Get(d)
	return &kernelScorer{nodes, rest}, err
}

// Package mlp is a small feed-forward network of rectified linear units, for dense
// and sparse rows, with dropout (Srivastava and others, 2014) and back-propagation.
//
// A step of training has two parallel parts. Each [Batch] runs forward and backward on
// its own rows. A [Gradient] then sums over the batches one block of weights at a time,
// so no gradient is held whole, and its bits do not depend on how the rows were divided.
//
// Errors wrap a sentinel and name no package.
package mlp

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

const (
	// MaxWeights is the most weights that a network may have.
	MaxWeights = 1 << 28
	// blockInputs is the number of a layer's inputs whose weights are packed together.
	blockInputs = 64
)

// A Network maps a row to some outputs. It is safe for concurrent use, except while
// a [Gradient] moves it.
type Network struct {
	scaling Scaling
	weights []float32
	layers  []layer
}

// A layer has a row of weights for each input, and a last one of biases.
type layer struct {
	in, out int
	offset  int     // in Network.weights
	blocks  []block // none if the layer reads sparse rows
}

// A block is the weights of consecutive inputs, packed for each direction.
type block struct {
	lo, hi            int
	forward, backward simd.Packed
}

// New returns a network whose layers have the given widths, the last being that of the
// output. The output starts at zero, and the hidden layers as in He and others (2015).
func New(ctx context.Context, scaling Scaling, widths []int, seed, stream uint64) (*Network, error) {
	n, size, err := layOut(scaling, widths, MaxWeights)
	if err != nil {
		return nil, err
	}
	n.weights = make([]float32, size)
	random := rand.New(rand.NewPCG(seed, stream))
	for i, l := range n.layers[:len(widths)-1] {
		energy := float64(l.in) // the squared length of an input, roughly
		if i == 0 {
			energy = max(scaling.energy, 1)
		}
		limit := float32(math.Sqrt(3 / energy))
		if i == 0 && scaling.Sparse() {
			limit /= 8 // A rare feature keeps most of its first weights, which are noise.
		}
		for j := range l.in * l.out {
			if j%(1<<20) == 0 && ctx.Err() != nil {
				return nil, ctx.Err()
			}
			n.weights[l.offset+j] = limit * (2*random.Float32() - 1)
		}
	}
	n.packAll()
	return n, nil
}

// layOut returns a network without weights, and how many it needs, up to limit.
func layOut(scaling Scaling, widths []int, limit int) (n *Network, size int, err error) {
	n = &Network{scaling: scaling}
	in := scaling.Dim()
	for i, out := range widths {
		if out < 1 {
			return nil, 0, fmt.Errorf("%w: a layer has %d units", marginal.ErrSetting, out)
		}
		if out > (limit-size)/(in+1) {
			return nil, 0, fmt.Errorf("%w: %d features and layers of %v units make more than %d weights", marginal.ErrTooLarge, scaling.Dim(), widths, limit)
		}
		l := layer{in: in, out: out, offset: size}
		for lo := 0; lo < in && (i > 0 || !scaling.Sparse()); lo += blockInputs {
			l.blocks = append(l.blocks, block{lo: lo, hi: min(lo+blockInputs, in)})
		}
		n.layers, size, in = append(n.layers, l), size+(in+1)*out, out
	}
	return n, size, nil
}

// With returns a network like n that has the given weights, which it keeps.
func (n *Network) With(weights []float32) *Network {
	c, size, _ := layOut(n.scaling, n.Widths(), MaxWeights) // as it did for n
	c.weights = weights[:size]
	c.packAll()
	return c
}

// Resume makes n compute what an earlier network does on the features that they share.
// The function earlierOf gives a feature's number there, or -1. Resume does nothing if the
// widths differ or no feature is shared.
func (n *Network) Resume(earlier *Network, earlierOf func(feature int) int) {
	shared := false
	for j := 0; j < n.Dim() && !shared; j++ {
		shared = earlierOf(j) >= 0
	}
	if !shared || !slices.Equal(n.Widths(), earlier.Widths()) {
		return
	}
	first, old := &n.layers[0], &earlier.layers[0]
	clear(n.weights)
	copy(n.weights[first.in*first.out:], earlier.weights[old.in*old.out:])
	bias := n.rows(first, first.in, first.in+1)
	for j := range first.in {
		if k := earlierOf(j); k >= 0 && earlier.scaling.scale[k] != 0 {
			n.scaling.scale[j] = earlier.scaling.scale[k]
			copy(n.rows(first, j, j+1), earlier.rows(old, k, k+1))
			simd.Axpy((n.scaling.centre(j)-earlier.scaling.centre(k))*n.scaling.scale[j], n.rows(first, j, j+1), bias)
		}
	}
	n.packAll()
}

// Dim returns the number of features in a row.
func (n *Network) Dim() int { return n.scaling.Dim() }

// Outputs returns the width of the last layer.
func (n *Network) Outputs() int { return n.layers[len(n.layers)-1].out }

// Widths returns the width of each layer.
func (n *Network) Widths() []int {
	widths := make([]int, len(n.layers))
	for i, l := range n.layers {
		widths[i] = l.out
	}
	return widths
}

// Weights returns the weights themselves, which must not be changed.
func (n *Network) Weights() []float32 { return n.weights }

func (n *Network) packAll() {
	for i, l := range n.layers {
		for j := range l.blocks {
			n.pack(i, &l.blocks[j])
		}
	}
}

func (n *Network) pack(layer int, b *block) {
	l := &n.layers[layer]
	w := n.rows(l, b.lo, b.hi)
	b.forward.PackColumns(w, l.out, b.hi-b.lo, l.out)
	if layer > 0 {
		b.backward.PackRows(w, b.hi-b.lo, l.out, l.out)
	}
}

// rows returns the weights of a layer's inputs from lo up to hi.
func (n *Network) rows(l *layer, lo, hi int) []float32 {
	return n.weights[l.offset+lo*l.out : l.offset+hi*l.out]
}

// Encode puts n into fields whose names start with prefix.
func (n *Network) Encode(e *marginal.Encoder, prefix string) {
	marginal.Put(e, prefix+"mean", n.scaling.mean...)
	marginal.Put(e, prefix+"scale", n.scaling.scale...)
	marginal.Put(e, prefix+"widths", n.Widths()...)
	marginal.Put(e, prefix+"weights", n.weights...)
}

// Decode returns the network that Encode put.
func Decode(d *marginal.Decoder, prefix string) (*Network, error) {
	s := Scaling{mean: marginal.GetSlice[float32](d, prefix+"mean"), scale: marginal.GetSlice[float32](d, prefix+"scale")}
	widths, weights := marginal.GetSlice[int](d, prefix+"widths"), marginal.GetSlice[float32](d, prefix+"weights")
	if err := d.Err(); err != nil {
		return nil, err
	}
	n, size, err := layOut(s, widths, min(len(weights), MaxWeights))
	nonFinite := func(x []float32) bool { return simd.FirstNonFinite(x) >= 0 }
	if err != nil || len(widths) == 0 || size != len(weights) || !s.Sparse() && len(s.mean) != len(s.scale) ||
		slices.ContainsFunc([][]float32{s.mean, s.scale, weights}, nonFinite) {
		return nil, fmt.Errorf("%w: the parts of a network do not fit together", marginal.ErrFormat)
	}
	n.weights = weights
	n.packAll()
	return n, nil
}

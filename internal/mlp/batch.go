package mlp

import (
	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A Batch takes some rows through a network, on one goroutine. The zero value is
// ready, and it stops allocating once it has grown.
type Batch struct {
	net     *Network
	dropout *Dropout
	key     uint64
	rows    []int

	sparse  reader // the scaled rows, if the network reads them so
	offsets []int  // of each row in sparse
	// inputs[l] is what layer l reads, and the last is the output.
	inputs []matrix
	// slopes[l] is the gradient at the sums of layer l, and packed[l] its columns.
	slopes []matrix
	packed []simd.Packed
	ones   []float32
}

type matrix struct {
	values        []float32
	width, stride int
}

func (m *matrix) resize(rows, width int) {
	// An odd number of cache lines keeps a column from crowding into a few sets of the cache.
	m.width, m.stride = width, ((width+simd.PanelWidth-1)/simd.PanelWidth|1)*simd.PanelWidth
	m.values = array.Resize(m.values, rows*m.stride)
}

func (m *matrix) row(i int) []float32 { return m.values[i*m.stride:][:m.width] }

// Forward computes the outputs of n for the given rows of x, a valid Dense or Sparse of
// n's dimension. A row's bits do not depend on the others. Dropout may be nil; if it is
// not, the masks of row r depend on key+r alone.
func (b *Batch) Forward(n *Network, x marginal.Input, rows []int, dropout *Dropout, key uint64) {
	b.net, b.dropout, b.key, b.rows = n, dropout, key, append(b.rows[:0], rows...)
	b.inputs = array.Resize(b.inputs, len(n.layers)+1)
	for need := max(n.widest(), len(rows)); len(b.ones) < need; {
		b.ones = append(b.ones, 1)
	}
	if len(rows) == 0 {
		return
	}
	if n.scaling.Sparse() {
		b.loadSparse(x)
	} else {
		b.loadDense(x)
	}
	for l := range n.layers {
		layer, in, out := &n.layers[l], &b.inputs[l], &b.inputs[l+1]
		out.resize(len(rows), layer.out)
		weights, bias := n.rows(layer, 0, layer.in), n.rows(layer, layer.in, layer.in+1)
		for i := range rows {
			if len(layer.blocks) > 0 {
				copy(out.row(i), bias)
				continue
			}
			lo, hi := b.offsets[i], b.offsets[i+1]
			simd.WeighRows(out.row(i), b.sparse.values[lo:hi], b.sparse.columns[lo:hi], weights, layer.out)
			simd.Axpy(1, bias, out.row(i))
		}
		for k := range layer.blocks {
			block := &layer.blocks[k]
			simd.AddMulPacked(out.values, out.stride, in.values[block.lo:], in.stride, len(rows), &block.forward)
		}
		for i := 0; i < len(rows) && l+1 < len(n.layers); i++ {
			simd.Gate(out.row(i), out.row(i), b.mask(i, l+1, layer.out))
		}
	}
}

// mask returns the factors of the inputs of a layer, for row i.
func (b *Batch) mask(i, layer, width int) []float32 {
	if b.dropout == nil {
		return b.ones[:width]
	}
	pattern := b.dropout.hidden
	if layer == 0 {
		pattern = b.dropout.input
	}
	return pattern[maskStart(b.key+uint64(b.rows[i]), layer):][:width]
}

func (b *Batch) loadDense(x marginal.Input) {
	s, in := &b.net.scaling, &b.inputs[0]
	in.resize(len(b.rows), s.Dim())
	for i, r := range b.rows {
		row := in.row(i)
		readDense(row, x, r)
		simd.Axpy(-1, s.mean, row)
		simd.Gate(row, s.scale, s.scale)
		if b.dropout != nil {
			mask := b.mask(i, 0, len(row))
			simd.Gate(row, mask, mask)
		}
	}
}

func (b *Batch) loadSparse(x marginal.Input) {
	b.sparse.reset()
	b.offsets = append(b.offsets[:0], 0)
	for i, r := range b.rows {
		b.sparse.read(x, r)
		kept, start := b.offsets[i], maskStart(b.key+uint64(r), 0)
		for k := kept; k < len(b.sparse.values); k++ {
			j := b.sparse.columns[k]
			factor := b.net.scaling.scale[j]
			if b.dropout != nil {
				factor *= b.dropout.input[(start+k-b.offsets[i])%maskStarts]
			}
			if factor != 0 {
				b.sparse.columns[kept], b.sparse.values[kept] = j, factor*b.sparse.values[k]
				kept++
			}
		}
		b.sparse.columns, b.sparse.values, b.offsets = b.sparse.columns[:kept], b.sparse.values[:kept], append(b.offsets, kept)
	}
}

// Output returns the outputs for the ith of the rows.
func (b *Batch) Output(i int) []float32 { return b.inputs[len(b.inputs)-1].row(i) }

// Backward propagates a gradient back through the last Forward. The caller has
// overwritten each [Batch.Output] with the gradient with respect to it.
func (b *Batch) Backward() {
	layers, m := b.net.layers, len(b.rows)
	if m == 0 {
		return
	}
	b.slopes, b.packed = array.Resize(b.slopes, len(layers)-1), array.Resize(b.packed, len(layers))
	slope := &b.inputs[len(layers)]
	for l := len(layers) - 1; ; l-- {
		b.packed[l].PackColumns(slope.values, slope.width, m, slope.stride)
		if l == 0 {
			return
		}
		below := &b.slopes[l-1]
		below.resize(m, layers[l].in)
		for k := range layers[l].blocks {
			block := &layers[l].blocks[k]
			simd.MulPacked(below.values[block.lo:], below.stride, slope.values, slope.stride, m, &block.backward)
		}
		for i := range m {
			simd.Gate(below.row(i), b.inputs[l].row(i), b.mask(i, l, below.width))
		}
		slope = below
	}
}

// firstSlope returns the gradient at the sums of the first layer, for row i.
func (b *Batch) firstSlope(i int) []float32 {
	if len(b.slopes) == 0 {
		return b.Output(i)
	}
	return b.slopes[0].row(i)
}

package svm

import (
	"context"
	"sync"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/smo"
	"github.com/marginal/marginal/internal/work"
)

// A block of so many kernel values stays in the second-level cache.
const tileWidth, batchHeight = 1024, 96

// A store serves kernel rows to all the machines of one fit. Its columns come in
// segments, such as the classes, so a row's values against one class serve every
// pair with that class. It is safe for concurrent use.
type store struct {
	*source
	segments  [][]*tile
	cache     *cache
	expensive bool // computing a value takes longer than storing it
	// reuseRows says that most rows will be needed sooner or later, so that the
	// matrix of a working set is best read from them.
	reuseRows bool
}

// A tile is consecutive columns of a segment.
type tile struct {
	columns   []int // rows of the input
	prepared  *gram.Columns
	slots     map[int]*slot // by row
	admission *admission
}

// newStore prepares the segments, which list rows of the source's input.
func newStore(ctx context.Context, src *source, segments [][]int) (*store, error) {
	width := smo.Stride(1)
	for _, rows := range segments {
		for _, columns := range evenChunks(rows, tileWidth) {
			width = max(width, smo.Stride(len(columns)))
		}
	}
	s := &store{source: src, cache: newCache(work.Memory(ctx), width)}
	var tiles []*tile
	policy := &admission{computed: make([]int, s.x.Len())}
	for _, rows := range segments {
		first := len(tiles)
		for _, columns := range evenChunks(rows, width) {
			tiles = append(tiles, &tile{columns: columns, slots: map[int]*slot{}, admission: policy})
		}
		s.segments = append(s.segments, tiles[first:])
	}
	if err := work.For(ctx, len(tiles), func(i int) error {
		tiles[i].prepared = s.prepare(tiles[i].columns)
		return nil
	}); err != nil {
		return nil, err
	}
	cost, columns := 1, 0
	for _, t := range tiles {
		cost, columns = max(cost, s.cost(t)), columns+len(t.columns)
	}
	// A row is cached only once computing it has cost as much as writing it to fresh memory.
	writeCost := simd.MultiplyAdds(simd.FreshValueCost)
	s.expensive, policy.threshold = cost >= writeCost, (writeCost-1)/cost*columns
	return s, nil
}

// evenChunks cuts rows into the fewest runs of at most limit, about equally long.
func evenChunks(rows []int, limit int) [][]int {
	var chunks [][]int
	for left := (len(rows) + limit - 1) / limit; left > 0; left-- {
		n := min(smo.Stride((len(rows)+left-1)/left), len(rows))
		chunks, rows = append(chunks, rows[:n]), rows[n:]
	}
	return chunks
}

// A reader is the working space of one goroutine in [store.visit].
type reader struct {
	lease
	gram   gram.Scratch
	block  []float32
	pieces [][]float32
}

var readers = sync.Pool{New: func() any { return new(reader) }}

// visit passes the values between rows and t to use, a run of rows at a time and in
// order: pieces[a] belongs to rows[first+a], and is valid until use returns.
func (s *store) visit(ctx context.Context, t *tile, rows []int, use func(first int, pieces [][]float32)) error {
	r, _ := readers.Get().(*reader)
	defer r.recycle()
	stride := smo.Stride(len(t.columns))
	for first := 0; first < len(rows); first += len(r.hits) {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.cache.acquire(&r.lease, t, rows[first:], batchHeight)
		r.block = array.Resize(r.block, len(r.missing)*stride)
		err := s.fill(r.block, stride, r.missing, t, &r.gram)
		if err == nil {
			use(first, r.collect(stride, len(t.columns)))
		}
		s.cache.release(&r.lease, t, err == nil)
		if err != nil {
			return err
		}
	}
	return nil
}

// collect lists the cached and the fresh pieces, and copies the latter to their slots.
func (r *reader) collect(stride, width int) [][]float32 {
	r.pieces = r.pieces[:0]
	fresh := 0
	for _, hit := range r.hits {
		if hit != nil {
			r.pieces = append(r.pieces, hit.values[:width])
			continue
		}
		piece := r.block[fresh*stride:][:width]
		if reserved := r.reserved[fresh]; reserved != nil {
			copy(reserved.values, piece)
		}
		r.pieces, fresh = append(r.pieces, piece), fresh+1
	}
	return r.pieces
}

// recycle returns r to the pool, where it must not keep the cache alive.
func (r *reader) recycle() {
	clear(r.hits[:cap(r.hits)])
	clear(r.reserved[:cap(r.reserved)])
	clear(r.pieces[:cap(r.pieces)])
	readers.Put(r)
}

// A view is the kernel matrix among the rows of some segments, as an [smo.Matrix].
type view struct {
	*store
	tiles  []*tile
	starts []int // where each tile's columns begin, and where the last one's end
	rows   []int // of the input, for each place in the matrix
}

func (s *store) view(segments ...int) *view {
	v := &view{store: s, starts: []int{0}}
	for _, i := range segments {
		for _, t := range s.segments[i] {
			v.tiles, v.rows = append(v.tiles, t), append(v.rows, t.columns...)
			v.starts = append(v.starts, len(v.rows))
		}
	}
	return v
}

// Block implements [smo.Matrix].
func (v *view) Block(ctx context.Context, dst []float32, stride int, set []int) error {
	rows := array.Pick(v.rows, set)
	if !v.reuseRows {
		return v.square(ctx, dst, stride, rows)
	}
	hi := 0
	for i, t := range v.tiles {
		lo := hi
		for hi < len(set) && set[hi] < v.starts[i+1] {
			hi++
		}
		if lo == hi {
			continue
		}
		wanted, start := set[lo:hi], v.starts[i]
		if err := v.visit(ctx, t, rows[:hi], func(first int, pieces [][]float32) {
			for a, piece := range pieces {
				skip := max(first+a-lo, 0)
				to := dst[(first+a)*stride+lo:][skip:len(wanted)]
				for b, place := range wanted[skip:] {
					to[b] = piece[place-start]
				}
			}
		}); err != nil {
			return err
		}
	}
	mirror(dst, stride, len(set))
	return nil
}

// mirror copies the upper triangle of a matrix of n rows to the lower. Most values of a
// block cost a cache miss, so it pays to fetch only half.
func mirror(k []float32, stride, n int) {
	const band = 16
	for lo := 0; lo < n; lo += band {
		hi := min(lo+band, n)
		for a := lo; a < hi; a++ {
			for b := lo; b < a; b++ {
				k[a*stride+b] = k[b*stride+a]
			}
		}
		if hi < n {
			simd.Transpose(k[hi*stride+lo:], stride, k[lo*stride+hi:], stride, hi-lo, n-hi)
		}
	}
}

// AddRows implements [smo.Matrix].
func (v *view) AddRows(ctx context.Context, sum []float64, places []int, factors []float64) error {
	return v.combine(ctx, sum, array.Pick(v.rows, places), factors)
}

// combine adds Σ factors[a]·k(rows[a], ·) to sum, for any rows of the input.
func (v *view) combine(ctx context.Context, sum []float64, rows []int, factors []float64) error {
	if len(rows) == 0 {
		return nil
	}
	return work.For(ctx, len(v.tiles), func(i int) error {
		return v.visit(ctx, v.tiles[i], rows, func(first int, pieces [][]float32) {
			simd.AxpyRows64(sum[v.starts[i]:v.starts[i+1]], factors[first:][:len(pieces)], pieces)
		})
	})
}

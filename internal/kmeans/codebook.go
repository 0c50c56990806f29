package kmeans

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/pca/moments"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// The scores of one tile stay in the cache between the product and the arg-min.
const tileRows, tileCentres = 48, 1024

// Centres of up to so many values in all are measured directly.
const fewValues = 1024

// A Codebook finds the nearest of its centres. Unless they are few, it ranks centres c
// by ‖c‖² − 2x·c, in coordinates where they have mean 0 and a spread near 1.
type Codebook struct {
	centres marginal.Dense
	few     *simd.Centres

	mean   []float64
	scales [tileRows]float64 // one power of two, for each row of a tile
	packed simd.Packed       // −2c
	norms  []float32         // ‖c‖²
}

type tile struct {
	rows, scores []float32
	packed       simd.Packed
	least        [tileRows]float32
}

var tiles = sync.Pool{New: func() any { return new(tile) }}

// NewCodebook prepares at least one centre, and keeps centres.
func NewCodebook(centres marginal.Dense) *Codebook {
	if len(centres.Data) <= fewValues {
		return &Codebook{centres: centres, few: simd.NewCentres(centres.Data, centres.Dim)}
	}
	k := centres.Len()
	// This is less work than one tile, and without a deadline it cannot fail.
	m, _ := moments.Dense(work.WithWorkers(context.Background(), 1), centres, moments.Shares(nil, k))
	b := &Codebook{centres: centres, mean: m.Mean, norms: make([]float32, k)}
	floats.AddConst(moments.UnitScale(floats.Sum(m.Variance)), b.scales[:])
	t, _ := tiles.Get().(*tile)
	defer tiles.Put(t)
	moved := b.move(t, centres)
	for c := range k {
		b.norms[c] = simd.Dot(moved.Row(c), moved.Row(c))
	}
	simd.ScaleBy(moved.Data, moved.Data, -2)
	b.packed.PackRows(moved.Data, k, centres.Dim, centres.Dim)
	return b
}

// move returns x in the coordinates of the codebook, in the memory of t.
func (b *Codebook) move(t *tile, x marginal.Dense) marginal.Dense {
	t.rows = slices.Grow(t.rows[:0], len(x.Data))[:len(x.Data)]
	moved := marginal.Dense{Data: t.rows, Dim: x.Dim}
	for lo := 0; lo < x.Len(); lo += tileRows {
		hi := min(lo+tileRows, x.Len())
		simd.CentreRows(moved.Slice(lo, hi).Data, x.Slice(lo, hi).Data, b.mean, b.scales[:hi-lo])
	}
	return moved
}

// Assign is like the function [Assign].
func (b *Codebook) Assign(ctx context.Context, x marginal.Dense) ([]int32, error) {
	index := make([]int32, x.Len())
	if err := b.nearest(ctx, x, index, nil); err != nil {
		return nil, err
	}
	return index, nil
}

// Nearest returns the centre that Assign gives to row, without allocating.
func (b *Codebook) Nearest(row []float32) int {
	var index [1]int32
	t, _ := tiles.Get().(*tile)
	defer tiles.Put(t)
	b.assign(t, marginal.Dense{Data: row, Dim: len(row)}, index[:], nil)
	return int(index[0])
}

func (b *Codebook) nearest(ctx context.Context, x marginal.Dense, index []int32, distances []float64) error {
	perTask := min(max(1<<16/len(b.centres.Data), 1), 32) // so that it is worth handing out
	return work.Ranges(ctx, x.Len(), perTask*tileRows, func(from, to int) error {
		t, _ := tiles.Get().(*tile)
		defer tiles.Put(t)
		for lo := from; lo < to; lo += tileRows {
			hi := min(lo+tileRows, to)
			b.assign(t, x.Slice(lo, hi), index[lo:hi], distances[min(lo, len(distances)):])
		}
		return nil
	})
}

// assign handles up to tileRows rows. It sets their squared distances too, unless that is empty.
func (b *Codebook) assign(t *tile, x marginal.Dense, index []int32, distances []float64) {
	if b.few != nil {
		b.assignToFew(t, x, index, distances)
		return
	}
	if clear(index); len(b.norms) > 1 {
		b.assignByScores(t, x, index)
	}
	for i := range min(len(index), len(distances)) {
		distances[i] = simd.SquaredDistance64(x.Row(i), b.centres.Row(int(index[i])))
	}
}

func (b *Codebook) assignToFew(t *tile, x marginal.Dense, index []int32, distances []float64) {
	squares := t.least[:len(index)]
	t.packed.PackRows(x.Data, len(index), x.Dim, x.Dim)
	b.few.Nearest(index, squares, &t.packed)
	for i, square := range squares {
		distance := float64(square)
		if outOfRange(square) {
			index[i], distance = b.measure(x.Row(i), nil, 0)
		}
		if i < len(distances) {
			distances[i] = distance
		}
	}
}

// outOfRange reports whether a sum of squares may have left the range of float32.
func outOfRange(square float32) bool { return square < 1e-30 || square > 1e38 }

func (b *Codebook) assignByScores(t *tile, x marginal.Dense, index []int32) {
	k, moved, least := len(b.norms), b.move(t, x), t.least[:len(index)]
	size := max(k, len(index)*min(k, tileCentres))
	t.scores = slices.Grow(t.scores[:0], size)[:size]
	for i := range least {
		least[i] = float32(math.Inf(1))
	}
	for from := 0; from < k; from += tileCentres {
		width := min(tileCentres, k-from)
		simd.MulPackedRange(t.scores, width, t.rows, x.Dim, len(index), &b.packed, from, from+width)
		for i := range index {
			if c, score := simd.ArgMinSum(t.scores[i*width:][:width], b.norms[from:][:width]); score < least[i] {
				index[i], least[i] = int32(from+c), score
			}
		}
	}
	rounding := float32(0x1p-22 * math.Sqrt(float64(x.Dim)))
	for i := range index {
		// Where the distance is small beside the norms, or overflows, the
		// expansion has lost it, and the close scores are measured again.
		norm := simd.Dot(moved.Row(i), moved.Row(i))
		doubt := rounding*(norm+b.norms[index[i]]) + 0x1p-100
		if trusted := norm+least[i] > 1024*doubt || slices.Equal(x.Row(i), b.centres.Row(int(index[i]))); !trusted {
			simd.MulPacked(t.scores, k, moved.Row(i), x.Dim, 1, &b.packed)
			index[i], _ = b.measure(x.Row(i), t.scores[:k], least[i]+4*doubt)
		}
	}
}

// measure returns the nearest of the centres that do not score above limit, and its squared
// distance. Without scores it takes them all.
func (b *Codebook) measure(row, scores []float32, limit float32) (int32, float64) {
	best, least := 0, math.Inf(1)
	for c := range b.centres.Len() {
		if scores != nil && scores[c]+b.norms[c] > limit {
			continue
		}
		if d := simd.SquaredDistance64(row, b.centres.Row(c)); d < least {
			best, least = c, d
		}
	}
	return int32(best), least
}

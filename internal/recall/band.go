package recall

import (
	"math"
	"slices"

	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// A Band is the range of distances from their mean at which most rows lie. Queries nearer to
// the mean, or farther, see the cells in another way, and are calibrated apart.
type Band struct {
	metric  search.Metric
	mean    []float32
	squares [2]float64 // the least and the greatest squared distance
}

// NewBand returns the band of a body's rows. That of inner products holds all queries, as their length does not matter.
func NewBand(b *search.Body) Band {
	const sample = 1024
	frame, _ := search.NewFrame(b.Matrix, b.Metric, sample)
	band, rows := Band{metric: b.Metric, mean: frame.Centre}, search.SampleRows(b.Matrix, sample)
	squares := make([]float64, rows.Len())
	for i := range squares {
		squares[i] = band.square(rows.Row(i))
	}
	slices.Sort(squares)
	band.squares = [2]float64{squares[len(squares)/20], squares[len(squares)*99/100]}
	return band
}

// square returns the squared distance from the mean, less a constant.
func (b *Band) square(v []float32) float64 {
	switch b.metric {
	case search.InnerProduct:
		return 0
	case search.Cosine:
		return -2 * simd.Dot64(v, b.mean) / math.Sqrt(simd.Dot64(v, v))
	}
	return simd.SquaredDistance64(v, b.mean)
}

func (b *Band) holds(v []float32) bool {
	square := b.square(v)
	return square >= b.squares[0] && square <= b.squares[1]
}

func (b *Band) encode(r *container.Record) {
	container.Put(r, "mean", b.mean...)
	container.Put(r, "band", b.squares[:]...)
}

func decodeBand(r *container.Reader, b *search.Body) Band {
	band := Band{metric: b.Metric, mean: container.Sized[float32](r, "mean", b.Dim())}
	copy(band.squares[:], container.Sized[float64](r, "band", len(band.squares)))
	return band
}

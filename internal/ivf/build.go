package ivf

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/rotation"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// MaxDim is the most dimensions that a [File] can index.
const MaxDim = simd.MaxTileBits

// Settings are the sizes of an inverted file. Build picks those that are 0.
type Settings struct {
	Cells int
	Bits  int // for each dimension: 1, 2 or 4
	Seed  uint64
}

// Build indexes dense rows.
func Build(ctx context.Context, b *search.Body, s Settings) (f *File, err error) {
	f = new(File)
	f.frame, _ = search.NewFrame(b.Matrix, b.Metric, 1024)
	random := rand.New(rand.NewPCG(s.Seed, 2))
	if f.rotation, err = rotation.Draw(ctx, random, b.Dim()); err != nil {
		return nil, err
	}
	f.setBits(chooseBits(s.Bits, f.rotation.Dim()), b.Matrix.Precision)
	distinct, err := f.linkCopies(ctx, &b.Matrix)
	if err != nil {
		return nil, err
	}
	n := len(distinct)
	count := max(min(cmp.Or(s.Cells, n/cellSize(n)), n/simd.LookupTile), 1)
	book, err := f.cluster(ctx, &b.Matrix, array.Sample(random, distinct, samplePerCell*count), count, s.Seed)
	if err != nil {
		return nil, err
	}
	if err := f.assign(ctx, book, &b.Matrix, distinct); err != nil {
		return nil, err
	}
	if err := f.code(ctx, &b.Matrix); err != nil {
		return nil, err
	}
	f.prepare()
	return f, nil
}

// RowBytes returns about what a file with the usual sizes takes for each of so many int8 rows.
func RowBytes(rows, dim int) float64 {
	perCell := float64(cellSize(rows))
	return float64(dim*chooseBits(0, dim)/8+8)*(1+simd.LookupTile/2/perCell) + 5*float64(dim)/perCell
}

const samplePerCell = 64

// cellSize is the usual number of rows in a cell. Below the least, visiting a cell costs more than scanning it.
func cellSize(rows int) int { return max(int(0.4*math.Sqrt(float64(rows))), 140) }

// chooseBits gives short rows more bits, as the error of a code falls with their total.
func chooseBits(given, dim int) (bits int) {
	switch bits = given; {
	case given > 0:
	case dim <= 96:
		bits = 2
	default:
		bits = 1
	}
	for bits*dim > MaxDim {
		bits /= 2
	}
	return bits
}

// layOut gives each cell the tiles for its size, and returns their number.
func (f *File) layOut() (tiles int) {
	for i := range f.cells {
		c := &f.cells[i]
		c.from, tiles = int32(tiles), tiles+search.CeilDiv(int(c.size), simd.LookupTile)
		c.to = int32(tiles)
	}
	return tiles
}

// code fills the slots.
func (f *File) code(ctx context.Context, x *search.Matrix) error {
	f.coarse.Bytes = make([]uint8, len(f.rows)/simd.LookupTile*f.coarse.TileBytes())
	f.fine.Bytes = make([]uint8, f.fineBytes())
	coarse, fine, coded := make([]float64, len(f.cells)), make([]float64, len(f.cells)), make([]float64, len(f.cells))
	err := work.ForWith(ctx, len(f.cells), f.newCoder, func(c *coder, at int) error {
		c.open(at)
		rows, first := f.slots(&f.cells[at]), int(f.cells[at].from)*simd.LookupTile
		for i, row := range rows {
			if i%256 == 255 && ctx.Err() != nil {
				return ctx.Err()
			}
			if ahead := rows[min(i+2, len(rows)-1)]; ahead >= 0 {
				x.Prefetch(int(ahead))
			}
			if row < 0 {
				c.setConstant(first+i, float32(math.Inf(1)))
			} else if a, b := c.set(first+i, x.Row(int(row), &c.row)); a > 0 {
				coarse[at], fine[at], coded[at] = coarse[at]+a, fine[at]+max(b, 0), coded[at]+1
			}
		}
		return nil
	})
	terms := max(floats.Sum(coded), 1) * float64(f.rotation.Dim()-1)
	f.coarseNoise, f.fineNoise = 2*math.Sqrt(floats.Sum(coarse)/terms), 2*math.Sqrt(floats.Sum(fine)/terms)
	return err
}

// prepare derives what a search needs from what is saved.
func (f *File) prepare() {
	f.roundCentres(f.frame.Metric)
	for i := range f.cells {
		c := &f.cells[i]
		for slot := range int(c.size) {
			if base := f.coarse.Terms(int(c.from)*simd.LookupTile + slot).Base(); base <= maxValue { // or else it was deleted
				c.maxBase = max(c.maxBase, base, -base)
			}
		}
	}
	f.setWidths()
}

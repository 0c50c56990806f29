// Package ivf is an inverted file with quantised residuals.
//
// k-means divides the rows into cells. A row is stored as a short code of its residual,
// the offset from its cell's centre, from which a scan estimates its distance to a query
// (quantiser.go). A search has three steps:
//
//  1. It compares the query with every centre (router.go).
//  2. It scans cells, the most promising first, until the rest are unlikely to hold
//     a hit (forecast.go). The cells of all segments are searched as one.
//  3. It measures each row whose estimate is near enough, given its error (rerank.go).
//
// The steps work on points, which are rows and queries centred and scaled by a [search.Frame]. They rank
// a point z by its value for the query q: ‖q − z‖², or −2q·z for inner products. A slot is a row's place
// among the codes, and a tile is the slots that a kernel scans at once. A cell is padded to whole tiles.
package ivf

import (
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// A File is the inverted file of one segment.
type File struct {
	frame *search.Frame
	router
	quantiser

	// After the cells of the centres comes the overflow cell, which every search scans.
	// It has the rows that lie farthest from all centres, and would distort a forecast.
	cells []cell
	rows  []int32 // in each slot of the codes, or −1
	// Of equal rows only the first has a slot. nextCopy leads from each to the next, or
	// to −1. It is nil if all rows differ.
	nextCopy []int32

	strays []member // until they are asked for

	// The mean and the variance of the squared residuals around each centre.
	meanSquares, variances []float32
	// For each centre, padded as the router's values are:
	meanShifts    []float32 // by how much the mean value of the cell's rows exceeds that of its centre
	inverseWidths []float32 // a width is the scale on which the values of a cell's rows vary
}

// A cell is some tiles of the codes.
type cell struct {
	from, to int32
	size     int32   // rows
	maxBase  float32 // of its coarse codes, in magnitude
}

// Size returns the number of cells and the bits for each dimension.
func (f *File) Size() (cells, bits int) { return f.centres.Len(), f.coarse.Bits }

func (f *File) slots(c *cell) []int32 { return f.rows[c.from*simd.LookupTile : c.to*simd.LookupTile] }

func (f *File) tiles(c *cell) []uint8 {
	return f.coarse.Bytes[int(c.from)*f.coarse.TileBytes() : int(c.to)*f.coarse.TileBytes()]
}

func (f *File) overflow() int { return len(f.cells) - 1 }

func (f *File) byProducts() bool { return f.frame.Metric == search.InnerProduct }

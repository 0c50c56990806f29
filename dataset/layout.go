package dataset

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/parse"
)

// A layout is what the header of an .npy or IDX file says of the numbers after it.
type layout struct {
	element     element
	shape       []int
	columnMajor bool // the first axis varies fastest
}

// table returns the shape with all axes but the first flattened.
func (l layout) table() (rows, width int) {
	if len(l.shape) == 0 {
		return 1, 1
	}
	return l.shape[0], product(l.shape[1:])
}

// column returns where the j-th column of a column-major file stands in a row.
func (l layout) column(j int) int {
	column := 0
	for _, n := range l.shape[1:] {
		column, j = column*n+j%n, j/n
	}
	return column
}

// place names the file's element i.
func (l layout) place(i int) string {
	rows, width := l.table()
	row, column := i/width, i%width
	if l.columnMajor {
		row, column = i%rows, l.column(i/rows)
	}
	return fmt.Sprintf("row %d, column %d of the shape %v", row, column, l.shape)
}

// A headerReader consumes a file's header and no more.
type headerReader func(io.Reader) (layout, error)

func openArray[T Number](r io.Reader, header headerReader, p purpose) (layout, *decoder[T], error) {
	l, err := header(r)
	if err != nil {
		return l, nil, err
	}
	if err := checkShape(l.shape); err != nil {
		return l, nil, err
	}
	if rows, width := l.table(); p == asFeatures && rows > 0 && width == 0 {
		return l, nil, fmt.Errorf("%w: the rows of the shape %v have no features", marginal.ErrShape, l.shape)
	}
	l.columnMajor = l.columnMajor && len(l.shape) > 1
	size, err := container.BytesLeft(r)
	return l, newDecoder[T](r, size, l.element, p, l.place), err
}

func readArray[T Number](r io.Reader, header headerReader, p purpose) (Array[T], error) {
	l, d, err := openArray[T](r, header, p)
	if err != nil {
		return Array[T]{}, err
	}
	data, err := readAll(d, l)
	if err == nil {
		err = l.checkEnd(r)
	}
	return Array[T]{Data: data, Shape: l.shape}, err
}

// checkEnd makes sure that nothing follows the array. Reaching the end also makes
// a gzip reader verify its checksum.
func (l layout) checkEnd(r io.Reader) error {
	switch _, err := io.ReadFull(r, make([]byte, 1)); {
	case err == nil:
		return fmt.Errorf("%w: there is more data than the shape %v holds: a second array, or damage", marginal.ErrFormat, l.shape)
	case !errors.Is(err, io.EOF):
		return parse.Cut(err, "after the last row")
	}
	return nil
}

// denseOf flattens all axes of a but the first.
func denseOf(a Array[float32]) marginal.Dense {
	_, width := layout{shape: a.Shape}.table()
	return marginal.Dense{Data: a.Data, Dim: width}
}

func readAll[T Number](d *decoder[T], l layout) ([]T, error) {
	rows, width := l.table()
	if !l.columnMajor || rows*width == 0 {
		return d.read(rows * width)
	}
	step := width
	if d.holds(rows * width) {
		step = min(max(width/8, 1), tileColumns*max(1, chunkBytes/rows/tileColumns))
	}
	columns, err := d.read(rows * step)
	if err != nil {
		return nil, err
	}
	data := make([]T, rows*width)
	for first := 0; first < width && err == nil; first += step {
		transpose(data, columns, first, l)
		columns = columns[:rows*max(0, min(step, width-first-step))]
		err = d.fill(columns)
	}
	return data, err
}

// tileColumns columns are transposed together, which fills a cache line in each row.
const tileColumns = 16

// transpose copies whole columns of a column-major file, from first on, into their rows.
func transpose[T Number](data, columns []T, first int, l layout) {
	rows, width := l.table()
	targets := make([]int, 0, tileColumns)
	for ; len(columns) > 0; first += tileColumns {
		targets = targets[:min(tileColumns, len(columns)/rows)]
		for j := range targets {
			targets[j] = l.column(first + j)
		}
		for i := range rows {
			row := data[i*width : (i+1)*width]
			for j, target := range targets {
				row[target] = columns[j*rows+i]
			}
		}
		columns = columns[len(targets)*rows:]
	}
}

// A batchReader returns the next rows, at most limit of them, and none at the end.
type batchReader func(limit int) (marginal.Dense, error)

func arrayBatches(r io.Reader, header headerReader) (batchReader, error) {
	l, d, err := openArray[float32](r, header, asFeatures)
	if err != nil {
		return nil, err
	}
	left, width := l.table()
	var all []float32
	if l.columnMajor { // no row is complete before the last column
		all, err = readAll(d, l)
	}
	return func(limit int) (_ marginal.Dense, err error) {
		rows := min(limit, left)
		left -= rows
		var data []float32
		if n := rows * width; l.columnMajor {
			data, all = all[:n:n], all[n:]
		} else {
			data, err = d.read(n)
		}
		if err == nil && left == 0 {
			err = l.checkEnd(r)
		}
		return marginal.Dense{Data: data, Dim: width}, err
	}, err
}

// allRows is the limit of a batch that takes the whole file.
const allRows = math.MaxInt

func batches(format string, rows int, open func() (batchReader, error)) iter.Seq2[marginal.Dense, error] {
	var next batchReader
	var err error
	if rows < 1 {
		err = fmt.Errorf("%w: batches of %d rows", marginal.ErrSetting, rows)
	}
	return func(yield func(marginal.Dense, error) bool) {
		if next == nil && err == nil {
			next, err = open()
		}
		for err == nil {
			var x marginal.Dense
			if x, err = next(rows); err == nil && (x.Len() == 0 || !yield(x, nil)) {
				return
			}
		}
		yield(marginal.Dense{}, prefixed(format, err))
	}
}

package libsvm

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/marginal/marginal"
)

// A Writer writes a model file. Flush returns its first error.
type Writer struct{ *bufio.Writer }

// NewWriter returns a Writer to w.
func NewWriter(w io.Writer) Writer { return Writer{bufio.NewWriterSize(w, 64<<10)} }

// Line writes a line of the header.
func Line[T string | int | float64](w Writer, key string, values ...T) {
	line := []byte(key)
	for _, v := range values {
		line = fmt.Append(append(line, ' '), v)
	}
	w.put(append(line, '\n'))
}

// Number writes a number of a row, with the digits that read back as v.
func (w Writer) Number(v float64) {
	w.put(append(strconv.AppendFloat(w.AvailableBuffer(), v, 'g', -1, 64), ' '))
}

// Entry writes an index:value of a row.
func (w Writer) Entry(index int, v float64) {
	w.put(append(strconv.AppendInt(w.AvailableBuffer(), int64(index), 10), ':'))
	w.Number(v)
}

// Item writes the serial number that stands for a row of a precomputed kernel.
func (w Writer) Item(serial int) { w.put(fmt.Appendf(w.AvailableBuffer(), "0:%d ", serial)) }

// Row writes a row of numbers.
func (w Writer) Row(numbers []float64) {
	for _, v := range numbers {
		w.Number(v)
	}
	w.EndRow()
}

// EndRow ends a row.
func (w Writer) EndRow() { w.put(append(w.AvailableBuffer(), '\n')) }

func (w Writer) put(text []byte) { _, _ = w.Write(text) } // bufio keeps the error.

// Integers returns the labels as a model file must have them.
func Integers(labels []marginal.Label) ([]int, error) {
	numbers := make([]int, len(labels))
	for i, label := range labels {
		n, ok := label.Int()
		if !ok || n < math.MinInt32 || n > math.MaxInt32 {
			return nil, fmt.Errorf("%w: the label %q is not a 32-bit integer, as the format needs", marginal.ErrUnsupported, label)
		}
		numbers[i] = n
	}
	return numbers, nil
}

package libsvm

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// An Entry is one index:value. Its column counts from 0.
type Entry[F marginal.Float] struct {
	Column int32
	Value  F
}

// CutField returns the first run of characters other than spaces and tabs.
func CutField(line []byte) (field, rest []byte) {
	lo := 0
	for lo < len(line) && isBlank(line[lo]) {
		lo++
	}
	hi := lo
	for hi < len(line) && !isBlank(line[hi]) {
		hi++
	}
	return line[lo:hi], line[hi:]
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// ParseRow returns the entries of text by ascending column, in the memory of buffer.
// first is the index of column 0.
func ParseRow[F marginal.Float](buffer []Entry[F], text []byte, first int64) ([]Entry[F], error) {
	row, ascending := buffer[:0], true
	for field, rest := CutField(text); len(field) > 0; field, rest = CutField(rest) {
		e, err := parseEntry[F](field, first)
		if err != nil {
			return nil, err
		}
		ascending = ascending && (len(row) == 0 || row[len(row)-1].Column < e.Column)
		row = append(row, e)
	}
	if ascending {
		return row, nil
	}
	slices.SortFunc(row, func(a, b Entry[F]) int { return cmp.Compare(a.Column, b.Column) })
	for i, e := range row[1:] {
		if e.Column == row[i].Column {
			return nil, fmt.Errorf("%w: index %d comes twice", marginal.ErrFormat, int64(e.Column)+first)
		}
	}
	return row, nil
}

func parseEntry[F marginal.Float](field []byte, first int64) (Entry[F], error) {
	var index int64
	colon := 0
	for ; colon < len(field) && parse.IsDigit(field[colon]); colon++ {
		index = min(10*index+int64(field[colon]-'0'), 1<<32)
	}
	column := index - first
	switch {
	case colon == 0 || colon == len(field) || field[colon] != ':':
		return Entry[F]{}, fmt.Errorf("%w: %.40q is not index:value", marginal.ErrFormat, field)
	case column < 0:
		return Entry[F]{}, fmt.Errorf("%w: there is an index 0; set ZeroBased if the file counts from 0", marginal.ErrFormat)
	case column >= math.MaxInt32:
		return Entry[F]{}, fmt.Errorf("%w: index %.40s, and the limit is %d features", marginal.ErrTooLarge, field[:colon], math.MaxInt32)
	}
	v, err := parse.Float(field[colon+1:], 8*int(unsafe.Sizeof(F(0))))
	if err != nil {
		return Entry[F]{}, fmt.Errorf("index %d: %w", index, err)
	}
	return Entry[F]{int32(column), F(v)}, nil
}

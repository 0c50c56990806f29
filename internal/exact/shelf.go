package exact

import (
	"bytes"
	"context"
	"iter"
	"math"
	"slices"
	"unsafe"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/radix"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// A shelf lists, for each feature, the rows that have it and int8 codes of their values.
//
// A list costs 12 bytes beside its entries. Where that would exceed the index's
// memory limit, the rarest features share one list instead, whose entries carry
// the feature's low byte in place of a code.
type shelf struct {
	x       marginal.Sparse
	columns []int32 // ascending
	starts  []int   // of each column's entries, and then of the shared list
	shared  []int32 // the feature of each sharedRun-th entry of the shared list
	rows    []uint16
	codes   []int8
	terms   []rowTerms
}

const sharedRun = 64

// rowTerms relate a row x to its decoded form x̂ = step·code.
type rowTerms struct {
	step float64
	size float64 // ‖x‖, or under L1 ‖x̂‖₁
	err  float64 // ‖x − x̂‖, in the same norm
}

func (t *rowTerms) code(v float32) float64 { return math.RoundToEven(float64(v) / t.step) }

// newRowTerms also writes the code of each value to the low byte of its entry.
func newRowTerms(entries []uint64, values []float32, metric search.Metric) rowTerms {
	t := rowTerms{step: max(float64(simd.MaxAbs(values)), math.SmallestNonzeroFloat32) / math.MaxInt8}
	for j, v := range values {
		code := t.code(v)
		decoded := code * t.step
		entries[j] |= uint64(uint8(int8(code)))
		if lost := float64(v) - decoded; metric == search.L1 {
			t.size, t.err = t.size+math.Abs(decoded), t.err+math.Abs(lost)
		} else {
			t.err += lost * lost
		}
	}
	if metric != search.L1 {
		t.size, t.err = math.Sqrt(search.SumOfSquares(values)), math.Sqrt(t.err)
	}
	t.err += sparseMargin * t.size
	return t
}

func newShelf(ctx context.Context, x marginal.Sparse, metric search.Metric) (shelf, error) {
	s := shelf{x: x, terms: make([]rowTerms, x.Len())}
	// An entry is a column, a row and a code, in that order of significance.
	entries := make([]uint64, 0, x.Offsets[x.Len()]-x.Offsets[0])
	for row := range s.terms {
		if err := ctx.Err(); err != nil {
			return s, err
		}
		columns, values := x.Row(row)
		for _, column := range columns {
			entries = append(entries, uint64(column)<<24|uint64(row)<<8)
		}
		s.terms[row] = newRowTerms(entries[len(entries)-len(values):], values, metric)
	}
	entries, _, err := radix.Sort(ctx, entries, nil, 24)
	if err == nil {
		s.list(entries)
	}
	return s, err
}

// byColumn yields the sorted entries of each feature.
func byColumn(entries []uint64) iter.Seq[[]uint64] {
	return func(yield func([]uint64) bool) {
		for start, end := 0, 1; start < len(entries); end++ {
			if end == len(entries) || entries[end]>>24 != entries[start]>>24 {
				if !yield(entries[start:end]) {
					return
				}
				start = end
			}
		}
	}
}

func (s *shelf) list(entries []uint64) {
	var features [sharedRun + 1]int // by their number of entries
	lists := 0
	for column := range byColumn(entries) {
		features[min(len(column), sharedRun)]++
		lists++
	}
	rare := 0 // features with at most so many entries share a list
	for ; 12*lists > len(entries)/8+12*len(s.terms) && rare < sharedRun-1; lists -= features[rare] {
		rare++
	}
	s.columns, s.starts = make([]int32, 0, lists), make([]int, 1, lists+1)
	s.rows, s.codes = make([]uint16, 0, len(entries)), make([]int8, 0, len(entries))
	for column := range byColumn(entries) {
		if len(column) > rare {
			for _, entry := range column {
				s.rows, s.codes = append(s.rows, uint16(entry>>8)), append(s.codes, int8(entry))
			}
			s.columns, s.starts = append(s.columns, int32(column[0]>>24)), append(s.starts, len(s.rows))
		}
	}
	s.shared = make([]int32, 0, search.CeilDiv(len(entries)-len(s.rows), sharedRun))
	for column := range byColumn(entries) {
		for i := 0; i < len(column) && len(column) <= rare; i++ {
			if (len(s.rows)-s.starts[lists])%sharedRun == 0 {
				s.shared = append(s.shared, int32(column[i]>>24))
			}
			s.rows, s.codes = append(s.rows, uint16(column[i]>>8)), append(s.codes, int8(column[i]>>24))
		}
	}
}

// rareEntries is the entries of a feature of the shared list, which lie in at most two runs.
type rareEntries struct {
	rows  [2 * sharedRun]uint16
	codes [2 * sharedRun]int8
}

// entries returns the rows that have a feature, and their codes.
func (s *shelf) entries(column int32, buf *rareEntries) ([]uint16, []int8) {
	if at, found := slices.BinarySearch(s.columns, column); found {
		return s.rows[s.starts[at]:s.starts[at+1]], s.codes[s.starts[at]:s.starts[at+1]]
	}
	rows, codes := buf.rows[:0], buf.codes[:0]
	run, found := slices.BinarySearch(s.shared, column)
	first := s.starts[len(s.columns)]
	from, to := first+max(run-1, 0)*sharedRun, first+run*sharedRun
	if found {
		to += sharedRun
	}
	lowBytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s.codes))), min(to, len(s.codes)))
	for i := from; i < len(lowBytes); i++ {
		skip := bytes.IndexByte(lowBytes[i:], byte(column))
		if skip < 0 {
			break
		}
		if i += skip; !slices.Contains(rows, s.rows[i]) {
			row := s.rows[i]
			columns, values := s.x.Row(int(row))
			if j, has := slices.BinarySearch(columns, column); has {
				rows, codes = append(rows, row), append(codes, int8(s.terms[row].code(values[j])))
			}
		}
	}
	return rows, codes
}

package exact

import (
	"bytes"
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// postingLists holds, for each feature of a block of rows, the rows that have it and int8 codes of their values.
//
// A list costs 12 bytes beside its entries. Where that would exceed the index's
// memory limit, the rarest features share one list instead, whose entries carry
// the feature's low byte in place of a code.
type postingLists struct {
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

// newRowTerms also writes the code of each value.
func newRowTerms(codes []int8, values []float32, metric search.Metric) rowTerms {
	t := rowTerms{step: max(float64(simd.MaxAbs(values)), math.SmallestNonzeroFloat32) / math.MaxInt8}
	var size, err float64
	for j, v := range values {
		code := t.code(v)
		decoded := code * t.step
		codes[j] = int8(code)
		if lost := float64(v) - decoded; metric == search.L1 {
			size, err = size+math.Abs(decoded), err+math.Abs(lost)
		} else {
			size, err = size+float64(v)*float64(v), err+lost*lost
		}
	}
	if metric != search.L1 {
		size, err = math.Sqrt(size), math.Sqrt(err)
	}
	return rowTerms{t.step, size, err + sparseMargin*size}
}

// newPostingLists sorts the entries by counting those of each feature.
func newPostingLists(ctx context.Context, x marginal.Sparse, metric search.Metric) (postingLists, error) {
	s, first := postingLists{x: x, terms: make([]rowTerms, x.Len())}, x.Offsets[0]
	columns := x.Columns[first:x.Offsets[x.Len()]]
	codes := make([]int8, len(columns))
	err := work.Ranges(ctx, x.Len(), (1<<15)/(1+len(columns)/x.Len()), func(lo, hi int) error {
		for row := lo; row < hi; row++ {
			_, values := x.Row(row)
			s.terms[row] = newRowTerms(codes[x.Offsets[row]-first:], values, metric)
		}
		return nil
	})
	if err != nil {
		return s, err
	}
	features, numbers, err := numberFeatures(ctx, columns, x.Dim)
	if err != nil {
		return s, err
	}
	places := make([]int, len(features))
	for piece := range slices.Chunk(numbers, 1<<20) {
		for _, number := range piece {
			places[number]++
		}
		if err := ctx.Err(); err != nil {
			return s, err
		}
	}
	s.plan(features, places, len(columns))
	s.rows, s.codes = make([]uint16, len(columns)), make([]int8, len(columns))
	for row := 0; row < x.Len() && ctx.Err() == nil; row++ {
		from, to := x.Offsets[row]-first, x.Offsets[row+1]-first
		s.file(uint16(row), places, numbers[from:to], columns[from:to], codes[from:to])
	}
	return s, ctx.Err()
}

// numberFeatures returns ascending features, and the place among them of each of columns.
// They are all dim features, unless most of those are sure to be unused.
func numberFeatures(ctx context.Context, columns []int32, dim int) (features, numbers []int32, err error) {
	if dim/2 <= len(columns) {
		return array.Range[int32](0, dim), columns, nil
	}
	keys := make([]uint64, len(columns))
	for at, column := range columns {
		keys[at] = uint64(column)<<32 | uint64(at)
	}
	keys, _, err = array.RadixSort(ctx, keys, nil, 32)
	features, numbers = make([]int32, len(keys)), make([]int32, len(keys))
	last, previous := int32(-1), int32(-1)
	for _, key := range keys {
		column := int32(key >> 32)
		last -= (previous - column) >> 31 // one more for a new column
		features[last], numbers[uint32(key)], previous = column, last, column
	}
	return features[:last+1], numbers, err
}

// plan chooses the lists, and turns the count of each feature's entries into the place of the first.
func (s *postingLists) plan(features []int32, counts []int, entries int) {
	var having [sharedRun + 1]int // features, by their number of entries
	for _, count := range counts {
		having[min(count, sharedRun)]++
	}
	// Features with at most rare entries share a list, which starts at listed.
	lists, rare, listed := len(counts)-having[0], 0, entries
	for 12*lists > entries/8+12*len(s.terms) && rare < sharedRun-1 {
		rare++
		lists, listed = lists-having[rare], listed-rare*having[rare]
	}
	s.columns, s.starts = make([]int32, 0, lists), make([]int, 1, lists+1)
	s.shared = make([]int32, 0, search.CeilDiv(entries-listed, sharedRun))
	shared := 0
	for i, count := range counts {
		if count > rare {
			counts[i] = s.starts[len(s.columns)]
			s.columns, s.starts = append(s.columns, features[i]), append(s.starts, counts[i]+count)
			continue
		}
		counts[i] = listed + shared
		if shared += count; shared > len(s.shared)*sharedRun {
			s.shared = append(s.shared, features[i])
		}
	}
}

// file puts the entries of a row in the next places of their features.
func (s *postingLists) file(row uint16, places []int, numbers, columns []int32, codes []int8) {
	listed, rows, filed := s.starts[len(s.columns)], s.rows, s.codes
	for j, number := range numbers {
		at, code, lowByte := places[number], int32(codes[j]), columns[j]
		if at >= listed {
			code = lowByte
		}
		rows[at], filed[at], places[number] = row, int8(code), at+1
	}
}

// rareEntries is the entries of a feature of the shared list, which lie in at most two runs.
type rareEntries struct {
	rows  [2 * sharedRun]uint16
	codes [2 * sharedRun]int8
}

// entries returns the rows that have a feature, and their codes.
func (s *postingLists) entries(column int32, buf *rareEntries) ([]uint16, []int8) {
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

// without returns a copy of the lists that tells nothing of the deleted rows.
func (s *postingLists) without(deleted func(row int) bool) postingLists {
	kept := postingLists{starts: []int{0}, terms: slices.Clone(s.terms)}
	for row := range kept.terms {
		if deleted(row) {
			kept.terms[row] = rowTerms{step: 1, size: 1}
		}
	}
	for list, column := range s.columns {
		for at := s.starts[list]; at < s.starts[list+1]; at++ {
			if !deleted(int(s.rows[at])) {
				kept.rows, kept.codes = append(kept.rows, s.rows[at]), append(kept.codes, s.codes[at])
			}
		}
		if len(kept.rows) > kept.starts[len(kept.columns)] {
			kept.columns, kept.starts = append(kept.columns, column), append(kept.starts, len(kept.rows))
		}
	}
	// The shared list is ordered by feature and then by row, which gives each entry's feature from the one before.
	listed, feature, previous := len(kept.rows), int32(0), -1
	for at := s.starts[len(s.columns)]; at < len(s.rows); at++ {
		row := int(s.rows[at])
		if deleted(row) {
			continue
		}
		if row <= previous {
			feature++
		}
		if feature, previous = s.nextRare(row, feature, s.codes[at]), row; (len(kept.rows)-listed)%sharedRun == 0 {
			kept.shared = append(kept.shared, feature)
		}
		kept.rows, kept.codes = append(kept.rows, s.rows[at]), append(kept.codes, s.codes[at])
	}
	return kept
}

// nextRare returns a row's first feature, from least on, that has some low byte and no list of its own.
func (s *postingLists) nextRare(row int, least int32, lowByte int8) int32 {
	columns, _ := s.x.Row(row)
	from, _ := slices.BinarySearch(columns, least)
	for _, column := range columns[from:] {
		if int8(column) != lowByte {
			continue
		}
		if _, listed := slices.BinarySearch(s.columns, column); !listed {
			return column
		}
	}
	return least
}

package inverted

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// A row is an item of the tests. Its "time" ascends with its ID, and its "number" is random.
type row struct {
	hash   uint64
	number int64
	tags   []int64
}

func newBlock(r *rand.Rand, first int64, n int, rows map[int64]row) *Block {
	var b Builder
	for id := first; id < first+int64(n); id++ {
		item := row{r.Uint64(), r.Int64N(1_000_000), []int64{r.Int64N(2), 2 + r.Int64N(100)}[r.IntN(3):]}
		b.AddRow(item.hash, 10)
		b.AddTerm([]byte("time"), Term{High: id})
		b.AddTerm([]byte("number"), Term{High: item.number})
		for _, tag := range item.tags {
			b.AddTerm([]byte("tags"), Term{High: tag})
		}
		if rows != nil {
			rows[id] = item
		}
	}
	return b.Block(first)
}

func between(name string, from, to int64) Condition {
	return Condition{Op: Range, Name: name, Terms: []Term{{High: from}, {High: to}}}
}

// reloaded returns the index as it is after being stored.
func reloaded(t *testing.T, x *Index) *Index {
	var entries []Entry
	for _, e := range x.Entries {
		b, err := DecodeBlock(e.EncodeHeader(), func(i int, decode func([]byte) error) error { return decode(e.EncodePart(i)) })
		require.NoError(t, err)
		deleted, err := b.DecodeDeleted(e.Deleted.Encode())
		require.NoError(t, err)
		entries = append(entries, Entry{b, deleted})
	}
	return New(entries)
}

func TestFullBlocksAgainstAScan(t *testing.T) {
	r, rows, x := rand.New(rand.NewPCG(1, 2)), map[int64]row{}, New(nil)
	deletions := func(below int64, n int) (some []Deletion) {
		for range n {
			if id := r.Int64N(below); rows[id].hash != 0 {
				some = append(some, Deletion{id, 10})
				delete(rows, id)
			}
		}
		return some
	}
	next := int64(0)
	for _, n := range []int{MaxRows, 1, 3000, 2047, 2049, 4096, 5000, 63, 64, 65} {
		x = x.With([]*Block{newBlock(r, next, n, rows)}, deletions(next+int64(n), n/8))
		next += int64(n)
		if from, to := x.NextMerge(MaxRows); to > 0 {
			m, err := x.Merge(t.Context(), from, to)
			require.NoError(t, err)
			x = x.With(nil, deletions(next, 500)).Merged(m)
		}
	}
	from, to, _ := x.NextCompaction(1, MaxRows)
	m, err := x.Merge(t.Context(), from, to)
	require.NoError(t, err)
	x = reloaded(t, x.With(nil, deletions(next, 500)).Merged(m))
	require.Equal(t, len(rows), x.Len())

	ids := slices.Sorted(maps.Keys(rows))
	hashes, want := []uint64{0, math.MaxUint64}, []Match(nil)
	for i := 0; i < len(ids); i += 50 {
		hashes, want = append(hashes, rows[ids[i]].hash), append(want, Match{len(hashes), ids[i]})
	}
	matches, err := x.Find(hashes)
	require.NoError(t, err)
	require.Equal(t, want, matches)

	all := make([]row, next)
	for id, item := range rows {
		all[id] = item
	}
	for trial := range 60 {
		lo, tag := r.Int64N(1_000_000), r.Int64N(4)
		hi := lo + r.Int64N(1<<(10+r.IntN(11)))
		c := []Condition{
			between("number", lo, hi), between("time", lo/12, hi/12), between("number", math.MinInt64, hi),
			{Op: In, Name: "tags", Terms: []Term{{High: tag}, {High: 50}}}, {Op: Any, Name: "tags"},
		}[trial%5]
		set, err := x.Select(t.Context(), &Condition{Op: And, Parts: []Condition{c, {Op: Live}}})
		require.NoError(t, err)
		first, last, want := r.Int64N(next)-next/2, r.Int64N(2*next), []int64(nil)
		var asked []int64
		var absent []int32
		for i, item := range all {
			id := int64(i)
			passes := item.hash != 0 && [...]bool{
				lo <= item.number && item.number < hi, lo/12 <= id && id < hi/12, item.number < hi,
				slices.Contains(item.tags, tag) || slices.Contains(item.tags, 50), len(item.tags) > 0,
			}[trial%5]
			if passes != set.Contains(id) {
				t.Fatalf("trial %d is wrong about ID %d", trial, id)
			}
			if i%7 != trial%7 {
				if !passes {
					absent = append(absent, int32(len(asked)))
				}
				asked = append(asked, id)
			}
			if passes && first <= id && id <= last {
				want = append(want, id)
			}
		}
		require.True(t, slices.Equal(absent, set.Absent(asked)))
		require.True(t, slices.Equal(want, slices.Collect(set.Range(first, last))))
		require.Equal(t, len(want), set.Count(first, last))
		require.False(t, set.Contains(-1) || set.Contains(next) || set.Contains(math.MaxInt64))
		set.Release()
	}
}

func TestBlocksStayFewUnderChurn(t *testing.T) {
	const maxRows, items, writes = 256, 2000, 20_000
	r, x, merged := rand.New(rand.NewPCG(3, 4)), New(nil), 0
	idOf := map[int]int64{}
	for id := range int64(writes) {
		var deletions []Deletion
		key := r.IntN(1 + r.IntN(items))
		if old, ok := idOf[key]; ok {
			deletions = []Deletion{{old, 10}}
		}
		var b Builder
		b.AddRow(0, 10)
		x, idOf[key] = x.With([]*Block{b.Block(id)}, deletions), id
		for from, to := x.NextMerge(maxRows); to > 0; from, to = x.NextMerge(maxRows) {
			m, err := x.Merge(t.Context(), from, to)
			require.NoError(t, err)
			if x = x.Merged(m); m.block != nil {
				merged += m.block.size
			}
		}
		require.Less(t, len(x.Entries), 3*items/maxRows+16)
	}
	require.Less(t, merged, 10*writes)
}

// BenchmarkSelect evaluates filters over a million items.
func BenchmarkSelect(b *testing.B) {
	r, x := rand.New(rand.NewPCG(1, 2)), New(nil)
	for i := range int64(16) {
		x = x.With([]*Block{newBlock(r, i*MaxRows, MaxRows, nil)}, nil)
	}
	rare := Condition{Op: In, Name: "tags", Terms: []Term{{High: 50}}}
	for name, c := range map[string]Condition{
		"rare":         rare,
		"frequent":     {Op: In, Name: "tags", Terms: []Term{{High: 1}}},
		"random range": between("number", 123_456, 654_321),
		"time range":   between("time", 123_456, 654_321),
		"three":        {Op: And, Parts: []Condition{between("number", 123_456, 654_321), between("time", 123_456, 954_321), {Op: Not, Parts: []Condition{rare}}}},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				set, err := x.Select(b.Context(), &c)
				if err != nil {
					b.Fatal(err)
				}
				set.Release()
			}
		})
	}
}

// BenchmarkFind looks for a thousand new keys among ten million.
func BenchmarkFind(b *testing.B) {
	r, x, hashes := rand.New(rand.NewPCG(1, 2)), New(nil), make([]uint64, 1000)
	for i := range int64(200) {
		var builder Builder
		for range 50_000 {
			builder.AddRow(r.Uint64(), 10)
		}
		x = x.With([]*Block{builder.Block(i * MaxRows)}, nil)
	}
	for b.Loop() {
		for i := range hashes {
			hashes[i] = r.Uint64()
		}
		if _, err := x.Find(hashes); err != nil {
			b.Fatal(err)
		}
	}
}

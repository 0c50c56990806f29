package search_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

func save[M any](t *testing.T, model M) []byte {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, model))
	return file.Bytes()
}

// changed returns the names of the arrays that differ between two files of one layout.
func changed(before, after *container.Record) (names []string) {
	for _, f := range before.Fields {
		at := slices.IndexFunc(after.Fields, func(g container.Field) bool { return g.Name == f.Name })
		switch {
		case at < 0:
		case f.Part != nil:
			names = append(names, changed(f.Part, after.Fields[at].Part)...)
		case !bytes.Equal(f.Data, after.Fields[at].Data):
			names = append(names, f.Name)
		}
	}
	return names
}

type liveIndex interface {
	knn.Searcher
	Delete(ctx context.Context, ids ...int64) (int, error)
}

func TestSavingBlanksADeletedRowAndChangesNothingElse(t *testing.T) {
	for name, c := range map[string]struct {
		builder knn.Builder
		rows    marginal.Dense
		sparse  bool
		blanked []string
	}{
		"tree":     {knn.Exact{}, lattice(200, 1, 3), false, []string{"points", "boxes", "rows"}},
		"coded":    {knn.Exact{Metric: knn.Cosine}, lattice(700, 1, 12), false, []string{"wide", "rows"}},
		"narrow":   {knn.Exact{}, lattice(4096, 1, 64), false, []string{"narrow", "wide", "rows"}},
		"int8":     {knn.Exact{Rows: knn.Int8, Metric: knn.Cosine}, lattice(700, 1, 12), false, []string{"wide", "compactRows"}},
		"postings": {knn.Exact{Metric: knn.Cosine}, lattice(200, 1, 12), true, []string{"starts", "rows", "codes", "terms", "offsets", "columns", "values"}},
		"cells":    {lsh.Cells{Count: 8, Probes: 8}, lattice(2048, 1, 12), false, []string{"coarse", "fine", "wide", "rows"}},
		"halves":   {lsh.Cells{Count: 8, Probes: 8, Rows: knn.Float16}, lattice(2048, 1, 12), false, []string{"coarse", "fine", "wide", "compactRows"}},
		"hamming":  {lsh.Hamming{Bits: 64, Candidates: 2048}, lattice(2048, 1, 12), false, []string{"codes", "wide", "rows"}},
		"tables":   {lsh.Tables{Count: 2, Bits: 4, Probes: 9999}, lattice(2048, 1, 12), false, []string{"starts", "rows", "wide", "rows"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, secret := t.Context(), c.rows.Row(41)
			secret[0], secret[1], secret[2] = 70.125, -3.375, 71.625
			var rows marginal.Input = c.rows
			if c.sparse {
				rows = c.rows.Sparse()
			}
			index := must(c.builder.NewSearcher(ctx, rows, nil)).(liveIndex)
			before := save(t, index)
			require.Equal(t, 1, must(index.Delete(ctx, 41)))
			after := save(t, index)
			require.False(t, bytes.Contains(after, must(binary.Append(nil, binary.LittleEndian, secret[:2]))))
			require.ElementsMatch(t, c.blanked, changed(must(container.Read(bytes.NewReader(before))), must(container.Read(bytes.NewReader(after)))))

			check := func(loaded liveIndex) {
				require.Equal(t, index.Len(), loaded.Len())
				require.Equal(t, must(index.SearchBatch(ctx, c.rows.Slice(36, 46), 6)), must(loaded.SearchBatch(ctx, c.rows.Slice(36, 46), 6)))
				require.Len(t, must(loaded.Within(ctx, secret, math.Inf(1))), index.Len())
			}
			checkFile(t, after, check)
			if name == "int8" || name == "halves" || name == "postings" {
				file := golden(t, "deleted-"+name, func() (liveIndex, error) { return index, nil })
				checkFile(t, file, check)
				spoilFile(t, file, func(s knn.Searcher) { _, _ = s.SearchBatch(ctx, c.rows.Slice(36, 48), 3) })
			}
		})
	}
}

func TestSavingBlanksADeletedCode(t *testing.T) {
	codes := lsh.Codes{Words: slices.Repeat([]uint64{5}, 100), Bits: 64}
	codes.Words[70] = 0x1122334455667788
	index, secret := must(lsh.Binary{}.Build(t.Context(), codes, nil)), binary.LittleEndian.AppendUint64(nil, codes.Words[70])
	require.Equal(t, 2, bytes.Count(save(t, index), secret))
	must(index.Delete(t.Context(), 70))
	file := save(t, index.Snapshot())
	require.Zero(t, bytes.Count(file, secret))
	checkFile(t, file, func(loaded *lsh.BinaryIndex) {
		require.False(t, must(loaded.Contains(70)))
		require.Equal(t, []knn.Hit{{ID: 9, Distance: 2}}, must(loaded.Search(t.Context(), []uint64{0}, 2, knn.Among([]int64{9, 70}))))
	})
}

// An outlier can be a centre of its own.
func TestSavingBlanksTheCentreOfAnEmptiedCell(t *testing.T) {
	ctx, x := t.Context(), lattice(4096, 1, 12)
	var far []int64
	for row := range 60 {
		far = append(far, int64(row*68))
		copy(x.Row(row*68), slices.Repeat([]float32{200 + float32(row)/64}, 12))
	}
	index := must(lsh.Cells{Count: 32, Probes: 32}.Build(ctx, x, nil))
	before := save(t, index)
	must(index.Delete(ctx, far...))
	after := save(t, index)
	centres := slices.DeleteFunc(changed(must(container.Read(bytes.NewReader(before))), must(container.Read(bytes.NewReader(after)))), func(name string) bool { return name != "centres" })
	require.Len(t, centres, 2, "of the approximate search and of the exact one")
	checkFile(t, after, func(loaded *lsh.Index) {
		require.Equal(t, must(index.SearchBatch(ctx, x.Slice(0, 9), 5)), must(loaded.SearchBatch(ctx, x.Slice(0, 9), 5)))
	})
}

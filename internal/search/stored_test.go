package search_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

var addGolden = flag.Bool("add-golden", false, "write the files that testdata lacks; those that it has must never change")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// lattice returns rows of small integers near a subspace, each so many times over.
func lattice(distinct, copies, dim int) marginal.Dense {
	r, x := rand.NewPCG(1, 2), marginal.Dense{Dim: dim}
	for range distinct {
		row := make([]float32, dim)
		for j := range row {
			if row[j] = float32(r.Uint64()%64) + 1; j >= 4 {
				row[j] = row[j%4] + float32(r.Uint64()%2)
			}
		}
		x.Data = append(x.Data, slices.Repeat(row, copies)...)
	}
	return x
}

// golden returns a file of testdata.
func golden[M any](t *testing.T, name string, build func() (M, error)) []byte {
	t.Helper()
	path := filepath.Join("testdata", name+".mrgl.gz")
	if _, err := os.Stat(path); err != nil && *addGolden {
		var file bytes.Buffer
		w := gzip.NewWriter(&file)
		require.NoError(t, marginal.Save(w, must(build())))
		require.NoError(t, w.Close())
		require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
	}
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path)))))))
}

// checkFile checks a file both loaded and mapped.
func checkFile[M any](t *testing.T, file []byte, check func(M)) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, file, 0o600))
	mapped, closer, err := marginal.Open[M](path)
	require.NoError(t, err)
	check(mapped)
	require.NoError(t, closer.Close())
	check(must(marginal.Load[M](bytes.NewReader(file))))
}

// spoilFile spoils each field in turn, under valid checksums: what still loads may answer wrongly, but must not panic.
func spoilFile[M any](t *testing.T, file []byte, use func(M)) {
	t.Helper()
	record := must(container.Read(bytes.NewReader(file)))
	var spoilt bytes.Buffer
	testkit.Spoil(record, func(field string) {
		spoilt.Reset()
		require.NoError(t, container.Write(&spoilt, record))
		require.NotPanics(t, func() {
			if model, err := marginal.Load[M](&spoilt); err == nil {
				use(model)
			} else {
				require.ErrorIs(t, err, marginal.ErrFormat)
			}
		}, field)
	})
}

func TestFilesOfIndexes(t *testing.T) {
	few, many := lattice(200, 1, 12), lattice(2048, 1, 4)
	for name, c := range map[string]struct {
		builder knn.Builder
		rows    marginal.Dense
		sparse  bool
		rebuilt bool // the file has a finder that is no longer written
	}{
		"tree":     {builder: knn.Exact{Metric: knn.L1}, rows: lattice(200, 1, 3)},
		"coded":    {builder: knn.Exact{Metric: knn.Cosine}, rows: few},
		"narrow":   {builder: knn.Exact{}, rows: lattice(256, 16, 64)},
		"postings": {builder: knn.Exact{}, rows: few, sparse: true},
		"cells":    {builder: lsh.Cells{Count: 8, Probes: 4}, rows: many, rebuilt: true},
		"hamming":  {builder: lsh.Hamming{Metric: knn.Cosine, Bits: 100, Candidates: 200}, rows: many, rebuilt: true},
		"tables":   {builder: lsh.Tables{Count: 4, Bits: 8, Probes: 30, Family: lsh.Family{Splits: 2}}, rows: many, rebuilt: true},

		"rule-cells":   {builder: lsh.Cells{Count: 8, Probes: 4}, rows: lattice(256, 8, 12)},
		"rule-hamming": {builder: lsh.Hamming{Metric: knn.Cosine, Bits: 100, Candidates: 200}, rows: lattice(256, 8, 4)},
		"rule-tables":  {builder: lsh.Tables{Count: 2, Bits: 6, Probes: 30}, rows: lattice(256, 8, 4)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, queries, ids := t.Context(), c.rows.Slice(40, 50), make([]int64, c.rows.Len())
			for row := range ids {
				ids[row] = int64(-row)
			}
			var rows marginal.Input = c.rows
			if c.sparse {
				rows = c.rows.Sparse()
			}
			file := golden(t, name, func() (knn.Searcher, error) { return c.builder.NewSearcher(ctx, rows, ids) })
			check := func(s knn.Searcher) {
				exact := must(knn.Exact{Metric: s.Metric()}.Build(ctx, rows, ids))
				require.Equal(t, must(exact.SearchBatch(ctx, queries, 6)), must(s.SearchBatch(ctx, queries, 6)))
			}
			if checkFile(t, file, check); c.rebuilt { // its arrays are not read
				return
			}
			spoilFile(t, file, func(s knn.Searcher) {
				_, _ = s.Search(ctx, queries.Row(0), 3, knn.Filter(func(id int64) bool { return id == -7 }))
				_, _ = s.Search(ctx, queries.Row(0), 3)
				_, _ = s.Within(ctx, queries.Row(0), math.Inf(1), knn.Filter(func(id int64) bool { return id%16 == 0 }))
			})
		})
	}
}

// A panic in a merge would end the process, since most run in the background.
func TestSavedRowsThatHaveNoDistanceAreNotMerged(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "file")
	for _, rows := range []knn.Precision{knn.Float32, knn.Float16, knn.Int8} {
		for _, fill := range []byte{0, 0xff} {
			var file bytes.Buffer
			require.NoError(t, marginal.Save(&file, must(knn.Exact{Metric: knn.Cosine, Rows: rows}.Build(ctx, lattice(700, 1, 12), nil))))
			record := must(container.Read(&file))
			fillRows(record, fill)
			require.NoError(t, container.Write(&file, record))
			require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
			mapped, closer, err := marginal.Open[*knn.Index](path)
			require.NoError(t, err)
			require.ErrorIs(t, mapped.Compact(ctx), marginal.ErrFormat)
			require.NoError(t, closer.Close())
			loaded, err := marginal.Load[*knn.Index](&file)
			if err == nil {
				err = loaded.Compact(ctx)
			}
			require.ErrorIs(t, err, marginal.ErrFormat)
		}
	}
}

func fillRows(r *container.Record, fill byte) {
	for _, f := range r.Fields {
		if f.Part != nil {
			fillRows(f.Part, fill)
		} else if f.Name == "rows" || f.Name == "compactRows" {
			copy(f.Data, bytes.Repeat([]byte{fill}, len(f.Data)))
		}
	}
}

func TestFilesOfCodes(t *testing.T) {
	ctx, x := t.Context(), lattice(100, 1, 6)
	fit := func() (*lsh.Hasher, error) { return lsh.Hash{Bits: 70, Family: lsh.Family{Splits: 2}}.Fit(ctx, x) }
	hasherFile := golden(t, "hasher", fit)
	codes := must(must(marginal.Load[*lsh.Hasher](bytes.NewReader(hasherFile))).Codes(ctx, x))
	indexFile := golden(t, "binary", func() (*lsh.BinaryIndex, error) { return lsh.Binary{}.Build(ctx, codes, nil) })
	index := must(marginal.Load[*lsh.BinaryIndex](bytes.NewReader(indexFile)))

	checkFile(t, hasherFile, func(h *lsh.Hasher) {
		require.Equal(t, must(index.Snapshot().Codes(ctx, must(index.Snapshot().IDs())...)), must(h.Codes(ctx, x)))
	})
	spoilFile(t, hasherFile, func(h *lsh.Hasher) { _, _ = h.Codes(ctx, x) })
	checkFile(t, indexFile, func(saved *lsh.BinaryIndex) {
		require.Equal(t, must(must(lsh.Binary{}.Build(ctx, codes, nil)).SearchBatch(ctx, codes, 3)), must(saved.SearchBatch(ctx, codes, 3)))
	})
	spoilFile(t, indexFile, func(saved *lsh.BinaryIndex) { _, _ = saved.SearchBatch(ctx, codes, 3) })
}

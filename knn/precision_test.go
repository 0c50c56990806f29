package knn_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/knn"
)

func storedRows(t *testing.T, index *knn.Index) marginal.Dense {
	t.Helper()
	return must(index.Rows(t.Context(), must(index.IDs())...)).(marginal.Dense)
}

func TestCompactRowsAreSearchedExactlyAsTheyAreStored(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for kind, rows := range []marginal.Dense{gaussianRows(r, 700, 3), gaussianRows(r, 60, 21), flatRows(r, 4200, 35, 8), gaussianRows(r, 400, 70)} {
		for i, h := range hardships {
			x := h.apply(rows)
			indexed, queries := x.Slice(5, x.Len()), x.Slice(0, 7)
			for m, metric := range allMetrics {
				settings := knn.Exact{Metric: metric, Rows: knn.Int8}
				if most := simd.MaxAbs(x.Data); (i+m)%3 == 0 && most > 1 && most < 6e4 {
					settings.Rows = knn.Float16
				}
				if (i+m+kind)%2 != 0 && kind != 3 || testing.Short() && (i+m)%4 != 0 {
					continue
				}
				t.Run(fmt.Sprint(kind, "/", h.name, "/", settings), func(t *testing.T) {
					index := must(settings.Build(t.Context(), indexed, nil))
					stored := byID(storedRows(t, index))
					for q, hits := range must(index.SearchBatch(marginal.WithWorkers(t.Context(), 1), queries, 12)) {
						requireNearest(t, metric, stored, queries.Row(q), 12, hits)
						require.Equal(t, hits, must(index.Within(t.Context(), queries.Row(q), hits[11].Distance))[:12])
					}
				})
			}
		}
	}
}

func TestInt8RowsFarLongerThanTheOthersAreFound(t *testing.T) {
	x := gaussianRows(rand.New(rand.NewPCG(1, 2)), 1000, 40)
	for i := range x.Len() {
		if simd.ScaleBy(x.Row(i), x.Row(i), 1e-3); i%100 == 7 {
			simd.ScaleBy(x.Row(i), x.Row(i), 1e39/4)
		}
	}
	for _, metric := range allMetrics {
		index := must(knn.Exact{Metric: metric, Rows: knn.Int8}.Build(t.Context(), x, nil))
		for _, queries := range []int{1, 8} {
			hits := must(index.SearchBatch(marginal.WithWorkers(t.Context(), 1), x.Slice(0, queries), x.Len()))
			requireNearest(t, metric, byID(storedRows(t, index)), x.Row(0), x.Len(), hits[0])
		}
	}
}

func TestRowsAreRoundedOnce(t *testing.T) {
	ctx, x := t.Context(), gaussianRows(rand.New(rand.NewPCG(7, 8)), 300, 33)
	for precision, step := range map[knn.Precision]float64{knn.Float16: 0x1p-10, knn.Int8: 1.0 / 127} {
		index := must(knn.Exact{Rows: precision}.Build(ctx, x, nil))
		stored := storedRows(t, index)
		require.NotEqual(t, x, stored)
		for i := range x.Len() {
			require.InDeltaSlice(t, x.Row(i), stored.Row(i), 0.501*step*float64(simd.MaxAbs(x.Row(i))))
		}
		batches := func(yield func(marginal.Dense, error) bool) {
			_ = yield(x.Slice(0, 7), nil) && yield(x.Slice(7, 300), nil)
		}
		require.Equal(t, stored, storedRows(t, must(knn.Exact{Rows: precision}.BuildStream(ctx, batches, nil))))

		mapped, _ := open(t, saved(t, index))
		require.NoError(t, mapped.Upsert(ctx, x.Slice(9, 20).Sparse(), idRange(9, 11)))
		require.NoError(t, mapped.Compact(ctx))
		require.Equal(t, stored, storedRows(t, mapped))
	}
}

func TestRowsThatCannotBeRoundedAreRefused(t *testing.T) {
	ctx := t.Context()
	index := must(knn.Exact{Metric: knn.Cosine, Rows: knn.Float16}.Build(ctx, column(65504), nil))
	for value, cause := range map[float32]string{65520: "range of Float16", 1e-9: "rounds to zero"} {
		err := index.Upsert(ctx, column(1, value), []int64{7, 8})
		require.ErrorIs(t, err, marginal.ErrValue)
		require.ErrorContains(t, err, "ID 8")
		require.ErrorContains(t, err, cause)
	}
	require.Equal(t, 1, index.Len())
	require.ErrorIs(t, errOf(knn.Exact{Rows: 3}.Build(ctx, column(1), nil)), marginal.ErrSetting)
	require.ErrorIs(t, errOf(knn.Exact{Rows: knn.Int8}.Build(ctx, column(1).Sparse(), nil)), marginal.ErrUnsupported)
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return io.Discard.Write(p)
}

func TestAnIndexOfInt8TakesAThirdOfItsRows(t *testing.T) {
	if testing.Short() {
		t.Skip("takes a second")
	}
	x := flatRows(rand.New(rand.NewPCG(9, 9)), 500, 768, 20)
	x.Data = slices.Repeat(x.Data, 10)
	var size counter
	require.NoError(t, marginal.Save(&size, must(knn.Exact{Rows: knn.Int8}.Build(t.Context(), x, nil))))
	require.LessOrEqual(t, int(size), 4*len(x.Data)/3)
}

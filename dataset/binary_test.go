package dataset_test

import (
	"bytes"
	"io"
	"iter"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
)

var denseFormats = map[string]struct {
	write   func(io.Writer, marginal.Dense) error
	read    func(io.Reader) (marginal.Dense, error)
	batches func(io.Reader, int) iter.Seq2[marginal.Dense, error]
}{
	"npy":   {dataset.WriteNPY, dataset.ReadNPY, dataset.NPYBatches},
	"fvecs": {dataset.WriteFvecs, dataset.ReadFvecs, dataset.FvecsBatches},
	"bvecs": {dataset.WriteBvecs, dataset.ReadBvecs, dataset.BvecsBatches},
}

func joinBatches(t *testing.T, batches iter.Seq2[marginal.Dense, error], rows int) (all marginal.Dense) {
	t.Helper()
	var kept []marginal.Dense
	for x, err := range batches {
		require.NoError(t, err)
		kept = append(kept, x)
	}
	for i, x := range kept {
		require.True(t, x.Len() == rows || i == len(kept)-1 && x.Len() < rows, "batch %d has %d rows", i, x.Len())
		all = marginal.Dense{Data: append(all.Data, x.Data...), Dim: x.Dim}
	}
	return all
}

func TestDenseRoundTrip(t *testing.T) {
	for name, format := range denseFormats {
		for _, want := range []marginal.Dense{counting(1, 1), counting(3001, 101), counting(2, 70_001)} {
			var file bytes.Buffer
			require.NoError(t, format.write(&file, want), name)
			for _, r := range sources(file.Bytes()) {
				got, err := format.read(r)
				require.NoError(t, err, name)
				assert.Equal(t, want, got, name)
			}
			assert.Equal(t, want, joinBatches(t, format.batches(&file, 1000), 1000), name)
		}
	}
}

// A file of many chunks reads alike whether or not its size is known.
func TestLargeFilesReadAsStreamsDo(t *testing.T) {
	want := counting(1100, 1001)
	for _, name := range []string{"npy", "fvecs"} {
		format := denseFormats[name]
		var file bytes.Buffer
		require.NoError(t, format.write(&file, want))
		whole := file.Bytes()
		got, err := format.read(bytes.NewReader(whole))
		require.NoError(t, err)
		require.True(t, got.Dim == want.Dim && slices.Equal(want.Data, got.Data), name)

		requireSameError := func(file []byte) {
			_, fromStream := format.read(struct{ io.Reader }{bytes.NewReader(file)})
			require.Error(t, fromStream)
			_, err := format.read(bytes.NewReader(file))
			require.EqualError(t, err, fromStream.Error())
		}
		requireSameError(whole[:len(whole)-1])
		requireSameError(append(whole, 1))
		for _, back := range []int{1, 1002, 300_000} { // a value, the length of an fvecs record, an earlier value
			copy(whole[len(whole)-4*back:], "\xff\xff\xff\xff")
			requireSameError(whole)
		}
	}
}

type withLen struct {
	io.Reader
	n int
}

func (r withLen) Len() int { return r.n }

func TestLenOfAnUnknownReaderIsIgnored(t *testing.T) {
	for name, format := range denseFormats {
		for _, n := range []int{math.MinInt, math.MaxInt} {
			var file bytes.Buffer
			require.NoError(t, format.write(&file, counting(3, 2)))
			got, err := format.read(withLen{&file, n})
			require.NoError(t, err, name)
			require.Equal(t, counting(3, 2), got, name)
		}
	}
}

func TestCutFilesAreErrors(t *testing.T) {
	for name, format := range denseFormats {
		var file bytes.Buffer
		require.NoError(t, format.write(&file, counting(1, 9)))
		for n := 1; n < file.Len(); n++ {
			x, err := format.read(bytes.NewReader(file.Bytes()[:n]))
			require.ErrorIs(t, err, marginal.ErrFormat, "%s cut at %d", name, n)
			assert.Zero(t, x)
		}
	}
}

func TestBatchesEndWithTheirError(t *testing.T) {
	for name, format := range denseFormats {
		var file bytes.Buffer
		require.NoError(t, format.write(&file, counting(5, 3)))
		file.Truncate(file.Len() - 1)
		for rows, want := range map[int][]error{2: {nil, nil, marginal.ErrFormat}, 0: {marginal.ErrSetting}} {
			for _, err := range format.batches(bytes.NewReader(file.Bytes()), rows) {
				require.ErrorIs(t, err, want[0], name)
				want = want[1:]
			}
			assert.Empty(t, want, name)
		}
	}
}

func TestClaimsCostNoMemory(t *testing.T) {
	for _, c := range []struct {
		reader, file string
		want         error
	}{
		{"npy", string(npyFile("<f4", "False", "1000000, 200", make([]byte, 99))), marginal.ErrFormat},
		{"npy", string(npyFile("<f4", "True", "1000000, 200", make([]byte, 99))), marginal.ErrFormat},
		{"idx", "\x00\x00\x08\x01\x0f\xff\xff\xff123", marginal.ErrFormat},
		{"fvecs", "\xff\xff\xff\x0f12345678", marginal.ErrFormat},
		{"libsvm", "2000000000 2000000000:1", marginal.ErrTooLarge},
	} {
		for _, r := range sources([]byte(c.file)) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := readers[c.reader](r)
			runtime.ReadMemStats(&after)
			require.ErrorIs(t, err, c.want, c.reader)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2<<20), c.reader)
		}
	}
}

func TestIvecs(t *testing.T) {
	const file = "\x02\x00\x00\x00\x07\x00\x00\x00\xff\xff\xff\xff"
	a, err := dataset.ReadIvecs(strings.NewReader(file + file))
	require.NoError(t, err)
	assert.Equal(t, dataset.Array[int32]{Data: []int32{7, -1, 7, -1}, Shape: []int{2, 2}}, a)

	var written strings.Builder
	require.NoError(t, dataset.WriteIvecs(&written, a))
	assert.Equal(t, file+file, written.String())

	_, err = dataset.ReadIvecs(strings.NewReader(file + "\x01\x00\x00\x00\x07\x00\x00\x00"))
	assert.ErrorContains(t, err, "record 1 has the length 1")
}

func TestIDX(t *testing.T) {
	const file = "\x00\x00\x0b\x03\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00\x01\x01\x02\xff\xfe"
	a, err := dataset.ReadIDXArray[int16](strings.NewReader(file))
	require.NoError(t, err)
	assert.Equal(t, dataset.Array[int16]{Data: []int16{258, -2}, Shape: []int{1, 2, 1}}, a)

	var written strings.Builder
	require.NoError(t, dataset.WriteIDXArray(&written, a))
	assert.Equal(t, file, written.String())

	x, err := dataset.ReadIDX(strings.NewReader(file))
	require.NoError(t, err)
	assert.Equal(t, marginal.Dense{Data: []float32{258, -2}, Dim: 2}, x)

	_, err = dataset.ReadIDX(strings.NewReader(file + "\x00"))
	assert.ErrorContains(t, err, "more data")
}

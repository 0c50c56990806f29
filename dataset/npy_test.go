package dataset_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
)

func fixture(tb testing.TB, name string) []byte {
	tb.Helper()
	contents, err := os.ReadFile("testdata/" + name)
	require.NoError(tb, err)
	return contents
}

// sources gives the contents with a known size, and as a stream that hides it.
func sources(contents []byte) []io.Reader {
	return []io.Reader{bytes.NewReader(contents), struct{ io.Reader }{bytes.NewReader(contents)}}
}

func counting(rows, dim int) marginal.Dense {
	x := marginal.Dense{Data: make([]float32, rows*dim), Dim: dim}
	for i := range x.Data {
		x.Data[i] = float32(i % 251)
	}
	return x
}

func TestNPYEveryTypeOrderAndVersion(t *testing.T) {
	magic := []byte("\x93NUMPY")
	arrays := bytes.Split(fixture(t, "cubes.npy"), magic)[1:]
	require.Len(t, arrays, 11*2*2+2)
	for i, array := range arrays {
		for _, r := range sources(slices.Concat(magic, array)) {
			x, err := dataset.ReadNPY(r)
			require.NoError(t, err, "array %d", i)
			require.Equal(t, counting(2, 12), x, "array %d", i)
		}
	}
}

func npyFile(descr, order, shape string, data []byte) []byte {
	dict := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, order, shape)
	header := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(dict)))
	return append(append(header, dict...), data...)
}

func npyOf[T dataset.Number](tb testing.TB, data ...T) *bytes.Buffer {
	tb.Helper()
	var file bytes.Buffer
	require.NoError(tb, dataset.WriteNPYArray(&file, dataset.Array[T]{Data: data}))
	return &file
}

func matchesNumPy[T dataset.Number](t *testing.T, name string, want dataset.Array[T]) {
	t.Helper()
	got, err := dataset.ReadNPYArray[T](bytes.NewReader(fixture(t, name)))
	require.NoError(t, err)
	assert.Equal(t, want, got)
	var file bytes.Buffer
	require.NoError(t, dataset.WriteNPYArray(&file, want))
	assert.Equal(t, fixture(t, name), file.Bytes())
}

func TestNPYDoesNotRoundIntegers(t *testing.T) {
	_, err := dataset.ReadNPY(bytes.NewReader(fixture(t, "labels.npy")))
	require.ErrorIs(t, err, marginal.ErrValue)
	require.ErrorContains(t, err, "row 2, column 0 of the shape [3] is 9007199254740993")
	for v, exact := range map[int64]bool{1 << 24: true, -1 << 24: true, 1 << 40: true, 1<<24 + 1: false, -1<<24 - 1: false, math.MaxInt64: false} {
		var file bytes.Buffer
		require.NoError(t, dataset.WriteNPYArray(&file, dataset.Array[int64]{Data: []int64{-3, v}}))
		_, err := dataset.ReadNPY(&file)
		assert.Equal(t, exact, err == nil, v)
	}
	_, err = dataset.ReadNPY(bytes.NewReader(fixture(t, "codes.npy")))
	require.ErrorContains(t, err, "row 0, column 0")
}

func TestNPYArraysMatchNumPy(t *testing.T) {
	matchesNumPy(t, "labels.npy", dataset.Array[int64]{Data: []int64{3, -1, 1<<53 + 1}, Shape: []int{3}})
	matchesNumPy(t, "codes.npy", dataset.Array[uint64]{Data: []uint64{math.MaxUint64, 1, 0, 1 << 63}, Shape: []int{2, 2}})

	halves, err := dataset.ReadNPYArray[float64](bytes.NewReader(fixture(t, "halves.npy")))
	require.NoError(t, err)
	assert.Equal(t, []float64{-2.5, 65504, 0x1p-24, 0x1p-14, 1365.0 / 4096, math.Inf(-1)}, halves.Data)

	flags, err := dataset.ReadNPY(bytes.NewReader(fixture(t, "flags.npy")))
	require.NoError(t, err)
	assert.Equal(t, marginal.Dense{Data: []float32{1, 0}, Dim: 1}, flags)
}

func converts[To, From dataset.Number](t *testing.T, kept, lost From) {
	t.Helper()
	a, err := dataset.ReadNPYArray[To](npyOf(t, kept))
	require.NoError(t, err)
	assert.Equal(t, []To{To(kept)}, a.Data)
	_, err = dataset.ReadNPYArray[To](npyOf(t, kept, lost))
	require.ErrorIs(t, err, marginal.ErrValue)
	assert.ErrorContains(t, err, "row 1")
}

func TestNPYRefusesLossyConversions(t *testing.T) {
	converts[uint8, int64](t, 255, 256)
	converts[uint64, int64](t, math.MaxInt64, -1)
	converts[int64, uint64](t, math.MaxInt64, 1<<63)
	converts[int, float64](t, -3, 0.5)
	converts[int32, float32](t, -1<<31, 1<<31)
	converts[int64, float64](t, -1<<63, 1<<63)
	converts[int64](t, 0, math.NaN())
	converts[float64, int64](t, 1<<53, math.MaxInt64)
	converts[float64, uint64](t, 1<<63, math.MaxUint64)
	converts[float32](t, math.Inf(1), 0.1)
}

func TestNPYFortranOrderAcrossSlabs(t *testing.T) {
	const rows, height, width = 37, 7, 45
	want := counting(rows, height*width)
	var data []byte
	for k := range width {
		for j := range height {
			for i := range rows {
				data = append(data, byte(want.Row(i)[j*width+k]))
			}
		}
	}
	file := npyFile("|u1", "True", "37, 7, 45", data)
	for _, r := range sources(file) {
		got, err := dataset.ReadNPY(r)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	assert.Equal(t, want, joinBatches(t, dataset.NPYBatches(bytes.NewReader(file), 10), 10))
}

func TestNPYErrors(t *testing.T) {
	for _, c := range []struct {
		file    []byte
		want    error
		message string
	}{
		{fixture(t, "records.npy"), marginal.ErrUnsupported, "a record"},
		{fixture(t, "halves.npy"), marginal.ErrNotFinite, "row 5"},
		{npyOf(t, 1, 1e300).Bytes(), marginal.ErrNotFinite, "row 1"},
		{npyFile("|O", "False", "1,", nil), marginal.ErrUnsupported, "'|O'"},
		{npyFile("<f1", "False", "1,", nil), marginal.ErrUnsupported, "'<f1'"},
		{npyFile("<f4", "False", "-1,", nil), marginal.ErrFormat, "shape"},
		{npyFile("<f4", "False", "3, 0", nil), marginal.ErrShape, "no features"},
		{npyFile("<f4", "False", "4294967296, 4294967296", nil), marginal.ErrTooLarge, "4294967296"},
		{npyFile("<f4", "False", "3, 2", make([]byte, 13)), marginal.ErrFormat, "cut short at row 1, column 1"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), marginal.ErrTooLarge, "header"},
		{[]byte("\x93NUMPY\x04\x00\x00\x00"), marginal.ErrUnsupported, "version 4.0"},
		{[]byte("PK\x03\x04 and more"), marginal.ErrFormat, ".npz"},
	} {
		_, err := dataset.ReadNPY(bytes.NewReader(c.file))
		require.ErrorIs(t, err, c.want, c.message)
		assert.ErrorContains(t, err, c.message)
	}
}

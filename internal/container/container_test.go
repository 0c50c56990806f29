package container

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"runtime"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fileOf(t testing.TB, r *Record) []byte {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, Write(&file, r))
	return file.Bytes()
}

// seal puts a correct header before a directory, as docs/format.md lays it out.
func seal(version uint32, size uint64, directory []byte) []byte {
	table := crc32.MakeTable(crc32.Castagnoli)
	header := le.AppendUint64(le.AppendUint32([]byte{0x89, 'M', 'R', 'G', 'N', 'L', 13, 10}, version), size)
	header = le.AppendUint32(header, crc32.Checksum(directory, table))
	return slices.Concat(le.AppendUint32(header, crc32.Checksum(header, table)), directory)
}

func sealed(directory ...byte) []byte { return seal(1, uint64(len(directory)), directory) }

func nested() *Record {
	return &Record{Type: "outer", Fields: []Field{
		NewField("a", []float32{1, 2, 3}),
		{Name: "b", Kind: Part, Part: &Record{Type: "inner", Fields: []Field{NewField("c", []int8{-1}), NewField[int]("none", nil)}}},
		NewField("d", []uint64{math.MaxUint64}),
	}}
}

// refusal returns the bytes allocated in finding that file is malformed.
func refusal(t *testing.T, file []byte) uint64 {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Read(bytes.NewReader(file))
	runtime.ReadMemStats(&after)
	require.ErrorAs(t, err, new(FormatError))
	return after.TotalAlloc - before.TotalAlloc
}

func TestLayoutIsAsDocumented(t *testing.T) {
	// 0xE3069283 is the published CRC-32C of "123456789".
	want := sealed(1, 'T', 2, 1, 'x', 2, 9, 0x83, 0x92, 0x06, 0xE3, 1, 'p', 0, 1, 'U', 0)
	want = append(append(want, make([]byte, 64-len(want))...), "123456789"...)
	assert.Equal(t, want, fileOf(t, &Record{Type: "T", Fields: []Field{
		NewField("x", []byte("123456789")), {Name: "p", Part: &Record{Type: "U"}},
	}}))
}

func checkKind[T Element](t *testing.T, kind Kind, value T, encoded ...byte) {
	t.Helper()
	f := NewField("", []T{value})
	assert.Equal(t, Field{Kind: kind, Data: encoded}, f)
	got, ok := Values[T](f)
	assert.True(t, ok)
	assert.Equal(t, []T{value}, got)
	f.Kind = kind%Float64 + 1
	_, ok = Values[T](f)
	assert.False(t, ok)
}

func TestKinds(t *testing.T) {
	checkKind(t, 1, int8(-2), 0xFE)
	checkKind(t, 2, uint8(2), 2)
	checkKind(t, 3, int32(-2), 0xFE, 0xFF, 0xFF, 0xFF)
	checkKind(t, 4, uint32(258), 2, 1, 0, 0)
	checkKind(t, 5, int64(258), 2, 1, 0, 0, 0, 0, 0, 0)
	checkKind(t, 5, -2, 0xFE, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF)
	checkKind(t, 6, uint64(1)<<63, 0, 0, 0, 0, 0, 0, 0, 0x80)
	checkKind(t, 7, float32(1), 0, 0, 0x80, 0x3F)
	checkKind(t, 8, -2.0, 0, 0, 0, 0, 0, 0, 0, 0xC0)
}

func TestArraysOfManyBlocks(t *testing.T) {
	for _, size := range []int{blockSize - 1, blockSize, blockSize + 1, 1<<20 + 9} {
		data := make([]byte, size)
		for i := range data {
			data[i] = byte(i % 251)
		}
		file := fileOf(t, &Record{Fields: []Field{NewField("x", data)}})
		got, err := Read(iotest.HalfReader(bytes.NewReader(file)))
		require.NoError(t, err)
		require.Equal(t, data, got.Fields[0].Data)
		file[len(file)-1]++
		refusal(t, file)
	}
}

func TestLargeArraysAreCheckedThroughout(t *testing.T) {
	values := make([]float32, 1<<20+blockSize/4+3) // many reads, and a short last block
	for i := range values {
		values[i] = float32(i)
	}
	record := &Record{Fields: []Field{NewField("x", values), NewField("y", []float32{float32(math.Inf(1))})}}
	file := fileOf(t, record)
	r := bytes.NewReader(append(file, 7))
	got, err := Read(r)
	require.NoError(t, err)
	require.Equal(t, 1, r.Len())
	require.True(t, bytes.Equal(record.Fields[0].Data, got.Fields[0].Data))
	require.Equal(t, []bool{true, false}, []bool{got.Fields[0].Finite, got.Fields[1].Finite})

	for _, at := range []int{0, len(values) * 3 / 4, len(values) - 1} {
		values[at] = float32(math.NaN())
		file = fileOf(t, record)
		values[at] = 0
		got, err = Read(bytes.NewReader(file))
		require.NoError(t, err)
		require.False(t, got.Fields[0].Finite)
		refusal(t, file[:4*at+1])
		file[bytes.Index(file, []byte{0, 0, 0xC0, 0x7F})]++
		refusal(t, file)
	}
}

func TestEveryCutAndEveryFlippedBitIsRefused(t *testing.T) {
	file := fileOf(t, nested())
	for at := range file {
		require.Less(t, refusal(t, file[:at]), uint64(64<<10))
		for bit := range 8 {
			file[at] ^= 1 << bit
			require.Less(t, refusal(t, file), uint64(64<<10))
			file[at] ^= 1 << bit
		}
	}
}

// The checksums of these files are right, so only the parser stands in their way.
func TestClaimsCostNoLargeAllocation(t *testing.T) {
	var greedy []byte
	for range MaxDepth {
		greedy = append(binary.AppendUvarint(append(greedy, 0), 10_000), 0, byte(Part))
	}
	array := func(size uint64) []byte { return binary.AppendUvarint([]byte{0, 1, 0, byte(Float32)}, size) }
	for name, file := range map[string][]byte{
		"a huge directory":         seal(1, math.MaxInt, nil),
		"a directory past MaxInt":  seal(1, math.MaxUint64, nil),
		"a huge name":              sealed(binary.AppendUvarint(nil, 1<<60)...),
		"many fields":              sealed(binary.AppendUvarint([]byte{0}, 1<<30)...),
		"many fields at each step": sealed(append(greedy, make([]byte, 30_000)...)...),
		"an array with no sums":    sealed(array(1 << 40)...),
		"an array with no data":    sealed(append(array(1<<30), make([]byte, 1<<16)...)...),
		"a partial element":        sealed(append(array(3), 0, 0, 0, 0)...),
		"an unknown kind":          sealed(0, 1, 0, byte(kinds), 0),
		"bytes after the record":   sealed(0, 0, 0),
		"too deep":                 sealed(append(bytes.Repeat([]byte{0, 1, 0, byte(Part)}, MaxDepth+1), 0, 0)...),
	} {
		t.Run(name, func(t *testing.T) { assert.Less(t, refusal(t, file), uint64(2<<20)) })
	}
}

func TestReadSaysWhy(t *testing.T) {
	_, err := Read(bytes.NewReader(seal(2, 0, nil)))
	require.ErrorContains(t, err, "version 2 needs a newer")
	_, err = Read(bytes.NewReader([]byte("svm_type c_svc\n")))
	require.ErrorContains(t, err, "not a saved model")
	broken := errors.New("broken disk")
	_, err = Read(io.MultiReader(bytes.NewReader(fileOf(t, nested())[:70]), iotest.ErrReader(broken)))
	require.Equal(t, broken, err)
}

// FuzzDirectory seals its input, which a fuzzer could not do for itself.
func FuzzDirectory(f *testing.F) {
	file := fileOf(f, nested())
	f.Add(file[headerSize:][:le.Uint64(file[12:])])
	f.Add([]byte{1, 'T', 1, 0, byte(Part), 0, 0})
	f.Fuzz(func(t *testing.T, directory []byte) {
		record, err := Read(bytes.NewReader(sealed(directory...)))
		if err != nil {
			require.ErrorAs(t, err, new(FormatError))
			return
		}
		again, err := Read(bytes.NewReader(fileOf(t, record)))
		require.NoError(t, err)
		require.Equal(t, record, again)
	})
}

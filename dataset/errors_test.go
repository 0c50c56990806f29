package dataset_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
)

func errorOf[T any](read func(io.Reader) (T, error)) func(io.Reader) error {
	return func(r io.Reader) error {
		_, err := read(r)
		return err
	}
}

var readers = map[string]func(io.Reader) error{
	"npy":    errorOf(dataset.ReadNPY),
	"idx":    errorOf(dataset.ReadIDX),
	"fvecs":  errorOf(dataset.ReadFvecs),
	"bvecs":  errorOf(dataset.ReadBvecs),
	"ivecs":  errorOf(dataset.ReadIvecs),
	"libsvm": errorOf(dataset.LIBSVM{}.Read),
	"csv":    errorOf(dataset.CSV{}.Read),
}

var errDisk = errors.New("the disk failed")

func TestGzipIsNamed(t *testing.T) {
	var file bytes.Buffer
	require.NoError(t, gzip.NewWriter(&file).Close())
	for name, read := range readers {
		err := read(bytes.NewReader(file.Bytes()))
		require.ErrorIs(t, err, marginal.ErrFormat, name)
		assert.Regexp(t, "^dataset: "+name+": .*gzip.NewReader", err.Error())
	}
}

func TestOtherContainersAreNamed(t *testing.T) {
	for start, says := range map[string]string{
		"BZh91AY&SY": "bzip2.NewReader", "\xfd7zXZ\x00": "xz", "\x28\xb5\x2f\xfd": "zstd", "PK\x03\x04": ".npz", "\xd0\xcf\x11\xe0": ".xls",
	} {
		for name, read := range readers {
			require.ErrorContains(t, read(strings.NewReader(start+"\x01\x02\x03\x04\x05\x06\x07\x08")), says, name)
		}
	}
}

// Text has no length of its own, so a cut must come through from the decompressor.
func TestACutGzipFileIsAnError(t *testing.T) {
	for name, text := range map[string]string{"csv": "a,b\n" + strings.Repeat("1,25\n", 50), "libsvm": strings.Repeat("1 1:25\n", 50)} {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := io.WriteString(w, text)
		require.NoError(t, errors.Join(err, w.Close()))
		for n := range packed.Len() + 1 {
			if r, err := gzip.NewReader(bytes.NewReader(packed.Bytes()[:n])); err == nil {
				require.Equal(t, n == packed.Len(), readers[name](r) == nil, "%s cut at %d", name, n)
			}
		}
	}
}

func TestNPYIsReadToTheEnd(t *testing.T) {
	// The array fills the decompressor's window, so its last byte comes without the end of the stream.
	var plain, packed bytes.Buffer
	require.NoError(t, dataset.WriteNPYArray(&plain, dataset.Array[uint8]{Data: make([]uint8, 1<<15-128)}))
	w := gzip.NewWriter(&packed)
	_, err := w.Write(plain.Bytes())
	require.NoError(t, errors.Join(err, w.Flush(), w.Close()))
	packed.Bytes()[packed.Len()-8] ^= 1 // in the checksum

	for name, read := range map[string]func(io.Reader) error{
		"rows":  errorOf(dataset.ReadNPY),
		"array": errorOf(dataset.ReadNPYArray[int]),
		"batches": func(r io.Reader) (err error) {
			for _, failure := range dataset.NPYBatches(r, 1000) {
				err = failure
			}
			return err
		},
	} {
		r, err := gzip.NewReader(bytes.NewReader(packed.Bytes()))
		require.NoError(t, err)
		require.ErrorIs(t, read(r), gzip.ErrChecksum, name)
		require.NoError(t, read(bytes.NewReader(plain.Bytes())), name)
		require.ErrorIs(t, read(bytes.NewReader(bytes.Repeat(plain.Bytes(), 2))), marginal.ErrFormat, name)
	}
}

func TestReadErrorsAreKept(t *testing.T) {
	const record = "\x04\x00\x00\x00" + "0123456789abcdef"
	for name, start := range map[string]string{
		"npy": string(npyFile("<f4", "False", "2,", nil)), "idx": "\x00\x00\x08\x01\x00\x00\x00\x011",
		"fvecs": record, "ivecs": record, "bvecs": record[:8] + record[:8],
		"libsvm": "1 1:1\n2 2:2\n", "csv": "a,b\n1,2\n3,4\n",
	} {
		require.ErrorIs(t, readers[name](iotest.ErrReader(errDisk)), errDisk, name)
		require.ErrorIs(t, readers[name](io.MultiReader(strings.NewReader(start), iotest.ErrReader(errDisk))), errDisk, name)
	}
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, errDisk }

// The writer fails on the first byte, so any other error came before it.
func TestWritersValidateFirst(t *testing.T) {
	var w failingWriter
	good, bad := counting(2, 1), marginal.Dense{Data: []float32{1, float32(math.NaN())}, Dim: 1}
	libsvm := func(d marginal.Dataset) error { return dataset.LIBSVM{}.Write(w, d) }
	csv := func(d marginal.Dataset, names ...string) error {
		return dataset.WriteCSV(w, dataset.Table{Dataset: d, FeatureNames: names})
	}
	named := func(labels ...string) marginal.Dataset {
		return marginal.Dataset{X: good, Y: marginal.NewClasses(labels)}
	}
	unjudged := marginal.Tags{Labels: marginal.NewLabels(1), Marks: []marginal.Mark{1, marginal.Unjudged}}
	for want, errs := range map[error][]error{
		errDisk: {
			dataset.WriteNPY(w, good), dataset.WriteFvecs(w, good), dataset.WriteIDXArray(w, dataset.Array[uint8]{}),
			libsvm(marginal.Dataset{X: good}), csv(named("a", "b")),
		},
		marginal.ErrNotFinite: {dataset.WriteNPY(w, bad), dataset.WriteFvecs(w, bad), libsvm(marginal.Dataset{X: bad}), csv(marginal.Dataset{X: bad})},
		marginal.ErrEmpty:     {dataset.WriteFvecs(w, marginal.Dense{}), libsvm(marginal.Dataset{}), csv(marginal.Dataset{})},
		marginal.ErrShape:     {dataset.WriteNPYArray(w, dataset.Array[int]{Shape: []int{1}}), csv(named("a", "b"), "x", "y")},
		marginal.ErrValue: {
			dataset.WriteBvecs(w, marginal.Dense{Data: []float32{1, 256}, Dim: 1}), dataset.WriteBvecs(w, marginal.Dense{Data: []float32{0.5}, Dim: 1}),
			csv(named("a", "b"), "target"), csv(named("a", "")), csv(named("a", "\xff")), csv(named("\u00e9", "e\u0301")),
		},
		marginal.ErrUnsupported: {
			dataset.WriteIDXArray(w, dataset.Array[uint64]{}), libsvm(named("a", "b")), libsvm(marginal.Dataset{X: good, Y: unjudged}),
			libsvm(marginal.Dataset{X: good, Weights: []float64{1, 2}}), csv(marginal.Dataset{X: good.Sparse()}),
		},
	} {
		for i, err := range errs {
			require.ErrorIs(t, err, want, "case %d", i)
		}
	}
}

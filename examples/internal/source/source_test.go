package source

import (
	"bytes"
	"compress/gzip"
	"image"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/vision"
)

// writeFixtures moves the test into a folder that has the same four rows in each format.
func writeFixtures(t *testing.T) {
	encode := func(write func(io.Writer) error) string {
		var b bytes.Buffer
		require.NoError(t, write(&b))
		return b.String()
	}
	array := func(write func(io.Writer, dataset.Array[uint8]) error, data []uint8, shape ...int) string {
		return encode(func(w io.Writer) error { return write(w, dataset.Array[uint8]{Data: data, Shape: shape}) })
	}
	zip := func(s string) string {
		return encode(func(w io.Writer) error {
			z := gzip.NewWriter(w)
			_, err := io.WriteString(z, s)
			require.NoError(t, err)
			return z.Close()
		})
	}
	npy, idx := dataset.WriteNPYArray[uint8], dataset.WriteIDXArray[uint8]
	pixels, labels := array(idx, []uint8{255, 0, 0, 0, 0, 255, 255, 255}, 4, 1, 2), array(idx, []uint8{1, 1, 2, 2}, 4)
	blank := encode(func(w io.Writer) error { return png.Encode(w, image.NewRGBA(image.Rect(0, 0, 3, 2))) })

	t.Chdir(t.TempDir())
	for name, contents := range map[string]string{
		"a.csv":        "x,y,class\n1,0,1\n0,0,1\n0,1,2\n1,1,2\n",
		"b.CSV.gz":     zip("class;y;x\r\n1;0;1\r\n1;0;0\r\n2;1;0\r\n2;1;1\r\n"),
		"bare.csv":     "1,1,0\n1,0,0\n2,0,1\n2,1,1\n",
		"named.csv":    "class,x,y,file\n1,1,0,p\n1,0,0,q\n2,0,1,r\n2,1,1,s\n",
		"measures.csv": "x,y\n1,5\n2,6\n3,7\n",
		"a.svm":        "1 1:1\n1\n2 2:1\n2 1:1 2:1\n",
		"a.svm.bz2": "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xee\xa6\x92\x46\x00\x00\x06\x58\x00\x00\x10\x40\x00\x30\x10\x20\x00\x30\xcd\x00\x93\x53\x27" +
			"\x42\xae\x94\x71\xc2\x6c\x3e\x2e\xe4\x8a\x70\xa1\x21\xdd\x4d\x24\x8c",
		"wide.svm": "1 1:1\n1 9:1\n2 2:1\n2 1:1 2:1\n",
		"zero.svm": "1 0:1\n1\n2 1:1\n2 0:1 1:1\n",
		"x.npy":    array(npy, []uint8{1, 0, 0, 0, 0, 1, 1, 1}, 4, 2),
		"y.npy":    array(npy, []uint8{1, 1, 2, 2}, 4),

		"idx/train-images-idx3-ubyte": pixels, "idx/train-labels.idx1-ubyte": labels,
		"idx/t10k-images-idx3-ubyte.gz": zip(pixels), "idx/t10k-labels-idx1-ubyte.gz": zip(labels),
		"half/train-images-idx3-ubyte": pixels,

		"photos/cat/1.PNG": blank, "photos/cat/._1.PNG": "", "photos/cat/notes.txt": "",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
		require.NoError(t, os.WriteFile(name, []byte(contents), 0o666))
	}
	require.NoError(t, os.Mkdir("photos/dog", 0o777))
	for _, name := range strings.Fields("cat/2 cat/3 cat/4 cat/5 dog/1 dog/2 dog/3 dog/4 dog/5") {
		require.NoError(t, os.WriteFile("photos/"+name+".png", []byte(blank), 0o666))
	}
}

func TestEveryFormatGivesTheSameRows(t *testing.T) {
	writeFixtures(t)
	for _, files := range []Files{
		{Data: "a.csv", Test: "b.CSV.gz"},
		{Data: "bare.csv", Test: "bare.csv", NoHeader: true, Column: "1"},
		{Data: "named.csv", Test: "named.csv", Column: "class", Ignore: "file"},
		{Data: "a.svm", Test: "wide.svm"},
		{Data: "a.svm.bz2", Test: "a.svm"},
		{Data: "zero.svm", Test: "zero.svm", ZeroBased: true},
		{Data: "x.npy", Labels: "y.npy", Test: "x.npy", TestLabels: "y.npy"},
		{Data: "idx"},
	} {
		train, test, err := files.Load(t.Context())
		require.NoError(t, err, files.Data)
		for _, items := range []Items{train, test} {
			if sparse, ok := items.X.(marginal.Sparse); ok {
				items.X = sparse.Dense()
			}
			require.Equal(t, marginal.Dense{Data: []float32{1, 0, 0, 0, 0, 1, 1, 1}, Dim: 2}, items.X, files.Data)
			require.Equal(t, marginal.NewClasses([]int{1, 1, 2, 2}), items.Y, files.Data)
		}
	}
}

func TestHeldOutImagesKeepTheirNames(t *testing.T) {
	writeFixtures(t)
	train, test, err := Files{Data: "photos"}.Load(t.Context())
	require.NoError(t, err)
	require.Equal(t, []int{8, 2}, []int{train.Len(), test.Len()})
	require.Contains(t, train.About, "notes.txt")
	require.NotContains(t, train.Names, test.Names[0])
	for row, name := range train.Names {
		require.True(t, strings.HasPrefix(name, train.Concepts(row)[0].String()))
		require.Equal(t, filepath.Join("photos", name), train.X.(vision.Images).Name(row))
	}
	img, err := test.Picture(1)
	require.NoError(t, err)
	require.Equal(t, image.Pt(3, 2), img.Bounds().Size())
}

func TestBadInputNamesTheCause(t *testing.T) {
	writeFixtures(t)
	for message, files := range map[string]Files{
		"absent.csv":                      {Data: "absent.csv"},
		"any ranking would be perfect":    {Data: "a.csv"},
		"cannot use -test":                {Test: "a.csv"},
		"cannot use -tags":                {Data: "a.csv", Tags: true},
		"3 concepts are too many":         {Data: "measures.csv"},
		"-no-header":                      {Data: "bare.csv"},
		"-zero-based":                     {Data: "zero.svm"},
		"give -labels":                    {Data: "x.npy"},
		"want one label for each":         {Data: "x.npy", Labels: "x.npy"},
		"y.npy has 1 features":            {Data: "x.npy", Labels: "y.npy", Test: "y.npy", TestLabels: "y.npy"},
		"no file train-labels-idx1-ubyte": {Data: "half"},
		"must itself hold images":         {Data: "."},
		"a sub-folder of images":          {Data: "photos/dog"},
	} {
		_, _, err := files.Load(t.Context())
		require.ErrorContains(t, err, message)
	}
}

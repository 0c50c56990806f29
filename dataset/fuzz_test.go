package dataset_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
)

func FuzzBinary(f *testing.F) {
	f.Add(fixture(f, "codes.npy"))
	f.Add(npyFile(">f2", "True", "2, 1, 2", []byte("01234567")))
	f.Add([]byte("\x00\x00\x0d\x02\x00\x00\x00\x01\x00\x00\x00\x011234"))
	f.Add([]byte("\x01\x00\x00\x001234"))
	f.Fuzz(func(t *testing.T, file []byte) {
		for _, format := range denseFormats {
			known, knownErr := format.read(sources(file)[0])
			streamed, streamErr := format.read(sources(file)[1])
			require.Equal(t, knownErr == nil, streamErr == nil)
			require.Equal(t, known, streamed)
			require.NoError(t, known.Validate())
		}
		if x, err := dataset.ReadIDX(bytes.NewReader(file)); err == nil {
			require.NoError(t, x.Validate())
		}
	})
}

func FuzzLIBSVM(f *testing.F) {
	f.Add("1 qid:2 1:0.5 7:-1e3 # c\n-1 qid:2\n", uint8(dataset.AsClasses))
	f.Add("cat 1:0,5\ncat\n", uint8(dataset.AsClasses))
	f.Add("1,2 3:1 2:0\n \n 1:1\n", uint8(dataset.AsTags))
	f.Fuzz(func(t *testing.T, text string, kind uint8) {
		format := dataset.LIBSVM{Target: dataset.TargetKind(kind % 4)}
		data, err := format.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		var file strings.Builder
		if err := format.Write(&file, data); err != nil { // it reads names, and writes none
			require.ErrorContains(t, err, "is a string")
			return
		}
		format.Dim = data.X.(marginal.Sparse).Dim
		require.Equal(t, data, readLIBSVM(t, format, file.String()))
	})
}

func FuzzCSV(f *testing.F) {
	f.Add("title\n,a,b,y\n0,1.5,2,\"c,d\"\n", uint8(0))
	f.Add("a;sky;7\n1,5;1;\n", uint8(1))
	f.Add("1 2\n3 4\n", uint8(2))
	f.Add("# by me\n# a,y\n1,b\n#2,c\n", uint8(0))
	f.Fuzz(func(t *testing.T, text string, kind uint8) {
		formats := []dataset.CSV{{Classes: dataset.Last(1)}, {Tags: dataset.Last(2)}, {Values: dataset.At(0), Header: dataset.NoHeader}}
		format := formats[int(kind)%len(formats)]
		table, err := format.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		require.NoError(t, table.Validate())
		again := readCSV(t, format.Like(table), text)
		require.Equal(t, shown(table.X), shown(again.X))
		again.X, table.X = nil, nil
		require.Equal(t, table, again)
	})
}

func FuzzCSVText(f *testing.F) {
	for _, text := range awkwardText {
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, name, label string) {
		want := dataset.Table{FeatureNames: []string{name}, TargetName: "y", Dataset: marginal.Dataset{X: counting(1, 1), Y: marginal.NewClasses([]string{label})}}
		var file strings.Builder
		if dataset.WriteCSV(&file, want) == nil {
			require.Equal(t, want, readCSV(t, dataset.CSV{Classes: dataset.Last(1)}, file.String()))
		}
	})
}

package dataset_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
)

func readLIBSVM(t *testing.T, format dataset.LIBSVM, text string) marginal.Dataset {
	t.Helper()
	data, err := format.Read(strings.NewReader(text))
	require.NoError(t, err, "%.200q", text)
	return data
}

func denseOf(data marginal.Dataset) marginal.Dense { return data.X.(marginal.Sparse).Dense() }

// savedForms returns text in the encodings and with the line ends that editors give it.
func savedForms(t *testing.T, text string) []string {
	t.Helper()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	forms := []string{text, wide, "\ufeff" + text, strings.TrimSuffix(text, "\n")}
	for _, end := range []string{"\r\n", "\r", "\r\r\n", " \t\n\n"} {
		forms = append(forms, strings.ReplaceAll(text, "\n", end))
	}
	return forms
}

// hardDatasets returns rows of floats with random bits, under each kind of target.
func hardDatasets() []marginal.Dataset {
	random := rand.New(rand.NewPCG(3, 4))
	const rows, dim = 60, 9
	x := marginal.Dense{Data: make([]float32, rows*dim), Dim: dim}
	classes, tags, values, groups := make([]int, rows), make([][]int, rows), make(marginal.Values, rows), make([]int64, rows)
	for i := range rows {
		for range i % 4 { // the last feature, and every fourth row, stay empty
			x.Row(i)[random.IntN(dim-1)] = math.Float32frombits(random.Uint32() &^ (1 << 23))
			tags[i] = append(tags[i], random.IntN(7)-2)
		}
		classes[i], groups[i] = math.MaxInt-random.IntN(3), int64(random.Uint64())
		values[i] = math.Float64frombits(random.Uint64() &^ (1 << 52))
	}
	return []marginal.Dataset{{X: x}, {X: x, Y: marginal.NewClasses(classes), Groups: groups}, {X: x, Y: marginal.NewTags(tags)}, {X: x, Y: values}}
}

func TestLIBSVMRoundTrip(t *testing.T) {
	for i, kind := range []dataset.TargetKind{dataset.NoTarget, dataset.AsClasses, dataset.AsTags, dataset.AsValues} {
		format, data := dataset.LIBSVM{Target: kind, ZeroBased: i%2 == 0}, hardDatasets()[i]
		want := data
		want.X = data.X.(marginal.Dense).Sparse()
		for _, data := range []marginal.Dataset{data, want} {
			var file strings.Builder
			require.NoError(t, format.Write(&file, data))
			assert.Equal(t, want, readLIBSVM(t, format, file.String()))
		}
	}
}

func TestLIBSVMFromScikitLearn(t *testing.T) {
	x := marginal.Dense{Data: []float32{0, 1.5, 0, 0, 0, 0, -2, 0, 1e-7}, Dim: 3}.Sparse()
	for name, want := range map[string]marginal.Dataset{
		"zero-based.svm": {X: x, Y: marginal.NewClasses([]int{2, -1, 2}), Groups: []int64{7, 7, 9}},
		"values.svm":     {X: x, Y: marginal.Values{0.1, -3, 1e300}},
		"tags.svm":       {X: x, Y: marginal.NewTags([][]int{{}, {}, {0, 1}})},
	} {
		format := dataset.LIBSVM{Target: dataset.LIBSVM{}.Like(want).Target, ZeroBased: name == "zero-based.svm"}
		got, err := format.Read(bytes.NewReader(fixture(t, name)))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestLIBSVMColumnsNeverShift(t *testing.T) {
	for first, format := range []dataset.LIBSVM{{ZeroBased: true}, {}} {
		train := readLIBSVM(t, format, fmt.Sprintf("5 %d:1\n7 %d:4\n", first, first+3))
		format = format.Like(train)

		// The test file lacks the first and the last feature, and a class, and has a new one.
		test := readLIBSVM(t, format, fmt.Sprintf("7 %d:2\n1\n", first+1))
		assert.Equal(t, marginal.Dense{Data: []float32{0, 2, 0, 0, 0, 0, 0, 0}, Dim: 4}, denseOf(test))
		assert.Equal(t, marginal.Classes{Labels: marginal.NewLabels(5, 7, 1), Index: []int{1, 2}}, test.Y)

		wider := fmt.Sprintf("5 %d:3 %d:9\n", first+3, first+4)
		_, err := format.Read(strings.NewReader(wider))
		require.ErrorIs(t, err, marginal.ErrShape)
		format.Truncate = true
		assert.Equal(t, []float32{0, 0, 0, 3}, denseOf(readLIBSVM(t, format, wider)).Data)
	}

	train := readLIBSVM(t, dataset.LIBSVM{Target: dataset.AsTags}, "2,4 1:1\n6 1:1\n")
	test := readLIBSVM(t, dataset.LIBSVM{}.Like(train), "6 1:1\n")
	assert.Equal(t, marginal.Tags{Labels: marginal.NewLabels(2, 4, 6), Marks: []marginal.Mark{0, 0, 1}}, test.Y)
}

func TestLIBSVMAsSaved(t *testing.T) {
	x := marginal.Dense{Data: []float32{0.5, 0, -2, 0, 100, 0}, Dim: 3}
	for _, text := range savedForms(t, "# a comment\n+1\t3:-2  1:.5 # 9:9\n-1.0 2:1e2 3:0\n") {
		assert.Equal(t, marginal.Dataset{X: x.Sparse(), Y: marginal.NewClasses([]int{1, -1})}, readLIBSVM(t, dataset.LIBSVM{}, text))
	}
}

func TestLIBSVMWithNamesAndDecimalCommas(t *testing.T) {
	x := marginal.Dense{Data: []float32{1.125, 0, 0, -0.5, 0, 0}, Dim: 2}.Sparse()
	for text, y := range map[string]marginal.Target{
		"chat 1:1,125\nélan 2:-0,5\nchat\n":     marginal.NewClasses([]string{"chat", "élan", "chat"}),
		"C# 1:1.125 # F#\nC 2:-0.5#x\nC#\n":     marginal.NewClasses([]string{"C#", "C", "C#"}),
		"sea,sky 1:1.125\n2:-0.5\nsky,sea\n":    marginal.NewTags([][]string{{"sea", "sky"}, {}, {"sea", "sky"}}),
		"C, C# 1:1.125\n2:-0.5\nC# , C # x\n":   marginal.NewTags([][]string{{"C", "C#"}, {}, {"C", "C#"}}),
		"12, 40, 7 1:1.125\n40 2:-0.5\n7 ,12\n": marginal.NewTags([][]int{{7, 12, 40}, {40}, {7, 12}}),
		"2,5 1:1,125\n3 2:-0,5\n0,001\n":        marginal.Values{2.5, 3, 0.001},
	} {
		want := marginal.Dataset{X: x, Y: y}
		format := dataset.LIBSVM{Target: dataset.LIBSVM{}.Like(want).Target}
		for _, form := range savedForms(t, text) {
			assert.Equal(t, want, readLIBSVM(t, format, form))
			assert.Equal(t, want, readLIBSVM(t, format.Like(want), form))
		}
	}
}

func TestLIBSVMAndCSVAgreeOnAlikeNames(t *testing.T) {
	for _, names := range [][]string{{"hid", "hId"}, {"dog", "dog."}, {"caf\u00e9", "cafe\u0301"}, {"Co", "CO"}} {
		for _, listed := range [][]marginal.Label{nil, marginal.NewLabels(names[0]), marginal.NewLabels(names...)} {
			_, csvErr := dataset.CSV{Classes: dataset.At(0), Labels: listed}.Read(strings.NewReader("y,a\n" + strings.Join(names, ",1\n") + ",1\n"))
			for _, target := range []dataset.TargetKind{dataset.AsClasses, dataset.AsTags} {
				_, err := dataset.LIBSVM{Target: target, Labels: listed}.Read(strings.NewReader(strings.Join(names, " 1:1\n") + " 1:1\n"))
				var want error
				if names[0] == "caf\u00e9" && len(listed) < 2 {
					want = marginal.ErrValue
				}
				assert.ErrorIs(t, err, want, names)
				assert.ErrorIs(t, csvErr, want, names)
			}
		}
	}
}

func TestLIBSVMIsAsWideAsDimAllows(t *testing.T) {
	assert.Equal(t, 1<<22, readLIBSVM(t, dataset.LIBSVM{}, "1 4194304:1").X.(marginal.Sparse).Dim)
	var classes strings.Builder
	for label := range 17 {
		fmt.Fprintf(&classes, "%d 4194304:1\n", label)
	}
	for _, text := range []string{"1 4194305:1", classes.String()} {
		_, err := dataset.LIBSVM{}.Read(strings.NewReader(text))
		require.ErrorIs(t, err, marginal.ErrTooLarge)
	}
	assert.Equal(t, 4194305, readLIBSVM(t, dataset.LIBSVM{}, strings.Repeat("1 1:1 2:1 3:1 4194305:1\n", 1<<16+1)).X.(marginal.Sparse).Dim)
	assert.Equal(t, []int32{2e9 - 1}, readLIBSVM(t, dataset.LIBSVM{Dim: 2e9}, "1 2000000000:1").X.(marginal.Sparse).Columns)
}

func TestLongLines(t *testing.T) {
	x := counting(2, 40_000)
	var libsvm, csv strings.Builder
	require.NoError(t, dataset.LIBSVM{}.Write(&libsvm, marginal.Dataset{X: x}))
	assert.Equal(t, x, denseOf(readLIBSVM(t, dataset.LIBSVM{}, libsvm.String())))
	require.NoError(t, dataset.WriteCSV(&csv, dataset.Table{Dataset: marginal.Dataset{X: x}}))
	assert.Equal(t, x, readCSV(t, dataset.CSV{}, csv.String()).X)
}

func TestLIBSVMErrors(t *testing.T) {
	for line, c := range map[string]struct {
		want    error
		message string
	}{
		"1 0:1":                    {marginal.ErrFormat, "set ZeroBased"},
		"1 2:1 1:1 2:0":            {marginal.ErrFormat, "index 2 comes twice"},
		"1 -2:1":                   {marginal.ErrFormat, "not index:value"},
		"1 2":                      {marginal.ErrFormat, "not index:value"},
		"1 2:1,500":                {marginal.ErrFormat, "fraction or thousands"},
		"1 2:0,5 3:0.5":            {marginal.ErrFormat, "one decimal mark"},
		"1 2:5, 3:5":               {marginal.ErrFormat, "not a number"},
		"1 2000000000:1":           {marginal.ErrTooLarge, "set Dim"},
		"l 1:1":                    {marginal.ErrValue, "only one is an integer"},
		"NaN 1:1":                  {marginal.ErrFormat, "not an integer"},
		"#N/A 1:1":                 {marginal.ErrFormat, "not an integer"},
		"Results":                  {marginal.ErrFormat, "put # before a title"},
		"1 2:nan":                  {marginal.ErrNotFinite, "index 2"},
		"1 2:1e39":                 {marginal.ErrNotFinite, "overflows float32"},
		"1 18446744073709551617:1": {marginal.ErrTooLarge, "limit"},
		"0.5 1:1":                  {marginal.ErrFormat, "AsValues"},
		"1,2 1:1":                  {marginal.ErrFormat, "AsTags"},
		"1:1":                      {marginal.ErrFormat, "no target"},
		"1 qid:3 1:1":              {marginal.ErrFormat, "qid"},
		"1\x00":                    {marginal.ErrFormat, "UTF-8"},
	} {
		_, err := dataset.LIBSVM{}.Read(strings.NewReader("1 1:1\r\n\r\n" + line))
		require.ErrorIs(t, err, c.want, line)
		assert.Regexp(t, "line 3: .*"+c.message, err.Error())
	}
}

func TestLIBSVMLimitsTags(t *testing.T) {
	var file strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&file, "%d 1:1\n", i)
	}
	_, err := dataset.LIBSVM{Target: dataset.AsTags}.Read(strings.NewReader(file.String()))
	require.ErrorIs(t, err, marginal.ErrTooLarge)
}

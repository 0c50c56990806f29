package svm_test

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

const (
	threeClasses = "svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 3\ntotal_sv 3\nrho 0.1 -0.2 0.05\nlabel 5 -1 2\n" +
		"probA -2 -3 -1.5\nprobB 0.1 0 -0.2\nnr_sv 1 1 1\nSV\n1 0.5 1:1 3:0.25 \n-1 0.75 2:1 3:1 \n-0.5 -0.75 1:-1 3:0.125 \n"
	novelties = "svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 1\n" +
		"prob_density_marks -4 -3 -2 -1 0 1 2 3 4 5\nSV\n1 1:1 \n"
	regression = "svm_type epsilon_svr\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 1\nrho -1\nprobA 0.3\nSV\n2 2:1 \n"
)

func edited(text string, pairs ...string) []byte {
	return []byte(strings.NewReplacer(pairs...).Replace(text))
}

func TestRowsOfAnyWidth(t *testing.T) {
	model := imported(t, svm.LIBSVM{}, []byte(regression))
	far := imported(t, svm.LIBSVM{}, edited(regression, "2:1", "2000000000:1"))
	for _, c := range []struct {
		model    *svm.Model
		row      []float32
		distance float64
	}{
		{model, []float32{1}, 2},
		{model, []float32{1, 1}, 1},
		{model, []float32{1, 1, 0, 2}, 5},
		{far, []float32{1, 1}, 3},
		{imported(t, svm.LIBSVM{ZeroBased: true}, edited(regression, "2:1", "0:1")), []float32{1, 2}, 4},
	} {
		x, want := marginal.Dense{Data: c.row, Dim: len(c.row)}, []float64{1 + 2*math.Exp(-c.distance/2)}
		assert.InDeltaSlice(t, want, predict(t, c.model, x).Scores, 1e-6)
		assert.InDeltaSlice(t, want, predict(t, reloaded(t, c.model), x.Sparse()).Scores, 1e-6)
		var scores []float64
		ctx := t.Context()
		allocations := testing.AllocsPerRun(10, func() { scores, _ = c.model.AppendScores(ctx, scores[:0], c.row) })
		assert.InDeltaSlice(t, want, scores, 1e-6)
		assert.True(t, allocations == 0 || testkit.Race)
	}
	_, err := imported(t, svm.LIBSVM{Dim: 3}, []byte(regression)).AppendScores(t.Context(), nil, []float32{1, 1})
	require.ErrorIs(t, err, marginal.ErrShape)
	_, err = svm.LIBSVM{Dim: 1}.Read(strings.NewReader(regression))
	require.ErrorIs(t, err, marginal.ErrShape)
}

func TestTiesBreakAsInLIBSVM(t *testing.T) {
	const head = "svm_type c_svc\nkernel_type linear\nnr_class 3\ntotal_sv 0\nlabel 5 -1 2\nnr_sv 0 0 0\n"
	for rho, want := range map[string]int{"0 0 0": 2, "-1 9 -5": 5, "1 -1 1": 5, "1 1 -1": -1} {
		file, x := []byte(head+"rho "+rho+"\nSV\n"), marginal.Dense{Data: []float32{1}, Dim: 1}
		model := imported(t, svm.LIBSVM{}, file)
		assert.Equal(t, marginal.NewLabel(want), predict(t, model, x).Decided.(marginal.Classes).At(0), rho)
		requireAgrees(t, model, x, file, []byte("0 1:1\n"))
	}
}

func TestASettingOfZeroIsNoDefault(t *testing.T) {
	x := marginal.Dense{Data: []float32{1, 3}, Dim: 2}
	for _, k := range []string{
		"rbf\ngamma 0", "sigmoid\ngamma 0\ncoef0 0.5", "polynomial\ndegree 0\ngamma 1\ncoef0 2", "polynomial\ndegree 2\ngamma 0\ncoef0 3",
	} {
		file := edited(regression, "rbf\ngamma 0.5", k)
		requireAgrees(t, imported(t, svm.LIBSVM{}, file), x, file, libsvmText(x, nil, false))
	}
}

func TestOneClassProbabilities(t *testing.T) {
	model := imported(t, svm.LIBSVM{}, exported(t, svm.LIBSVM{}, reloaded(t, imported(t, svm.LIBSVM{}, []byte(novelties)))))
	p := predict(t, model, marginal.Dense{Data: []float32{-4, -3, 0.5, 1, 5.5, 7}, Dim: 1})
	assert.Equal(t, []float64{0.001, 0.1, 0.4, 0.5, 0.9, 0.999}, p.Probabilities)
}

func TestModelFilesAsPeopleSaveThem(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(edited(threeClasses, " \n", "\r\n"))
	require.NoError(t, err)
	want := exported(t, svm.LIBSVM{}, imported(t, svm.LIBSVM{}, []byte(threeClasses)))
	for name, text := range map[string][]byte{
		"CRLF":             edited(threeClasses, "\n", "\r\n"),
		"BOM":              []byte("\ufeff" + threeClasses),
		"UTF-16":           wide,
		"no final newline": []byte(strings.TrimSuffix(threeClasses, "\n")),
		"trimmed":          bytes.TrimSpace(edited(threeClasses, " \n", "\n")),
		"tabs":             edited(threeClasses, " ", "\t"),
		"blank lines":      edited(threeClasses, "\n", "\n\n"),
		"long lines":       edited(threeClasses, " 3:", strings.Repeat(" ", 200_000)+"3:"),
	} {
		assert.Equal(t, want, exported(t, svm.LIBSVM{}, imported(t, svm.LIBSVM{}, text)), name)
	}
}

func TestCutModelFiles(t *testing.T) {
	for n := range len(threeClasses) - 1 {
		_, err := svm.LIBSVM{}.Read(strings.NewReader(threeClasses[:n]))
		assert.ErrorIs(t, err, marginal.ErrFormat, "%q", threeClasses[:n])
	}
}

func TestMalformedModelFiles(t *testing.T) {
	for _, c := range []struct {
		from, to, says string
		is             error
	}{
		{"total_sv 3", "total_sv 2000000000", "line 5", marginal.ErrTooLarge},
		{"total_sv 3", "total_sv 200000000", "after 3 of", marginal.ErrFormat},
		{"total_sv 3", "total_sv 2", "line 14", marginal.ErrFormat},
		{"nr_class 3", "nr_class 60000", "1024", marginal.ErrTooLarge},
		{"3:1", "3000000000:1", "line 13", marginal.ErrTooLarge},
		{"3:1", "3:1e39", "line 13", marginal.ErrNotFinite},
		{"2:1", "0:1", "ZeroBased", marginal.ErrFormat},
		{"nr_sv 1 1 1", "nr_sv 1 2 1", "do not divide", marginal.ErrFormat},
		{"label 5 -1 2", "label 5 5 2", "line 7", marginal.ErrFormat},
		{"gamma 0.5", "gamma 0,5", "line 3", marginal.ErrFormat},
		{"gamma 0.5", "gamma -1", "negative", marginal.ErrFormat},
		{"gamma 0.5\n", "", "no gamma", marginal.ErrFormat},
		{"probB 0.1 0 -0.2\n", "", "no probB", marginal.ErrFormat},
		{"rho 0.1", "rho 1 0.1", "too many", marginal.ErrFormat},
		{"svm_type", "solver_type", "linear.LIBLINEAR", marginal.ErrFormat},
	} {
		_, err := svm.LIBSVM{}.Read(bytes.NewReader(edited(threeClasses, c.from, c.to)))
		require.ErrorIs(t, err, c.is, c.to)
		assert.ErrorContains(t, err, c.says)
	}
}

func TestWhatLIBSVMCannotExpress(t *testing.T) {
	data := blobs(1, 30, 3, 3)
	relabelled := func(labels []marginal.Label) marginal.Dataset {
		return withTargets(data, marginal.Classes{Labels: labels, Index: data.Y.(marginal.Classes).Index})
	}
	for name, model := range map[string]*svm.Model{
		"names":      fit(t, svm.Classifier{}, relabelled(marginal.NewLabels("a", "b", "c"))),
		"tags":       fit(t, svm.Classifier{}, withTags(data)),
		"kernel":     fit(t, svm.Classifier{Kernel: kernel.ChiSquared{}}, data),
		"softmax":    fit(t, svm.Logistic{}, data),
		"perceptron": fit(t, svm.Perceptron{}, data),
	} {
		var file bytes.Buffer
		require.ErrorIs(t, svm.LIBSVM{}.Write(&file, model), marginal.ErrUnsupported, name)
		assert.Zero(t, file.Len())
		_, err := model.WithSigmoid(-1, 0)
		require.ErrorIs(t, err, marginal.ErrUnsupported, name)
	}
	r, w := io.Pipe()
	require.NoError(t, r.Close())
	assert.ErrorIs(t, svm.LIBSVM{}.Write(w, fit(t, svm.Classifier{}, data)), io.ErrClosedPipe)
}

// The file is threeClasses, as the first version that could read it saved it.
func TestAnImportedModelLasts(t *testing.T) {
	file, err := os.Open("testdata/imported.mrgl")
	require.NoError(t, err)
	defer func() { assert.NoError(t, file.Close()) }()
	model, err := marginal.Load[*svm.Model](file)
	require.NoError(t, err)
	p := predict(t, model, marginal.Dense{Data: []float32{0.5, 0.25, 0, 0.5}, Dim: 4})
	assert.Equal(t, marginal.NewLabels(5, -1, 2), p.Labels)
	assert.InDeltaSlice(t, []float64{0.523521, 0.297428, 0.179051}, p.Probabilities, 1e-5) // from svm-predict -b 1
}

func FuzzLIBSVM(f *testing.F) {
	for _, text := range []string{threeClasses, novelties, regression} {
		f.Add([]byte(text), uint8(0))
	}
	f.Add(edited(regression, "rbf", "precomputed", "2:1", "0:2"), uint8(3))
	f.Add(edited(threeClasses, "rbf", "polynomial\ndegree 2\ncoef0 1"), uint8(0))
	f.Fuzz(func(t *testing.T, text []byte, dim uint8) {
		format := svm.LIBSVM{Dim: int(dim)}
		model, err := format.Read(bytes.NewReader(text))
		if err != nil {
			return
		}
		x := marginal.Dense{Data: make([]float32, cmp.Or(int(dim), 2)), Dim: cmp.Or(int(dim), 2)}
		x.Data[0] = 0.5
		if p, err := reloaded(t, model).Predict(t.Context(), x); !errors.Is(err, marginal.ErrNotFinite) {
			require.NoError(t, err)
			require.NoError(t, p.Validate())
		}
		assert.Equal(t, model.Machines(), imported(t, format, exported(t, format, model)).Machines())
	})
}

package linear

import (
	"bytes"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/internal/testkit"
)

const (
	agreement = 1e-4

	threeClasses = "solver_type L2R_LR\nnr_class 3\nlabel 5 -1 2\nnr_feature 2\nbias 2\nw\n1 -0.5 0 \n-1 0.25 0.5 \n0.125 0 -0.25 \n"
	novelties    = "solver_type ONECLASS_SVM\nnr_class 2\nnr_feature 2\nbias -1\nrho 0.5\nw\n1 \n2 \n"
)

func imported(t *testing.T, text []byte) *Model {
	t.Helper()
	m, err := LIBLINEAR{}.Read(bytes.NewReader(text))
	require.NoError(t, err)
	return m
}

func exported(t *testing.T, m *Model) []byte {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, LIBLINEAR{}.Write(&file, m))
	return file.Bytes()
}

func reloaded(t *testing.T, m *Model) *Model {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, m))
	m, err := marginal.Load[*Model](&file)
	require.NoError(t, err)
	return m
}

func predicted(t *testing.T, m *Model, x marginal.Input) *marginal.Prediction {
	t.Helper()
	p, err := m.Predict(t.Context(), x)
	require.NoError(t, err)
	require.NoError(t, p.Validate())
	return p
}

func textOf(t *testing.T, x marginal.Input, y marginal.Target) []byte {
	t.Helper()
	var text bytes.Buffer
	require.NoError(t, dataset.LIBSVM{}.Write(&text, marginal.Dataset{X: x, Y: y}))
	return text.Bytes()
}

// columnAsRegression rewrites one column of weights as a regression, whose values LIBLINEAR prints.
func columnAsRegression(file []byte, j int) []byte {
	head, body, _ := strings.Cut(string(file), "\nw\n")
	_, sizes, _ := strings.Cut(head, "nr_feature")
	out := []byte("solver_type L2R_L2LOSS_SVR\nnr_class 2\nnr_feature" + sizes + "\nw\n")
	for line := range strings.Lines(body) {
		out = append(out, strings.Fields(line)[j]+"\n"...)
	}
	return out
}

// requireAgrees compares a model with liblinear-predict on its file.
func requireAgrees(t *testing.T, m *Model, file []byte, x marginal.Input) {
	t.Helper()
	p, rows := predicted(t, m, x), textOf(t, x, make(marginal.Values, x.Len()))
	run := func(flags string, file []byte) []float64 {
		return testkit.Numbers(string(testkit.Output(t, "liblinear-predict", "-q "+flags, rows, file)))
	}
	want := run("", file)
	require.Len(t, want, x.Len())
	decided, ok := p.Decided.(marginal.Classes)
	if !ok {
		require.InDeltaSlice(t, want, p.Scores, agreement)
		return
	}
	k, values := len(p.Labels), run("", columnAsRegression(file, 0))
	for i, label := range want {
		require.Equal(t, marginal.NewLabel(int(label)), decided.At(i), "row %d", i)
	}
	if m.output == outputJoint && k > 2 { // Our scores are moved in each row.
		for i, z := range run("", columnAsRegression(file, 1)) {
			values[i] += p.Row(i)[1] - z
		}
	}
	require.InDeltaSlice(t, values, p.Column(0), agreement)
	if k > 2 && m.output != outputJoint {
		require.InDeltaSlice(t, run("", columnAsRegression(file, k-1)), p.Column(k-1), agreement)
	}
	require.Equal(t, bytes.Contains(file, []byte("_LR")), p.Probabilities != nil)
	if p.Probabilities != nil {
		for i, row := range slices.Collect(slices.Chunk(run("-b 1", file)[k:], k+1)) {
			require.InDeltaSlice(t, row[1:], p.Probabilities[i*k:][:k], agreement, "row %d", i)
		}
	}
}

func requireTravels(t *testing.T, flags string, train []byte, x marginal.Input) {
	t.Helper()
	file := testkit.Output(t, "liblinear-train", "-q "+flags, train)
	m := reloaded(t, imported(t, file))
	requireAgrees(t, m, file, x)
	again := exported(t, m)
	assert.Equal(t, bytes.Fields(file)[1], bytes.Fields(again)[1])
	requireAgrees(t, m, again, x)
}

// withEmptyRow adds a row that scores exactly 0 without a bias.
func withEmptyRow(x marginal.Sparse) marginal.Sparse {
	x.Offsets = append(slices.Clone(x.Offsets), len(x.Values))
	return x
}

func TestReadsWhatLIBLINEARTrains(t *testing.T) {
	x, many, values := synthetic(80, 6, 4, 0.7)
	_, two, _ := synthetic(80, 6, 2, 0.7)
	many.Labels = marginal.NewLabels(7, -2, 30, 0)
	wider, _, _ := synthetic(40, 9, 2, 0.7)
	narrower, _, _ := synthetic(40, 4, 2, 0.7)
	for i, solver := range strings.Fields("0 1 2 3 4 5 6 7 11 12 13") {
		t.Run(solver, func(t *testing.T) {
			var plain, biased marginal.Target = two, many
			if len(solver) > 1 {
				plain, biased = values, values
			} else if i%2 == 1 {
				plain, biased = many, two
			}
			requireTravels(t, "-s "+solver, textOf(t, x, plain), withEmptyRow(wider))
			requireTravels(t, "-B 2.5 -s "+solver, textOf(t, x, biased), []marginal.Input{narrower.Dense(), wider.Dense()}[i/2%2])
		})
	}
	t.Run("a lone class", func(t *testing.T) {
		requireTravels(t, "-s 0", textOf(t, x, marginal.NewClasses(make([]int, x.Len()))), x)
	})
}

func TestPublicDataThroughLIBLINEAR(t *testing.T) {
	for name, flags := range map[string]string{
		"heart_scale/heart_scale.gz": "-s 6 -B 1",
		"svmguide1/svmguide1.gz":     "-s 0 -B 1",
		"housing/housing_scale.gz":   "-s 11 -B 1",
		"letter/test.svm.gz":         "-s 0",
	} {
		data := readPublic(t, name, dataset.LIBSVM{Target: dataset.AsValues})
		var rows []int
		for i := 0; i < data.Len(); i += 1 + data.Len()/300 {
			rows = append(rows, i)
		}
		data = data.Subset(rows)
		requireTravels(t, flags, textOf(t, data.X, data.Y), data.X)
	}
}

func TestLIBLINEARReadsWhatWeTrain(t *testing.T) {
	x, many, values := synthetic(80, 6, 4, 0.7)
	_, two, _ := synthetic(80, 6, 2, 0.7)
	for _, c := range []struct {
		learner
		y marginal.Target
	}{
		{Classifier{}, two},
		{Classifier{Loss: Hinge}, many},
		{Classifier{Loss: Log, Penalty: L1}, two},
		{Classifier{Loss: CrammerSinger}, two},
		{Classifier{Loss: CrammerSinger}, many},
		{Classifier{Loss: Perceptron}, many},
		{Regressor{}, values},
	} {
		m := mustFit(t, c.learner, marginal.Dataset{X: x, Y: c.y})
		requireAgrees(t, m, exported(t, m), x)
	}
	tied, err := Parameters{Labels: two.Labels, Weights: marginal.Dense{Data: make([]float32, 6), Dim: 6}}.Model()
	require.NoError(t, err)
	requireAgrees(t, tied, exported(t, tied), x)

	m := mustFit(t, Classifier{ClassWeights: map[marginal.Label]float64{many.Labels[1]: 0}}, marginal.Dataset{X: x, Y: many})
	back := imported(t, exported(t, m))
	assert.Equal(t, slices.Delete(m.Labels(), 1, 2), back.Labels())
	assert.Equal(t, predicted(t, m, x).Column(2), predicted(t, back, x).Column(1))
}

func TestWhatLIBLINEARCannotExpress(t *testing.T) {
	weights, labels := marginal.Dense{Data: []float32{1, 2, 3}, Dim: 1}, marginal.NewLabels(1, 2, 3)
	for _, p := range []Parameters{
		{Weights: weights, Labels: marginal.NewLabels("a", "b", "c")},
		{Weights: weights, Labels: labels, Tags: true},
		{Weights: weights, Labels: labels, Logistic: true},
	} {
		m, err := p.Model()
		require.NoError(t, err)
		var file bytes.Buffer
		require.ErrorIs(t, LIBLINEAR{}.Write(&file, m), marginal.ErrUnsupported)
		assert.Zero(t, file.Len())
	}
}

func TestOneClassFile(t *testing.T) {
	m := reloaded(t, imported(t, []byte(novelties)))
	assert.Equal(t, novelties, string(exported(t, m)))
	for want, row := range map[float64][]float32{0.5: {1}, 2.5: {1, 1}, 4.5: {1, 2, 9}} {
		scores, err := m.AppendScores(t.Context(), nil, row)
		require.NoError(t, err)
		assert.Equal(t, []float64{want}, scores)
	}
	strict, err := LIBLINEAR{Dim: 3}.Read(strings.NewReader(novelties))
	require.NoError(t, err)
	assert.Equal(t, []float32{1, 2, 0}, strict.Weights().Data)
	_, err = reloaded(t, strict).AppendScores(t.Context(), nil, []float32{1, 1})
	require.ErrorIs(t, err, marginal.ErrShape)
}

func TestSavedAndSpoiltModelFiles(t *testing.T) {
	for _, text := range []string{
		strings.ReplaceAll(threeClasses, "\n", "\r\n"), "\ufeff" + threeClasses, strings.TrimSuffix(threeClasses, "\n"),
		strings.ReplaceAll(threeClasses, " -1", strings.Repeat("\t", 200_000)+"-1"),
	} {
		assert.Equal(t, imported(t, []byte(threeClasses)), imported(t, []byte(text)))
	}
	for n := range len(threeClasses) - 1 {
		_, err := LIBLINEAR{}.Read(strings.NewReader(threeClasses[:n]))
		require.ErrorIs(t, err, marginal.ErrFormat, "%q", threeClasses[:n])
	}
	for edit, want := range map[[2]string]error{
		{"nr_feature 2", "nr_feature 2000000000"}: marginal.ErrTooLarge,
		{"nr_feature 2", "nr_feature 1000000000"}: marginal.ErrTooLarge,
		{"nr_feature 2", "nr_feature 100000000"}:  marginal.ErrFormat,
		{"nr_class 3", "nr_class 1000000000"}:     marginal.ErrFormat,
		{"bias 2", "bias -1"}:                     marginal.ErrFormat,
		{"L2R_LR", "L3R_LR"}:                      marginal.ErrFormat,
		{"0.5 \n", "0.5 1\n"}:                     marginal.ErrFormat,
		{"-0.5", "1e39"}:                          marginal.ErrNotFinite,
	} {
		_, err := LIBLINEAR{}.Read(strings.NewReader(strings.Replace(threeClasses, edit[0], edit[1], 1)))
		assert.ErrorIs(t, err, want, edit[1])
	}
}

// The file is threeClasses, as the first version that could read it saved it.
func TestAnImportedModelLasts(t *testing.T) {
	file, err := os.ReadFile("testdata/imported.mrgl")
	require.NoError(t, err)
	m, err := marginal.Load[*Model](bytes.NewReader(file))
	require.NoError(t, err)
	p := predicted(t, m, marginal.Dense{Data: []float32{0.5, 0.25, 0, 0.5}, Dim: 4})
	assert.Equal(t, marginal.NewLabels(5, -1, 2), p.Labels)
	assert.Equal(t, []float64{0.5, -0.1875, -0.375}, p.Scores)
	assert.InDeltaSlice(t, []float64{0.419714, 0.305627, 0.274658}, p.Probabilities, 1e-5) // from liblinear-predict -b 1
}

func FuzzLIBLINEAR(f *testing.F) {
	f.Add([]byte(threeClasses))
	f.Add([]byte(novelties))
	f.Add([]byte("solver_type MCSVM_CS\nnr_class 2\nlabel 1 0\nnr_feature 1\nbias 1\nw\n1 -1 \n-2 2 \n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := LIBLINEAR{}.Read(bytes.NewReader(text))
		if err != nil {
			return
		}
		x := marginal.Dense{Data: []float32{0.5, -1}, Dim: 2}
		assert.Equal(t, predicted(t, reloaded(t, m), x), predicted(t, imported(t, exported(t, m)), x))
	})
}

func TestParameters(t *testing.T) {
	weights, labels := marginal.Dense{Data: []float32{1, 2}, Dim: 1}, marginal.NewLabels("b", "a")
	logistic := func(z float64) float64 { return 1 / (1 + math.Exp(-z)) }
	x, sum := marginal.Dense{Data: []float32{1}, Dim: 1}, logistic(1)+logistic(2)
	for _, c := range []struct {
		Parameters
		scores, probabilities []float64
	}{
		{Parameters{Weights: x, Intercepts: []float64{2}}, []float64{3}, nil},
		{Parameters{Weights: x, Intercepts: []float64{2}, Labels: labels, Logistic: true}, []float64{-3, 3}, []float64{logistic(-3), logistic(3)}},
		{Parameters{Weights: weights, Labels: labels, Logistic: true, Tags: true}, []float64{1, 2}, []float64{logistic(1), logistic(2)}},
		{Parameters{Weights: weights, Labels: labels, Logistic: true, AgainstRest: true}, []float64{1, 2}, []float64{logistic(1) / sum, logistic(2) / sum}},
		{Parameters{Weights: weights, Labels: labels, Logistic: true}, []float64{math.Log(logistic(-1)), math.Log(logistic(1))}, []float64{logistic(-1), logistic(1)}},
	} {
		m, err := c.Model()
		require.NoError(t, err)
		p := predicted(t, reloaded(t, m), x)
		assert.Equal(t, c.Labels, p.Labels)
		assert.InDeltaSlice(t, c.scores, p.Scores, 1e-12)
		require.Len(t, p.Probabilities, len(c.probabilities))
		assert.InDeltaSlice(t, c.probabilities, p.Probabilities, 1e-12)
	}
	for _, c := range []struct {
		Parameters
		want error
	}{
		{Parameters{}, marginal.ErrEmpty},
		{Parameters{Weights: weights}, marginal.ErrShape},
		{Parameters{Weights: x, Intercepts: []float64{1, 2}}, marginal.ErrShape},
		{Parameters{Weights: x, Logistic: true}, marginal.ErrSetting},
		{Parameters{Weights: x, Intercepts: []float64{math.Inf(-1)}}, marginal.ErrNotFinite},
		{Parameters{Weights: x, Labels: marginal.NewLabels(1, 1)}, marginal.ErrValue},
	} {
		_, err := c.Model()
		assert.ErrorIs(t, err, c.want)
	}
}

package svm_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

const agreement = 1e-4

func svmPredict(t *testing.T, flags string, rows, model []byte) []float64 {
	t.Helper()
	return testkit.Numbers(string(testkit.Output(t, "svm-predict", "-q "+flags, rows, model)))
}

func imported(tb testing.TB, format svm.LIBSVM, text []byte) *svm.Model {
	tb.Helper()
	model, err := format.Read(bytes.NewReader(text))
	require.NoError(tb, err)
	return model
}

func exported(t *testing.T, format svm.LIBSVM, model *svm.Model) []byte {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, format.Write(&file, model))
	return file.Bytes()
}

// pairAsRegression rewrites one pair's machine as a regression, for which svm-predict
// prints the value in favour of the later class.
func pairAsRegression(model []byte, i, j int) []byte {
	head, body, _ := strings.Cut(string(model), "\nSV\n")
	header, out := map[string][]float64{}, "svm_type epsilon_svr\n"
	for line := range strings.SplitSeq(head, "\n") {
		key, _, _ := strings.Cut(line, " ")
		if header[key] = testkit.Numbers(line); slices.Contains([]string{"kernel_type", "degree", "gamma", "coef0"}, key) {
			out += line + "\n"
		}
	}
	k, lines := len(header["label"]), strings.Split(body, "\n")
	var rows []string
	for class, count := range header["nr_sv"] {
		for _, line := range lines[:int(count)] {
			if column, ok := map[int]int{i: j - 1, j: i}[class]; ok {
				fields := strings.Fields(line)
				rows = append(rows, fmt.Sprintln(-testkit.Numbers(fields[column])[0], strings.Join(fields[k-1:], " ")))
			}
		}
		lines = lines[int(count):]
	}
	rho := header["rho"][i*(2*k-i-1)/2+j-i-1]
	return fmt.Appendf(nil, "%snr_class 2\ntotal_sv %d\nrho %v\nSV\n%s", out, len(rows), -rho, strings.Join(rows, ""))
}

// requireAgrees compares a model on x with svm-predict on the same in files.
func requireAgrees(t *testing.T, model *svm.Model, x marginal.Input, file, rows []byte) {
	t.Helper()
	p, want := predict(t, model, x), svmPredict(t, "", rows, file)
	require.Len(t, want, x.Len())
	if bytes.Contains(file, []byte("one_class")) {
		for i, label := range want {
			assert.True(t, (p.Scores[i] > 0) == (label > 0) || math.Abs(p.Scores[i]) < agreement, "row %d", i)
		}
		want = svmPredict(t, "", rows, bytes.Replace(file, []byte("one_class"), []byte("nu_svr"), 1))
	}
	decided, ok := p.Decided.(marginal.Classes)
	if !ok {
		require.InDeltaSlice(t, want, p.Scores, agreement)
		return
	}
	for i, label := range want {
		require.Equal(t, marginal.NewLabel(int(label)), decided.At(i), "row %d", i)
	}
	values, err := model.DecisionValues(t.Context(), x)
	require.NoError(t, err)
	machines := model.Machines()
	for at := len(machines) - 1; at >= 0; at -= 1 + len(machines)/3 {
		pair := pairAsRegression(file, machines[at].Negative, machines[at].Positive)
		for i, f := range svmPredict(t, "", rows, pair) {
			require.InDelta(t, f, values[i*len(machines)+at], agreement, "row %d, machine %d", i, at)
		}
	}
	if bytes.Contains(file, []byte("probB")) {
		k := len(p.Labels)
		table := svmPredict(t, "-b 1", rows, file)[k:]
		for i := range x.Len() {
			require.InDeltaSlice(t, table[i*(k+1)+1:][:k], p.Probabilities[i*k:][:k], agreement, "row %d", i)
		}
	}
}

// requireTravels checks a model of svm-train as it is read, and once it has been saved, loaded and written again.
func requireTravels(t *testing.T, format svm.LIBSVM, flags string, train []byte, x marginal.Input, rows []byte) {
	t.Helper()
	file := testkit.Output(t, "svm-train", flags, train)
	model := imported(t, format, file)
	requireAgrees(t, model, x, file, rows)
	loaded := reloaded(t, model)
	assert.Equal(t, predict(t, model, x), predict(t, loaded, x))
	again := exported(t, format, loaded)
	assert.InDeltaSlice(t, svmPredict(t, "", rows, file), svmPredict(t, "", rows, again), agreement)
	header := func(file []byte) (string, []float64) {
		head, _, _ := strings.Cut(string(file), "\nSV\n")
		return strings.Join(strings.Fields(head)[:4], " "), testkit.Numbers(head)
	}
	wantTypes, wantNumbers := header(file)
	types, values := header(again)
	assert.Equal(t, wantTypes, types)
	assert.Equal(t, wantNumbers, values)
}

func unweighted(data marginal.Dataset) (marginal.Dataset, marginal.Dense) {
	data.Weights = nil
	return data, data.X.(marginal.Dense)
}

func TestReadsWhatLIBSVMTrains(t *testing.T) {
	many, x := unweighted(blobs(1, 80, 4, 4))
	many.Y = marginal.Classes{Labels: marginal.NewLabels(7, -2, 30, 0), Index: many.Y.(marginal.Classes).Index}
	two, _ := unweighted(blobs(1, 80, 4, 2))
	_, wider := unweighted(blobs(2, 60, 6, 4))
	for i, c := range []struct {
		flags string
		y     marginal.Target
	}{
		{"-s 0 -b 1", many.Y}, {"-s 1 -b 1", two.Y}, {"-s 2", nil}, {"-s 3 -b 1", withValues(two).Y}, {"-s 4", withValues(two).Y},
	} {
		for j, k := range []string{"-t 0", "-t 1 -d 2 -r 1", "-t 2 -g 0.7", "-t 3 -r -0.3"} {
			if testing.Short() && (i+j)%4 != 2 {
				continue
			}
			t.Run(c.flags+" "+k, func(t *testing.T) {
				requireTravels(t, svm.LIBSVM{}, c.flags+" "+k, libsvmText(x, c.y, false), wider, libsvmText(wider, nil, false))
			})
		}
	}
	rows := libsvmText(x, nil, false)
	for name, c := range map[string]struct {
		flags string
		y     marginal.Target
	}{
		"a lone class":       {"-b 1", nil},
		"no support vectors": {"-s 3 -p 100", withValues(two).Y},
		"large coefficients": {"-s 3 -c 100000 -g 0.02", withValues(two).Y},
	} {
		t.Run(name, func(t *testing.T) { requireTravels(t, svm.LIBSVM{}, c.flags, libsvmText(x, c.y, false), x, rows) })
	}
}

func gramOf(x, items marginal.Dense) marginal.Dense {
	table := marginal.Dense{Dim: items.Len()}
	for i := range x.Len() {
		for j := range items.Len() {
			table.Data = append(table.Data, float32(kernel.Intersection{}.Eval(x.Row(i), items.Row(j))))
		}
	}
	return table
}

func TestPrecomputedFiles(t *testing.T) {
	data, x := unweighted(blobs(1, 45, 3, 3))
	_, others := unweighted(blobs(2, 20, 3, 3))
	table, test := gramOf(x, x), gramOf(others, x)
	train, rows := libsvmText(table, data.Y, true), libsvmText(test, nil, true)
	requireTravels(t, svm.LIBSVM{Dim: 45}, "-t 4 -b 1", train, test, rows)

	numbered, err := dataset.LIBSVM{ZeroBased: true}.Read(bytes.NewReader(rows))
	require.NoError(t, err)
	requireTravels(t, svm.LIBSVM{ZeroBased: true, Dim: 46}, "-t 4", train, numbered.X, rows)

	file := testkit.Output(t, "svm-train", "-t 4", train)
	_, err = svm.LIBSVM{}.Read(bytes.NewReader(file))
	require.ErrorIs(t, err, marginal.ErrSetting)
	_, err = imported(t, svm.LIBSVM{Dim: 45}, file).Predict(t.Context(), numbered.X)
	require.ErrorIs(t, err, marginal.ErrShape, "the serial numbers would shift the columns")

	data.X = kernel.Matrix{Values: table}
	model := fit(t, svm.Regressor{Kernel: kernel.Precomputed{}}, withTargets(data, withValues(blobs(1, 45, 3, 3)).Y))
	requireAgrees(t, model, test, exported(t, svm.LIBSVM{}, model), rows)
}

func withTargets(data marginal.Dataset, y marginal.Target) marginal.Dataset {
	data.Y = y
	return data
}

func TestPublicDataThroughLIBSVM(t *testing.T) {
	if testing.Short() {
		t.Skip("the small problems take the same paths")
	}
	for _, c := range []struct{ name, flags string }{
		{"heart_scale/heart_scale.gz", "-b 1"},
		{"heart_scale/heart_scale.gz", "-c 2048 -g 0.0005"},
		{"svmguide1/svmguide1.gz", "-g 0.001"},
		{"svmguide1/svmguide1.gz", "-t 0 -c 0.1"},
		{"housing/housing_scale.gz", "-s 3 -c 500"},
		{"letter/train.svm.gz", "-b 1 -g 0.02 -c 10"},
	} {
		t.Run(c.name+" "+c.flags, func(t *testing.T) {
			data := read(t, c.name, dataset.LIBSVM{Target: dataset.AsValues})
			text := func(first int) (marginal.Input, []byte) {
				rows := array.Range[int](0, min(data.Len()/2, 200))
				for i := range rows {
					rows[i] = i*(data.Len()/len(rows)) + first
				}
				var file bytes.Buffer
				require.NoError(t, dataset.LIBSVM{}.Write(&file, data.Subset(rows)))
				return data.X.Subset(rows), file.Bytes()
			}
			_, train := text(0)
			x, rows := text(1)
			requireTravels(t, svm.LIBSVM{}, c.flags, train, x, rows)
		})
	}
}

func TestLIBSVMReadsWhatWeTrain(t *testing.T) {
	two, three := blobs(1, 90, 3, 2), blobs(1, 90, 3, 3)
	_, x := unweighted(blobs(2, 40, 3, 3))
	sparse := three
	sparse.X = three.X.(marginal.Dense).Sparse()
	for name, model := range map[string]*svm.Model{
		"rbf":        fit(t, svm.Classifier{}, three),
		"linear":     fit(t, svm.Classifier{Kernel: kernel.Linear{}}, sparse),
		"polynomial": fit(t, svm.Regressor{Kernel: kernel.Polynomial{Offset: 1}}, withValues(two)),
		"sigmoid":    fit(t, svm.Classifier{Kernel: kernel.Sigmoid{Offset: -1}}, two),
		"one-class":  fit(t, svm.OneClass{}, withoutTargets(two)),
		"logistic":   fit(t, svm.Logistic{}, two),
		"perceptron": fit(t, svm.Perceptron{}, two),
	} {
		t.Run(name, func(t *testing.T) {
			file := exported(t, svm.LIBSVM{}, reloaded(t, model))
			assert.Equal(t, name == "one-class", bytes.Contains(file, []byte("one_class")))
			assert.Equal(t, name == "logistic", bytes.Contains(file, []byte("probA")))
			requireAgrees(t, model, x, file, libsvmText(x, nil, false))
		})
	}
	t.Run("a class without rows", func(t *testing.T) {
		model := fit(t, svm.Classifier{ClassWeights: map[marginal.Label]float64{marginal.NewLabel(1): 0}}, three)
		back := imported(t, svm.LIBSVM{}, exported(t, svm.LIBSVM{}, model))
		assert.Equal(t, marginal.NewLabels(0, 2), back.Labels())
		assert.InDeltaSlice(t, predict(t, model, x).Column(2), predict(t, back, x).Column(1), agreement)
	})
	t.Run("tied votes", func(t *testing.T) {
		noise, _ := unweighted(blobs(1, 90, 3, 6))
		for i := range noise.Len() {
			noise.Y.(marginal.Classes).Index[i] = i / 15
		}
		model := fit(t, svm.Classifier{}, noise)
		_, rows := unweighted(blobs(2, 300, 3, 6))
		requireAgrees(t, model, rows, exported(t, svm.LIBSVM{}, model), libsvmText(rows, nil, false))
	})
	t.Run("a value of 0", func(t *testing.T) {
		model, zero := fit(t, svm.Classifier{Kernel: kernel.Linear{}}, line([]int{0, 1}, -1, 1)), marginal.Dense{Data: []float32{0}, Dim: 1}
		require.Zero(t, predict(t, model, zero).Scores[0])
		requireAgrees(t, model, zero, exported(t, svm.LIBSVM{}, model), []byte("0 1:0\n"))
	})
	t.Run("calibrated", func(t *testing.T) {
		platt, err := calib.Platt{Base: svm.Classifier{}}.Fit(t.Context(), two)
		require.NoError(t, err)
		member := platt.Members()[0]
		curve := member.Curves[0].(calib.Sigmoid)
		model, err := member.Base.(*svm.Model).WithSigmoid(curve.A, curve.B)
		require.NoError(t, err)
		assert.InDeltaSlice(t, predict(t, platt, x).Probabilities, predict(t, model, x).Probabilities, 1e-6)
		file := exported(t, svm.LIBSVM{}, model)
		require.Contains(t, string(file), "probB")
		requireAgrees(t, model, x, file, libsvmText(x, nil, false))
	})
}

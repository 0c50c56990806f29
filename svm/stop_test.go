package svm_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

func table(n, dim int, value func(random *rand.Rand, i, j int) float64) marginal.Dense {
	x, random := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}, rand.New(rand.NewPCG(1, 2))
	for at := range x.Data {
		x.Data[at] = float32(value(random, at/dim, at%dim))
	}
	return x
}

// unscaled returns normal rows whose feature 0 is moved and stretched. Their classes and
// values follow features 1 and 2, with noise.
func unscaled(n int, mean, scale, noise float64) (classes, values marginal.Dataset) {
	x := table(n, 4, func(random *rand.Rand, _, _ int) float64 { return random.NormFloat64() })
	y, signs, random := make(marginal.Values, n), make([]int, n), rand.New(rand.NewPCG(3, 4))
	for i := range n {
		row := x.Row(i)
		row[0] = float32(mean + scale*float64(row[0]))
		if y[i] = float64(row[1]+row[2]) + noise*random.NormFloat64(); y[i] > 0 {
			signs[i] = 1
		}
	}
	return marginal.Dataset{X: x, Y: marginal.NewClasses(signs)}, marginal.Dataset{X: x, Y: y}
}

// inFloat64 returns ½‖f‖² of a model's one machine, and β and f at each training row.
func inFloat64(model *svm.Model, x marginal.Dense) (penalty float64, beta, f []float64) {
	m, rows := model.Machines()[0], model.SupportRows()
	beta, f = make([]float64, x.Len()), slices.Repeat([]float64{m.Bias}, x.Len())
	for a, v := range m.Support {
		beta[rows[v]] = m.Coefficients[a]
		for i := range f {
			f[i] += m.Coefficients[a] * model.Kernel().Eval(x.Row(i), x.Row(rows[v]))
		}
	}
	for i := range f {
		penalty += beta[i] * (f[i] - m.Bias) / 2
	}
	return penalty, beta, f
}

func TestTheDualityGapIsSmall(t *testing.T) {
	for _, test := range []struct {
		name                  string
		mean, scale, noise, c float64
	}{
		{"far from the origin", 1000, 1, 0.5, 1},
		{"unscaled", 0, 1e4, 0.5, 1},
		{"separable", 0, 1, 0, 1e5},
	} {
		data, values := unscaled(60, test.mean, test.scale, test.noise)
		penalty, beta, f := inFloat64(fit(t, svm.Classifier{C: test.c, Kernel: kernel.Linear{}}, data), data.X.(marginal.Dense))
		primal, dual := penalty, -penalty
		for i, class := range data.Y.(marginal.Classes).Index {
			y := float64(2*class - 1)
			primal, dual = primal+test.c*max(0, 1-y*f[i]), dual+y*beta[i]
		}
		assert.InEpsilon(t, dual, primal, 0.01, test.name)

		const epsilon = 0.1
		regressor := svm.Regressor{C: test.c, Epsilon: epsilon, Kernel: kernel.Linear{}}
		penalty, beta, f = inFloat64(fit(t, regressor, values), data.X.(marginal.Dense))
		primal, dual = penalty, -penalty
		for i, y := range values.Y.(marginal.Values) {
			primal, dual = primal+test.c*max(0, math.Abs(y-f[i])-epsilon), dual+y*beta[i]-epsilon*math.Abs(beta[i])
		}
		assert.InEpsilon(t, dual, primal, 0.01, test.name)
	}
}

// Wide rows can be fitted without error, so the objective is tiny beside C times any violation.
func TestALargeCDoesNotHideAGap(t *testing.T) {
	const n, c = 40, 1e6
	x := table(n, 60, func(random *rand.Rand, _, _ int) float64 { return 1 + random.NormFloat64() })
	classes, values := make([]int, n), make(marginal.Values, n)
	for i := range n {
		classes[i], values[i] = i%2, float64(x.Row(i)[0])
	}
	for _, k := range []kernel.Kernel{kernel.Linear{}, kernel.Polynomial{Offset: 1}, kernel.RBF{}} {
		penalty, beta, f := inFloat64(fit(t, svm.Classifier{C: c, Kernel: k}, marginal.Dataset{X: x, Y: marginal.NewClasses(classes)}), x)
		primal, dual := penalty, -penalty
		for i, class := range classes {
			y := float64(2*class - 1)
			primal, dual = primal+c*max(0, 1-y*f[i]), dual+y*beta[i]
		}
		assert.InEpsilon(t, dual, primal, 0.01, "%T", k)

		for _, epsilon := range []float64{0, 0.1} {
			penalty, beta, f = inFloat64(fit(t, svm.Regressor{C: c, Epsilon: epsilon, Kernel: k}, marginal.Dataset{X: x, Y: values}), x)
			primal, dual = penalty, -penalty
			for i, y := range values {
				primal, dual = primal+c*max(0, math.Abs(y-f[i])-epsilon), dual+y*beta[i]-epsilon*math.Abs(beta[i])
			}
			assert.InEpsilon(t, dual, primal, 0.01, "%T, epsilon %g", k, epsilon)
		}
	}
}

func TestASearchOnUnscaledRowsEqualsItsFits(t *testing.T) {
	data, _ := unscaled(60, 0, 1e4, 0.5)
	linear := svm.Classifier{Kernel: kernel.Linear{}, Tolerance: 1e-5}
	requireShared(t, data, jobsOf(t, data, linear))
}

func TestTrainingEndsAtOnceWhereRoundingDominates(t *testing.T) {
	classes, values := unscaled(200, -9e7, 1e7, 0.3)
	model, err := svm.Classifier{Kernel: kernel.Linear{}}.Fit(t.Context(), classes)
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	require.ErrorContains(t, err, "linear.Classifier")
	assert.Less(t, model.Machines()[0].Iterations, 100_000)

	model, err = svm.Regressor{Kernel: kernel.Linear{}}.Fit(t.Context(), values)
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	require.ErrorContains(t, err, "linear.Regressor")
	assert.Less(t, model.Machines()[0].Iterations, 100_000)
}

func TestAnOutlierDoesNotLoosenTheTolerance(t *testing.T) {
	const scale = 1e-4
	_, data := unscaled(60, 0, 1, 0.3)
	y := data.Y.(marginal.Values)
	for i := range y {
		y[i] *= scale
	}
	y[0] = 100
	want := predict(t, fit(t, svm.Regressor{C: scale, Tolerance: 1e-9}, data), data.X)
	assert.InDeltaSlice(t, want.Scores, predict(t, fit(t, svm.Regressor{C: scale}, data), data.X).Scores, scale/100)
}

// A feature that says nothing can get the weight 0, so stretching it cannot raise the minimum.
func TestLogisticIsRightOrSaysThatItIsNot(t *testing.T) {
	objective := func(scale float64) (float64, error) {
		data, _ := unscaled(100, 0, scale, 0.5)
		model, err := svm.Logistic{Kernel: kernel.Linear{}}.Fit(t.Context(), data)
		sum, _, f := inFloat64(model, data.X.(marginal.Dense))
		for i, class := range data.Y.(marginal.Classes).Index {
			sum += math.Log1p(math.Exp(float64(1-2*class) * f[i]))
		}
		return sum, err
	}
	most, err := objective(0)
	require.NoError(t, err)
	for _, scale := range []float64{1, 100, 1e3, 1e4, 1e5, 1e6, 1e8} {
		if got, err := objective(scale); err == nil || scale <= 1e5 {
			require.NoError(t, err)
			assert.Less(t, got, 1.01*most, "scale %g", scale)
		} else {
			assert.ErrorIs(t, err, marginal.ErrNotConverged)
		}
	}
}

// The basis of these has fewer functions than there are features.
func TestLogisticConvergesOnManyFeatures(t *testing.T) {
	for _, test := range []struct {
		rows    int
		largest float64
	}{{1000, 1}, {320, 1000}} {
		const dim = 280
		x := table(test.rows, dim, func(random *rand.Rand, i, j int) float64 {
			return (random.NormFloat64() + 0.1*float64(i%2)) * math.Pow(test.largest, 1.5*float64(j)/dim-0.5)
		})
		y := make([]int, test.rows)
		for i := range y {
			y[i] = i % 2
		}
		data := marginal.Dataset{X: x, Y: marginal.NewClasses(y)}
		objective, _, f := inFloat64(fit(t, svm.Logistic{Kernel: kernel.Linear{}}, data), x)
		for i := range f {
			objective += math.Log1p(math.Exp(float64(1-2*y[i]) * f[i]))
		}
		assert.InEpsilon(t, logisticMinimum(x, y), objective, 0.01)
	}
}

// logisticMinimum is the least objective of linear logistic regression at C = 1, by damped Newton steps.
func logisticMinimum(x marginal.Dense, y []int) (objective float64) {
	n, dim := x.Len(), x.Dim+1
	a := mat.NewDense(n, dim, slices.Repeat([]float64{1}, n*dim))
	for at, v := range x.Data {
		a.Set(at/x.Dim, at%x.Dim, float64(v))
	}
	w := mat.NewVecDense(dim, nil)
	for {
		var f, gradient, step mat.VecDense
		f.MulVec(a, w)
		residuals, scaled := mat.NewVecDense(n, nil), mat.DenseCopyOf(a)
		objective = 0
		for i := range n {
			p := 1 / (1 + math.Exp(-f.AtVec(i)))
			residuals.SetVec(i, p-float64(y[i]))
			floats.Scale(math.Sqrt(p*(1-p)), scaled.RawRowView(i))
			objective += math.Log1p(math.Exp(float64(1-2*y[i]) * f.AtVec(i)))
		}
		var hessian mat.SymDense
		hessian.SymOuterK(1, scaled.T())
		gradient.MulVec(a.T(), residuals)
		for j := range x.Dim {
			hessian.SetSym(j, j, hessian.At(j, j)+1)
			gradient.SetVec(j, gradient.AtVec(j)+w.AtVec(j))
			objective += w.AtVec(j) * w.AtVec(j) / 2
		}
		var factor mat.Cholesky
		if !factor.Factorize(&hessian) || factor.SolveVecTo(&step, &gradient) != nil {
			return math.NaN()
		}
		if !(mat.Dot(&step, &gradient) > 1e-4*objective) {
			return objective
		}
		w.AddScaledVec(w, -0.5, &step)
	}
}

func TestTheActiveSetMethodGetsSomeOfTheIterations(t *testing.T) {
	data, _ := unscaled(200, 0, 1e4, 0.5)
	fit(t, svm.Classifier{Kernel: kernel.Linear{}, MaxIterations: 20_000}, data)
}

func TestLinearScoresKeepTheirDigitsFarFromTheOrigin(t *testing.T) {
	data, _ := unscaled(60, 0, 1, 0.5)
	x := data.X.(marginal.Dense)
	for i := range x.Data {
		x.Data[i] += 2e4
	}
	model := fit(t, svm.Classifier{Kernel: kernel.Linear{}}, data)
	_, _, f := inFloat64(model, x)
	assert.InDeltaSlice(t, f, predict(t, model, x).Column(1), 1e-4)
}

func TestOneClassLeavesAtMostNuOutside(t *testing.T) {
	oneHot := func(_ *rand.Rand, i, j int) float64 { return float64(1 - min((i+j)%40, 1)) }
	for name, x := range map[string]marginal.Dense{
		"identical": table(100, 3, func(*rand.Rand, int, int) float64 { return 0.7 }),
		"zero":      table(100, 3, func(*rand.Rand, int, int) float64 { return 0 }),
		"one-hot":   table(400, 40, oneHot),
		"binary":    table(400, 5, func(random *rand.Rand, _, _ int) float64 { return float64(random.IntN(2)) }),
		"uniform":   table(400, 4, func(random *rand.Rand, _, _ int) float64 { return random.Float64() }),
		"three":     {Dim: 3, Data: []float32{1, 2, 3, 1, 2, 3.1, 1, 2, 3.2}},
	} {
		for _, nu := range []float64{1e-6, 0.02, 0.1, 0.6} {
			for _, k := range []kernel.Kernel{nil, kernel.RBF{Scale: 50}, kernel.Linear{}} {
				model := fit(t, svm.OneClass{Nu: nu, Kernel: k}, marginal.Dataset{X: x})
				outside := slices.DeleteFunc(predict(t, model, x).Scores, func(f float64) bool { return f > 0 })
				assert.LessOrEqual(t, float64(len(outside)), nu*float64(x.Len()), "%s, Nu %g, %+v", name, nu, k)
				if k != (kernel.Linear{}) {
					far := marginal.Dense{Data: slices.Repeat([]float32{100}, x.Dim), Dim: x.Dim}
					assert.Negative(t, predict(t, model, far).Scores[0], "%s, Nu %g, %+v", name, nu, k)
				}
			}
		}
	}
}

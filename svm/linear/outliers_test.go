package linear

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

// ordered returns rows whose classes rise with the first two features.
func ordered(n, dim, k int) (marginal.Dense, []int) {
	r := rand.New(rand.NewPCG(1, 2))
	x, classes := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}, make([]int, n)
	for i := range classes {
		for j := range dim {
			x.Row(i)[j] = float32(r.NormFloat64())
		}
		z := float64(x.Row(i)[0]+x.Row(i)[1]) + r.NormFloat64()
		classes[i] = int(float64(k) / (1 + math.Exp(-z)))
	}
	return x, classes
}

// planted returns a copy of x in which feature 0 is far in one row of each class listed.
func planted(x marginal.Dense, classes, listed []int, far float32) marginal.Dense {
	x.Data, classes = slices.Clone(x.Data), slices.Clone(classes)
	for _, class := range listed {
		i := slices.Index(classes, class)
		x.Row(i)[0], classes[i] = far, -1
	}
	return x
}

// widened repeats all features but the first at a scale that keeps the minimum under L2.
func widened(x marginal.Dense) marginal.Dense {
	const times = 64
	wide := marginal.Dense{Dim: 1 + (x.Dim-1)*times}
	for i := range x.Len() {
		wide.Data = append(wide.Data, x.Row(i)[0])
		for _, v := range x.Row(i)[1:] {
			wide.Data = append(wide.Data, slices.Repeat([]float32{v / 8}, times)...)
		}
	}
	return wide
}

// thinned stays sparse in training, since each row gets a feature of its own, too small to matter.
func thinned(x marginal.Dense) marginal.Sparse {
	out := marginal.Sparse{Offsets: []int{0}, Dim: x.Dim + x.Len()}
	for i := range x.Len() {
		out.Columns = append(append(out.Columns, array.Range[int32](0, x.Dim)...), int32(x.Dim+i))
		out.Values = append(append(out.Values, x.Row(i)...), 1e-6)
		out.Offsets = append(out.Offsets, len(out.Values))
	}
	return out
}

// softmaxMinimum finds the least objective of Log under L2 by Newton's method in float64.
// Of two classes, the first scores 0.
func softmaxMinimum(t *testing.T, x marginal.Dense, classes []int, k int) float64 {
	t.Helper()
	d, size := x.Dim+1, (x.Dim+1)*k
	evaluate := func(w []float64) (value float64, g *mat.VecDense, h *mat.SymDense) {
		g, h = mat.NewVecDense(size, nil), mat.NewSymDense(size, nil)
		for a, weight := range w {
			price := float64(min(a%d, 1)) + 1e-9 // The intercept comes first.
			if k == 2 && a < d {
				price = 1e9
			}
			value += price * weight * weight / 2
			g.SetVec(a, price*weight)
			h.SetSym(a, a, price)
		}
		for i, class := range classes {
			row, z := []float64{1}, make([]float64, k)
			for _, v := range x.Row(i) {
				row = append(row, float64(v))
			}
			for c := range z {
				z[c] = floats.Dot(row, w[c*d:][:d])
			}
			floats.AddConst(-floats.LogSumExp(z), z)
			value -= z[class]
			for c := range z { // The Hessian is the covariance of the rows that each class would add.
				p, u := math.Exp(z[c]), make([]float64, size)
				for other := range z {
					floats.AddScaled(u[other*d:][:d], float64(indicator(other == c))-math.Exp(z[other]), row)
				}
				if h.SymRankOne(h, p, mat.NewVecDense(size, u)); c == class {
					g.AddScaledVec(g, -1, mat.NewVecDense(size, u))
				}
			}
		}
		return value, g, h
	}
	w := make([]float64, size)
	for range 200 {
		value, g, h := evaluate(w)
		var step mat.VecDense
		_ = step.SolveVec(h, g) // It warns of the condition number. A bad step is cut short.
		if mat.Dot(&step, g) < 1e-11 {
			return value
		}
		for share, from := 1.0, slices.Clone(w); share > 1e-20; share /= 4 {
			if lower, _, _ := evaluate(floats.AddScaledTo(w, from, -share, step.RawVector().Data)); lower < value {
				break
			}
		}
	}
	require.Fail(t, "Newton's method did not converge")
	return 0
}

// Outliers may lie on their class's side, on the other, or on both. Of three classes, the middle one
// is held level with one rival. From 1e5 on, their size moves the minimum by less than the tolerance.
func TestOutliersAgainstNewton(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for k, cases := range map[int][][]int{2: {{1}, {1, 1, 1}, {0}, {0, 1, 1}}, 3: {{2}, {1}, {0}, {0, 1, 2}}} {
		x, classes := ordered(40, 6, k)
		for _, listed := range cases {
			want := softmaxMinimum(t, planted(x, classes, listed, 1e5), classes, k)
			for _, far := range []float32{1e5, 1e9, 1e15} {
				narrow := planted(x, classes, listed, far)
				for form, rows := range []marginal.Input{narrow, widened(narrow), thinned(narrow)} {
					l, data := Classifier{Loss: Log}, marginal.Dataset{X: rows, Y: marginal.NewClasses(classes)}
					m := mustFit(t, l, data)
					require.InEpsilon(t, want, objectiveOf(t, l, data, m), 1e-3, "classes %v of %d at %g, form %d", listed, k, far, form)
					require.InEpsilon(t, want, m.Objective(), 1e-3)
					m, err := fit(t.Context(), l, data, m)
					require.NoError(t, err)
					require.InEpsilon(t, want, objectiveOf(t, l, data, m), 1e-3, "from a warm start")
				}
			}
		}
	}
}

// Rows that are clear of the margin leave the minimum as it is, however far out they lie.
func TestOutliersDoNotFreezeTheirFeature(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for _, shape := range [][2]int{{300, 5}, {40, 260}} {
		x, classes := ordered(shape[0], shape[1], 2)
		for _, c := range []Classifier{{}, {Loss: Log}, {Loss: Hinge}, {Loss: CrammerSinger}, {Loss: Log, Penalty: L1}} {
			for _, rows := range []int{1, 3, shape[0] / 15} {
				data := func(far float32) marginal.Dataset {
					return marginal.Dataset{X: planted(x, classes, slices.Repeat([]int{1}, rows), far), Y: marginal.NewClasses(classes)}
				}
				moderate := mustFit(t, c, data(60))
				for _, far := range []float32{1e5, 1e15} {
					got := objectiveOf(t, c, data(far), mustFit(t, c, data(far)))
					require.Less(t, got, objectiveOf(t, c, data(far), moderate)*1.001, "%+v, %d rows at %g", c, rows, far)
				}
			}
		}
	}
}

// The best weights of these two features cancel.
func TestOutliersThatCancel(t *testing.T) {
	x, classes := ordered(5100, 3, 2)
	copy(x.Row(slices.Index(classes, 0)), []float32{1e9, 1e9})
	data := marginal.Dataset{X: x, Y: marginal.NewClasses(classes)}
	m, err := Classifier{}.Fit(marginal.WithMemory(t.Context(), 1<<20), data)
	require.NoError(t, err)
	require.Less(t, m.Objective(), 5100.0)
	require.LessOrEqual(t, objectiveOf(t, Classifier{}, data, mustFit(t, Classifier{}, data)), m.Objective()*1.001)
}

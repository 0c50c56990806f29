package linear

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
)

// logNormal returns rows whose classes follow their features, or else the features' logarithms.
func logNormal(n, dim, k int, sigma float64, logs bool, seed uint64) (marginal.Dense, []int) {
	r := rand.New(rand.NewPCG(seed, 7))
	x, classes, w := marginal.Dense{Dim: dim}, make([]int, n), make([]float64, dim*k)
	for i := range w {
		w[i] = r.NormFloat64() * 2 / math.Sqrt(float64(dim))
	}
	for i := range classes {
		z := make([]float64, k)
		for j := range dim {
			g := r.NormFloat64()
			if x.Data = append(x.Data, float32(math.Exp(sigma*g))); !logs {
				g = math.Exp(sigma * g)
			}
			floats.AddScaled(z, g, w[j*k:][:k])
		}
		for c := range z {
			z[c] += r.NormFloat64()
		}
		classes[i] = floats.MaxIdx(z)
	}
	return x, classes
}

func TestHeavyTailsAgainstNewton(t *testing.T) {
	for _, logs := range []bool{true, false} {
		for k, sigma := range map[int]float64{2: 6, 3: 4} {
			x, classes := logNormal(100, 4, k, sigma, logs, 1)
			want := softmaxMinimum(t, x, classes, k)
			for _, rows := range []marginal.Input{x, thinned(x)} {
				l, data := Classifier{Loss: Log}, marginal.Dataset{X: rows, Y: marginal.NewClasses(classes)}
				require.InEpsilon(t, want, objectiveOf(t, l, data, mustFit(t, l, data)), 1e-3)
			}
		}
	}
}

// Under the large C, rounding the first solution pushes a row across the margin.
func TestHeavyTailsConverge(t *testing.T) {
	x, classes := logNormal(500, 8, 2, 6, false, 1)
	data := marginal.Dataset{X: x, Y: marginal.NewClasses(classes)}
	for _, c := range []Classifier{{}, {Loss: Hinge, C: 1000}, {Loss: CrammerSinger}, {Loss: Hinge, Penalty: L1}} {
		m := mustFit(t, c, data)
		require.InEpsilon(t, objectiveOf(t, c, data, m), m.Objective(), 1e-4)
	}
}

func TestHeavyTailsIgnoreWorkers(t *testing.T) {
	x, classes := logNormal(4000, 8, 2, 6, true, 1)
	data := marginal.Dataset{X: x, Y: marginal.NewClasses(classes)}
	one, err := Classifier{}.Fit(marginal.WithWorkers(t.Context(), 1), data)
	require.NoError(t, err)
	require.Equal(t, one.Weights(), mustFit(t, Classifier{}, data).Weights())
}

// The least absolute error of a line is that of one through two of the rows. The tolerance is a
// fraction of its gain over the median, however large a few targets are.
func TestHeavyTailedTargetsAgainstAllLines(t *testing.T) {
	tails, _ := logNormal(61, 1, 2, 4, false, 3)
	x, y := marginal.Dense{Dim: 1}, marginal.Values{}
	for i, tail := range tails.Data {
		x.Data, y = append(x.Data, float32(i)), append(y, float64(i)+float64(tail))
	}
	line := func(w float64, through int) float64 {
		sum := w * w / 2
		for i, v := range y {
			sum += math.Abs(v - y[through] - w*float64(i-through))
		}
		return sum
	}
	least, level := math.Inf(1), math.Inf(1)
	for i := range y {
		level = min(level, line(0, i))
		for j := range i {
			least = min(least, line((y[i]-y[j])/float64(i-j), i))
		}
	}
	l, data := Regressor{Loss: Absolute}, marginal.Dataset{X: x, Y: y}
	require.Less(t, objectiveOf(t, l, data, mustFit(t, l, data))-least, 1e-3*max(level-least, least/100))
}

package linear

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/testkit"
)

// A family is a kind of ordinary but awkward rows.
type family struct {
	name   string
	n, dim int
	c      float64
	noise  float64
	// value makes feature j from g, which is normal and decides the target. level is common to a row.
	value func(r *rand.Rand, j int, g, level float64) float64
}

func normal(_ *rand.Rand, _ int, g, _ float64) float64   { return g }
func unscaled(_ *rand.Rand, j int, g, _ float64) float64 { return (g + 2) * math.Pow10(j%7-2) }

var families = []family{
	{"plain", 200, 10, 1, 1, normal},
	{"small-c", 200, 10, 1e-3, 1, normal},
	{"large-c", 200, 10, 1e6, 1, normal},
	{"separable", 150, 8, 1e4, 0, normal},
	{"unscaled", 200, 14, 1, 0.3, unscaled},
	{"wide", 40, 150, 10, 1, normal},
	{"wide-unscaled", 30, 450, 1, 1, unscaled},
	{"pixels", 60, 120, 1, 1, func(_ *rand.Rand, _ int, g, level float64) float64 { return max(0, math.Round(100+60*level+20*g)) }},
	{"collinear", 150, 12, 10, 1, func(_ *rand.Rand, _ int, g, level float64) float64 { return 5000 + 1000*level + g }},
	{"heavy-tailed", 200, 8, 1, 1, func(_ *rand.Rand, _ int, g, _ float64) float64 { return math.Exp(4 * g) }},
	{"missing-code", 200, 8, 1, 1, func(r *rand.Rand, j int, g, _ float64) float64 {
		return g + 999999*float64(indicator(j < 3 && r.IntN(50) == 0))
	}},
	{"counts", 150, 600, 1, 1, func(_ *rand.Rand, _ int, g, _ float64) float64 { return math.Ceil(max(0, 10*(g-2))) }},
}

// generate returns rows with so many classes, or with values if that is 1.
func (f family) generate(k int, seed uint64) marginal.Dataset {
	r := rand.New(rand.NewPCG(seed, uint64(k)))
	x, classes, values := marginal.Dense{Dim: f.dim}, make([]int, f.n), make(marginal.Values, f.n)
	for i := range f.n {
		z, level := make([]float64, k), r.NormFloat64()
		for j := range f.dim {
			g := r.NormFloat64()
			x.Data = append(x.Data, float32(f.value(r, j, g, level)))
			for c := range z {
				z[c] += g * math.Sin(float64((j+1)*(c+1))) * float64(indicator(j < 20))
			}
		}
		z[0] += f.noise * r.NormFloat64()
		classes[i], values[i] = floats.MaxIdx(z), z[0]+0.1*r.NormFloat64()
	}
	if k == 1 {
		return marginal.Dataset{X: x.Sparse(), Y: values}
	}
	return marginal.Dataset{X: x.Sparse(), Y: marginal.NewClasses(classes)}
}

// A trial is a problem whose optimum testdata/optima.py has recorded.
type trial struct {
	name    string
	learner learner
	data    func() marginal.Dataset
}

func sweepTrials() (trials []trial) {
	for seed := range uint64(2) {
		for _, f := range families {
			add := func(l learner, k int, kind string) {
				name := fmt.Sprintf("%s/%s/seed-%d", f.name, kind, seed)
				trials = append(trials, trial{name, l, func() marginal.Dataset { return f.generate(k, seed) }})
			}
			for penalty, norm := range []string{L2: "l2", L1: "l1"} {
				for loss, name := range []string{"squared-hinge", "hinge", "crammer-singer", "log"} {
					for _, k := range []int{2, 3} {
						add(Classifier{Loss: Loss(loss), Penalty: Penalty(penalty), C: f.c}, k, fmt.Sprint(name, "-", k, "-", norm))
					}
				}
				for loss, name := range []string{"squared", "absolute"} {
					for _, epsilon := range []float64{0, 0.2} {
						add(Regressor{Loss: RegressionLoss(loss), Penalty: Penalty(penalty), C: f.c, Epsilon: epsilon}, 1, fmt.Sprint(name, "-", epsilon, "-", norm))
					}
				}
			}
		}
	}
	return trials
}

// fewRowTrials have few rows at the margin, or with an error, so that descent comes to a plateau.
func fewRowTrials() (trials []trial) {
	for seed := range uint64(6) {
		trials = append(trials, trial{fmt.Sprint("nearly-separable/seed-", seed), Classifier{Loss: Hinge, Penalty: L1, C: 100}, func() marginal.Dataset {
			x, classes := logNormal(200, 4, 2, 2, false, seed)
			return marginal.Dataset{X: x.Sparse(), Y: marginal.NewClasses(classes)}
		}})
	}
	return append(trials, trial{"wide-heavy-tailed", Regressor{Penalty: L1, Epsilon: 0.1}, func() marginal.Dataset {
		x, _ := logNormal(20, 30, 2, 4, false, 1)
		y := make(marginal.Values, x.Len())
		for i := range y {
			y[i] = float64(x.Row(i)[0]) + float64(x.Row(i)[1]) + float64(i)
		}
		return marginal.Dataset{X: x.Sparse(), Y: y}
	}}, trial{"heavy-tailed-plateau", Classifier{}, func() marginal.Dataset {
		x, classes := logNormal(500, 8, 2, 4, false, 18)
		return marginal.Dataset{X: x.Sparse(), Y: marginal.NewClasses(classes)}
	}})
}

// judge fits each trial, and holds its objective and its lower bound against the recorded optimum.
func judge(t *testing.T, trials []trial) {
	t.Helper()
	text, err := os.ReadFile("testdata/optima.json")
	require.NoError(t, err)
	var optima map[string]float64
	require.NoError(t, json.Unmarshal(text, &optima))
	var failures int
	var worst float64
	for _, c := range trials {
		data, optimum := c.data(), optima[c.name]
		m, err := fit(t.Context(), c.learner, data, nil)
		if !assert.NoError(t, err, c.name) {
			failures++
			continue
		}
		s, _ := c.learner.settings()
		got := objectiveOf(t, c.learner, data, m)
		assert.InEpsilon(t, got, m.Objective(), 1e-6, c.name)
		assert.LessOrEqual(t, m.Objective()-m.Gap(), optimum*(1+1e-7), "the bound of %s", c.name)
		assert.LessOrEqual(t, optimum, got*(1+s.Tolerance), "the recorded optimum of %s is none", c.name)
		assert.LessOrEqual(t, got-optimum, s.Tolerance*got, "%s: %g against %g", c.name, got, optimum)
		worst = max(worst, (got/optimum-1)/s.Tolerance)
	}
	t.Logf("%d problems, %d errors; the worst excess is %.2f of the tolerance", len(trials), failures, worst)
}

// TestSweep runs every eleventh trial, or all in the sweeps.
func TestSweep(t *testing.T) {
	var trials []trial
	for i, c := range sweepTrials() {
		if i%11 == 0 || testkit.Sweeps() {
			trials = append(trials, c)
		}
	}
	judge(t, trials)
}

func TestPlateausOfFewRows(t *testing.T) { judge(t, fewRowTrials()) }

// TestWriteTrials writes the input of testdata/optima.py to the file that MARGINAL_TRIALS names.
func TestWriteTrials(t *testing.T) {
	path := os.Getenv("MARGINAL_TRIALS")
	if path == "" {
		t.Skip("MARGINAL_TRIALS is not set")
	}
	var all []map[string]any
	for _, c := range append(sweepTrials(), fewRowTrials()...) {
		data := c.data()
		x, y := data.X.(marginal.Sparse).Dense(), any(data.Y)
		if classes, ok := y.(marginal.Classes); ok {
			y = classes.Index
		}
		s, _ := c.learner.settings()
		r, regression := c.learner.(Regressor)
		all = append(all, map[string]any{
			"name": c.name, "loss": []string{"squared", "absolute", "log", "max-margin"}[s.Loss], "l1": s.L1, "c": s.c,
			"regression": regression, "epsilon": r.Epsilon, "dim": x.Dim, "x": x.Data, "y": y,
		})
	}
	text, err := json.Marshal(all)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, text, 0o600))
}

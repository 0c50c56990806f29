package linear

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
)

// Each table's last feature is a combination of the others before it is rounded to float32.
// Without that feature nothing depends on rounding, and the penalties are too small to change the objective.
func TestRoundingErrorsAreNoFeature(t *testing.T) {
	for name, table := range map[string]func(r *rand.Rand, amount float64) []float64{
		"difference": func(r *rand.Rand, gross float64) []float64 {
			tax := gross * (0.1 + 0.2*r.Float64())
			return []float64{gross, tax, float64(18 + r.IntN(70)), gross - tax}
		},
		"total with zeros": func(r *rand.Rand, a float64) []float64 {
			b := math.Exp(11+2*r.NormFloat64()) * float64(r.IntN(2))
			return []float64{a, b, a + b}
		},
		"other units": func(r *rand.Rand, amount float64) []float64 {
			kelvin := 290 + 8*r.NormFloat64()
			return []float64{amount, kelvin, 1.8*kelvin - 459.67}
		},
		"among many features": func(r *rand.Rand, amount float64) []float64 {
			row := make([]float64, 420)
			row[0], row[1+r.IntN(418)*r.IntN(2)], row[419] = amount, 1, 1.19*amount
			return row
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 1))
			var all, rest marginal.Dense
			var y marginal.Values
			for range 600 {
				amount := math.Exp(11+r.NormFloat64()) * float64(min(r.IntN(20), 1))
				row := table(r, amount)
				for _, v := range row {
					all.Data = append(all.Data, float32(v))
				}
				all.Dim, rest.Dim, y = len(row), len(row)-1, append(y, 5*amount+2e4*r.NormFloat64())
				rest.Data = append(rest.Data, all.Row(len(y) - 1)[:rest.Dim]...)
			}
			limit := 10.0
			if name == "other units" { // A degree has the weight that noise gives it.
				limit = 300
			}
			for _, l := range []Regressor{{}, {Penalty: L1}, {Penalty: L1, C: 1e-3}, {Loss: Absolute, C: 1e4}, {Loss: Absolute, Penalty: L1, C: 1e3}} {
				data := marginal.Dataset{X: all.Sparse(), Y: y}
				m, want := mustFit(t, l, data), mustFit(t, l, marginal.Dataset{X: rest.Sparse(), Y: y})
				s, err := l.settings()
				require.NoError(t, err)
				assert.InEpsilon(t, want.Objective(), m.Objective(), s.Tolerance, "%+v", l)
				assert.InEpsilon(t, objectiveOf(t, l, data, m), m.Objective(), 1e-6, "%+v", l)
				assert.InDelta(t, 0, m.weights[rest.Dim], limit, "%+v", l)
			}
		})
	}
}

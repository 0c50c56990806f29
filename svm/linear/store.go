package linear

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

func init() { marginal.Register((*Model)(nil).StoredType(), decodeModel) }

// StoredType implements [marginal.Storable].
func (*Model) StoredType() string { return "github.com/marginal/marginal/svm/linear.Model" }

// Encode implements [marginal.Storable].
func (m *Model) Encode(e *marginal.Encoder) {
	putFlag := func(name string, on bool) {
		var flag uint8
		if on {
			flag = 1
		}
		marginal.Put(e, name, flag)
	}
	marginal.PutLabels(e, "labels", m.labels)
	marginal.Put(e, "dim", m.dim)
	marginal.Put(e, "weights", m.weights...)
	marginal.Put(e, "intercepts", m.intercepts...)
	marginal.Put(e, "output", int(m.output))
	putFlag("logistic", m.logistic)
	marginal.Put(e, "objective", m.objective)
	if m.gap != m.objective {
		marginal.Put(e, "gap", m.gap)
	}
	marginal.Put(e, "iterations", m.iterations)
	putFlag("converged", m.converged)
	if m.solver != "" {
		marginal.PutStrings(e, "solver", m.solver)
		putFlag("anyWidth", m.anyWidth)
	}
}

func decodeModel(d *marginal.Decoder) (*Model, error) {
	m := &Model{
		labels:     marginal.GetLabels(d, "labels"),
		dim:        marginal.Get[int](d, "dim"),
		weights:    marginal.GetSlice[float32](d, "weights"),
		intercepts: marginal.GetSlice[float64](d, "intercepts"),
		output:     output(marginal.Get[int](d, "output")),
		logistic:   marginal.Get[uint8](d, "logistic") != 0,
		objective:  marginal.Get[float64](d, "objective"),
		iterations: marginal.Get[int](d, "iterations"),
		converged:  marginal.Get[uint8](d, "converged") != 0,
	}
	if m.gap = m.objective; d.Has("gap") {
		m.gap = marginal.Get[float64](d, "gap")
	}
	if d.Has("solver") {
		m.solver, m.anyWidth = strings.Join(marginal.GetStrings(d, "solver"), " "), marginal.Get[uint8](d, "anyWidth") != 0
	}
	if err := d.Err(); err != nil {
		return nil, err
	}
	return m, m.check()
}

// check reports parts that do not fit together, or could make a score NaN.
func (m *Model) check() error {
	k := len(m.intercepts)
	switch {
	case k != max(len(m.labels), 1) || m.dim < 0 || m.dim > len(m.weights) || len(m.weights) != k*m.dim:
		return fmt.Errorf("linear: %w: %d weights and %d intercepts do not fit %d features and %d labels",
			marginal.ErrFormat, len(m.weights), k, m.dim, len(m.labels))
	case m.output < outputValue || m.output > outputShares || (m.output == outputValue) != (len(m.labels) == 0):
		return fmt.Errorf("linear: %w: output %d does not fit %d labels", marginal.ErrFormat, m.output, len(m.labels))
	case m.solver != "" && (!slices.Contains(allSolvers, m.solver) || slices.Contains(valueSolvers, m.solver) != (m.output == outputValue)):
		return fmt.Errorf("linear: %w: the solver %.40q does not fit output %d", marginal.ErrFormat, m.solver, m.output)
	case simd.FirstNonFinite(m.weights) >= 0 || !(math.Abs(slices.Max(m.intercepts)) <= math.MaxFloat64):
		return fmt.Errorf("linear: %w: a weight or an intercept is not finite", marginal.ErrFormat)
	}
	if err := (marginal.Classes{Labels: m.labels}).Validate(); err != nil {
		return fmt.Errorf("linear: %w: %w", marginal.ErrFormat, err)
	}
	return nil
}

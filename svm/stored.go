package svm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/marginal/marginal/internal/array"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/kernel"
)

func init() { marginal.Register((*Model)(nil).StoredType(), decodeModel) }

// StoredType implements [marginal.Storable].
func (*Model) StoredType() string { return "github.com/marginal/marginal/svm.Model" }

// machineTable holds the fields of all machines, column by column.
type machineTable struct {
	positives, negatives, counts, iterations, support []int
	biases, objectives, coefficients                  []float64
	converged                                         []uint8
}

func (t *machineTable) columns() ([]column[int], []column[float64]) {
	return []column[int]{
			{"positives", &t.positives}, {"negatives", &t.negatives}, {"counts", &t.counts},
			{"iterations", &t.iterations}, {"support", &t.support},
		}, []column[float64]{
			{"biases", &t.biases}, {"objectives", &t.objectives}, {"coefficients", &t.coefficients},
		}
}

type column[N marginal.Number] struct {
	name   string
	values *[]N
}

// Encode implements [marginal.Storable].
func (m *Model) Encode(e *marginal.Encoder) {
	marginal.PutStrings(e, "rule", m.rule.name)
	marginal.PutLabels(e, "labels", m.labels)
	marginal.PutPart(e, "kernel", m.kernel)
	marginal.PutPart(e, "vectors", m.vectors)
	marginal.Put(e, "rows", m.rows...)
	marginal.Put(e, "groups", m.groups...)
	t := machineTable{converged: make([]uint8, len(m.machines))}
	for i, machine := range m.machines {
		t.positives, t.negatives = append(t.positives, machine.Positive), append(t.negatives, machine.Negative)
		t.counts, t.iterations = append(t.counts, len(machine.Support)), append(t.iterations, machine.Iterations)
		t.biases, t.objectives = append(t.biases, machine.Bias), append(t.objectives, machine.Objective)
		t.support, t.coefficients = append(t.support, machine.Support...), append(t.coefficients, machine.Coefficients...)
		if machine.Converged {
			t.converged[i] = 1
		}
	}
	ints, floats := t.columns()
	for _, c := range ints {
		marginal.Put(e, c.name, *c.values...)
	}
	for _, c := range floats {
		marginal.Put(e, c.name, *c.values...)
	}
	marginal.Put(e, "converged", t.converged...)
	if m.svmType != "" {
		marginal.PutStrings(e, "svmType", m.svmType)
	}
	putIfSet := func(name string, on bool) {
		if on {
			marginal.Put[uint8](e, name, 1)
		}
	}
	putIfSet("anyWidth", m.anyWidth)
	putIfSet("alwaysCoupled", m.odds.alwaysCoupled)
	if m.precision != fastSums {
		marginal.Put(e, "precision", int(m.precision))
	}
	for _, c := range m.optional() {
		if len(*c.values) > 0 {
			marginal.Put(e, c.name, *c.values...)
		}
	}
}

// optional lists the fields that are stored only if they hold something.
func (m *Model) optional() []column[float64] {
	return []column[float64]{{"probA", &m.odds.a}, {"probB", &m.odds.b}, {"marks", &m.marks}, {"exact", &m.exact}}
}

func (m *Model) decodeOptional(d *marginal.Decoder) {
	if d.Has("svmType") {
		m.svmType = strings.Join(marginal.GetStrings(d, "svmType"), " ")
	}
	isSet := func(name string) bool { return d.Has(name) && marginal.Get[uint8](d, name) != 0 }
	m.anyWidth, m.odds.alwaysCoupled = isSet("anyWidth"), isSet("alwaysCoupled")
	if d.Has("precision") {
		m.precision = precision(marginal.Get[int](d, "precision"))
	}
	for _, c := range m.optional() {
		if d.Has(c.name) {
			*c.values = marginal.GetSlice[float64](d, c.name)
		}
	}
}

func decodeModel(d *marginal.Decoder) (*Model, error) {
	m := &Model{
		kernel: marginal.GetPart[kernel.Kernel](d, "kernel"), vectors: marginal.GetPart[marginal.Input](d, "vectors"),
		rows: marginal.GetSlice[int](d, "rows"), groups: marginal.GetSlice[int](d, "groups"),
	}
	m.labels = marginal.GetLabels(d, "labels")
	if names := marginal.GetStrings(d, "rule"); len(names) == 1 {
		m.rule = rules[names[0]]
	}
	t := machineTable{converged: marginal.GetSlice[uint8](d, "converged")}
	ints, floats := t.columns()
	for _, c := range ints {
		*c.values = marginal.GetSlice[int](d, c.name)
	}
	for _, c := range floats {
		*c.values = marginal.GetSlice[float64](d, c.name)
	}
	m.decodeOptional(d)
	if err := d.Err(); err != nil {
		return nil, err
	}
	m.machines = t.machines(len(m.rows))
	if !m.fits() {
		return nil, fmt.Errorf("svm: %w: the parts of the model do not fit together", marginal.ErrFormat)
	}
	err := marginal.Classes{Labels: m.labels}.Validate()
	if err == nil {
		m.scorer, err = newScorer(context.Background(), m)
	}
	return m, named(err)
}

func (m *Model) fits() bool {
	return m.rule != nil && m.machines != nil && m.rule.fits(&m.head) && m.fitsProbabilities() && m.fitsPrecision() && m.fitsType() &&
		m.vectors.Len() == len(m.rows) && endsGroups(m.groups, len(m.rows))
}

func (m *Model) fitsType() bool {
	if m.rule == valueRule {
		return slices.Contains([]string{"", oneClassType, epsilonSVRType, nuSVRType}, m.svmType)
	}
	return m.svmType == "" || classifies(m.svmType)
}

// machines returns nil unless the table describes machines over so many vectors.
func (t *machineTable) machines(vectors int) []Machine {
	n := len(t.counts)
	for _, length := range []int{len(t.positives), len(t.negatives), len(t.iterations), len(t.biases), len(t.objectives), len(t.converged)} {
		if length != n {
			return nil
		}
	}
	support, coefficients := t.support, t.coefficients
	if len(support) != len(coefficients) || !array.Finite(coefficients...) || !array.Finite(t.biases...) {
		return nil
	}
	machines := make([]Machine, n)
	for i, count := range t.counts {
		if count < 0 || count > len(support) {
			return nil
		}
		last := -1
		for _, row := range support[:count] {
			if row <= last || row >= vectors {
				return nil
			}
			last = row
		}
		machines[i] = Machine{
			Positive: t.positives[i], Negative: t.negatives[i],
			Support: support[:count], Coefficients: coefficients[:count], Bias: t.biases[i],
			Objective: t.objectives[i], Iterations: t.iterations[i], Converged: t.converged[i] != 0,
		}
		support, coefficients = support[count:], coefficients[count:]
	}
	return machines
}

func endsGroups(ends []int, n int) bool {
	return len(ends) > 0 && ends[0] >= 0 && ends[len(ends)-1] == n && slices.IsSorted(ends)
}

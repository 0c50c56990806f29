package calib

import (
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/array"

	"github.com/marginal/marginal"
)

const storedPrefix = "github.com/marginal/marginal/calib."

var errInconsistent = fmt.Errorf("calib: %w: the parts do not fit together", marginal.ErrValue)

func init() {
	marginal.Register(storedPrefix+"Sigmoid", decodeSigmoid)
	marginal.Register(storedPrefix+"Polyline", decodePolyline)
	marginal.Register(storedPrefix+"Model", decodeModel)
	marginal.Register(storedPrefix+"RowModel", decodeRowModel)
	marginal.Register(storedPrefix+"Tagger", decodeTagger)
}

// StoredType implements [marginal.Storable].
func (Sigmoid) StoredType() string { return storedPrefix + "Sigmoid" }

// Encode implements [marginal.Storable]. It refuses a sigmoid that is flat or undefined.
func (s Sigmoid) Encode(e *marginal.Encoder) {
	e.Fail(s.check())
	marginal.Put(e, "a", s.A)
	marginal.Put(e, "b", s.B)
}

func decodeSigmoid(d *marginal.Decoder) (Sigmoid, error) {
	s := Sigmoid{A: marginal.Get[float64](d, "a"), B: marginal.Get[float64](d, "b")}
	return s, s.check()
}

func (s Sigmoid) check() error {
	if s.A == 0 || !array.Finite(s.A) || math.IsNaN(s.B) {
		return fmt.Errorf("calib: %w: the sigmoid with A = %g and B = %g is flat or undefined", marginal.ErrValue, s.A, s.B)
	}
	return nil
}

// StoredType implements [marginal.Storable].
func (*Polyline) StoredType() string { return storedPrefix + "Polyline" }

// Encode implements [marginal.Storable].
func (c *Polyline) Encode(e *marginal.Encoder) {
	e.Fail(c.check())
	marginal.Put(e, "scores", c.scores...)
	marginal.Put(e, "logOdds", c.logOdds...)
	marginal.Put(e, "radius", c.radius)
}

func decodePolyline(d *marginal.Decoder) (*Polyline, error) {
	c := &Polyline{
		scores: marginal.GetSlice[float64](d, "scores"), logOdds: marginal.GetSlice[float64](d, "logOdds"),
		radius: marginal.Get[float64](d, "radius"),
	}
	return c, c.check()
}

func (c *Polyline) check() error {
	const huge = math.MaxFloat64
	if len(c.scores) == 0 || len(c.scores) != len(c.logOdds) || !(c.radius > 0 && array.Finite(c.radius)) ||
		!array.Within(c.scores, -huge, huge) || !array.Within(c.logOdds, -huge/2, huge/2) || !slices.IsSorted(c.scores) || !slices.IsSorted(c.logOdds) {
		return errInconsistent
	}
	return nil
}

// StoredType implements [marginal.Storable].
func (*Model) StoredType() string { return storedPrefix + "Model" }

// Encode implements [marginal.Storable].
func (m *Model) Encode(e *marginal.Encoder) {
	e.Fail(m.check())
	var views []string
	var weights []float64
	var dims []int
	for v, member := range m.members {
		views, weights, dims = append(views, member.View), append(weights, member.Weight), append(dims, member.dim)
		marginal.PutPart(e, baseField(v), member.Base)
		for k, curve := range member.Curves {
			marginal.PutPart(e, curveField(v, k), curve)
		}
	}
	marginal.PutLabels(e, "labels", m.labels)
	marginal.Put(e, "classes", flag(m.classes))
	marginal.Put(e, "fused", flag(m.fused))
	marginal.Put(e, "geometric", flag(m.geometric))
	marginal.Put(e, "boost", m.boost)
	marginal.Put(e, "shares", m.shares...)
	marginal.Put(e, "shifts", m.shifts...)
	marginal.PutStrings(e, "views", views...)
	marginal.Put(e, "weights", weights...)
	marginal.Put(e, "dims", dims...)
}

func baseField(view int) string { return fmt.Sprint("base.", view) }

func curveField(view, k int) string { return fmt.Sprintf("curve.%d.%d", view, k) }

func flag(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

func decodeModel(d *marginal.Decoder) (*Model, error) {
	m := &Model{fused: marginal.Get[uint8](d, "fused") != 0, head: head{
		labels: marginal.GetLabels(d, "labels"), classes: marginal.Get[uint8](d, "classes") != 0,
		shares: marginal.GetSlice[float64](d, "shares"), shifts: marginal.GetSlice[float64](d, "shifts"),
		geometric: marginal.Get[uint8](d, "geometric") != 0, boost: marginal.Get[float64](d, "boost"),
	}}
	views, weights, dims := marginal.GetStrings(d, "views"), marginal.GetSlice[float64](d, "weights"), marginal.GetSlice[int](d, "dims")
	if len(weights) != len(views) || len(dims) != len(views) {
		return nil, errInconsistent
	}
	for v := 0; v < len(views) && d.Err() == nil; v++ {
		member := Member{View: views[v], Base: marginal.GetPart[marginal.Predictor](d, baseField(v)), Weight: weights[v], dim: dims[v]}
		for k := range m.curves() {
			member.Curves = append(member.Curves, marginal.GetPart[Curve](d, curveField(v, k)))
		}
		m.members = append(m.members, member)
	}
	return m, m.check()
}

func (m *Model) check() error {
	n := len(m.labels)
	var total float64
	for _, member := range m.members {
		if total += member.Weight; member.Weight < 0 || member.dim < 0 || member.dim > math.MaxInt/len(m.members) {
			return errInconsistent
		}
	}
	if !(math.Abs(total-1) < 1e-6) || !m.fused && len(m.members) != 1 || m.classes && n < 2 || !(math.Abs(m.boost) <= 100) ||
		len(m.shares) != n || !array.Within(m.shares, 0, 1-0x1p-53) ||
		m.shifts != nil && len(m.shifts) != n || !array.Within(m.shifts, -math.MaxFloat64, math.MaxFloat64) {
		return errInconsistent
	}
	return marginal.Tags{Labels: m.labels}.Validate()
}

// StoredType implements [marginal.Storable].
func (*RowModel) StoredType() string { return storedPrefix + "RowModel" }

func decodeRowModel(d *marginal.Decoder) (*RowModel, error) {
	m, err := decodeModel(d)
	if err != nil {
		return nil, err
	}
	rows, ok := m.RowModel()
	if !ok {
		return nil, errInconsistent
	}
	return rows, nil
}

package feature

import (
	"cmp"
	"errors"
	"math"
	"strconv"

	"github.com/marginal/marginal/internal/array"

	"github.com/marginal/marginal"
)

const storedPrefix = "github.com/marginal/marginal/feature."

var errInconsistent = errors.New("the fields do not fit together")

func init() {
	register(decodeScaler)
	register(decodeUnitLength)
	register(decodePower)
	register(decodeProjection)
	register(decodeCodebook)
	register(decodeMixture)
	register(decodePooler)
	register(decodeHashing)
	register(decodeVocabulary)
	register(decodeImputer)
	register(decodeOneHotEncoder)
	register(decodeTransformers)
	register(decodeViewTransformer)
	register(decodeSelectView)
	register(decodeMakeViews)
	register(decodeConcatViews)
	register(decodeModel)
	register(decodeRowModel)
}

func register[S marginal.Storable](decode func(*marginal.Decoder) (S, error)) {
	var zero S
	marginal.Register(zero.StoredType(), decode)
}

func putFlag(e *marginal.Encoder, name string, set bool) {
	var flag uint8
	if set {
		flag = 1
	}
	marginal.Put(e, name, flag)
}

func getFlag(d *marginal.Decoder, name string) bool { return marginal.Get[uint8](d, name) != 0 }

// refuse keeps what could not be loaded again from being saved.
func refuse(e *marginal.Encoder, err error) {
	if err != nil {
		e.Fail(named(err))
	}
}

func fitsFloat32(values []float64) bool {
	const limit = math.MaxFloat32 * (1 + 0x1p-26) // a mean may round past its largest term
	return array.Within(values, -limit, limit)
}

// StoredType implements [marginal.Storable].
func (*Scaler) StoredType() string { return storedPrefix + "Scaler" }

// Encode implements [marginal.Storable].
func (s *Scaler) Encode(e *marginal.Encoder) {
	marginal.Put(e, "from", s.from...)
	marginal.Put(e, "factor", s.factor...)
	marginal.Put(e, "to", s.to...)
}

func decodeScaler(d *marginal.Decoder) (*Scaler, error) {
	from, factor, to := marginal.GetSlice[float64](d, "from"), marginal.GetSlice[float64](d, "factor"), marginal.GetSlice[float64](d, "to")
	if len(from) == 0 || len(factor) != len(from) || len(to) != len(from) ||
		!fitsFloat32(from) || !fitsFloat32(to) || !array.Within(factor, math.SmallestNonzeroFloat64, math.MaxFloat64) {
		return nil, errInconsistent
	}
	return newScaler(from, factor, to), nil
}

// StoredType implements [marginal.Storable].
func (UnitLength) StoredType() string { return storedPrefix + "UnitLength" }

// Encode implements [marginal.Storable].
func (u UnitLength) Encode(e *marginal.Encoder) {
	refuse(e, u.check())
	marginal.Put(e, "norm", int(u.Norm))
}

func decodeUnitLength(d *marginal.Decoder) (UnitLength, error) {
	u := UnitLength{Norm: Norm(marginal.Get[int](d, "norm"))}
	return u, u.check()
}

// StoredType implements [marginal.Storable].
func (Power) StoredType() string { return storedPrefix + "Power" }

// Encode implements [marginal.Storable].
func (p Power) Encode(e *marginal.Encoder) {
	refuse(e, p.check())
	marginal.Put(e, "exponent", cmp.Or(p.Exponent, 0.5))
}

func decodePower(d *marginal.Decoder) (Power, error) {
	p := Power{Exponent: marginal.Get[float64](d, "exponent")}
	return p, p.check()
}

// StoredType implements [marginal.Storable].
func (*Projection) StoredType() string { return storedPrefix + "Projection" }

// Encode implements [marginal.Storable].
func (p *Projection) Encode(e *marginal.Encoder) {
	marginal.Put(e, "mean", p.mean...)
	marginal.PutPart(e, "axes", p.axes)
	marginal.Put(e, "variances", p.variances...)
	marginal.Put(e, "total", p.total)
	putFlag(e, "whiten", p.whiten)
}

func decodeProjection(d *marginal.Decoder) (*Projection, error) {
	mean, axes := marginal.GetSlice[float64](d, "mean"), marginal.GetPart[marginal.Dense](d, "axes")
	variances, total := marginal.GetSlice[float64](d, "variances"), marginal.Get[float64](d, "total")
	if axes.Len() == 0 || axes.Dim != len(mean) || axes.Len() != len(variances) ||
		!fitsFloat32(mean) || !array.Within(variances, 0, math.MaxFloat64) || !array.Finite(total) {
		return nil, errInconsistent
	}
	return newProjection(mean, axes.Data, variances, total, getFlag(d, "whiten")), nil
}

// StoredType implements [marginal.Storable].
func (*Codebook) StoredType() string { return storedPrefix + "Codebook" }

// Encode implements [marginal.Storable].
func (b *Codebook) Encode(e *marginal.Encoder) {
	marginal.PutPart(e, "centres", b.centres)
	marginal.Put(e, "inertia", b.inertia)
	putFlag(e, "one-hot", b.oneHot)
}

func decodeCodebook(d *marginal.Decoder) (*Codebook, error) {
	centres := marginal.GetPart[marginal.Dense](d, "centres")
	if centres.Len() == 0 {
		return nil, errInconsistent
	}
	return newCodebook(centres, marginal.Get[float64](d, "inertia"), getFlag(d, "one-hot")), nil
}

// StoredType implements [marginal.Storable].
func (*Mixture) StoredType() string { return storedPrefix + "Mixture" }

// Encode implements [marginal.Storable].
func (m *Mixture) Encode(e *marginal.Encoder) {
	marginal.Put(e, "weights", m.model.Weights...)
	marginal.Put(e, "means", m.model.Means...)
	marginal.Put(e, "variances", m.model.Variances...)
}

func decodeMixture(d *marginal.Decoder) (*Mixture, error) {
	return newMixture(marginal.GetSlice[float64](d, "weights"), marginal.GetSlice[float64](d, "means"), marginal.GetSlice[float64](d, "variances"))
}

// StoredType implements [marginal.Storable].
func (*Pooler) StoredType() string { return storedPrefix + "Pooler" }

// Encode implements [marginal.Storable].
func (p *Pooler) Encode(e *marginal.Encoder) {
	var pyramid []int
	for _, g := range p.pyramid {
		pyramid = append(pyramid, g.Columns, g.Rows)
	}
	marginal.Put(e, "order", int(p.kind))
	marginal.PutPart(e, "projection", p.projection)
	marginal.Put(e, "position-scale", p.positionScale)
	marginal.Put(e, "pyramid", pyramid...)
	if p.kind == fisherVector {
		marginal.PutPart(e, "mixture", p.mixture)
	} else {
		marginal.PutPart(e, "codebook", p.codebook)
	}
}

func decodePooler(d *marginal.Decoder) (*Pooler, error) {
	p := &Pooler{
		kind: pooling(marginal.Get[int](d, "order")), projection: marginal.GetPart[*Projection](d, "projection"),
		positionScale: marginal.Get[float64](d, "position-scale"),
	}
	pyramid := marginal.GetSlice[int](d, "pyramid")
	for ; len(pyramid) >= 2; pyramid = pyramid[2:] {
		p.pyramid = append(p.pyramid, Grid{Columns: pyramid[0], Rows: pyramid[1]})
	}
	var components rowMap
	switch p.kind {
	case fisherVector:
		p.mixture = marginal.GetPart[*Mixture](d, "mixture")
		components = p.mixture
	case wordCounts, residualSums:
		p.codebook = marginal.GetPart[*Codebook](d, "codebook")
		components = p.codebook
	default:
		return nil, errInconsistent
	}
	if err := cmp.Or(d.Err(), checkPyramid(p.pyramid)); err != nil {
		return nil, err
	}
	dim, k := components.dims()
	if len(pyramid) > 0 || dim != p.dim() || p.projection.whiten || !(p.positionScale >= 0) || !array.Finite(p.positionScale) {
		return nil, errInconsistent
	}
	p.prepare()
	return p, p.checkSize(k)
}

// StoredType implements [marginal.Storable].
func (Hashing) StoredType() string { return storedPrefix + "Hashing" }

// Encode implements [marginal.Storable].
func (h Hashing) Encode(e *marginal.Encoder) {
	refuse(e, h.check())
	marginal.Put(e, "dim", h.dim())
	putFlag(e, "unsigned", h.Unsigned)
}

func decodeHashing(d *marginal.Decoder) (Hashing, error) {
	h := Hashing{Dim: marginal.Get[int](d, "dim"), Unsigned: getFlag(d, "unsigned")}
	return h, h.check()
}

// StoredType implements [marginal.Storable].
func (*Vocabulary) StoredType() string { return storedPrefix + "Vocabulary" }

// Encode implements [marginal.Storable].
func (v *Vocabulary) Encode(e *marginal.Encoder) {
	marginal.PutStrings(e, "names", v.names.Strings()...)
}

func decodeVocabulary(d *marginal.Decoder) (*Vocabulary, error) {
	return VocabularyParameters{Names: marginal.GetStrings(d, "names")}.Vocabulary()
}

// StoredType implements [marginal.Storable].
func (Transformers) StoredType() string { return storedPrefix + "Transformers" }

// Encode implements [marginal.Storable].
func (ts Transformers) Encode(e *marginal.Encoder) {
	marginal.Put(e, "count", len(ts))
	for i, t := range ts {
		marginal.PutPart(e, strconv.Itoa(i), t)
	}
}

func decodeTransformers(d *marginal.Decoder) (Transformers, error) {
	ts, count := Transformers{}, marginal.Get[int](d, "count")
	if count < 0 {
		return nil, errInconsistent
	}
	for i := 0; i < count && d.Err() == nil; i++ {
		ts = append(ts, marginal.GetPart[marginal.Transformer](d, strconv.Itoa(i)))
	}
	return ts, nil
}

// StoredType implements [marginal.Storable].
func (*ViewTransformer) StoredType() string { return storedPrefix + "ViewTransformer" }

// Encode implements [marginal.Storable].
func (t *ViewTransformer) Encode(e *marginal.Encoder) {
	marginal.Put(e, "view", t.view)
	marginal.PutPart(e, "transformer", t.inner)
}

func decodeViewTransformer(d *marginal.Decoder) (*ViewTransformer, error) {
	s, err := decodeSelectView(d)
	return &ViewTransformer{view: s.View, inner: marginal.GetPart[marginal.Transformer](d, "transformer")}, err
}

// StoredType implements [marginal.Storable].
func (SelectView) StoredType() string { return storedPrefix + "SelectView" }

// Encode implements [marginal.Storable].
func (s SelectView) Encode(e *marginal.Encoder) {
	refuse(e, checkView(s.View))
	marginal.Put(e, "view", s.View)
}

func decodeSelectView(d *marginal.Decoder) (SelectView, error) {
	s := SelectView{View: marginal.Get[int](d, "view")}
	return s, checkView(s.View)
}

// StoredType implements [marginal.Storable].
func (MakeViews) StoredType() string { return storedPrefix + "MakeViews" }

// Encode implements [marginal.Storable].
func (m MakeViews) Encode(e *marginal.Encoder) {
	refuse(e, m.check())
	marginal.Put(e, "n", m.N)
}

func decodeMakeViews(d *marginal.Decoder) (MakeViews, error) {
	m := MakeViews{N: marginal.Get[int](d, "n")}
	return m, m.check()
}

// StoredType implements [marginal.Storable].
func (ConcatViews) StoredType() string { return storedPrefix + "ConcatViews" }

// Encode implements [marginal.Storable].
func (c ConcatViews) Encode(e *marginal.Encoder) {
	refuse(e, c.check())
	marginal.Put(e, "weights", c.Weights...)
}

func decodeConcatViews(d *marginal.Decoder) (ConcatViews, error) {
	c := ConcatViews{Weights: marginal.GetSlice[float64](d, "weights")}
	return c, c.check()
}

// StoredType implements [marginal.Storable].
func (*Model) StoredType() string { return storedPrefix + "Model" }

// Encode implements [marginal.Storable].
func (m *Model) Encode(e *marginal.Encoder) {
	marginal.PutPart(e, "steps", m.steps)
	marginal.PutPart(e, "predictor", m.predictor)
}

func decodeModel(d *marginal.Decoder) (*Model, error) {
	return &Model{steps: marginal.GetPart[Transformers](d, "steps"), predictor: marginal.GetPart[marginal.Predictor](d, "predictor")}, d.Err()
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

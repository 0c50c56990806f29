package lsh

import (
	"cmp"
	"errors"
	"fmt"
	"iter"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/knn"
)

const packagePath = "github.com/marginal/marginal/lsh"

func init() {
	marginal.Register((*Index)(nil).StoredType(), decodeIndex)
	marginal.Register((*BinaryIndex)(nil).StoredType(), decodeBinaryIndex)
	marginal.Register((*Hasher)(nil).StoredType(), decodeHasher)
}

// StoredType implements [marginal.Storable].
func (*Index) StoredType() string { return (*method)(nil).StoredType() }

// Encode implements [marginal.Storable], as [knn.Index.Encode] does. The file holds
// the settings too, Queries among them, to tune the rows that are added later.
func (x *Index) Encode(e *marginal.Encoder) {
	s := x.engine().Snapshot()
	if _, ok := s.Method().(*method); !ok {
		e.Fail(named(cmp.Or(s.CheckBuilt(), fmt.Errorf("%w: this Index wraps an exact one; save that", marginal.ErrUnsupported))))
		return
	}
	x.engine().Encode(e)
}

// StoredType implements [search.Method].
func (*method) StoredType() string { return packagePath + ".Index" }

// EncodeSettings implements [search.Method].
func (m *method) EncodeSettings(e *marginal.Encoder) {
	r := &container.Record{Type: "settings"}
	for name, value := range m.integers() {
		container.Put(r, name, *value)
	}
	container.Put(r, "recall", m.recall)
	container.Put(r, "seed", m.seed)
	container.PutBool(r, "itq", m.family.ITQ)
	marginal.PutPart(e, "settings", r)
	marginal.PutPart(e, "queries", m.queries)
}

// integers yields the settings that are stored as such.
func (m *method) integers() iter.Seq2[string, *int] {
	return func(yield func(string, *int) bool) {
		_ = yield("design", (*int)(&m.design)) && yield("metric", (*int)(&m.metric)) &&
			yield("count", &m.count) && yield("bits", &m.bits) && yield("effort", &m.effort) &&
			yield("splits", &m.family.Splits) && yield("pca", &m.family.PCA)
	}
}

func decodeIndex(d *marginal.Decoder) (*Index, error) {
	m := &method{queries: marginal.GetPart[marginal.Dense](d, "queries")}
	record := marginal.GetPart[*container.Record](d, "settings")
	if d.Err() != nil {
		return nil, d.Err()
	}
	r := container.NewReader(record)
	for name, value := range m.integers() {
		*value = container.One[int](r, name)
	}
	m.recall, m.seed, m.family.ITQ = container.One[float64](r, "recall"), container.One[uint64](r, "seed"), container.Bool(r, "itq")
	r.Require(m.design >= cellsDesign && m.design <= tablesDesign, "design")
	if err := cmp.Or(r.Err(), m.prepare()); err != nil {
		return nil, err
	}
	return newIndex(search.Decode(d, m, func(s search.Space) error {
		r.Require(knn.Metric(s.Metric) == m.metric && !s.Sparse, "metric")
		return cmp.Or(r.Err(), m.checkQueries(s.Dim))
	}))
}

// StoredType implements [marginal.Storable].
func (*BinaryIndex) StoredType() string { return binaryMethod{}.StoredType() }

// Encode implements [marginal.Storable], as [knn.Index.Encode] does.
func (x *BinaryIndex) Encode(e *marginal.Encoder) { x.engine.Encode(e) }

// StoredType implements [marginal.Storable].
func (*BinarySnapshot) StoredType() string { return binaryMethod{}.StoredType() }

// Encode implements [marginal.Storable].
func (s *BinarySnapshot) Encode(e *marginal.Encoder) { s.rows.Encode(e) }

func (binaryMethod) StoredType() string { return packagePath + ".BinaryIndex" }

func (m binaryMethod) EncodeSettings(e *marginal.Encoder) { marginal.Put(e, "bits", m.bits) }

func decodeBinaryIndex(d *marginal.Decoder) (*BinaryIndex, error) {
	bits := marginal.Get[int](d, "bits")
	rows, err := Codes{Bits: bits}.vectors(bits)
	if err != nil {
		return nil, err
	}
	engine, err := search.Decode(d, binaryMethod{bits}, func(s search.Space) error {
		if s != (search.Space{Metric: search.Hamming, Dim: rows.Dim()}) {
			return fmt.Errorf("the rows are not codes of %d bits", bits)
		}
		return nil
	})
	return &BinaryIndex{engine, bits}, err
}

// StoredType implements [marginal.Storable].
func (*Hasher) StoredType() string { return packagePath + ".Hasher" }

// Encode implements [marginal.Storable].
func (h *Hasher) Encode(e *marginal.Encoder) {
	p := h.projection
	if p == nil {
		e.Fail(named(search.ErrZero))
		return
	}
	marginal.Put(e, "metric", int(p.frame.Metric))
	marginal.Put(e, "centre", p.frame.Centre...)
	marginal.Put(e, "scale", p.frame.Scale)
	marginal.PutPart(e, "directions", p.directions)
	marginal.PutPart(e, "splits", p.splits)
}

func decodeHasher(d *marginal.Decoder) (*Hasher, error) {
	metric := knn.Metric(marginal.Get[int](d, "metric"))
	p := &projection{
		frame:      &search.Frame{Metric: search.Metric(metric), Centre: marginal.GetSlice[float32](d, "centre"), Scale: marginal.Get[float32](d, "scale")},
		directions: marginal.GetPart[marginal.Dense](d, "directions"), splits: marginal.GetPart[marginal.Dense](d, "splits"),
	}
	if p.directions.Len() == 0 || p.directions.Len() != p.splits.Len() || p.directions.Dim != len(p.frame.Centre) {
		return nil, errors.New("the directions do not match the split points or the centre")
	}
	p.packed = packRows(p.directions)
	return &Hasher{p}, checkMetric(metric)
}

package knn

import (
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/search"
)

func init() {
	marginal.Register((*Index)(nil).StoredType(), func(d *marginal.Decoder) (*Index, error) {
		index, err := search.Decode(d, exact.Method{}, func(s search.Space) error { return Metric(s.Metric).validate() })
		return (*Index)(index), err
	})
}

// StoredType implements [marginal.Storable].
func (*Index) StoredType() string { return exact.Method{}.StoredType() }

// Encode implements [marginal.Storable]. It stores one snapshot, so writes may go
// on. No file holds the values of a deleted row, or its codes. It first waits for any
// merge that added rows have made due; saving a [Snapshot] never waits.
func (x *Index) Encode(e *marginal.Encoder) {
	if _, ok := x.engine().Method().(exact.Method); !ok && x.engine().Method() != nil {
		e.Fail(fmt.Errorf("knn: %w: this Index is part of an approximate index; save that", marginal.ErrUnsupported))
		return
	}
	x.engine().Encode(e)
}

// StoredType implements [marginal.Storable].
func (s *Snapshot) StoredType() string {
	if method := s.rows.Method(); method != nil {
		return method.StoredType()
	}
	return exact.Method{}.StoredType()
}

// Encode implements [marginal.Storable].
func (s *Snapshot) Encode(e *marginal.Encoder) { s.rows.Encode(e) }

package knn

import (
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/search"
)

func init() {
	marginal.Register((*Index)(nil).StoredType(), func(d *marginal.Decoder) (*Index, error) {
		index, err := search.Decode(d, exact.Method{})
		if err != nil {
			return nil, err
		}
		return (*Index)(index), (*Index)(index).Metric().validate()
	})
}

// StoredType implements [marginal.Storable].
func (*Index) StoredType() string { return "github.com/marginal/marginal/knn.Index" }

// Encode implements [marginal.Storable]. It stores one snapshot, so writes may go
// on. No file holds a deleted row: the rows around one are indexed again first.
func (x *Index) Encode(e *marginal.Encoder) {
	if _, ok := x.engine().Method().(exact.Method); !ok && x.engine().Method() != nil {
		e.Fail(fmt.Errorf("knn: %w: this Index is part of an approximate index; save that", marginal.ErrUnsupported))
		return
	}
	x.engine().Encode(e)
}

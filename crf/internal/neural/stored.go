package neural

import (
	"errors"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/numbering"
	"github.com/marginal/marginal/internal/mlp"
	"github.com/marginal/marginal/internal/simd"
)

// Encode adds the networks to the fields of their owner.
func (n *Networks) Encode(e *marginal.Encoder) {
	marginal.PutPart(e, "nodes", Group{n.Features[0], n.Nets[:1]})
	marginal.PutPart(e, "edges", Group{n.Features[1], n.Nets[1:]})
	marginal.Put(e, "tables", n.Tables...)
}

// Decode reads the fields that Encode wrote, and checks them.
func Decode(d *marginal.Decoder) (*Networks, error) {
	nodes, edges := marginal.GetPart[Group](d, "nodes"), marginal.GetPart[Group](d, "edges")
	n := &Networks{slices.Concat(nodes.nets, edges.nets), marginal.GetSlice[float32](d, "tables"), [2]numbering.Columns{nodes.Columns, edges.Columns}}
	if err := d.Err(); err != nil {
		return nil, err
	}
	if len(nodes.nets) != 1 || n.PerEdge() && len(n.Tables) > 0 || simd.FirstNonFinite(n.Tables) >= 0 ||
		slices.ContainsFunc(edges.nets, func(net *mlp.Network) bool { return int64(net.Outputs()) != int64(n.labels())*int64(n.labels()) }) {
		return nil, errSizes
	}
	return n, nil
}

// A Group is stored networks that read the same features.
type Group struct {
	numbering.Columns
	nets []*mlp.Network
}

// StoredType implements [marginal.Storable].
func (Group) StoredType() string { return "github.com/marginal/marginal/crf.Networks" }

// Encode starts the fields of each network with its number and a dot.
func (g Group) Encode(e *marginal.Encoder) {
	g.Put(e)
	marginal.Put(e, "count", len(g.nets))
	for i, net := range g.nets {
		net.Encode(e, fmt.Sprint(i, "."))
	}
}

// DecodeGroup reads what [Group.Encode] wrote, and checks it.
func DecodeGroup(d *marginal.Decoder) (g Group, err error) {
	if g.Columns, err = numbering.Get(d); err != nil {
		return g, err
	}
	count := marginal.Get[int](d, "count")
	if d.Err() != nil {
		return g, d.Err()
	}
	for i := range count {
		net, err := mlp.Decode(d, fmt.Sprint(i, "."))
		if err != nil {
			return g, err
		}
		if net.Dim() != g.Count() {
			return g, errSizes
		}
		g.nets = append(g.nets, net)
	}
	return g, nil
}

var errSizes = errors.New("the networks, their features and the tables do not fit together")

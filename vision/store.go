package vision

import "github.com/marginal/marginal"

// Steps are saved with their defaults filled in, so a later change of a default changes no model.

const storedPrefix = "github.com/marginal/marginal/vision."

func init() {
	marginal.Register(DenseSIFT{}.StoredType(), func(d *marginal.Decoder) (DenseSIFT, error) {
		return DenseSIFT{
			Patch: marginal.Get[int](d, "patch"), Step: marginal.Get[int](d, "step"),
			Scales: marginal.Get[int](d, "scales"), Pixels: marginal.Get[int](d, "pixels"),
		}.resolved()
	})
}

// toSave returns the resolved settings, and keeps invalid ones from being saved.
func toSave[D descriptor[D]](e *marginal.Encoder, d D) D {
	d, err := d.resolved()
	if err != nil {
		e.Fail(named(err))
	}
	return d
}

// StoredType implements [marginal.Storable].
func (DenseSIFT) StoredType() string { return storedPrefix + "DenseSIFT" }

// Encode implements [marginal.Storable].
func (s DenseSIFT) Encode(e *marginal.Encoder) {
	s = toSave(e, s)
	marginal.Put(e, "patch", s.Patch)
	marginal.Put(e, "step", s.Step)
	marginal.Put(e, "scales", s.Scales)
	marginal.Put(e, "pixels", s.Pixels)
}

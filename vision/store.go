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
	marginal.Register(HOG{}.StoredType(), func(d *marginal.Decoder) (HOG, error) {
		return HOG{
			Width: marginal.Get[int](d, "width"), Height: marginal.Get[int](d, "height"),
			Cell: marginal.Get[int](d, "cell"), Bins: marginal.Get[int](d, "bins"),
		}.resolved()
	})
	marginal.Register(ColourHistogram{}.StoredType(), func(d *marginal.Decoder) (ColourHistogram, error) {
		c, bins := ColourHistogram{Space: ColourSpace(marginal.Get[int](d, "space"))}, marginal.GetSlice[int](d, "bins")
		if len(bins) != len(c.Bins) {
			return c, errSetting("there are %d Bins", len(bins))
		}
		c.Bins = [3]int(bins)
		return c.resolved()
	})
	marginal.Register(PerceptualHash{}.StoredType(), func(d *marginal.Decoder) (PerceptualHash, error) {
		return PerceptualHash{Bits: marginal.Get[int](d, "bits")}.resolved()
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

// StoredType implements [marginal.Storable].
func (HOG) StoredType() string { return storedPrefix + "HOG" }

// Encode implements [marginal.Storable].
func (h HOG) Encode(e *marginal.Encoder) {
	h = toSave(e, h)
	marginal.Put(e, "width", h.Width)
	marginal.Put(e, "height", h.Height)
	marginal.Put(e, "cell", h.Cell)
	marginal.Put(e, "bins", h.Bins)
}

// StoredType implements [marginal.Storable].
func (ColourHistogram) StoredType() string { return storedPrefix + "ColourHistogram" }

// Encode implements [marginal.Storable].
func (c ColourHistogram) Encode(e *marginal.Encoder) {
	c = toSave(e, c)
	marginal.Put(e, "space", int(c.Space))
	marginal.Put(e, "bins", c.Bins[:]...)
}

// StoredType implements [marginal.Storable].
func (PerceptualHash) StoredType() string { return storedPrefix + "PerceptualHash" }

// Encode implements [marginal.Storable].
func (p PerceptualHash) Encode(e *marginal.Encoder) { marginal.Put(e, "bits", toSave(e, p).Bits) }

package vision

import (
	"context"
	"image"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
)

// Learn implements [marginal.Step]. It reads no image.
func (s SIFT) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnNothing(ctx, s, data)
}

// Fixed implements [feature.FixedStep].
func (s SIFT) Fixed() marginal.Step { return s }

// Transform returns [feature.Sets] of descriptors, in bytes, at the keypoints' positions. They
// decode and describe an image whenever its row is read, so a bad image is reported only then.
func (s SIFT) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	s, images, err := prepare(ctx, s, x)
	if err != nil {
		return nil, err
	}
	return feature.SetsOnDemand(images.Len(), func(ctx context.Context, i int) (set feature.Set, err error) {
		err = images.use(ctx, i, func(img image.Image) error {
			f, err := s.detect(ctx, img)
			set = f.set()
			return err
		})
		return set, err
	}), nil
}

func (f Features) set() feature.Set {
	positions := make([]feature.Position, len(f.Keypoints))
	for i, k := range f.Keypoints {
		positions[i] = feature.Position{X: k.X / float32(f.Size.X), Y: k.Y / float32(f.Size.Y)}
	}
	return feature.Set{Dim: descriptorDim, Bytes: roundToBytes(f.Descriptors.Data, descriptorSteps), Scale: 1.0 / descriptorSteps, Positions: positions}
}

func init() {
	marginal.Register(SIFT{}.StoredType(), func(d *marginal.Decoder) (SIFT, error) {
		return SIFT{
			Pixels: marginal.Get[int](d, "pixels"), Keypoints: marginal.Get[int](d, "keypoints"),
			Contrast: marginal.Get[float64](d, "contrast"), EdgeRatio: marginal.Get[float64](d, "edgeRatio"),
		}.resolved()
	})
}

// StoredType implements [marginal.Storable].
func (SIFT) StoredType() string { return storedPrefix + "SIFT" }

// Encode implements [marginal.Storable].
func (s SIFT) Encode(e *marginal.Encoder) {
	s = toSave(e, s)
	marginal.Put(e, "pixels", s.Pixels)
	marginal.Put(e, "keypoints", s.Keypoints)
	marginal.Put(e, "contrast", s.Contrast)
	marginal.Put(e, "edgeRatio", s.EdgeRatio)
}

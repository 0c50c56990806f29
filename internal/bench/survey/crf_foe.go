package main

import (
	"context"
	"fmt"
	"image"
	"math"

	"github.com/marginal/marginal/crf/foe"
)

func init() {
	add("foe/denoise/grey", func(t *trial) operation {
		img := noisyPicture(t, 30_000)
		return func(ctx context.Context) error { return onlyError(foe.Denoise(ctx, img, 20)) }
	})
	add("foe/inpaint/grey", func(t *trial) operation {
		img := noisyPicture(t, 10_000)
		mask := image.NewAlpha(img.Rect)
		for i := range mask.Pix {
			if (i%mask.Stride+2*(i/mask.Stride))%64 < 4 { // scratches
				mask.Pix[i] = 255
			}
		}
		return func(ctx context.Context) error { return onlyError(foe.Inpaint(ctx, img, mask)) }
	})
	add("foe/estimate-noise/grey", func(t *trial) operation {
		img := noisyPicture(t, 250_000)
		return func(ctx context.Context) error { return onlyError(foe.EstimateNoise(ctx, img)) }
	})
}

// noisyPicture returns a square of waves and edges, under noise of sigma 20.
func noisyPicture(t *trial, pixels int) *image.Gray {
	side := int(math.Sqrt(float64(t.count(256, pixels))))
	t.shape = fmt.Sprintf("%dx%d", side, side)
	img := image.NewGray(image.Rect(0, 0, side, side))
	for i := range img.Pix {
		x, y := i%side, i/side
		v := 100 + 30*math.Sin(float64(x)/9)*math.Cos(float64(y)/14) + 50*float64((x/40+y/25)%2)
		img.Pix[i] = uint8(min(max(v+20*t.random.NormFloat64(), 0), 255))
	}
	return img
}

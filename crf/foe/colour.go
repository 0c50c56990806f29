package foe

import (
	"context"
	"errors"
	"image"
	"slices"
)

// The opponent space has the orthogonal axes (1, 1, 1), (1, 0, −1) and (1, −2, 1), so
// white noise stays white and independent in it. Each axis is a unit vector times a
// gain, which brings its contrast near that of the grey images a prior is learnt from.
const (
	root2, root3 = 1.4142135623730951, 1.7320508075688772

	lumaGain   = 1 / root3 // the mean of red, green and blue
	chromaGain = 2.0       // colour varies far less than brightness
)

// noiseGain returns the factor by which toOpponent multiplies the noise in channel c.
func (e region) noiseGain(c int) float64 {
	switch {
	case len(e.colour) == 1:
		return 1
	case c == 0:
		return lumaGain
	}
	return chromaGain
}

func (e region) toOpponent() {
	if len(e.colour) == 1 {
		return
	}
	p, q, s := e.colour[0].Pix, e.colour[1].Pix, e.colour[2].Pix
	for i, r := range p {
		g, b := q[i], s[i]
		p[i], q[i], s[i] = (r+g+b)*(lumaGain/root3), (r-b)*(chromaGain/root2), (r+b-2*g)*(chromaGain/root2/root3)
	}
}

func (e region) fromOpponent() {
	if len(e.colour) == 1 {
		return
	}
	p, q, s := e.colour[0].Pix, e.colour[1].Pix, e.colour[2].Pix
	for i := range p {
		l, u, v := p[i]*(1/lumaGain/root3), q[i]*(1/chromaGain/root2), s[i]*(1/chromaGain/root2/root3)
		p[i], q[i], s[i] = l+u+v, l-2*v, l-u+v
	}
}

func (e region) premultiply() {
	for _, plane := range e.colour {
		for i, a := range e.alpha.Pix {
			plane.Pix[i] *= a / whiteLevel
		}
	}
}

func (e region) unpremultiply() {
	for _, plane := range e.colour {
		for i, a := range e.alpha.Pix {
			if a > 0 {
				plane.Pix[i] *= whiteLevel / a
			}
		}
	}
}

// A greySource reads one channel of a source whose channels are equal.
type greySource struct{ source }

func (s greySource) read(r image.Rectangle) region {
	e := s.source.read(r)
	e.colour = e.colour[:1]
	return e
}

// greyIfEqual returns src as a grey source if it is a grey image stored in colour.
// Its three channels then hold one noise, not three that average out.
func greyIfEqual(ctx context.Context, src source) (source, error) {
	if len(src.read(image.Rect(0, 0, 1, 1)).colour) == 1 {
		return src, nil
	}
	errColoured := errors.New("coloured")
	err := forBlocks(ctx, src.size(), func(r image.Rectangle) error {
		e := src.read(r)
		e.premultiply()
		if c := e.colour; !slices.Equal(c[0].Pix, c[1].Pix) || !slices.Equal(c[0].Pix, c[2].Pix) {
			return errColoured
		}
		return nil
	})
	if errors.Is(err, errColoured) {
		return src, nil
	}
	return greySource{src}, err
}

// extendColours gives the transparent pixels, up to a distance, the colour of a nearest
// visible one. What they hold means nothing, and must not bleed into what shows.
func (e region) extendColours(distance int) {
	known := e.visible()
	if known == nil {
		return
	}
	var front []int32
	for i, visible := range known {
		if visible {
			front = append(front, int32(i))
			continue
		}
		for _, plane := range e.colour {
			plane.Pix[i] = whiteLevel / 2
		}
	}
	width := e.rect.Dx()
	for range distance {
		var next []int32
		for _, at := range front {
			i := int(at)
			left, right := i-min(i%width, 1), i+min(width-1-i%width, 1)
			for _, j := range [...]int{left, right, i - width, i + width} {
				if j < 0 || j >= len(known) || known[j] {
					continue
				}
				known[j], next = true, append(next, int32(j))
				for _, plane := range e.colour {
					plane.Pix[j] = plane.Pix[i]
				}
			}
		}
		front = next
	}
}

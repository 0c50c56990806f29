package foe

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// The noise is measured in the high frequencies of the patches whose low frequencies
// are weakest (Ponomarenko and others, 2007). White noise is independent in the two,
// so the choice does not favour patches whose noise happens to be weak. As in Liu,
// Tanaka and Okutomi (2013), the choice and the estimate refine each other.
const (
	noisePatch   = 8 // pixels along a side
	noiseValues  = noisePatch * noisePatch
	noiseBlock   = 30      // patch corners along a block, which is read in one piece
	noiseSamples = 1 << 15 // about the most patches that are measured

	highFrom   = 10   // the frequency (u, v) is high if u+v is at least this
	weakEnergy = 1.0  // a patch is weak if its low frequencies have at most this many times the noise's energy
	leastWeak  = 0.01 // share of the patches that are used even if they are not weak

	inkContrast = 32 // grey levels; a patch of less is not taken for a drawing
)

// A patchEnergy is the mean square of a patch's low and of its high frequencies.
type patchEnergy struct{ low, high float32 }

// patchBasis returns the orthonormal DCT without its constant, and how many of its
// vectors, the last ones, have a high frequency.
var patchBasis = sync.OnceValues(func() (*simd.Packed, int) {
	var low, high []int
	for k := 1; k < noiseValues; k++ {
		if k/noisePatch+k%noisePatch < highFrom {
			low = append(low, k)
		} else {
			high = append(high, k)
		}
	}
	order := slices.Concat(low, high)
	return simd.NewPacked(len(order), noiseValues, func(dst []float32, j int) {
		for i := range dst {
			dst[i] = float32(cosine(noisePatch, order[j]/noisePatch, i/noisePatch) * cosine(noisePatch, order[j]%noisePatch, i%noisePatch))
		}
	}), len(high)
})

func estimateNoise(ctx context.Context, src source) (float64, error) {
	src, err := greyIfEqual(ctx, src)
	if err != nil {
		return 0, err
	}
	return measureNoise(ctx, src)
}

// measureNoise returns the noise of a source that has been through greyIfEqual.
func measureNoise(ctx context.Context, src source) (float64, error) {
	sigma, err := whiteNoise(ctx, src)
	if err != nil {
		return 0, err
	}
	jpeg, err := findCompression(ctx, src)
	if jpeg == nil {
		return sigma, err
	}
	// Rounding can also raise the high frequencies, by up to a quarter. They decide where flat
	// areas that were drawn over the noise pass for the smoothest blocks.
	return min(max(sigma/1.25, jpeg.noise()), whiteLevel), nil // the most that Denoise takes
}

// whiteNoise returns the noise in the high frequencies.
func whiteNoise(ctx context.Context, src source) (float64, error) {
	size := src.size()
	if min(size.X, size.Y) < noisePatch {
		return 0, fmt.Errorf("%w: it takes 8x8 pixels to estimate the noise, and there are %dx%d; give sigma", marginal.ErrEmpty, size.X, size.Y)
	}
	// Patches overlap. A small image takes them all, and a large one a spread of blocks.
	corners := size.Sub(image.Pt(noisePatch-1, noisePatch-1))
	blocks := cut(corners, noiseBlock)
	step := min(int(math.Sqrt(float64(corners.X*corners.Y)/noiseSamples))+1, 3)
	n := min(len(blocks), noiseSamples*step*step/area(blocks[0])+1)
	found := make([][][]patchEnergy, n)
	err := work.ForWith(ctx, n, func() *patchScratch { return new(patchScratch) }, func(s *patchScratch, i int) error {
		r := blocks[spread(i, n, len(blocks))]
		r.Max = r.Max.Add(image.Pt(noisePatch-1, noisePatch-1))
		found[i] = s.patchEnergies(src.read(r), step, src.clips())
		return nil
	})
	if err != nil {
		return 0, err
	}
	variances := make([]float64, len(found[0]))
	err = work.For(ctx, len(variances), func(c int) error {
		var patches []patchEnergy
		for _, block := range found {
			patches = append(patches, block[c]...)
		}
		variances[c] = noiseVariance(patches)
		return nil
	})
	variance := variances[0]
	if len(variances) == 3 {
		// Compression wipes out the colours' high frequencies and leaves their noise in blotches.
		variance = max(variance, (variances[1]+variances[2])/2)
	}
	return min(math.Sqrt(variance), whiteLevel), err
}

// spread returns the ith of n places among all, which are in rows. Each run of places
// gives one, and they do not line up from row to row.
func spread(i, n, all int) int {
	lo, hi := int(int64(i)*int64(all)/int64(n)), int(int64(i+1)*int64(all)/int64(n))
	_, place := math.Modf(float64(i) * math.Phi)
	return lo + int(place*float64(hi-lo))
}

type patchScratch struct{ patches, spectra []float32 }

// patchEnergies measures patches step pixels apart in each opponent channel of e.
func (s *patchScratch) patchEnergies(e region, step int, clips bool) [][]patchEnergy {
	corners, shares := usablePatches(e, step, clips)
	e.toOpponent()
	basis, high := patchBasis()
	low := basis.Len() - high
	s.patches, s.spectra = array.Resize(s.patches, len(corners)*noiseValues), array.Resize(s.spectra, len(corners)*basis.Len())
	patches, spectra := s.patches, s.spectra
	energies := make([][]patchEnergy, len(e.colour))
	for c, plane := range e.colour {
		for k, corner := range corners {
			patch := patches[k*noiseValues:][:noiseValues]
			for y := range noisePatch {
				*(*[noisePatch]float32)(patch[y*noisePatch:]) = [noisePatch]float32(plane.Pix[corner+y*plane.Width:])
			}
			simd.Axpy(-patch[0], patchOnes, patch) // so that a flat patch has no energy at all
		}
		simd.MulPacked(spectra, basis.Len(), patches, noiseValues, len(corners), basis)
		energies[c] = make([]patchEnergy, len(corners))
		gain := float32(e.noiseGain(c))
		for k, share := range shares {
			spectrum, scale := spectra[k*basis.Len():][:basis.Len()], share*gain*gain
			energies[c][k] = patchEnergy{
				low:  simd.Dot(spectrum[:low], spectrum[:low]) / (scale * float32(low)),
				high: simd.Dot(spectrum[low:], spectrum[low:]) / (scale * float32(high)),
			}
		}
	}
	return energies
}

var patchOnes = slices.Repeat([]float32{1}, noiseValues)

// noiseVariance returns the variance of the noise in one channel. It overwrites patches.
func noiseVariance(patches []patchEnergy) float64 {
	// A perfectly flat area, such as a frame, says nothing of the noise in the rest.
	all := len(patches)
	patches = slices.DeleteFunc(patches, func(p patchEnergy) bool { return p.low == 0 })
	if len(patches) == 0 {
		return 0
	}
	slices.SortFunc(patches, func(a, b patchEnergy) int { return cmp.Compare(a.low, b.low) })
	least := min(len(patches), max(64, int(leastWeak*float64(len(patches)))))
	variance, used := 0.0, least
	for range 4 {
		variance = typicalHigh(patches[:used])
		used = max(least, sort.Search(len(patches), func(i int) bool { return float64(patches[i].low) > weakEnergy*variance }))
	}
	// Where much is flat and even the weakest of the rest is far from white, the image is a clean drawing.
	if all-len(patches) > all/4 && float64(patches[least/2].low) > 2*variance {
		return 0
	}
	return variance
}

// typicalHigh returns the mean energy of the patches' high frequencies, without those of
// fine texture: the ones over 3 times the mean, which noise alone does not reach.
func typicalHigh(patches []patchEnergy) float64 {
	mean := math.Inf(1)
	for range 3 {
		sum, n := 0.0, 0
		for _, p := range patches {
			if float64(p.high) <= 3*mean {
				sum, n = sum+float64(p.high), n+1
			}
		}
		mean = sum / float64(n)
	}
	return mean
}

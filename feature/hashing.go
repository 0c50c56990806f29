package feature

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"

	"github.com/marginal/marginal"
)

// Hashing turns [Strings] into sparse rows without keeping any names. It learns
// nothing, so it is its own transformer.
//
// Let h be the 32-bit MurmurHash3 of a name's bytes, with seed 0, read as a signed
// number. The name's value goes to column |h| mod Dim, negated if h < 0, so that
// collisions cancel on average. This rule will never change. It is also that of
// scikit-learn's FeatureHasher.
type Hashing struct {
	// Dim is the number of columns. 0 means 2¹⁸.
	Dim int
	// Unsigned never negates a value, for learners that need counts.
	Unsigned bool
}

// Fit checks data and returns h.
func (h Hashing) Fit(ctx context.Context, data marginal.Dataset) (Hashing, error) {
	_, err := trainingStrings(ctx, data)
	return h, named(cmp.Or(h.check(), err))
}

// Learn implements [marginal.Step].
func (h Hashing) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(h.Fit(ctx, data))
}

// Transform turns [Strings] into [marginal.Sparse].
func (h Hashing) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	if err := h.check(); err != nil {
		return nil, named(err)
	}
	dim := uint32(h.dim())
	return transformStrings(ctx, x, h.dim(), func(columns []int32, factors []float32, rows [][]string) {
		at := 0
		for _, row := range rows {
			for _, name := range row {
				hash := murmur3(name)
				sign := int32(hash) >> 31 // 0 or −1; a branch on it could not be predicted
				columns[at] = int32((hash ^ uint32(sign) - uint32(sign)) % dim)
				if h.Unsigned {
					sign = 0
				}
				factors[at] = float32(sign | 1)
				at++
			}
		}
	})
}

func (h Hashing) dim() int { return cmp.Or(h.Dim, 1<<18) }

func (h Hashing) check() error {
	if h.Dim < 0 || h.Dim > math.MaxInt32 {
		return fmt.Errorf("%w: Dim is %d, want 0 to %d", marginal.ErrSetting, h.Dim, math.MaxInt32)
	}
	return nil
}

// murmur3 is Appleby's MurmurHash3_x86_32 with seed 0.
func murmur3(s string) uint32 {
	scramble := func(word uint32) uint32 { return bits.RotateLeft32(word*0xcc9e2d51, 15) * 0x1b873593 }
	var h, tail uint32
	length := uint32(len(s))
	for ; len(s) >= 4; s = s[4:] {
		word := uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
		h = bits.RotateLeft32(h^scramble(word), 13)*5 + 0xe6546b64
	}
	for i := range len(s) {
		tail |= uint32(s[i]) << (8 * i)
	}
	h ^= scramble(tail) ^ length
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}

package simd

import (
	"encoding/binary"
	"math"
)

// BaseRounding bounds the relative error of the base that [NewTerms] keeps.
const BaseRounding = 0x1p-8

// Terms turn a row's sum into its value, base − scale·sum. They are one word: read as a
// float32 it is the base, and its low half is the upper half of the scale.
type Terms uint32

// RoundScale returns the nearest scale that a row can have.
func RoundScale(scale float32) float32 {
	return math.Float32frombits((math.Float32bits(scale) + 0x8000) &^ 0xffff)
}

// NewTerms takes a scale from [RoundScale]. With a scale of 0, the base may be infinite.
func NewTerms(base, scale float32) Terms {
	low, sign := math.Float32bits(scale)>>16, math.Float32bits(base)&(1<<31)
	size := max(math.Float32bits(base)&^sign, 1<<24) // a subnormal number would slow a scan
	return Terms(sign | (size+0x8000-low)&^0xffff | low)
}

// Base returns the base.
func (t Terms) Base() float32 { return math.Float32frombits(uint32(t)) }

// Scale returns the scale.
func (t Terms) Scale() float32 { return math.Float32frombits(uint32(t) << 16) }

func termsAt(word []uint8) Terms { return Terms(binary.LittleEndian.Uint32(word)) }

func (t Terms) put(word []uint8) { binary.LittleEndian.PutUint32(word, uint32(t)) }

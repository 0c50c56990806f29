package lsh

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/search"
)

// Codes is binary codes of Bits bits each, one after the other. A code fills whole
// words: its bit b is bit b%64 of its word b/64, and the bits beyond Bits are 0.
// It wraps the caller's slice, which no function of this module writes to.
type Codes struct {
	Words []uint64
	Bits  int
}

// CodesFromBytes copies codes of size bytes each, such as the rows of NumPy's packbits.
// Hamming distances do not depend on the order of the bits, only on its being the same.
func CodesFromBytes(data []byte, size int) (Codes, error) {
	if size <= 0 || size > mostBinaryBits/8 || len(data)%size != 0 {
		return Codes{}, fmt.Errorf("lsh: %w: %d bytes do not make codes of %d", marginal.ErrShape, len(data), size)
	}
	c := Codes{Bits: 8 * size}
	c.Words = make([]uint64, len(data)/size*c.words())
	words := c.Words
	for code := range slices.Chunk(data, size) {
		for ; len(code) >= 8; code, words = code[8:], words[1:] {
			words[0] = binary.LittleEndian.Uint64(code)
		}
		for i, b := range code {
			words[0] |= uint64(b) << (8 * i)
		}
		words = words[min(len(code), 1):]
	}
	return c, nil
}

const mostBinaryBits = 1 << 24

func (c Codes) words() int { return search.CeilDiv(max(c.Bits, 1), 64) }

// Len returns the number of codes.
func (c Codes) Len() int { return len(c.Words) / c.words() }

// Row returns code i, which shares its memory with c.
func (c Codes) Row(i int) []uint64 {
	n := c.words()
	return c.Words[i*n : (i+1)*n : (i+1)*n]
}

// vectors checks that c holds codes of so many bits, and returns them as the engine's rows.
func (c Codes) vectors(bits int) (search.Vectors, error) {
	switch {
	case c.Bits > mostBinaryBits:
		return search.Vectors{}, fmt.Errorf("%w: codes of %d bits, and the limit is %d", marginal.ErrTooLarge, c.Bits, mostBinaryBits)
	case bits <= 0 || len(c.Words)%c.words() != 0:
		return search.Vectors{}, fmt.Errorf("%w: %d words do not make codes of %d bits", marginal.ErrShape, len(c.Words), c.Bits)
	case c.Bits != bits && len(c.Words) > 0:
		return search.Vectors{}, fmt.Errorf("%w: the codes have %d bits, want %d", marginal.ErrShape, c.Bits, bits)
	}
	for i := 0; bits%64 != 0 && i < c.Len(); i++ {
		if c.Row(i)[bits/64]>>(bits%64) != 0 {
			return search.Vectors{}, fmt.Errorf("%w: code %d has a bit set beyond its %d", marginal.ErrValue, i, bits)
		}
	}
	return search.Vectors{Dense: marginal.Dense{Data: search.CodesAsRows(c.Words), Dim: 2 * c.words()}}, nil
}

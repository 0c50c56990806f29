package simd

import (
	"math"
	"unsafe"
)

// Compact rows are held in 32-bit words, lowest bits first. A row of halves has two IEEE 754
// binary16 values in a word. A row of bytes has four codes plus 128 in a word, as [Codes] does,
// and then a word with the float32 step that the codes are multiples of.

// ByteRowWords returns the length of a row of bytes.
func ByteRowWords(dim int) int { return (dim+3)/4 + 1 }

// NarrowToBytes rounds x to a row of bytes, with the least step that reaches all its values.
// The step has 16 significant bits, so that its product with a code is exact in float32.
func NarrowToBytes(row []uint32, x []float32) {
	mustMatch(len(row), ByteRowWords(len(x)))
	most := float64(MaxAbs(x))
	step := math.Float32frombits(math.Float32bits(float32(most/math.MaxInt8)) &^ 0xff)
	// Whole numbers, or their multiples by a power of two, stay as they are if they fit.
	_, exponent := math.Frexp(most)
	if whole := float32(math.Ldexp(1, exponent-7)); float64(step)*math.MaxInt8 != most && dividesAll(whole, x) || step == 0 {
		step = max(whole, math.SmallestNonzeroFloat32)
	}
	for at := range len(row) - 1 {
		row[at] = 0x80808080
	}
	for j, v := range x {
		code := min(max(math.RoundToEven(float64(v)/float64(step)), -math.MaxInt8), math.MaxInt8)
		row[j/4] ^= uint32(uint8(int8(code))) << (j % 4 * 8)
	}
	row[len(row)-1] = math.Float32bits(step)
}

func dividesAll(step float32, x []float32) bool {
	for _, v := range x {
		if code := float64(v) / float64(step); code != math.Trunc(code) {
			return false
		}
	}
	return true
}

// ByteStep returns the step of a row of bytes.
func ByteStep(row []uint32) float32 { return math.Float32frombits(row[len(row)-1]) }

// WidenBytes sets dst to the values of a row of bytes.
func WidenBytes(dst []float32, row []uint32) {
	mustMatch(len(row), ByteRowWords(len(dst)))
	whole := len(dst) &^ (PanelWidth - 1)
	widenBytes(dst[:whole], row, ByteStep(row))
	widenBytesGeneric(dst[whole:], row[whole/4:], ByteStep(row))
}

func widenBytesGeneric(dst []float32, words []uint32, step float32) {
	for j := range dst {
		dst[j] = float32(int32(uint8(words[j/4]>>(j%4*8)))-128) * step
	}
}

// NarrowToHalves rounds x to a row of halves, ties to even. A value beyond their range becomes infinite.
func NarrowToHalves(row []uint32, x []float32) {
	mustMatch(len(row), (len(x)+1)/2)
	clear(row)
	for j, v := range x {
		size := math.Float32bits(v) &^ (1 << 31)
		half := min((size+0xfff+size>>13&1)>>13-(127-15)<<10, 0x7c00)
		if size < (127-14)<<23 { // subnormal
			half = uint32(math.RoundToEven(float64(math.Float32frombits(size)) * 0x1p24))
		}
		row[j/2] |= (half | math.Float32bits(v)>>31<<15) << (j % 2 * 16)
	}
}

// WidenHalves sets dst to the values of a row of halves.
func WidenHalves(dst []float32, row []uint32) {
	mustMatch(len(row), (len(dst)+1)/2)
	whole := len(dst) &^ (PanelWidth - 1)
	widenHalves(dst[:whole], row)
	widenHalvesGeneric(dst[whole:], row[whole/2:])
}

func widenHalvesGeneric(dst []float32, words []uint32) {
	for j := range dst {
		dst[j] = FloatOfHalf(uint16(words[j/2] >> (j % 2 * 16)))
	}
}

// FloatOfHalf returns the value of a binary16: a sign, 5 bits of exponent, 10 of fraction.
func FloatOfHalf(half uint16) float32 {
	sign, size := uint32(half>>15)<<31, uint32(half&0x7fff)
	switch {
	case size < 1<<10:
		return math.Float32frombits(sign | math.Float32bits(float32(size)*0x1p-24))
	case size >= 0x7c00:
		return math.Float32frombits(sign | 0xff<<23 | size<<13)
	}
	return math.Float32frombits(sign | (size<<13 + (127-15)<<23))
}

// CompactAhead is the number of rows after a tile's that a [ByteTile] lists, to be loaded meanwhile.
const CompactAhead = 8

// A ByteTile is a tile of [Codes] of [Products] whose codes lie in rows of bytes.
type ByteTile struct {
	Words []uint32 // of all rows
	Rows  [CodeTile + CompactAhead]int32
	Terms []uint32 // a tile of Codes of no dimensions

	sums     [CodeTile]int32
	gathered []uint32
}

// Scan is [Codes.Scan] of the tile for one probe, and reports whether a row passes.
func (t *ByteTile) Scan(p *Probes, which int32) bool {
	groups, terms := p.stride-probeCode, (*[terms * CodeTile]float32)(AsFloats(t.Terms))
	for _, row := range &t.Rows {
		mustIndex(uint(row)*uint(groups+1) < uint(len(t.Words)))
	}
	p.offsets[0] = int(which) * p.stride
	probe, values := p.words[p.offsets[0]:][:p.stride], (*[CodeTile]float32)(p.Values)
	dotBytes(t.sums[:], t.Rows[:], t.Words, probe, groups)
	gain := math.Float32frombits(probe[probeGain])
	for row, sum := range &t.sums {
		values[row] = terms[termBase*CodeTile+row] - gain*terms[termScale*CodeTile+row]*float32(sum)
	}
	passMasks(p.Passed[:1], p.Values, t.Terms[termSlack*CodeTile:][:CodeTile], p.words, p.offsets[:])
	return p.Passed[0] != 0
}

func dotBytesGeneric(sums, rows []int32, words, probe []uint32, groups int) {
	for i := range sums {
		var sum int32
		for g, word := range words[int(rows[i])*(groups+1):][:groups] {
			for shift := 0; shift < 32; shift += 8 {
				sum += (int32(uint8(word>>shift)) - 128) * int32(int8(probe[probeCode+g]>>shift))
			}
		}
		sums[i] = sum
	}
}

// CopyTo lays the tile out in c, where many probes scan it faster.
func (t *ByteTile) CopyTo(c *Codes, tile int) {
	groups, dst := c.groups(), c.Words[tile*c.TileWords():][:c.TileWords()]
	row := func(i int) []uint32 { return t.Words[int(t.Rows[i])*(groups+1):][:groups] }
	for first := 0; first < CodeTile; first += PanelWidth {
		t.gathered = t.gathered[:0]
		for i := first; i < first+PanelWidth; i++ {
			Prefetch(row(i + CompactAhead))
			t.gathered = append(t.gathered, row(i)...)
		}
		Transpose(AsFloats(dst[first:]), CodeTile, AsFloats(t.gathered), groups, PanelWidth, groups)
	}
	copy(dst[groups*CodeTile:], t.Terms)
}

// AsFloats returns the same memory as float32.
func AsFloats(words []uint32) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(words))), len(words))
}

// AsWords undoes [AsFloats].
func AsWords(values []float32) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
}

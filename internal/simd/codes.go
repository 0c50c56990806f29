package simd

import (
	"math"
	"slices"
	"unsafe"
)

const (
	// CodeTile is the number of rows that a scan of [Codes] takes at a time.
	CodeTile = 64
	// ProbeGroup is the most probes that one scan serves.
	ProbeGroup = 6
	// MaxCodeDim is the longest code whose sums fit in an int32.
	MaxCodeDim = 1 << 16
)

// A tile is, for each group of dimensions, a word for each row; then, for each term,
// a float32 for each row. A word holds four int8 codes plus 128.
const (
	termBase = iota
	termSlack
	termScale
	terms
)

// A probe is these words, and then its code.
const (
	probeBias = iota // what undoes the offset of the rows' codes
	probeGain
	probeSlack
	probeLimit
	probeCode
)

// A CodeSum is what a scan adds up over a row's code x and a probe's code q.
type CodeSum int

// The sums.
const (
	Products CodeSum = iota // Σ x[j]·q[j]
	Overlaps                // Σ min(x[j]+128, q[j]+128), over the length rounded up to a multiple of four
)

// Codes holds rows of small integers for scans that test a lower bound inside the
// kernel. For a row and a probe,
//
//	value = row.base − probe.gain·row.scale·sum
//
// and the row passes if value − probe.slack·row.slack ≤ probe.limit. The sum is
// exact; the rest is float32.
type Codes struct {
	Words []uint32 // TileWords for each tile
	Dim   int
	Sum   CodeSum
}

// groups returns the number of words in a row's code.
func (c *Codes) groups() int { return (c.Dim + 3) >> 2 }

// TileWords returns the length of a tile.
func (c *Codes) TileWords() int { return (c.groups() + terms) * CodeTile }

// NewCodes returns so many tiles, none of whose rows can pass until it is set.
func NewCodes(tiles, dim int, sum CodeSum) Codes {
	c := ReserveCodes(tiles, dim, sum)
	for tile := range tiles {
		c.Open(tile)
	}
	return c
}

// ReserveCodes is NewCodes for a loop that calls Open on each tile before setting its rows.
// It touches no page, so the faults fall to that loop, which is parallel and can be cancelled.
func ReserveCodes(tiles, dim int, sum CodeSum) Codes {
	c := Codes{Dim: dim, Sum: sum}
	c.Words = make([]uint32, tiles*c.TileWords())
	return c
}

// Open makes sure that no row of a reserved tile can pass until it is set.
func (c *Codes) Open(tile int) {
	bases := c.term(tile, termBase)
	for row := range bases {
		bases[row] = math.Float32bits(float32(math.Inf(1)))
	}
}

func (c *Codes) term(tile, term int) []uint32 {
	return c.Words[((c.groups()+terms)*(tile+1)-terms+term)*CodeTile:][:CodeTile]
}

func codeWord(code []int8) uint32 {
	return uint32(uint8(code[0])) | uint32(uint8(code[1]))<<8 | uint32(uint8(code[2]))<<16 | uint32(uint8(code[3]))<<24
}

// Set stores a row. Its code is padded with zeros to a multiple of four.
func (c *Codes) Set(row int, code []int8, base, slack, scale float32) {
	groups := c.groups()
	words := c.Words[row/CodeTile*c.TileWords()+row%CodeTile:]
	for at, code := 0, code[:4*groups]; len(code) >= 4; at, code = at+CodeTile, code[4:] {
		words[at] = codeWord(code) ^ 0x80808080
	}
	words[(groups+termBase)*CodeTile] = math.Float32bits(base)
	words[(groups+termSlack)*CodeTile] = math.Float32bits(slack)
	words[(groups+termScale)*CodeTile] = math.Float32bits(scale)
}

// Slacks returns the slacks of a tile's rows.
func (c *Codes) Slacks(tile int) *[CodeTile]float32 {
	return (*[CodeTile]float32)(unsafe.Pointer(&c.term(tile, termSlack)[0]))
}

// ProbeLimit returns the largest magnitude that a probe's code may have in a
// dot product. It is 64 under AVX2, whose pairs of products must fit in 16 bits.
func ProbeLimit() int8 {
	if active.avx2 && !active.vnni {
		return 64
	}
	return math.MaxInt8
}

// Probes holds queries for scans of one [Codes], and the result of the last scan.
type Probes struct {
	words   []uint32
	stride  int
	sum     CodeSum
	offsets [ProbeGroup]int

	// After a scan has stopped at a tile, bit r of Passed[i] tells whether row r
	// passes for the scan's probe i, and Values[i*CodeTile+r] is its value.
	Passed [ProbeGroup]uint64
	Values []float32
}

// Reset makes room for n probes of c.
func (p *Probes) Reset(n int, c *Codes) {
	p.stride, p.sum = probeCode+c.groups(), c.Sum
	p.words = slices.Grow(p.words[:0], n*p.stride)[:n*p.stride]
	if p.Values == nil {
		p.Values = make([]float32, ProbeGroup*CodeTile)
	}
}

// Set stores probe i. Its code is padded as those of the rows are.
func (p *Probes) Set(i int, code []int8, gain float32) {
	words := p.words[i*p.stride:][:p.stride]
	var sum int32
	for g := range words[probeCode:] {
		word := codeWord(code[4*g:][:4])
		unsigned := word ^ 0x80808080
		if p.sum == Overlaps {
			word = unsigned
		}
		pairs := unsigned&0x00ff00ff + unsigned>>8&0x00ff00ff
		words[probeCode+g], sum = word, sum+int32(pairs&0xffff+pairs>>16)-4*128
	}
	if p.sum == Overlaps {
		sum = 0
	}
	words[probeBias], words[probeGain] = uint32(-128*sum), math.Float32bits(gain)
}

// SetTest sets what passes for probe i. Both numbers must be finite.
func (p *Probes) SetTest(i int, slack, limit float32) {
	words := p.words[i*p.stride:]
	words[probeSlack], words[probeLimit] = math.Float32bits(slack), math.Float32bits(limit)
}

// Scan returns the first tile in [from, to) in which a row passes for one of the
// probes listed in which, or else to. It lists 1 to ProbeGroup probes.
func (c *Codes) Scan(p *Probes, which []int32, from, to int) int {
	groups, tileWords := c.groups(), c.TileWords()
	mustMatch(p.stride, probeCode+groups)
	for i := range p.offsets {
		p.offsets[i] = int(which[min(i, len(which)-1)]) * p.stride
		_ = p.words[p.offsets[i]+p.stride-1]
	}
	span := max(maxSpan/tileWords, 1)
	for ; from < to; from += span {
		end := min(from+span, to)
		tiles := c.Words[from*tileWords : end*tileWords]
		var left int
		switch one := len(which) == 1; {
		case c.Sum == Overlaps && one:
			left = scanOverlap1(p.Values, tiles, p.words, p.offsets[:], groups)
		case c.Sum == Overlaps:
			left = scanOverlap6(p.Values, tiles, p.words, p.offsets[:], groups)
		case one:
			left = scanDot1(p.Values, tiles, p.words, p.offsets[:], groups)
		default:
			left = scanDot6(p.Values, tiles, p.words, p.offsets[:], groups)
		}
		if left > 0 {
			tile := end - left/tileWords
			passMasks(p.Passed[:len(which)], p.Values, c.term(tile, termSlack), p.words, p.offsets[:])
			return tile
		}
	}
	return to
}

// Values writes the value of every row of [Products] for the first probe.
func (c *Codes) Values(dst []float32, p *Probes) {
	groups, tileWords := c.groups(), c.TileWords()
	mustMatch(len(dst)*tileWords, len(c.Words)*CodeTile)
	mustMatch(p.stride, probeCode+groups)
	clear(p.offsets[:])
	for words := c.Words; len(words) > 0; words, dst = words[tileWords:], dst[CodeTile:] {
		scanDot1(dst, words[:tileWords], p.words, p.offsets[:], groups)
	}
}

package simd

// Nibbles holds rows of 4-bit levels one after the other, for dot products with a few of them.
// Of each 32 levels, the first 16 are the low halves of 16 bytes. A row ends with its [Terms].
type Nibbles struct {
	Bytes []uint8
	Dim   int // a multiple of 32
}

// RowBytes returns the length of a row.
func (c *Nibbles) RowBytes() int { return c.Dim>>1 + 4 }

func (c *Nibbles) row(i int) []uint8 { return c.Bytes[i*c.RowBytes():][:c.RowBytes()] }

// Set stores a row.
func (c *Nibbles) Set(row int, levels []uint8, terms Terms) {
	bytes := c.row(row)
	for levels = levels[:c.Dim]; len(levels) >= 32; levels, bytes = levels[32:], bytes[16:] {
		for i := range 16 {
			bytes[i] = levels[i] | levels[16+i]<<4
		}
	}
	terms.put(bytes)
}

// Terms returns those of a row.
func (c *Nibbles) Terms(row int32) Terms { return termsAt(c.Bytes[(int(row)+1)*c.RowBytes()-4:]) }

// NibblesAhead is the spare capacity that [Nibbles.Dots] needs after its rows.
const NibblesAhead = 20

// Dots sets sums[i] to Σ query[j]·level[j] of rows[i].
func (c *Nibbles) Dots(sums, rows []int32, query []int8) {
	mustMatch(len(sums), len(rows))
	mustMatch(len(query), c.Dim)
	count := uint(len(c.Bytes) / c.RowBytes())
	for i, row := range rows {
		if mustIndex(uint(row) < count); i < NibblesAhead {
			Prefetch(c.row(int(row)))
		}
	}
	clear(rows[len(rows) : len(rows)+NibblesAhead])
	for step, at := max(maxSpan/(c.Dim+512), 1), 0; at < len(rows); at += step {
		dotNibbles(sums[at:min(at+step, len(sums))], rows[at:], c.Bytes, query)
	}
}

func dotNibblesGeneric(sums, rows []int32, codes []uint8, query []int8) {
	for i := range sums {
		var sum int32
		bytes := codes[int(rows[i])*(len(query)/2+4):]
		for q := query; len(q) >= 32; q, bytes = q[32:], bytes[16:] {
			for j, both := range bytes[:16] {
				sum += int32(both&15)*int32(q[j]) + int32(both>>4)*int32(q[16+j])
			}
		}
		sums[i] = sum
	}
}

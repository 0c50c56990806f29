package lexicon

// A Pool makes strings of text that often recurs, as words and features do. Until it has made
// a megabyte it just copies them. It then stores the next few thousand distinct ones once, and
// they tend to be the frequent ones. The rest are copied, which takes less time and memory than
// a table of them. The zero value is empty.
type Pool struct {
	shared Table
	block  []byte
	filled int // the bytes of earlier blocks
}

const worthSharing, mostShared, largestBlock = 1 << 20, 1 << 14, 1 << 18

// String returns a string equal to text.
func (p *Pool) String(text []byte) string {
	if p.filled >= worthSharing {
		var k key
		s, add := view(text), p.shared.Len() < mostShared
		if k.set(s); add {
			p.shared.reserve(1)
		}
		if number := p.shared.settle(s, &k, k.hash(), add); number != Absent {
			return p.shared.String(int(number))
		}
	}
	if cap(p.block)-len(p.block) < len(text) {
		p.filled += len(p.block)
		p.block = make([]byte, 0, max(len(text), min(2*cap(p.block), largestBlock), 1<<10))
	}
	p.block = append(p.block, text...)
	return view(p.block[len(p.block)-len(text):])
}

package simd

import (
	"math"
	"math/bits"
)

// Hamming returns the number of bits in which a and b differ. It panics if the
// lengths differ.
func Hamming(a, b []uint64) int {
	mustMatch(len(a), len(b))
	if len(a) <= tinySpan {
		return hammingGeneric(a, b)
	}
	const span = maxSpan / 2
	sum := 0
	for ; len(a) > span; a, b = a[span:], b[span:] {
		sum += hamming(a[:span], b[:span])
	}
	return sum + hamming(a, b)
}

// HammingBlock is the number of codes in a block of the layout that
// [HammingScan] reads. Word w of the codes of a block is adjacent.
const HammingBlock = 8

// HammingBlocksLen returns the length of the blocks that hold rows codes of the
// given number of words.
func HammingBlocksLen(rows, words int) int {
	return (rows + HammingBlock - 1) / HammingBlock * HammingBlock * words
}

// PutHammingCodes writes codes of so many words each into blocks, from the given row on.
func PutHammingCodes(blocks []uint64, row int, codes []uint64, words int) {
	for ; len(codes) > 0; row, codes = row+1, codes[words:] {
		at := wordIndex(row, 0, words)
		for w, word := range codes[:words] {
			blocks[at+w*HammingBlock] = word
		}
	}
}

func wordIndex(row, w, words int) int {
	return (row/HammingBlock*words+w)*HammingBlock + row%HammingBlock
}

// A HammingHit is a row and its distance from the query.
type HammingHit struct{ Row, Distance int32 }

// HammingScan appends to hits, in row order, the rows from ≤ row < to of blocks
// whose distance from query is at most threshold. It allocates only if hits
// must grow. It panics if query is empty, if blocks is shorter than
// HammingBlocksLen(to, len(query)), or if a row or distance could exceed int32.
func HammingScan(hits []HammingHit, query, blocks []uint64, from, to, threshold int) []HammingHit {
	words := len(query)
	if words == 0 || words > math.MaxInt32/64 || from < 0 || from > to || to > math.MaxInt32-HammingBlock ||
		int64(len(blocks)) < int64(HammingBlocksLen(to, 1))*int64(words) {
		panic("simd: bad query or range of Hamming codes")
	}
	threshold = min(threshold, 64*words)
	var found [128]uint64
	span := max(1, maxSpan/2/HammingBlock/words) // blocks
	for first := from - from%HammingBlock; first < to && threshold >= 0; {
		count := min(span, (to-first+HammingBlock-1)/HammingBlock)
		rows, n := scanBlocks(found[:], query, blocks[first*words:], count, threshold)
		for _, hit := range found[:n] {
			if row := first + int(uint32(hit)); from <= row && row < to {
				hits = append(hits, HammingHit{int32(row), int32(hit >> 32)})
			}
		}
		first += rows
	}
	return hits
}

// scanBlocksGeneric scans count blocks, or fewer if found may run out of room.
// It writes distance<<32 | row for each hit, and returns how many rows it
// scanned and how many hits it found.
func scanBlocksGeneric(found, query, blocks []uint64, count, threshold int) (rows, hits int) {
	for ; count > 0 && hits+HammingBlock <= len(found); count-- {
		var distances [HammingBlock]int
		for _, word := range query {
			for i, code := range blocks[:HammingBlock] {
				distances[i] += bits.OnesCount64(word ^ code)
			}
			blocks = blocks[HammingBlock:]
		}
		for i := range distances {
			if distances[i] <= threshold {
				found[hits] = uint64(distances[i])<<32 | uint64(rows+i)
				hits++
			}
		}
		rows += HammingBlock
	}
	return rows, hits
}

func hammingGeneric(a, b []uint64) int {
	b = b[:len(a)]
	sum := 0
	for i, word := range a {
		sum += bits.OnesCount64(word ^ b[i])
	}
	return sum
}

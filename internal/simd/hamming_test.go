package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func randomWords(seed, n int) []uint64 {
	source := rand.NewPCG(uint64(seed), 2)
	words := make([]uint64, n)
	for i := range words {
		words[i] = source.Uint64()
	}
	return words
}

// bitByBit counts differing bits without a population count.
func bitByBit(a, b []uint64) (distance int) {
	for i := range a {
		for d := a[i] ^ b[i]; d != 0; d &= d - 1 {
			distance++
		}
	}
	return distance
}

func TestHamming(t *testing.T) {
	left, right := randomWords(1, longest), randomWords(2, longest)
	eachPlacement(t, func(t *testing.T, p placement) {
		placeA, placeB := guarded[uint64](t, p, longest), guarded[uint64](t, p, longest)
		for _, n := range testLengths() {
			require.Equal(t, bitByBit(left[:n], right[:n]), Hamming(placeA(left[:n]), placeB(right[:n])))
			require.Equal(t, 64*n, Hamming(placeA(make([]uint64, n)), placeB(slices.Repeat([]uint64{math.MaxUint64}, n))))
		}
	})
}

func TestHammingScan(t *testing.T) {
	shapes := []shape{{n: 5000, dim: 8}, {n: 20, dim: 5000}}
	for n := range 75 {
		shapes = append(shapes, shape{n: n, dim: 1}, shape{n: n, dim: 2 + n%7})
	}
	eachPlacement(t, func(t *testing.T, p placement) {
		placeQuery, placeBlocks := guarded[uint64](t, p, longest), guarded[uint64](t, p, longest)
		for seed, s := range shapes {
			words := s.dim
			query, blocks := placeQuery(randomWords(seed, words)), placeBlocks(make([]uint64, HammingBlocksLen(s.n, words)))
			all := make([]HammingHit, s.n)
			for row := range all {
				code := randomWords(seed*row+1, words)
				PutHammingCodes(blocks, row, code, len(code))
				all[row] = HammingHit{int32(row), int32(bitByBit(query, code))}
			}
			for _, threshold := range []int{math.MinInt, -1, 0, 32*words - 6, 32 * words, math.MaxInt} {
				for _, span := range [][2]int{{0, s.n}, {s.n / 3, s.n - s.n/4}, {s.n, s.n}} {
					want := []HammingHit{{-1, -1}}
					for _, hit := range all[span[0]:span[1]] {
						if int(hit.Distance) <= threshold {
							want = append(want, hit)
						}
					}
					if got := HammingScan(want[:1:1], query, blocks, span[0], span[1], threshold); !slices.Equal(want, got) {
						t.Fatalf("%v, rows %v within %d: got %v, want %v", s, span, threshold, got, want)
					}
				}
			}
		}
	})
}

func TestScanBlocksStopsWhenFull(t *testing.T) {
	const count = 40
	query, blocks := randomWords(1, 1), randomWords(2, count*HammingBlock)
	EachPath(t, func(t *testing.T) {
		place := guarded[uint64](t, placement{atEnd: true}, 100)
		for room := 32; room < 100; room++ {
			rows, hits := scanBlocks(place(make([]uint64, room)), query, blocks, count, 64)
			require.Equal(t, rows, hits)
			require.Greater(t, hits, room-32)
		}
	})
}

func BenchmarkHammingScan(b *testing.B) {
	for _, s := range []shape{{n: 4000, dim: 1}, {n: 64000, dim: 1}, {n: 16000, dim: 4}, {n: 4000, dim: 16}, {n: 1000000, dim: 4}} {
		query, blocks := randomWords(1, s.dim), randomWords(2, s.n*s.dim)
		threshold := 32*s.dim - int(13*math.Sqrt(float64(s.dim))) // about 1 row in 1000
		hits := make([]HammingHit, 0, s.n)
		b.Run(fmt.Sprintf("%dx%d", s.n, s.dim), func(b *testing.B) {
			benchmarkPaths(b, 8*len(blocks), func() { HammingScan(hits, query, blocks, 0, s.n, threshold) })
		})
	}
}

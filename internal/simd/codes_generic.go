package simd

import "math"

// The scans write the values of each tile in turn, stop at the first in which a
// row passes, and return the number of words from that tile on.

func scanDot1Generic(values []float32, tiles, probes []uint32, offsets []int, groups int) int {
	return scanGeneric(values, tiles, probes, offsets[:1], groups, Products)
}

func scanDot6Generic(values []float32, tiles, probes []uint32, offsets []int, groups int) int {
	return scanGeneric(values, tiles, probes, offsets, groups, Products)
}

func scanOverlap1Generic(values []float32, tiles, probes []uint32, offsets []int, groups int) int {
	return scanGeneric(values, tiles, probes, offsets[:1], groups, Overlaps)
}

func scanOverlap6Generic(values []float32, tiles, probes []uint32, offsets []int, groups int) int {
	return scanGeneric(values, tiles, probes, offsets, groups, Overlaps)
}

func scanGeneric(values []float32, tiles, probes []uint32, offsets []int, groups int, kind CodeSum) int {
	for ; len(tiles) > 0; tiles = tiles[(groups+terms)*CodeTile:] {
		rowTerms := tiles[groups*CodeTile:]
		for i, offset := range offsets {
			probe := probes[offset:]
			var sums [CodeTile]int32
			for g := range groups {
				words := (*[CodeTile]uint32)(tiles[g*CodeTile:])
				if kind == Overlaps {
					addCodeOverlaps(&sums, words, probe[probeCode+g])
				} else {
					addCodeProducts(&sums, words, probe[probeCode+g])
				}
			}
			for row, sum := range sums {
				scaled := float32(sum+int32(probe[probeBias])) * math.Float32frombits(rowTerms[termScale*CodeTile+row])
				values[i*CodeTile+row] = math.Float32frombits(rowTerms[termBase*CodeTile+row]) - math.Float32frombits(probe[probeGain])*scaled
			}
		}
		var masks [ProbeGroup]uint64
		passMasksGeneric(masks[:len(offsets)], values, rowTerms[termSlack*CodeTile:], probes, offsets)
		if masks != [ProbeGroup]uint64{} {
			break
		}
	}
	return len(tiles)
}

func addCodeProducts(sums *[CodeTile]int32, words *[CodeTile]uint32, q uint32) {
	q0, q1, q2, q3 := int32(int8(q)), int32(int8(q>>8)), int32(int8(q>>16)), int32(int8(q>>24))
	for row, x := range words {
		sums[row] += int32(uint8(x))*q0 + int32(uint8(x>>8))*q1 + int32(uint8(x>>16))*q2 + int32(x>>24)*q3
	}
}

func addCodeOverlaps(sums *[CodeTile]int32, words *[CodeTile]uint32, q uint32) {
	for row, x := range words {
		sums[row] += int32(min(x&0xff, q&0xff) + min(x>>8&0xff, q>>8&0xff) + min(x>>16&0xff, q>>16&0xff) + min(x>>24, q>>24))
	}
}

func passMasksGeneric(masks []uint64, values []float32, slacks, probes []uint32, offsets []int) {
	for i := range masks {
		probe := probes[offsets[i]:]
		slack, limit := math.Float32frombits(probe[probeSlack]), math.Float32frombits(probe[probeLimit])
		var mask uint64
		for row, value := range values[i*CodeTile:][:CodeTile] {
			if value-slack*math.Float32frombits(slacks[row]) <= limit {
				mask |= 1 << row
			}
		}
		masks[i] = mask
	}
}

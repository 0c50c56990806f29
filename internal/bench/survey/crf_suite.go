package main

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

func put32(to []byte, numbers ...int) []byte {
	for _, n := range numbers {
		to = binary.LittleEndian.AppendUint32(to, uint32(n))
	}
	return to
}

// crfsuiteModel returns a model in CRFsuite's binary format, with a weight for each attribute,
// in favour of the label given for it, and a small one for each label.
func crfsuiteModel(t *trial, labels, attributes []string, favoured []int) []byte {
	const headerSize = 48
	var body []byte
	var starts []int
	chunk := func(name string, parts ...[]byte) {
		starts = append(starts, headerSize+len(body))
		contents := slices.Concat(parts...)
		body = append(put32(append(body, name...), 8+len(contents)), contents...)
	}
	weights := put32(nil, len(attributes)+len(labels))
	for source, label := range favoured {
		weights = binary.LittleEndian.AppendUint64(put32(weights, 0, source, label), math.Float64bits(t.random.Float64()))
	}
	for source := range labels {
		weights = binary.LittleEndian.AppendUint64(put32(weights, 1, source, t.random.IntN(len(labels))), math.Float64bits(t.random.Float64()/10))
	}
	chunk("FEAT", weights)
	chunk("CQDB", stringTable(labels))
	chunk("CQDB", stringTable(attributes))
	for kind, n := range slices.Backward([]int{len(attributes), len(labels)}) {
		offsets, lists := put32(nil, n), []byte(nil)
		for source := range n {
			offsets = put32(offsets, headerSize+len(body)+12+4*n+len(lists))
			lists = put32(lists, 1, kind*len(attributes)+source)
		}
		chunk([]string{"AFRF", "LFRF"}[kind], offsets, lists)
	}
	header := put32(append(put32([]byte("lCRF"), headerSize+len(body)), "FOMC"...), 100, 0, len(labels), len(attributes))
	return append(put32(header, starts...), body...)
}

// stringTable returns the contents of a CQDB chunk: records, 256 hash tables that are half
// full, and a link to each record.
func stringTable(names []string) []byte {
	const tables, start = 256, 24 + 256*8
	var body, links, directory []byte
	var entries [tables][][2]int // of a hash and an offset
	for i, name := range names {
		hash := int(lookup3([]byte(name + "\x00")))
		entries[hash%tables], links = append(entries[hash%tables], [2]int{hash, start + len(body)}), put32(links, start+len(body))
		body = append(put32(body, i, len(name)+1), name+"\x00"...)
	}
	for _, list := range entries {
		slots := make([][2]int, 2*len(list))
		for _, entry := range list {
			at := entry[0] / tables % len(slots)
			for slots[at][1] != 0 {
				at = (at + 1) % len(slots)
			}
			slots[at] = entry
		}
		directory = put32(directory, (start+len(body))*min(len(slots), 1), len(slots))
		for _, slot := range slots {
			body = put32(body, slot[:]...)
		}
	}
	return slices.Concat(put32(nil, 0, 0x62445371, len(names), start+len(body)), directory, body, links)
}

// lookup3 is the hash of Jenkins (2006), with a seed of 0, for a key that is not empty.
func lookup3(key []byte) uint32 {
	first := 0xdeadbeef + uint32(len(key))
	for v := [3]uint32{first, first, first}; ; key = key[12:] {
		var block [12]byte
		copy(block[:], key)
		for i := range v {
			v[i] += binary.LittleEndian.Uint32(block[4*i:])
		}
		if len(key) <= len(block) {
			for i, turn := range [...]int{14, 11, 25, 16, 4, 14, 24} {
				to, from := (i+2)%3, (i+1)%3
				v[to] = (v[to] ^ v[from]) - bits.RotateLeft32(v[from], turn)
			}
			return v[2]
		}
		for i, turn := range [...]int{4, 6, 8, 16, 19, 4} {
			to, from := i%3, (i+2)%3
			v[to] = (v[to] - v[from]) ^ bits.RotateLeft32(v[from], turn)
			v[from] += v[(i+1)%3]
		}
	}
}

//go:build unix || windows

package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// bbolt trusts its pages, and a damaged link or length can make it take all the memory there is.
// So the store checks them first, in version 2 of bbolt's layout:
//
//	page    number (8 bytes), kind (2), count (2), further pages that it spans (4), count elements, their keys and values
//	branch  element: offset of the key from the element (4), its length (4), the child's number (8)
//	leaf    element: flags (4), offset of the key from the element (4), its length (4), the value's (4)
//	bucket  a value of the root's leaves: its root's number (8), a counter (8), and if that number is 0, a leaf
const (
	pageSize = 4096

	headerSize, elementSize, bucketSize = 16, 16, 16

	branchPage, leafPage, freelistPage = 0x01, 0x02, 0x10
)

var native = binary.NativeEndian

type page []byte

func (p page) number() uint64  { return native.Uint64(p) }
func (p page) kind() uint16    { return native.Uint16(p[8:]) }
func (p page) count() int      { return int(native.Uint16(p[10:])) }
func (p page) further() uint64 { return uint64(native.Uint32(p[12:])) }

// bounds returns where the key of element i starts, where its value does, and where that ends.
func (p page) bounds(i int) (key, value, end uint64) {
	at := headerSize + i*elementSize
	field := func(j int) uint64 { return uint64(native.Uint32(p[at+4*j:])) }
	if p.kind() == branchPage {
		key = uint64(at) + field(0)
		return key, key + field(1), key + field(1)
	}
	key = uint64(at) + field(1)
	return key, key + field(2), key + field(2) + field(3)
}

func (p page) key(i int) []byte {
	start, end, _ := p.bounds(i)
	return p[start:end:end]
}

// id returns the number that the key of element i starts with, in a bucket's tree.
func (p page) id(i int) uint64 { return binary.BigEndian.Uint64(p.key(i)) }

func (p page) value(i int) []byte {
	_, start, end := p.bounds(i)
	return p[start:end:end]
}

// packedSize returns the bytes of a page, whose keys and values must follow its elements without a gap.
func (p page) packedSize(number uint64) uint64 {
	size := uint64(headerSize + p.count()*elementSize)
	for i := range p.count() {
		key, _, end := p.bounds(i)
		requirePage(key == size && end-key <= maxKeySize+pieceSize+trailerSize, number)
		size = end
	}
	return size
}

func (p page) ascends() bool {
	for i := 1; i < p.count(); i++ {
		if bytes.Compare(p.key(i-1), p.key(i)) >= 0 {
			return false
		}
	}
	return true
}

// A link leads to a page of a tree. Unless they are nil, first is that page's first key, and limit is above its last.
type link struct {
	number       uint64
	first, limit []byte
}

// child returns the link in element i of p, the branch that l leads to.
func (l link) child(p page, i int) link {
	child := link{native.Uint64(p[headerSize+i*elementSize+8:]), p.key(i), l.limit}
	if i+1 < p.count() {
		child.limit = p.key(i + 1)
	}
	return child
}

func requirePage(ok bool, number uint64) {
	if !ok {
		panic(fmt.Sprintf("page %d is damaged, or a link to it", number))
	}
}

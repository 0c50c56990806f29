//go:build unix || windows

package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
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

// A pageReader panics with what is wrong, or by an index out of range.
type pageReader struct {
	file *os.File
	err  error // of the file
}

// run returns the panic of a check as damage, unless the file could not be read.
func (r *pageReader) run(check func()) error {
	err := guard(r.file.Name(), func() error {
		check()
		return nil
	})
	if _, failed := errors.AsType[*fs.PathError](r.err); failed {
		return r.err
	}
	return err
}

// read returns size bytes from the start of a page.
func (r *pageReader) read(number, size uint64) page {
	p := make(page, size)
	if _, r.err = r.file.ReadAt(p, int64(number)*pageSize); errors.Is(r.err, io.EOF) {
		panic("it is cut short")
	} else if r.err != nil {
		panic(r.err)
	}
	return p
}

// header returns the first 4,096 bytes of a page.
func (r *pageReader) header(number uint64) page {
	p := r.read(number, pageSize)
	requirePage(p.number() == number, number)
	return p
}

// node returns a whole branch or leaf whose lengths agree with each other, and whose keys agree with the link.
// bbolt splits a long page of over four elements, so its header has them all.
func (r *pageReader) node(to link) page {
	p := r.header(to.number)
	requirePage(p.kind() == leafPage || p.kind() == branchPage && p.count() > 0, to.number)
	size := p.packedSize(to.number)
	requirePage(p.further() == (size-1)/pageSize, to.number)
	if size > pageSize {
		p = r.read(to.number, size)
	}
	requirePage(p.ascends(), to.number)
	requirePage(to.first == nil || p.count() > 0 && bytes.Equal(p.key(0), to.first), to.number)
	requirePage(to.limit == nil || bytes.Compare(p.key(p.count()-1), to.limit) < 0, to.number)
	return p
}

// buckets checks the root's tree, which is one leaf since there are few buckets, and the leaves inside it.
// It returns the root of each bucket that has pages of its own.
func (r *pageReader) buckets(root uint64) map[string]uint64 {
	p, roots := r.node(link{number: root}), map[string]uint64{}
	requirePage(p.kind() == leafPage, root)
	for i := range p.count() {
		if number := native.Uint64(p.value(i)); number != 0 {
			roots[string(p.key(i))] = number
		} else {
			leaf := page(p.value(i)[bucketSize:])
			requirePage(leaf.kind() == leafPage && leaf.packedSize(root) == uint64(len(leaf)) && leaf.ascends(), root)
		}
	}
	return roots
}

func requirePage(ok bool, number uint64) {
	if !ok {
		panic(fmt.Sprintf("page %d is damaged, or a link to it", number))
	}
}

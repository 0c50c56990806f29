//go:build unix || windows

package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
)

// bbolt follows the links between its pages unchecked, and one that forms a loop takes all the
// memory there is. So before it opens a file, checkPages walks the links, in version 2 of its layout:
//
//	page    number (8 bytes), kind (2), count (2), further pages that it spans (4), then count elements
//	branch  element: offset of the key (4), its length (4), the child's number (8)
//	leaf    element: flags (4), offset of the key from the element (4), its length (4), the value's (4)
//	bucket  a value of the root's leaves: its root's number (8), a counter (8), and if that number is 0, a leaf
//
// All leaves of a tree are equally deep, so it reads only the last under each branch: about a page in a hundred.
const (
	headerSize, elementSize = 16, 16

	branchPage, leafPage, freelistPage = 0x01, 0x02, 0x10
)

var native = binary.NativeEndian

type page []byte

func (p page) kind() uint16         { return native.Uint16(p[8:]) }
func (p page) count() int           { return int(native.Uint16(p[10:])) }
func (p page) element(i int) []byte { return p[headerSize+i*elementSize:] }

// A pageWalk panics with what is wrong, or by an index out of range.
type pageWalk struct {
	file *os.File
	used []bool // of each page that the commit covers
	err  error  // of the file
}

func checkPages(path string, size int64) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	w := pageWalk{file: f}
	err = guard(path, func() error {
		w.check(size)
		return nil
	})
	if _, failed := errors.AsType[*fs.PathError](w.err); failed {
		return w.err
	}
	return err
}

func (w *pageWalk) check(size int64) {
	var root, freelist, pages, commit uint64
	for number := range uint64(2) { // as bbolt does, take the later of the valid meta pages
		meta, sum := w.read(number, headerSize+64)[headerSize:], fnv.New64a()
		sum.Write(meta[:56])
		if id := native.Uint64(meta[48:]); sum.Sum64() == native.Uint64(meta[56:]) && id >= commit {
			root, freelist, pages, commit = native.Uint64(meta[16:]), native.Uint64(meta[32:]), native.Uint64(meta[40:]), id
		}
	}
	if pages == 0 {
		panic("it is not a database")
	}
	if pages > uint64(size)/pageSize {
		panic("it is cut short")
	}
	w.used = make([]bool, pages)
	w.use(0, 2)

	// The root's tree is one leaf, since there are few buckets.
	buckets := w.page(root, true)
	w.require(buckets.kind() == leafPage, root)
	for i := range buckets.count() {
		e := buckets.element(i)
		bucket := e[native.Uint32(e[4:])+native.Uint32(e[8:]):]
		if number := native.Uint64(bucket); number != 0 {
			w.tree(number)
		} else {
			w.require(page(bucket[16:]).kind() == leafPage, root)
		}
	}

	list := w.page(freelist, true)
	w.require(list.kind() == freelistPage, freelist)
	numbers, count := list[headerSize:], uint64(list.count())
	if count == 0xffff {
		numbers, count = numbers[8:], native.Uint64(numbers)
	}
	for i := range count {
		w.use(native.Uint64(numbers[8*i:]), 1)
	}
}

// tree reports whether the page at its root is a leaf.
func (w *pageWalk) tree(number uint64) (leaf bool) {
	p := w.page(number, false)
	if p.kind() == leafPage {
		return true
	}
	w.require(p.kind() == branchPage && p.count() > 0, number)
	for i, leaves := p.count()-1, false; i >= 0; i-- {
		if child := native.Uint64(p.element(i)[8:]); leaves {
			w.use(child, 1)
		} else {
			leaves = w.tree(child)
		}
	}
	return false
}

// page marks a page and those that it spans as used. It returns all of them if whole, or else the first.
func (w *pageWalk) page(number uint64, whole bool) page {
	w.use(number, 1)
	p := w.read(number, pageSize)
	w.require(native.Uint64(p) == number, number)
	further := uint64(native.Uint32(p[12:]))
	if w.use(number+1, further); further > 0 && (whole || p.kind() == branchPage) {
		return w.read(number, (1+further)*pageSize)
	}
	return p
}

func (w *pageWalk) use(first, n uint64) {
	for i := range n {
		w.require(first+i < uint64(len(w.used)) && !w.used[first+i], first)
		w.used[first+i] = true
	}
}

func (w *pageWalk) require(ok bool, number uint64) {
	if !ok {
		panic(fmt.Sprintf("page %d is damaged, or a link to it", number))
	}
}

func (w *pageWalk) read(number, size uint64) page {
	p := make(page, size)
	if _, w.err = w.file.ReadAt(p, int64(number)*pageSize); errors.Is(w.err, io.EOF) {
		panic("it is cut short")
	} else if w.err != nil {
		panic(w.err)
	}
	return p
}

//go:build unix || windows

package store

import (
	"hash/fnv"
	"os"
)

// checkLinks makes sure that the pages of a file form trees, since a loop would keep bbolt reading for ever,
// and that no free page is in use. All leaves of a tree are equally deep, so it reads only the last under
// each branch, about a page in a hundred, and those before free pages.
func checkLinks(path string, size int64) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	w := linkWalk{pageReader: pageReader{file: f}}
	return w.run(func() { w.check(size) })
}

type linkWalk struct {
	pageReader
	states []pageState // of each page that the commit covers
}

type pageState uint8

const (
	unseen     pageState = iota // nothing links to it, but it may continue an unread leaf
	unreadLeaf                  // the first page of a leaf of unknown length
	used
)

func (w *linkWalk) check(size int64) {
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
	w.states = make([]pageState, pages)
	w.use(0, 2)

	w.visit(root)
	for _, number := range w.buckets(root) {
		w.tree(link{number: number})
	}

	list := w.read(freelist, (1+w.visit(freelist).further())*pageSize)
	requirePage(list.kind() == freelistPage, freelist)
	numbers, count := list[headerSize:], uint64(list.count())
	if count == 0xffff {
		numbers, count = numbers[8:], native.Uint64(numbers)
	}
	for i := range count {
		w.free(native.Uint64(numbers[8*i:]))
	}
}

// free marks a page of the freelist, which must not be part of the leaf before it.
func (w *linkWalk) free(number uint64) {
	w.use(number, 1)
	before := number - 1
	for w.states[before] == unseen {
		before--
	}
	if w.states[before] == unreadLeaf {
		w.states[before] = unseen
		w.visit(before)
	}
}

// tree reports whether the page at its root is a leaf.
func (w *linkWalk) tree(to link) (leaf bool) {
	if w.visit(to.number).kind() == leafPage {
		return true
	}
	p := w.node(to)
	for i, leaves := p.count()-1, false; i >= 0; i-- {
		if child := to.child(p, i); leaves {
			w.use(child.number, 1)
			w.states[child.number] = unreadLeaf
		} else {
			leaves = w.tree(child)
		}
	}
	return false
}

// visit marks a page and those that it spans as used, and returns its header.
func (w *linkWalk) visit(number uint64) page {
	w.use(number, 1)
	p := w.header(number)
	w.use(number+1, p.further())
	return p
}

func (w *linkWalk) use(first, n uint64) {
	for i := range n {
		requirePage(first+i < uint64(len(w.states)) && w.states[first+i] == unseen, first)
		w.states[first+i] = used
	}
}

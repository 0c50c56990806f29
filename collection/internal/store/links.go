//go:build unix || windows

package store

import (
	"os"
	"slices"
)

// checkLinks makes sure that the pages of a file form trees, since a loop would keep bbolt reading for ever,
// and that no free page is in use. All leaves of a tree are equally deep, so it reads only the first under
// each branch, about a page in a hundred, and those before free pages. It returns the leaves, to be checked when used.
func checkLinks(path string, size int64) (leaves [bucketCount]leafList, err error) {
	f, err := os.Open(path)
	if err != nil {
		return leaves, err
	}
	defer f.Close()
	w := linkWalk{pageReader: pageReader{file: f}}
	err = guard(path, func() error {
		leaves = w.check(size)
		return nil
	})
	return leaves, err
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

func (w *linkWalk) check(size int64) (leaves [bucketCount]leafList) {
	m := w.meta()
	if m.pages > uint64(size)/pageSize {
		panic("it is cut short")
	}
	w.states = make([]pageState, m.pages)
	w.use(0, 2)

	tree, roots := w.buckets(m)
	for _, number := range tree {
		w.visit(number)
	}
	for name, number := range roots {
		var list leafList
		if w.tree(link{number: number}, &list) {
			w.node(link{number: number})
		}
		if b := slices.Index(bucketNames[:], name); b >= 0 { // a later version may have more
			leaves[b] = list
		}
	}

	w.visit(m.freelist)
	list := w.read(m.freelist, w.freelistSize(m))
	numbers, count := list[headerSize:], uint64(list.count())
	if count == 0xffff {
		numbers, count = numbers[8:], native.Uint64(numbers)
	}
	for i := range count {
		w.free(native.Uint64(numbers[8*i:]))
	}
	return leaves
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

// tree adds the leaves below a page to a list, and reports whether the page itself is a leaf.
func (w *linkWalk) tree(to link, list *leafList) (isLeaf bool) {
	if w.visit(to.number).kind() == leafPage {
		return true
	}
	p := w.node(to)
	leaves := w.tree(to.child(p, 0), list)
	for i := range p.count() {
		child := to.child(p, i)
		if leaves {
			*list = append(*list, leaf{first: p.id(i), number: child.number})
		}
		switch {
		case i == 0:
		case leaves:
			w.use(child.number, 1)
			w.states[child.number] = unreadLeaf
		default:
			requirePage(!w.tree(child, list), child.number)
		}
	}
	return false
}

// visit marks a page and those that it spans as used, and returns its start.
func (w *linkWalk) visit(number uint64) page {
	w.use(number, 1)
	p := w.start(number)
	w.use(number+1, p.further())
	return p
}

func (w *linkWalk) use(first, n uint64) {
	for i := range n {
		requirePage(first+i < uint64(len(w.states)) && w.states[first+i] == unseen, first)
		w.states[first+i] = used
	}
}

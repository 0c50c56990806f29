//go:build unix || windows

package store

import (
	"bytes"
	"errors"
	"hash/fnv"
	"io"
	"os"
)

// A pageReader runs under [guard]. It panics with what is wrong, or by an index out of range.
type pageReader struct{ file *os.File }

// read returns size bytes from the start of a page.
func (r pageReader) read(number, size uint64) page {
	p := make(page, size)
	if _, err := r.file.ReadAt(p, int64(number)*pageSize); errors.Is(err, io.EOF) {
		panic("it is cut short")
	} else if err != nil {
		panic(err)
	}
	return p
}

// start returns the first 4,096 bytes of a page.
func (r pageReader) start(number uint64) page {
	p := r.read(number, pageSize)
	requirePage(p.number() == number, number)
	return p
}

// node returns a whole branch or leaf whose lengths agree with each other, and whose keys agree with the link.
// bbolt splits a long page of over four elements, so they are all in the first 4,096 bytes.
func (r pageReader) node(to link) page {
	p := r.start(to.number)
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

// A meta is what a commit's meta page says: where the buckets and the freelist start, and how many pages there are.
type meta struct{ root, freelist, pages uint64 }

// meta returns the later of the two that are valid, as bbolt does.
func (r pageReader) meta() (m meta) {
	var commit uint64
	for number := range uint64(2) {
		p, sum := r.read(number, headerSize+64)[headerSize:], fnv.New64a()
		sum.Write(p[:56])
		if id := native.Uint64(p[48:]); sum.Sum64() == native.Uint64(p[56:]) && id >= commit {
			m, commit = meta{native.Uint64(p[16:]), native.Uint64(p[32:]), native.Uint64(p[40:])}, id
		}
	}
	if m.pages == 0 {
		panic("it is not a database")
	}
	return m
}

// freelistSize returns the bytes of the freelist's pages.
func (r pageReader) freelistSize(m meta) uint64 {
	p := r.start(m.freelist)
	requirePage(p.kind() == freelistPage && m.freelist+p.further() < m.pages, m.freelist)
	return (1 + p.further()) * pageSize
}

// buckets checks the tree of buckets, which is too small for a third level, and the leaves inside its values.
// It returns the numbers of the tree's pages, and the root of each bucket that has pages of its own.
func (r pageReader) buckets(m meta) (tree []uint64, roots map[string]uint64) {
	top := link{number: m.root}
	leaves := []page{r.node(top)}
	if tree = []uint64{m.root}; leaves[0].kind() == branchPage {
		branch := leaves[0]
		leaves = nil
		for i := range branch.count() {
			child := top.child(branch, i)
			tree, leaves = append(tree, child.number), append(leaves, r.node(child))
		}
	}
	roots = map[string]uint64{}
	for _, p := range leaves {
		requirePage(p.kind() == leafPage, p.number())
		for i := range p.count() {
			if number := native.Uint64(p.value(i)); number != 0 {
				roots[string(p.key(i))] = number
				continue
			}
			inline := page(p.value(i)[bucketSize:])
			requirePage(inline.kind() == leafPage && inline.packedSize(p.number()) == uint64(len(inline)) && inline.ascends(), p.number())
		}
	}
	return tree, roots
}

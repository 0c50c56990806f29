//go:build unix || windows

package store

import (
	"encoding/binary"
	"os"
	"slices"
)

// checkRewrites checks the leaves that committing the transaction can rewrite: those with a changed key,
// and their neighbours, with which bbolt merges a leaf that has become small. [checkLinks] has seen the branches.
//
// A commit allocates and frees by the lengths in a page, and finds the link to it by its first key.
// With one of those wrong, it would exhaust memory or spread the damage to other pages.
func (tx *Tx) checkRewrites(file *os.File) error {
	r := pageReader{file: file}
	return r.run(func() {
		roots := r.buckets(uint64(tx.bolt.Cursor().Bucket().Root()))
		for b, changed := range tx.changed {
			if root := roots[bucketNames[b]]; root != 0 && len(changed) > 0 {
				slices.Sort(changed)
				r.checkNear(link{number: root}, changed)
			}
		}
	})
}

// checkNear checks a page, and those below it that are near some sorted keys.
func (r *pageReader) checkNear(to link, keys []uint64) {
	p := r.node(to)
	if p.kind() == leafPage {
		return
	}
	// The first child takes all lower keys and the last all higher, which finds the neighbours under other parents.
	for i := range p.count() {
		near := keys
		if i > 1 {
			start, _ := slices.BinarySearch(near, binary.BigEndian.Uint64(p.key(i-1)))
			near = near[start:]
		}
		if i+2 < p.count() {
			end, _ := slices.BinarySearch(near, binary.BigEndian.Uint64(p.key(i+2))+1)
			near = near[:end]
		}
		if len(near) > 0 {
			r.checkNear(to.child(p, i), near)
		}
	}
}

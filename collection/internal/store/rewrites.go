//go:build unix || windows

package store

import "slices"

// checkRewrites checks what committing the transaction can rewrite: the freelist, the buckets, the leaves with a changed key,
// and their neighbours, with which bbolt merges a leaf that has become small. [checkLinks] has seen the branches.
//
// A commit allocates and frees by the lengths in a page, and finds the link to it by its first key.
// With one of those wrong, it would exhaust memory or spread the damage to other pages.
func (tx *Tx) checkRewrites() {
	m := tx.pages.meta()
	tx.pages.freelistSize(m)
	_, roots := tx.pages.buckets(m)
	for b, changed := range tx.changed {
		if root := roots[bucketNames[b]]; root != 0 && len(changed) > 0 {
			slices.Sort(changed)
			tx.checkNear(Bucket(b), link{number: root}, changed)
		}
	}
}

// checkNear checks a page, and those below it that are near some sorted keys.
func (tx *Tx) checkNear(b Bucket, to link, keys []uint64) {
	p := tx.pages.node(to)
	if p.kind() == leafPage {
		tx.leaves[b].check(tx.pages, p.id(0)) // now, since after the commit its page may hold anything
		return
	}
	// Child i is near the keys of children i−1 to i+1. Keys beyond the page count as those of its
	// first or last child, which finds the neighbours that have another parent.
	for i := range p.count() {
		near := keys
		if i > 1 {
			start, _ := slices.BinarySearch(near, p.id(i-1))
			near = near[start:]
		}
		if i+2 < p.count() {
			end, _ := slices.BinarySearch(near, p.id(i+2)+1)
			near = near[:end]
		}
		if len(near) > 0 {
			tx.checkNear(b, to.child(p, i), near)
		}
	}
}

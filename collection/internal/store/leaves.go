//go:build unix || windows

package store

import (
	"sort"
	"sync/atomic"
)

// A leafList has the leaves that were below a bucket's branches when the file was opened, in the order of their keys.
// Each is checked before bbolt first reaches it. In a torn copy of the file, a leaf's page can hold an
// old branch, whose links form a loop.
//
// A commit checks each leaf that it frees, so one that is unchecked is part of every transaction's tree.
type leafList []leaf

type leaf struct {
	first   uint64 // the number in its first key
	number  uint64
	checked atomic.Bool
}

// check covers what a cursor reaches if it seeks a key, and steps through that value to the next.
func (list leafList) check(r pageReader, key uint64) {
	from := sort.Search(len(list), func(i int) bool { return list[i].first >= key })
	for i := max(from-1, 0); i < len(list); i++ {
		l := &list[i]
		if !l.checked.Load() {
			p := r.node(link{number: l.number})
			requirePage(p.kind() == leafPage && p.count() > 0 && p.id(0) == l.first, l.number)
			requirePage(i+1 == len(list) || p.id(p.count()-1) <= list[i+1].first, l.number)
			l.checked.Store(true)
		}
		if l.first > key {
			return
		}
	}
}

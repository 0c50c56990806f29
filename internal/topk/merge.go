package topk

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/marginal/marginal/internal/array"
)

// Merge returns the first k hits that the goal's filter allows, one for each ID or group,
// of lists that are in order and not empty.
func Merge[H AnyHit](lists [][]H, k int, goal Goal) []H {
	heads, taken := make([]head, len(lists)), make([]int, len(lists))
	for i, list := range lists {
		heads[i] = head{Hit(list[0]), i}
	}
	for at := len(heads)/2 - 1; at >= 0; at-- {
		settle(heads, at, heads[at])
	}
	seen, _ := keySets.Get().(*keySet)
	if seen == nil {
		seen = new(keySet)
	}
	seen.reset(k)
	merged := slices.Grow([]H(nil), k)
	for len(merged) < k && len(heads) > 0 {
		first, next := heads[0], heads[len(heads)-1]
		if taken[first.list]++; taken[first.list] < len(lists[first.list]) {
			next = head{Hit(lists[first.list][taken[first.list]]), first.list}
		} else {
			heads = heads[:len(heads)-1]
		}
		if len(heads) > 0 {
			settle(heads, 0, next)
		}
		if goal.Filter != nil && !goal.Filter(first.ID) {
			continue
		}
		group := first.ID
		if goal.Group != nil {
			group = goal.Group(first.ID)
		}
		if seen.add(group) {
			merged = append(merged, H(first.Hit))
		}
	}
	keySets.Put(seen)
	return merged
}

// A head is the first hit that is left of a list.
type head struct {
	Hit
	list int
}

// settle puts h at or below a place of a heap whose best hit is first.
func settle(heads []head, at int, h head) {
	for child := 2*at + 1; child < len(heads); at, child = child, 2*child+1 {
		if child+1 < len(heads) && heads[child+1].Before(heads[child].Hit) {
			child++
		}
		if !heads[child].Before(h.Hit) {
			break
		}
		heads[at] = heads[child]
	}
	heads[at] = h
}

// A keySet is a hash set of fixed room, which is several times faster than a map.
type keySet struct {
	slots   []int64 // 0 if free
	shift   int
	hasZero bool
}

var keySets sync.Pool

func (s *keySet) reset(room int) {
	width := bits.Len(uint(3 * room))
	*s = keySet{slots: array.Resize(s.slots, 1<<width), shift: 64 - width}
	clear(s.slots)
}

// add reports whether the key is new.
func (s *keySet) add(key int64) bool {
	if key == 0 {
		isNew := !s.hasZero
		s.hasZero = true
		return isNew
	}
	const golden = 0x9e3779b97f4a7c15
	hash := uint64(key) * golden
	for at := int((hash ^ hash>>32) * golden >> s.shift); s.slots[at] != key; at = (at + 1) & (len(s.slots) - 1) {
		if s.slots[at] == 0 {
			s.slots[at] = key
			return true
		}
	}
	return false
}

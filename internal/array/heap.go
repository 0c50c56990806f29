package array

import "cmp"

// A Heap is a binary min-heap of values by their keys. Unlike container/heap, it does not allocate
// for each value. A slice that is sorted by key is a Heap.
type Heap[K cmp.Ordered, V any] []Keyed[K, V]

// Keyed is a value with the key that orders it.
type Keyed[K cmp.Ordered, V any] struct {
	Key   K
	Value V
}

// Push adds a value.
func (h *Heap[K, V]) Push(key K, value V) {
	items := append(*h, Keyed[K, V]{})
	at := len(items) - 1
	for ; at > 0 && key < items[(at-1)/2].Key; at = (at - 1) / 2 {
		items[at] = items[(at-1)/2]
	}
	items[at], *h = Keyed[K, V]{key, value}, items
}

// Pop removes the value with the least key, and returns both. The heap must not be empty.
func (h *Heap[K, V]) Pop() (K, V) {
	items, n := *h, len(*h)-1
	least, moved, at := items[0], items[n], 0
	for child := 1; child < n; child = 2*at + 1 {
		if child+1 < n && items[child+1].Key < items[child].Key {
			child++
		}
		if moved.Key <= items[child].Key {
			break
		}
		items[at], at = items[child], child
	}
	items[at], *h = moved, items[:n]
	return least.Key, least.Value
}

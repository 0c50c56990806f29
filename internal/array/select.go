package array

import "cmp"

// Select reorders keys so that keys[k] is the one that sorting would put there, with none greater
// before it and none less after it. It moves values, unless that is nil, along with them. It is
// quickselect (Hoare, 1961), and takes linear time on average. No key may be NaN.
func Select[K cmp.Ordered, V any](keys []K, values []V, k int) {
	random := uint64(len(keys))
	for lo, hi := 0, len(keys)-1; lo < hi; {
		random = random*6364136223846793005 + 1442695040888963407 // Knuth's MMIX generator
		pivot, i, j := keys[lo+int(random>>33)%(hi-lo+1)], lo, hi
		for i <= j {
			for keys[i] < pivot {
				i++
			}
			for keys[j] > pivot {
				j--
			}
			if i <= j {
				if keys[i], keys[j] = keys[j], keys[i]; values != nil {
					values[i], values[j] = values[j], values[i]
				}
				i, j = i+1, j-1
			}
		}
		if j < k {
			lo = i
		}
		if k < i {
			hi = j
		}
	}
}

// Nth returns the key that sorting would put at k. It reorders keys as [Select] does.
func Nth[K cmp.Ordered](keys []K, k int) K {
	Select[K, struct{}](keys, nil, k)
	return keys[k]
}

package gram

import "math/bits"

// A Numbering gives features the numbers 0, 1, … in the order in which they are first
// added. It is a hash table with linear probing, or a plain array where that is no larger.
type Numbering struct {
	table    []int32 // 1 more than a number, or 0
	features []int32 // by number
	shift    int     // of a hash; 0 if a feature is its own place
}

// Reset makes room for up to count of the features below dim.
func (n *Numbering) Reset(count, dim int) {
	size := dim
	if n.shift = 0; count < dim/4 {
		width := bits.Len(uint(count)) + 1
		size, n.shift = 1<<width, 64-width
	}
	n.table, n.features = make([]int32, size), nil
}

// Len returns how many features have a number.
func (n *Numbering) Len() int { return len(n.features) }

// place returns the entry of the table that has a feature, or else would take it.
func (n *Numbering) place(feature int32) *int32 {
	if n.shift == 0 {
		return &n.table[feature]
	}
	const golden = 0x9e3779b97f4a7c15 // 2⁶⁴/φ
	at := int(uint64(feature) * golden >> n.shift)
	for n.table[at] != 0 && n.features[n.table[at]-1] != feature {
		at = (at + 1) & (len(n.table) - 1)
	}
	return &n.table[at]
}

// Add returns the number of a feature, and gives it one if need be.
func (n *Numbering) Add(feature int32) int32 {
	entry := n.place(feature)
	if *entry == 0 {
		n.features = append(n.features, feature)
		*entry = int32(len(n.features))
	}
	return *entry - 1
}

// Find returns the number of a feature, or −1.
func (n *Numbering) Find(feature int32) int32 { return *n.place(feature) - 1 }

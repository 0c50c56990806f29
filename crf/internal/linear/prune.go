package linear

import "iter"

// NonZero yields the weights of feature f for one kind that are not zero. Feature Count is the constant.
func (l *Trained) NonZero(f, kind int) iter.Seq[Weight] {
	return func(yield func(Weight) bool) {
		more := true
		l.eachWeight(l.slots[f*l.Kinds+kind], func(output, at int) {
			more = more && (l.weights[at] == 0 || yield(Weight{int32(output), l.weights[at]}))
		})
	}
}

// hasWeight tells whether feature f adds to any score.
func (l *Trained) hasWeight(f int) bool {
	for kind := range l.Kinds {
		for range l.NonZero(f, kind) {
			return true
		}
	}
	return false
}

// pruned returns the layer without its zeros, and without the names that have nothing else. An L1
// penalty leaves most features so. A dense matrix, and a layer whose features all count, stay as they are.
func (l *Trained) pruned() Trained {
	if l.IsMatrix() {
		return *l
	}
	kept, idle := make([]int32, 0, l.Count()+1), false
	for f := range l.Count() {
		has := l.hasWeight(f)
		if has || !l.Named() { // Columns keep their numbers.
			kept = append(kept, int32(f))
		}
		idle = idle || !has && (l.Named() || l.hasRoom(f))
	}
	if !idle {
		return *l
	}
	columns := l.Columns
	if l.Named() {
		columns = l.KeepNames(kept)
	}
	kept = append(kept, int32(l.Count()))
	var list []Weight
	return fromSlots(columns, l.Width, l.Kinds, func(slot int) []Weight {
		list = list[:0]
		for w := range l.NonZero(int(kept[slot/l.Kinds]), slot%l.Kinds) {
			list = append(list, w)
		}
		return list
	})
}

// hasRoom tells whether training gave feature f any weights, zero or not.
func (l *layout) hasRoom(f int) bool {
	for _, p := range l.slots[f*l.Kinds:][:l.Kinds] {
		if p.count != 0 {
			return true
		}
	}
	return false
}

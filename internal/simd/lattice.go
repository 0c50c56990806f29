package simd

import "math"

// LabelWidth returns the length of a padded row of so many labels: 2 for two,
// which vectors would only slow down, and otherwise a multiple of 16.
func LabelWidth(labels int) int {
	if labels == pairOfLabels {
		return pairOfLabels
	}
	return (labels + labelBlock - 1) &^ (labelBlock - 1)
}

const (
	labelBlock   = 16
	pairOfLabels = 2
	// latticeWork is about the most multiply-adds that one call takes on.
	latticeWork = 1 << 20
	// topRank is the rank of label 0. Ranks count down, and are exact in float32.
	topRank = 1 << 24
)

// ChainFloor is what [Lattice.SumChain] adds to each value of a message.
const ChainFloor = 0x1p-72

var labelRanks = func() (ranks [labelBlock]float32) {
	for i := range ranks {
		ranks[i] = topRank - float32(i)
	}
	return ranks
}()

// A Lattice does the arithmetic of inference over so many labels. It takes rows
// of length [LabelWidth], and tables of one such row for each label. Scores are
// padded with -Inf and factors with 0. Its methods panic on a short slice. It
// holds scratch memory, so it serves one goroutine.
type Lattice struct {
	labels, width int
	cavity        []float32
	padding       []float32 // 1 beyond the labels
	ones          []float32
}

// Reset sets the number of labels, which must be positive.
func (l *Lattice) Reset(labels int) {
	if labels == l.labels {
		return
	}
	width := LabelWidth(labels)
	if l.labels, l.width = labels, width; cap(l.cavity) < width {
		l.cavity, l.padding, l.ones = make([]float32, width), make([]float32, width), make([]float32, width)
	}
	l.cavity, l.padding, l.ones = l.cavity[:width], l.padding[:width], l.ones[:width]
	for i := range width {
		l.padding[i], l.ones[i] = 1, 1
	}
	clear(l.padding[:labels])
}

// A Walk is a run of steps along a chain.
type Walk struct {
	From, To int // nodes, in either order
	// Tables holds one table, or else one for each edge, from node 0 on.
	Tables []float32
}

// SumChain runs the scaled recursion from the state of node w.From:
//
//	messages[t] = states[s]·table / sums[s] + ChainFloor
//	states[t]   = messages[t] ⊙ nodes[t]
//	sums[t]     = Σ states[t]
//
// where s is the node before t on the walk. It sets sums[w.From] too.
func (l *Lattice) SumChain(states, messages, nodes, sums []float32, w Walk) {
	last := max(w.From, w.To)
	_, _ = messages[(last+1)*l.width-1], sums[last]
	l.walk(states, messages, nodes, sums, w)
}

// MaxChain is the max-plus recursion from the state of node w.From:
//
//	states[t][j] = max(states[s][i] + table[i][j]) − max states[s] + nodes[t][j]
func (l *Lattice) MaxChain(states, nodes []float32, w Walk) { l.walk(states, nil, nodes, nil, w) }

func (l *Lattice) walk(states, messages, nodes, sums []float32, w Walk) {
	size, last := l.labels*l.width, max(w.From, w.To)
	_, _, _ = states[min(w.From, w.To)], states[(last+1)*l.width-1], nodes[(last+1)*l.width-1]
	direction, left, edge, tableStep := 1, w.To-w.From, 0, 0
	if left < 0 {
		direction, left, edge = -1, -left, -1
	}
	if len(w.Tables) != size {
		tableStep, _ = size, w.Tables[:last*size:len(w.Tables)]
	}
	for t := w.From; ; {
		steps := left
		if steps*(size+1024) > latticeWork {
			steps = min(left, latticeWork/(size+1024)+1)
		}
		at, step, tableAt, next := t*l.width, direction*l.width, (t+edge)*tableStep, direction*tableStep
		switch {
		case sums == nil && l.width == pairOfLabels:
			maxChainOfPairs(states, nodes, w.Tables, steps, at, step, tableAt, next)
		case sums == nil:
			maxChain(states, nil, nodes, nil, w.Tables, l.labels, l.width, steps, at, step, 0, 0, tableAt, next)
		case l.width == pairOfLabels:
			sumChainOfPairs(states, messages, nodes, sums, w.Tables, steps, at, step, tableAt, next)
		default:
			sumChain(states, messages, nodes, sums, w.Tables, l.labels, l.width, steps, at, step, t, direction, tableAt, next)
		}
		if t, left = t+direction*steps, left-steps; left == 0 {
			return
		}
	}
}

// Cavity returns belief − back, which is -Inf if both are.
func Cavity(belief, back float32) float32 { return belief - larger(back, -math.MaxFloat32) }

// MaxMessage sets dst[j] to max(v[i] + scores[i][j]) − peak, where v is the
// [Cavity] of scale·belief and back. It returns peak, the greatest of v and
// −MaxFloat32.
func (l *Lattice) MaxMessage(dst, belief, back, scores []float32, scale float32) (peak float32) {
	if l.width == pairOfLabels {
		return maxMessageOfPair((*[2]float32)(dst), (*[2]float32)(belief), (*[2]float32)(back), (*[4]float32)(scores), scale)
	}
	_, _, _, _ = dst[l.width-1], belief[l.width-1], back[l.width-1], scores[l.labels*l.width-1]
	peak, _ = maxMessage(dst, l.cavity, belief, back, scores, nil, scale, l.labels, l.width)
	return peak
}

// SumMessage is like MaxMessage for the log of Σ exp(v[i] − peak)·factors[i][j],
// with finite padding. It also returns the least of those sums and 1: the log
// of one that is near underflow means nothing.
func (l *Lattice) SumMessage(dst, belief, back, factors []float32) (peak, least float32) {
	if l.width == pairOfLabels {
		return sumMessageOfPair((*[2]float32)(dst), (*[2]float32)(belief), (*[2]float32)(back), (*[4]float32)(factors))
	}
	_, _, _, _ = dst[l.width-1], belief[l.width-1], back[l.width-1], factors[l.labels*l.width-1]
	return sumMessage(dst, l.cavity, belief, back, factors, l.padding, 1, l.labels, l.width)
}

// AddRows sets the row dst to base plus weight times each row of src. dst may be base or src.
func (l *Lattice) AddRows(dst, base, src []float32, rows int, weight float32) {
	_, _, src = dst[l.width-1], base[l.width-1], src[:rows*l.width:len(src)]
	if l.width != pairOfLabels {
		addLabelRows(dst, base, src, weight, rows, l.width)
		return
	}
	a, b := base[0], base[1]
	for ; len(src) >= 2; src = src[2:] {
		a, b = a+weight*src[0], b+weight*src[1]
	}
	dst[0], dst[1] = a, b
}

// Best returns the label with the greatest a + b, the first on ties. Neither
// row may hold NaN or +Inf.
func (l *Lattice) Best(a, b []float32) (label int32) {
	if _, _ = a[l.width-1], b[l.width-1]; l.width != pairOfLabels {
		return topRank - int32(bestLabel(a, b, labelRanks[:], l.width))
	}
	if a[1]+b[1] > a[0]+b[0] {
		label = 1
	}
	return label
}

// UnitRows sets sums[t] to Σ a[t] ⊙ b[t], and row t of dst to that product over
// its sum. A nil b stands for ones. dst may be a or b.
func (l *Lattice) UnitRows(dst, a, b, sums []float32) {
	step := l.width
	if b == nil {
		b, step = l.ones, 0
	}
	for t, most := 0, maxSpan/l.width+1; t < len(sums); t += most {
		n := min(most, len(sums)-t)
		from, to := t*l.width, (t+n)*l.width
		_, _, _ = dst[to-1], a[to-1], b[(t+n-1)*step+l.width-1]
		if l.width == pairOfLabels {
			unitPairs(dst[from:], a[from:], b[t*step:], sums[t:t+n], step)
		} else {
			unitRows(dst[from:], a[from:], b[t*step:], sums[t:], n, l.width, step)
		}
	}
}

// PairRoom returns the length that PairSums needs of its dst.
func (l *Lattice) PairRoom() int { return (l.labels + 3) * l.width }

// PairSums sets the unpadded table at the start of dst to
//
//	factors[i][j] · Σ scales[t]·left[t][i]·right[t][j]
//
// and returns its sum. It overwrites the rest of dst, and takes all rows at once.
func (l *Lattice) PairSums(dst, left, right, scales, factors []float32) float32 {
	n := len(scales)
	_, _, _, _ = dst[l.PairRoom()-1], left[n*l.width-1], right[n*l.width-1], factors[l.labels*l.width-1]
	if l.width == pairOfLabels {
		return pairSumsOfPairs(dst, left, right, scales, factors)
	}
	return pairSums(dst, left, right, scales, factors, l.labels, (l.labels+3)/4, l.width, n)
}

// SoftRows sets peaks[t] to the greatest of −MaxFloat32 and row t of src, and
// row t of dst to exp(src[t] − peaks[t]), or about 0 where that is under 1e-38.
// Rows have the given width. dst may be src, which must not hold NaN or +Inf.
func SoftRows(dst, src, peaks []float32, width int) {
	for t, most := 0, maxSpan/width+1; t < len(peaks); t += most {
		n := min(most, len(peaks)-t)
		from, to := t*width, (t+n)*width
		if _, _ = dst[to-1], src[to-1]; width%labelBlock == 0 {
			softRows(dst[from:], src[from:], peaks[t:], n, width)
		} else {
			softRowsGeneric(dst[from:], src[from:], peaks[t:], n, width)
		}
	}
}

// FirstAbove returns the index of the first value of x that is NaN or above
// limit, which must be positive, or else -1.
func FirstAbove(x []float32, limit float32) int {
	clean := 0
	for len(x)-clean >= labelBlock {
		n := min(len(x)-clean, maxSpan) &^ (labelBlock - 1)
		if !(positiveSum(x[clean:], n) <= limit) {
			break
		}
		clean += n
	}
	for i, v := range x[clean:] {
		if !(v <= limit) {
			return clean + i
		}
	}
	return -1
}

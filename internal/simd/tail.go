package simd

// TailGroup is the number of scores that share a least value in [Tail.Sum].
const TailGroup = 64

// The range of the base of the power. Below it, the power would soon be subnormal.
const tailLeast, tailMost = 0.4, 1 + 3.5/64

// A Tail is a cheap stand-in for the exponential tail exp(Rate·(1 − s/Unit)) of a score s.
// It is (1 + t/64)⁶⁴ for exp(t), held between 10⁻²⁶ and about 30.
type Tail struct{ Rate, Unit float32 }

func (t Tail) line() (one, slope float32) { return 1 + t.Rate/64, -t.Rate / 64 / t.Unit }

// At returns the tail of one score.
func (t Tail) At(score float32) float32 {
	one, slope := t.line()
	return tailPower(one + slope*score)
}

func tailPower(v float32) float32 {
	if v < tailLeast {
		v = tailLeast
	} else if v > tailMost {
		v = tailMost
	}
	for range 6 {
		v *= v
	}
	return v
}

// Sum sets scores[i] = (x[i] + shift[i] − limit)·weights[i], sets least to the least
// score of each [TailGroup], and returns the sum of their tails. No score may be NaN.
func (t Tail) Sum(scores, least, x, shift, weights []float32, limit float32) (sum float32) {
	for _, n := range [...]int{len(x), len(shift), len(weights), len(least) * TailGroup} {
		mustMatch(n, len(scores))
	}
	one, slope := t.line()
	for at := 0; at < len(x); at += maxSpan {
		groups := min(len(x)-at, maxSpan) / TailGroup
		sum += tailSum(scores[at:], least[at/TailGroup:], x[at:], shift[at:], weights[at:], groups, limit, one, slope)
	}
	return sum
}

func tailSumGeneric(scores, least, x, shift, weights []float32, groups int, limit, one, slope float32) (sum float32) {
	for i := range groups * TailGroup {
		scores[i] = (x[i] + shift[i] - limit) * weights[i]
		if i%TailGroup == 0 || scores[i] < least[i/TailGroup] {
			least[i/TailGroup] = scores[i]
		}
		sum += tailPower(one + slope*scores[i])
	}
	return sum
}

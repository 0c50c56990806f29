package simd

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// A latticeCase draws guarded rows for one number of labels.
type latticeCase struct {
	Lattice
	t    *testing.T
	p    placement
	seed int
}

func eachLattice(t *testing.T, f func(c *latticeCase)) {
	t.Helper()
	eachPlacement(t, func(t *testing.T, p placement) {
		c := &latticeCase{t: t, p: p}
		for _, labels := range []int{1, 2, 3, 11, 16, 17, 22, 32, 39, 81} {
			c.Reset(labels)
			f(c)
		}
	})
}

// rows returns n rows of values in [0, 2), with the given padding.
func (c *latticeCase) rows(n int, padding float64) []float32 {
	c.seed++
	x := randomFloats(c.seed, n*c.width)
	for i := range x {
		if x[i]++; i%c.width >= c.labels {
			x[i] = float32(padding)
		}
	}
	return guarded[float32](c.t, c.p, len(x))(x)
}

// product returns, in float64, a row times a table in either semiring.
func (c *latticeCase) product(row, table []float32) (sums, maxima []float64) {
	sums, maxima = make([]float64, c.labels), slices.Repeat([]float64{math.Inf(-1)}, c.labels)
	for i, v := range row[:c.labels] {
		for j, w := range table[i*c.width:][:c.labels] {
			sums[j], maxima[j] = sums[j]+float64(v)*float64(w), max(maxima[j], float64(v)+float64(w))
		}
	}
	return sums, maxima
}

func (c *latticeCase) near(want float64, got float32) {
	if !(math.Abs(want-float64(got)) <= 1e-6*(1+math.Abs(want))) {
		c.t.Helper()
		c.t.Fatalf("%d labels: got %v, want %v", c.labels, got, want)
	}
}

func TestLatticeAddsRowsInPlace(t *testing.T) {
	eachLattice(t, func(c *latticeCase) {
		base, src := c.rows(1, 0), c.rows(1, 0)
		want, intoBase := c.rows(1, 0), slices.Clone(base)
		c.AddRows(want, base, src, 1, 0.5)
		c.AddRows(intoBase, intoBase, src, 1, 0.5)
		c.AddRows(src, base, src, 1, 0.5)
		require.Equal(c.t, want, intoBase)
		require.Equal(c.t, want, src)
	})
}

func TestLatticeChains(t *testing.T) {
	const n = 4
	eachLattice(t, func(c *latticeCase) {
		for _, step := range []int{1, -1} {
			w, width := Walk{To: n - 1}, c.width
			if step < 0 {
				w = Walk{From: n - 1}
			}
			states, messages, nodes, sums := c.rows(n, 0), c.rows(n, 0), c.rows(n, 0), make([]float32, n)
			best, scores := c.rows(n, math.Inf(-1)), c.rows(n, math.Inf(-1))
			w.Tables = c.rows((n-1)*c.labels, 0)
			c.SumChain(states, messages, nodes, sums, w)
			c.MaxChain(best, scores, w)
			for s := w.From; s != w.To; s += step {
				next, table := (s+step)*width, w.Tables[min(s, s+step)*c.labels*width:]
				c.near(float64(positiveSumGeneric(states[s*width:], width)), sums[s])
				products, _ := c.product(states[s*width:], table)
				_, maxima := c.product(best[s*width:], table)
				for j := range c.labels {
					c.near(products[j]/float64(sums[s]), messages[next+j])
					c.near(float64(messages[next+j]*nodes[next+j]), states[next+j])
					c.near(maxima[j]-float64(slices.Max(best[s*width:][:width])-scores[next+j]), best[next+j])
				}
			}
		}
	})
}

func TestLatticeMessages(t *testing.T) {
	eachLattice(t, func(c *latticeCase) {
		belief, back, table := c.rows(1, math.Inf(-1)), c.rows(1, math.Inf(-1)), c.rows(c.labels, 0)
		greatest, total, cavity, factors := c.rows(1, 0), c.rows(1, 0), c.rows(1, math.Inf(-1)), c.rows(1, 0)
		c.AddRows(cavity, belief, slices.Concat(c.padding, c.padding), 2, 0)
		for i := range c.labels {
			cavity[i] -= back[i]
		}
		peaks := []float32{0}
		SoftRows(factors, cavity, peaks, c.width)
		peak, least := c.SumMessage(total, belief, back, table)
		require.Equal(c.t, []float32{peak, peak, peak}, []float32{peaks[0], slices.Max(cavity), c.MaxMessage(greatest, belief, back, table, 1)})
		require.Equal(c.t, slices.Index(cavity, peak), int(c.Best(cavity, c.padding)))
		sums, _ := c.product(factors, table)
		_, maxima := c.product(cavity, table)
		c.near(min(slices.Min(sums), 1), least)
		for j := range c.labels {
			c.near(math.Exp(float64(cavity[j]-peak)), factors[j])
			c.near(math.Log(sums[j]), total[j])
			c.near(maxima[j]-float64(peak), greatest[j])
		}
		require.Zero(c.t, MaxAbs(factors[c.labels:]))
		require.Zero(c.t, c.Best(c.ones, c.ones), "ties go to the first")
	})
}

func TestLatticeMarginals(t *testing.T) {
	const n = 3
	eachLattice(t, func(c *latticeCase) {
		a, b, unit, table, pairs, sums := c.rows(n, 0), c.rows(n, 0), c.rows(n, 0), c.rows(c.labels, 0), c.rows(c.labels+3, 0), make([]float32, n)
		c.UnitRows(unit, a, b, sums)
		for i, v := range unit {
			row := i / c.width * c.width
			c.near(float64(a[i]*b[i])/Dot64(a[row:][:c.width], b[row:][:c.width]), v)
		}
		total, want := c.PairSums(pairs, a, b, sums, table), 0.0
		for k, got := range pairs[:c.labels*c.labels] {
			i, j, sum := k/c.labels, k%c.labels, 0.0
			for t, scale := range sums {
				sum += float64(scale * a[t*c.width+i] * b[t*c.width+j] * table[i*c.width+j])
			}
			c.near(sum, got)
			want += sum
		}
		c.near(want, total)
	})
}

func TestFirstAbove(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		place := guarded[float32](t, p, longest)
		for _, n := range testLengths() {
			x := place(randomFloats(n, n))
			require.Equal(t, -1, FirstAbove(x, 1))
			for _, bad := range []float64{math.NaN(), math.Inf(1), 2e30}[:min(n, 3)] {
				x[0], x[n*2/3] = float32(math.Inf(-1)), float32(bad)
				require.Equal(t, n*2/3, FirstAbove(x, 1e30))
			}
		}
	})
}

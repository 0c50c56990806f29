package simd

import "math"

const centreGroup = 4

// Centres are a few short vectors, laid out to find the nearest to many rows at once.
type Centres struct {
	values []float32 // value j of centre c is at (c/centreGroup*dim+j)*centreGroup + c%centreGroup
	dim    int
}

// NewCentres copies at least one vector of length dim. They should have a few thousand values at most.
func NewCentres(data []float32, dim int) *Centres {
	n := len(data) / dim
	padded := (n + centreGroup - 1) / centreGroup * centreGroup
	c := &Centres{make([]float32, padded*dim), dim}
	for i := range padded {
		for j, v := range data[min(i, n-1)*dim:][:dim] { // a repeat never wins
			c.values[(i/centreGroup*dim+j)*centreGroup+i%centreGroup] = v
		}
	}
	return c
}

// Nearest sets index[i] to the centre that is nearest to vector i of rows, the first of
// equals, and squares[i] to its squared distance. A row's result does not depend on the
// others. All values must be finite. It panics if the lengths or dimensions differ.
func (c *Centres) Nearest(index []int32, squares []float32, rows *Packed) {
	mustMatch(len(index), rows.n)
	mustMatch(len(squares), rows.n)
	mustMatch(c.dim, rows.dim)
	var numbers, least [PanelWidth]float32
	for from := 0; from < rows.n; from += PanelWidth {
		nearestToPanel(numbers[:], least[:], rows.panels[from*c.dim:], c.values, len(c.values)/(centreGroup*c.dim), c.dim)
		for i, number := range numbers[:copy(squares[from:], least[:])] {
			index[from+i] = int32(number)
		}
	}
}

func nearestToPanelGeneric(index, least, panel, centres []float32, groups, dim int) {
	for i := range PanelWidth {
		index[i], least[i] = 0, float32(math.Inf(1))
		for c := range groups * centreGroup {
			var sum float32
			for j := range dim {
				d := centres[(c/centreGroup*dim+j)*centreGroup+c%centreGroup] - panel[j*PanelWidth+i]
				sum += d * d
			}
			if sum < least[i] {
				index[i], least[i] = float32(c), sum
			}
		}
	}
}

package simd

import "testing"

// Products of float32 values are exact in float64, so every path gives the same bits.
func TestTile64(t *testing.T) {
	const deepest = maxSpan/PanelWidth + 3
	as, bs := make([]float64, deepest*TileRows), randomFloats(2, deepest*PanelWidth)
	for i, v := range randomFloats(1, len(as)) {
		as[i] = float64(v)
	}
	eachPlacement(t, func(t *testing.T, p placement) {
		placeA, placeB := guarded[float64](t, p, len(as)), guarded[float32](t, p, len(bs))
		for _, depth := range []int{0, 1, 2, 17, deepest} {
			var got Tile64
			for i := range got {
				got[i] = float64(i)
			}
			want := got
			got.Add(placeA(as[:depth*TileRows]), placeB(bs[:depth*PanelWidth]))
			for i := range want {
				for k := range depth {
					want[i] += as[k*TileRows+i/PanelWidth] * float64(bs[k*PanelWidth+i%PanelWidth])
				}
			}
			if got != want {
				t.Fatalf("depth %d: got %v, want %v", depth, got, want)
			}
		}
	})
}

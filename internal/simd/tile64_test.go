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

func TestGatherRows64(t *testing.T) {
	const rows, widest, most = 5, 37, maxSpan/PanelWidth + 3
	numbers, values, index := randomFloats(1, rows*widest+PanelWidth), randomFloats(2, most), make([]int32, most)
	for p := range index {
		index[p] = int32(rows - 1 - p*p%rows)
	}
	eachPlacement(t, func(t *testing.T, p placement) {
		place := guarded[float32](t, p, len(numbers))
		for _, k := range []int{1, 7, 16, 17, widest} {
			for _, n := range []int{0, 1, 9, most} {
				got := make([]float64, k)
				got[0] = 1
				GatherRows64(got, place(numbers[:rows*k+PanelWidth]), index[:n], values[:n])
				for j := range got {
					var want float64
					for p, row := range index[:n] {
						want += float64(values[p]) * float64(numbers[int(row)*k+j])
					}
					if got[j] != want {
						t.Fatalf("column %d of %d, %d values: got %v, want %v", j, k, n, got[j], want)
					}
				}
			}
		}
	})
}

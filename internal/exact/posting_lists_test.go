package exact

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/search"
)

// A rare feature, such as a hashed word, can tell what a row was. All features here have one of two low bytes.
func TestListsWithoutDeletedRowsHaveJustTheFeaturesOfTheOthers(t *testing.T) {
	r, x := rand.New(rand.NewPCG(1, 2)), marginal.Sparse{Dim: 1 << 20, Offsets: []int{0}}
	for range 400 {
		columns := make([]int32, 20)
		for j := range columns {
			columns[j] = 128 * r.Int32N(1+r.Int32N(1<<(j%13+1)))
		}
		slices.Sort(columns)
		x.Columns = append(x.Columns, slices.Compact(columns)...)
		x.Offsets = append(x.Offsets, len(x.Columns))
	}
	x.Values = slices.Repeat([]float32{1}, len(x.Columns))
	lists, err := newPostingLists(t.Context(), x, search.Euclidean)
	require.NoError(t, err)
	require.Greater(t, len(lists.shared), 5)
	for _, every := range []int{4, 2} { // the second time, from lists that have lost rows
		lists = lists.without(func(row int) bool { return row%every == 0 })
		lists.x = x
		want := map[int32][]uint16{}
		for row := range x.Len() {
			for columns, _ := x.Row(row); row%every != 0 && len(columns) > 0; columns = columns[1:] {
				want[columns[0]] = append(want[columns[0]], uint16(row))
			}
		}
		for _, column := range slices.Concat(lists.columns, lists.shared) {
			require.NotEmpty(t, want[column], "feature %d is only in deleted rows", column)
		}
		for column, rows := range want {
			found, _ := lists.entries(column, new(rareEntries))
			require.ElementsMatch(t, rows, found)
		}
	}
}

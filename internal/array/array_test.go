package array

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRangeAndPick(t *testing.T) {
	require.Equal(t, []int32{4, 2, 4}, Pick(Range[int32](2, 5), []int{2, 0, 2}))
	require.Empty(t, Range[int](3, 3))
}

func TestResizeKeepsWhatSpareCapacityHolds(t *testing.T) {
	short := []int{1, 2, 3}[:1]
	require.Equal(t, []int{1, 2}, Resize(short, 2))
	require.Equal(t, []int{1, 2, 3, 0}, Resize(short, 4))
}

package exact

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/search"
)

func TestRowsWithFewGapsAreNotCopied(t *testing.T) {
	x := marginal.Dense{Data: make([]float32, 20), Dim: 1}
	s := panel{rows: []int{2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16}}
	values, err := s.gather(&search.Body{Matrix: search.MatrixOf(x)})
	require.NoError(t, err)
	require.Same(t, &x.Data[2], &values[0])
	require.Equal(t, []int{2, -1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, -1, -1, 16}, s.rows)
	require.Len(t, values, len(s.rows))
}

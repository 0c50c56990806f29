package live

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFindAgreesWithAScan(t *testing.T) {
	pool := []int64{3, math.MaxInt64, -1, 0, math.MinInt64, 2, 1, math.MaxInt64 - 1, math.MinInt64 + 1}
	for subset := 1; subset < 1<<len(pool); subset++ {
		var ids []int64
		for i, id := range pool {
			if subset>>i&1 == 1 {
				ids = append(ids, id)
			}
		}
		byID, err := orderByID(t.Context(), ids)
		require.NoError(t, err)
		rows := NewRows(ids, byID)
		for _, id := range pool {
			row, ok := rows.Find(id)
			if !ok {
				row = -1
			}
			require.Equal(t, slices.Index(ids, id), row, "%d in %v", id, ids)
		}
	}
}

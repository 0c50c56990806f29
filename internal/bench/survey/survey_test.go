package main

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

// Times are not tested, only that no case has rotted.
func TestEveryCaseRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("the packages' own tests cover other CPUs")
	}
	seen := map[string]bool{}
	for _, b := range benchmarks {
		require.False(t, seen[b.name], "two cases are called %s", b.name)
		seen[b.name] = true
		t.Run(b.name, func(t *testing.T) {
			trial := newTrial(t.Context(), smoke, 1, t.TempDir())
			require.NoError(t, b.setup(trial)(t.Context()))
			if trial.quality != nil {
				require.False(t, math.IsNaN(trial.quality()))
			}
		})
	}
}

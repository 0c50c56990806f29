//go:build unix || windows

package collection

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

var addGolden = flag.String("add-golden", "", "write a golden directory of this `name`, which must be new")

// Every later version must open these directories. Add to them, and never replace one.
func TestGoldenDirectories(t *testing.T) {
	if *addGolden != "" {
		dir := filepath.Join("testdata", *addGolden)
		require.NoDirExists(t, dir)
		writeSample(t, dir, testSettings)
	}
	goldens, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, goldens)
	for _, golden := range goldens {
		dir := t.TempDir()
		readFiles(t, filepath.Join("testdata", golden.Name())).write(t, dir)
		c, err := Open(t.Context(), dir, Settings{})
		require.NoError(t, err)
		require.Equal(t, Settings{Dim: testDim, Recall: 0.95, Attributes: testSettings.Attributes}, c.Settings())
		requireHistory(t, c, sampleSteps, sampleSteps)

		_, err = c.Write(t.Context(), batchAt(sampleSteps))
		require.NoError(t, err)
		require.NoError(t, c.Compact(t.Context()))
		requireHistory(t, c, sampleSteps+1, sampleSteps+1)
		require.NoError(t, c.Close())
	}
}

package bulk

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReadGivesEachItemAndStopsAfterThem(t *testing.T) {
	const before, size, count = 5, 1001, sharedBytes/1001 + 7
	data := make([]byte, before+count*size+3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	path := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	file, err := os.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()

	for _, r := range []io.Reader{file, bytes.NewReader(data)} {
		got := make([]byte, before+count*size)
		_, err := io.ReadFull(r, got[:before])
		require.NoError(t, err)
		left, err := Left(r)
		require.NoError(t, err)
		require.Equal(t, len(data)-before, left)
		require.NoError(t, Read(r, count, size, func() int { return before }, func(start int, part io.Reader, lo, hi int) error {
			_, err := io.ReadFull(part, got[start+lo*size:start+hi*size])
			return err
		}))
		rest, err := io.ReadAll(r)
		require.NoError(t, err)
		require.True(t, bytes.Equal(data, append(got, rest...)))
	}
}

func TestWrappersAndPipesAreReadInOrder(t *testing.T) {
	require.True(t, Splits(bytes.NewReader(nil), 2, sharedBytes))
	type wrapper struct{ *bytes.Reader }
	require.False(t, Splits(wrapper{bytes.NewReader(nil)}, 2, sharedBytes))
	r, w, err := os.Pipe()
	if err != nil {
		t.Skip(err)
	}
	require.False(t, Splits(r, 2, sharedBytes))
	require.NoError(t, r.Close())
	require.NoError(t, w.Close())
}

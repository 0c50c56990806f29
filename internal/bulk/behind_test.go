package bulk

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWriteBehindWritesJustTheData(t *testing.T) {
	data := make([]byte, 2*hugePage+9)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	file, err := os.Create(filepath.Join(t.TempDir(), "data"))
	require.NoError(t, err)
	w := WriteBehind(file)
	for _, part := range [][]byte{data[:5], nil, data[5 : 2*hugePage], data[2*hugePage:]} {
		n, err := w.Write(part)
		require.NoError(t, err)
		require.Equal(t, len(part), n)
	}
	require.NoError(t, file.Close())
	got, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	require.True(t, bytes.Equal(data, got))
	_, err = w.Write(data)
	require.ErrorIs(t, err, os.ErrClosed)
}

package bulk

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestAFileJustWrittenSplits(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "data"))
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	_, err = file.WriteAt(make([]byte, 1000), 0)
	require.NoError(t, err)
	if _, err := unix.Preadv2(int(file.Fd()), [][]byte{{0}}, 0, unix.RWF_NOWAIT); errors.Is(err, errors.ErrUnsupported) {
		t.Skip("the file system cannot say what is cached")
	}
	require.True(t, Splits(file, 2, sharedBytes))
	require.False(t, isCached(file, 1000))
}

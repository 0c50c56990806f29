//go:build unix

package marginal_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
)

const childPath = "MARGINAL_TEST_SAVE_TO"

// savingChild returns a command that runs the calling test again, with childPath set to a
// file that holds oneNumber. The process keeps its limits and its death to itself.
func savingChild(t *testing.T) (child *exec.Cmd, path string) {
	t.Helper()
	if testing.Short() {
		t.Skip("an emulator cannot start the test binary again")
	}
	path = filepath.Join(t.TempDir(), "model")
	require.NoError(t, marginal.SaveFile(path, oneNumber))
	child = exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childPath+"="+path)
	return child, path
}

func savedIn(t *testing.T, path string) marginal.Dense {
	t.Helper()
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	x, err := load(file)
	require.NoError(t, err)
	return x.(marginal.Dense)
}

func TestSaveFileOnAFullDisk(t *testing.T) {
	if path := os.Getenv(childPath); path != "" {
		var before syscall.Rlimit
		require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 10_000, Max: before.Max}))
		err := marginal.SaveFile(path, marginal.Dense{Data: make([]float32, 600_000), Dim: 1})
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before))
		require.ErrorIs(t, err, syscall.EFBIG)
		return
	}
	child, path := savingChild(t)
	output, err := child.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Equal(t, oneNumber, savedIn(t, path))
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1, "the temporary file is left")
}

func TestSaveFileKilledInMidWrite(t *testing.T) {
	const values = 4 << 20
	if path := os.Getenv(childPath); path != "" {
		x := marginal.Dense{Data: make([]float32, values), Dim: 1}
		for range 1000 {
			require.NoError(t, marginal.SaveFile(path, x))
		}
		return
	}
	// The child may end a write between the look and the kill, so try until it has not.
	for range 20 {
		child, path := savingChild(t)
		require.NoError(t, child.Start())
		halfWritten := func() bool {
			names, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "marginal-*.tmp"))
			if len(names) == 0 {
				return false
			}
			info, err := os.Stat(names[0])
			return err == nil && 0 < info.Size() && info.Size() < 4*values
		}
		require.Eventually(t, halfWritten, time.Minute, 100*time.Microsecond)
		require.NoError(t, child.Process.Kill())
		require.ErrorContains(t, child.Wait(), "killed")
		require.Contains(t, []int{oneNumber.Len(), values}, savedIn(t, path).Len())
		if halfWritten() {
			return
		}
	}
	t.Fatal("no kill fell in the middle of a write")
}

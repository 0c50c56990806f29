package collection

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/internal/testkit"
)

func init() { children["fill"] = fillDisk }

// fillDisk writes the history under a limit on the size of files, so that the system itself
// refuses bbolt's calls. It prints the first failure, lifts the limit and goes on.
func fillDisk(dir string) error {
	ctx := context.Background()
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
		return err
	}
	size, err := strconv.ParseUint(os.Args[2], 10, 64)
	if err != nil {
		return err
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: usual.Max}); err != nil {
		return err
	}
	var c *Collection
	for step, limited := 0, true; step < scriptSteps; {
		if c == nil {
			c, err = open(ctx, dir, testSettings, smallTuning)
		} else if _, err = c.Write(ctx, batchAt(step)); err == nil {
			err = upkeep(c, step)
			step++
		}
		if err != nil {
			if !limited {
				return err
			}
			fmt.Println(err)
			if limited, err = false, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
				return err
			}
		}
	}
	return c.Close()
}

func TestWritesGoOnOnceTheSystemGivesSpaceAgain(t *testing.T) {
	for size := 2048; size < 100<<10; size += testkit.Pick(40<<10, 2048) {
		dir := t.TempDir()
		cmd, lines := startChild(t, "fill", dir, strconv.Itoa(size))
		require.True(t, lines.Scan(), "no call failed at %d bytes", size)
		require.Contains(t, lines.Text(), dir)
		require.Contains(t, lines.Text(), syscall.EFBIG.Error())
		require.NoError(t, cmd.Wait(), cmd.Stderr.(*strings.Builder))
		c := openSmall(t, dir)
		requireHistory(t, c, scriptSteps, scriptSteps)
		requireNoLeftovers(t, c, dir)
	}
}

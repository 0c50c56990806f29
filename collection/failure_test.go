//go:build unix || windows

package collection

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection/internal/store"
	"github.com/marginal/marginal/internal/testkit"
)

// A fault is a way in which a disk fails at operation number at, given the number n of this one.
type fault func(n, at int64, op store.Op, do func() error) error

var faults = map[string]fault{
	"one operation fails": func(n, at int64, _ store.Op, do func() error) error {
		if n == at {
			return syscall.EIO
		}
		return do()
	},
	"one operation takes effect and fails": func(n, at int64, _ store.Op, do func() error) error {
		if err := do(); err != nil || n != at {
			return err
		}
		return syscall.EIO
	},
	"the disk is full for a while": func(n, at int64, op store.Op, do func() error) error {
		if n >= at && n < at+12 && op != store.OpRemove {
			return syscall.ENOSPC
		}
		return do()
	},
}

func TestFailureAtEachFileOperation(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			at := int64(len(name) % testkit.Pick(7, 1))
			for ; runWithFault(t, fault, at); at += int64(testkit.Pick(37, 1)) {
			}
			require.Greater(t, at, int64(100))
		})
	}
}

// runWithFault writes the history, repeating each write that fails. It reports whether the fault came to pass.
func runWithFault(t *testing.T, fault fault, at int64) bool {
	ctx, root := t.Context(), t.TempDir()
	defer os.RemoveAll(root)
	dir, tuning := filepath.Join(root, "items"), smallTuning
	var operations atomic.Int64
	tuning.disk = func(op store.Op, _ string, do func() error) error { return fault(operations.Add(1)-1, at, op, do) }
	failures := 0
	failed := func(err error) bool {
		if err != nil {
			require.True(t, errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ENOSPC), "at %d: %v", at, err)
			require.ErrorContains(t, err, root)
			failures++
			require.Less(t, failures, 30, "at %d it does not recover: %v", at, err)
		}
		return err != nil
	}
	reopen := func() *Collection {
		for {
			if c, err := open(ctx, dir, testSettings, tuning); !failed(err) {
				return c
			}
		}
	}

	c := reopen()
	for step := 0; step < scriptSteps/2; {
		_, err := c.Write(ctx, batchAt(step))
		if err == nil {
			err = upkeep(c, step)
			step++
		}
		if !failed(err) {
			continue
		}
		requireHistory(t, c, step, step) // reads go on, and nothing is half changed
		if errors.Is(err, ErrReopen) {
			require.ErrorIs(t, c.Put(ctx, batchAt(0).Put...), ErrReopen)
			require.NoError(t, c.Close())
			c = reopen()
			step = requireHistory(t, c, step, step+1)
		}
	}
	backup := filepath.Join(root, "backup")
	if err := c.Backup(ctx, backup); failed(err) {
		require.NoDirExists(t, backup+".tmp")
	} else {
		require.DirExists(t, backup)
	}
	require.NoError(t, c.Close())
	for _, dir := range []string{dir, backup} {
		if _, err := os.Stat(dir); err == nil {
			c = openSmall(t, dir)
			requireHistory(t, c, scriptSteps/2, scriptSteps/2)
			requireNoLeftovers(t, c, dir)
		}
	}
	return operations.Load() > at
}

// sampleSteps is the length of the history that writeSample writes.
const sampleSteps = 22

// writeSample leaves a directory with segments, stored blocks, garbage, and writes that only the log has.
func writeSample(t *testing.T, dir string, settings Settings) {
	ctx, tuning := t.Context(), smallTuning
	tuning.checkpoint = 1 << 30
	c, err := open(ctx, dir, settings, tuning)
	require.NoError(t, err)
	c.background.cancel()
	c.background.goroutines.Wait()
	for step := range sampleSteps {
		_, err := c.Write(ctx, batchAt(step))
		require.NoError(t, err)
		if step == sampleSteps-4 {
			for worked := true; worked; {
				worked, err = c.maintain(ctx, false)
				require.NoError(t, err)
			}
			require.NoError(t, c.checkpoint())
			require.NoError(t, c.engine.Compact(ctx))
			require.NotEmpty(t, c.saved.garbage)
		}
	}
	require.NoError(t, c.Close())
}

func TestDamageGivesEveryWriteOrAnErrorThatNamesTheFile(t *testing.T) {
	dir, r := filepath.Join(t.TempDir(), "items"), rand.New(rand.NewPCG(8, 9))
	writeSample(t, dir, testSettings)
	whole, before, after := readFiles(t, dir), oracleAfter(sampleSteps), oracleAfter(sampleSteps+1)
	require.Len(t, whole, 4)

	try := func(name, how string, data []byte) (refused bool) {
		damaged := maps.Clone(whole)
		if damaged[name] = data; data == nil {
			delete(damaged, name)
		}
		damaged.write(t, dir)
		t.Run(name+" "+how, func(t *testing.T) {
			c, err := open(t.Context(), dir, testSettings, smallTuning)
			if err != nil {
				require.Subset(t, slices.Collect(maps.Keys(readFiles(t, dir))), slices.Collect(maps.Keys(damaged)), "a file is gone")
			} else {
				defer c.Close()
				backup := filepath.Join(t.TempDir(), "backup")
				if err := c.Backup(t.Context(), backup); err != nil {
					require.ErrorIs(t, err, marginal.ErrFormat)
					require.ErrorContains(t, err, filepath.Join(dir, name))
				} else {
					require.NoError(t, before.compare(t, openSmall(t, backup), r), "the backup is damaged")
				}
				if err = before.compare(t, c, r); err == nil {
					_, err = c.Write(t.Context(), batchAt(sampleSteps))
				}
				if err == nil {
					err = cmp.Or(c.Compact(t.Context()), after.compare(t, c, r))
				}
			}
			if refused = err != nil; refused {
				require.ErrorIs(t, err, marginal.ErrFormat)
				require.ErrorContains(t, err, filepath.Join(dir, name))
			}
		})
		return refused
	}
	flipped := func(data []byte, at int) []byte {
		data = slices.Clone(data)
		data[at] ^= 1 << r.IntN(8)
		return data
	}
	for name, data := range whole {
		needed := name != "lock"
		require.Equal(t, needed, try(name, "missing", nil))
		require.Equal(t, needed, try(name, "empty", []byte{}))
		require.Equal(t, needed, try(name, "zeroed", make([]byte, len(data))))
		require.Equal(t, needed, try(name, "halved", data[:len(data)/2]))
		for range testkit.Pick(4, min(len(data), 100)) {
			at := r.IntN(len(data))
			try(name, fmt.Sprint("flipped at ", at), flipped(data, at))
		}
	}

	const name, page = "items.db", 4096
	data := whole[name]
	// bbolt falls back to the commit before if the newer of its first two pages is damaged.
	require.NotEqual(t, try(name, "first page", flipped(data, 64)), try(name, "second page", flipped(data, page+64)))
	for start := 0; start < len(data); start += page * testkit.Pick(5, 1) {
		if len(bytes.Trim(data[start:start+page], "\x00")) == 0 {
			continue
		}
		try(name, fmt.Sprint("page zeroed at ", start), slices.Concat(data[:start], make([]byte, page), data[start+page:]))
		for range testkit.Pick(1, 12) { // in the page's header and its table of keys
			at := start + r.IntN(16<<r.IntN(4))
			try(name, fmt.Sprint("flipped at ", at), flipped(data, at))
		}
	}
}

func TestMissingDatabaseIsNotANewCollection(t *testing.T) {
	dir := t.TempDir()
	writeSample(t, dir, testSettings)
	whole := readFiles(t, dir)
	for _, kept := range []string{"lock", ".segment"} {
		left := maps.Clone(whole)
		maps.DeleteFunc(left, func(name string, _ []byte) bool { return !strings.HasSuffix(name, kept) })
		left.write(t, dir)
		_, err := Open(t.Context(), dir, testSettings)
		require.ErrorIs(t, err, marginal.ErrFormat)
		require.ErrorContains(t, err, "items.db")
		require.Subset(t, readFiles(t, dir), left)
	}
}

//go:build unix || windows

package collection

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/collection/internal/store"
	"github.com/marginal/marginal/internal/testkit"
)

// children are the programs that tests run in other processes.
var children = map[string]func(dir string) error{"write": writeForever}

func TestMain(m *testing.M) {
	if child := children[os.Getenv("COLLECTION_TEST_CHILD")]; child != nil {
		if err := child(os.Args[1]); err != nil {
			log.Fatal(err)
		}
		return
	}
	os.Exit(m.Run())
}

// startChild returns a process and the lines that it prints.
func startChild(t *testing.T, name string, args ...string) (*exec.Cmd, *bufio.Scanner) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "COLLECTION_TEST_CHILD="+name), new(strings.Builder)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	if err = cmd.Start(); err != nil && strings.Contains(err.Error(), "exec format error") {
		t.Skip("a program under emulation cannot run itself")
	}
	require.NoError(t, err)
	return cmd, bufio.NewScanner(out)
}

// writeForever goes on with the history while it compacts, and prints how many writes have returned.
func writeForever(dir string) error {
	ctx := context.Background()
	fmt.Println("opening")
	c, err := open(ctx, dir, testSettings, smallTuning)
	if err != nil {
		return err
	}
	go func() {
		for {
			compact := []func(context.Context) error{c.engine.Compact, c.engine.Compact, c.Compact}[rand.IntN(3)]
			if err := compact(ctx); err != nil {
				log.Fatal(err)
			}
			time.Sleep(rand.N(5 * time.Millisecond))
		}
	}()
	step, err := stepsOf(c)
	for ; err == nil; step++ {
		fmt.Println(step)
		_, err = c.Write(ctx, batchAt(step))
	}
	return err
}

func TestKillAtRandomPoints(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 5))
	dir, steps := "", 0
	for round := range testkit.Pick(8, 400) {
		if round%10 == 0 { // so that some kills come while the directory is created
			dir, steps = filepath.Join(t.TempDir(), "new", "items"), 0
		}
		cmd, lines := startChild(t, "write", dir)
		read := func() bool {
			more := lines.Scan()
			if n, err := strconv.Atoi(lines.Text()); more && err == nil {
				steps = n
			}
			return more
		}
		for range 1 + min(round%10, 1)*r.IntN(20) {
			read()
		}
		time.Sleep(time.Duration(r.Int64N(int64(4 * time.Millisecond))))
		require.NoError(t, cmd.Process.Kill())
		for read() {
		}
		require.Error(t, cmd.Wait())
		require.Empty(t, cmd.Stderr.(*strings.Builder).String())

		if round%3 == 1 { // the next process meets what the crash left
			copied := t.TempDir()
			if os.CopyFS(copied, os.DirFS(dir)) == nil {
				c := openSmall(t, copied)
				steps = requireHistory(t, c, steps, steps+1)
				require.NoError(t, c.Close())
				continue
			}
		}
		c := openSmall(t, dir)
		steps = requireHistory(t, c, steps, steps+1)
		requireNoLeftovers(t, c, dir)
	}
}

// requireNoLeftovers closes c, and checks that its directory has only the files that it needs.
func requireNoLeftovers(t *testing.T, c *Collection, dir string) {
	t.Helper()
	require.NoError(t, c.Close())
	want := []string{"items.db", "lock"}
	for _, segment := range c.store.Segments() {
		want = append(want, segment.Rows, segment.Index)
	}
	require.ElementsMatch(t, want, slices.Collect(maps.Keys(readFiles(t, dir))))
}

func TestSecondProcessIsRefusedUntilTheFirstDies(t *testing.T) {
	dir := t.TempDir()
	cmd, lines := startChild(t, "write", dir)
	for range 2 { // the second line follows its Open
		require.True(t, lines.Scan())
	}
	_, err := Open(t.Context(), dir, testSettings)
	require.ErrorIs(t, err, ErrLocked)
	require.ErrorContains(t, err, dir)

	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
	c := openSmall(t, dir)
	require.NoError(t, c.Compact(t.Context())) // replaces the database, but not the lock
	_, err = Open(t.Context(), dir, testSettings)
	require.ErrorIs(t, err, ErrLocked)
}

// files is the contents of a directory.
type files map[string][]byte

func readFiles(t testing.TB, dir string) files {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	all := files{}
	for _, entry := range entries {
		all[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
	}
	return all
}

// write replaces the contents of a directory.
func (f files) write(t testing.TB, dir string) {
	t.Helper()
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.Mkdir(dir, 0o700))
	for name, data := range f {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
}

// A cache models which of the changes to one directory a power cut would keep.
type cache struct {
	mu            sync.Mutex
	dir           string
	names, synced map[string]*[]byte // what is synced of each file, by its name now and at the directory's last sync
	returned      atomic.Int64       // writes
	cuts          []cut
}

// A cut is a directory as a power cut may leave it.
type cut struct {
	files
	returned int
	after    string
}

func (c *cache) run(op store.Op, path string, do func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := do(); err != nil || filepath.Dir(path) != c.dir && path != c.dir {
		return err
	}
	name := filepath.Base(path)
	data, _ := os.ReadFile(path) // nil unless it is a file
	switch {
	case op == store.OpSyncDirectory:
		c.synced = maps.Clone(c.names)
	case op == store.OpCreate:
		c.names[name] = new([]byte)
	case op == store.OpRemove:
		delete(c.names, name)
	case op == store.OpRename:
		c.names[name] = c.names[name+".tmp"]
		delete(c.names, name+".tmp")
	case name == "lock": // the worst case is that its last note is kept
		c.names[name], c.synced[name] = &data, &data
	case op == store.OpCommit && name == "items.db":
		// bbolt syncs the new pages, and then writes and syncs one of the first two.
		*c.names[name] = slices.Concat((*c.names[name])[:2*4096], data[2*4096:])
		c.cut("the pages of a commit")
		*c.names[name] = data
	case op == store.OpSync:
		*c.names[name] = data
	}
	c.cut(fmt.Sprint(op, " of ", name))
	return nil
}

// cut notes the directory with none of its unsynced names, and with all of them.
func (c *cache) cut(after string) {
	for _, names := range []map[string]*[]byte{c.synced, c.names} {
		left := files{}
		for name, data := range names {
			left[name] = *data
		}
		c.cuts = append(c.cuts, cut{left, int(c.returned.Load()), after})
		if maps.Equal(c.synced, c.names) {
			return
		}
	}
}

// scriptSteps is the length of the history in the sweeps over file operations.
const scriptSteps = 24

// upkeep is what those sweeps do after a write, beside the work in the background.
func upkeep(c *Collection, step int) error {
	ctx := context.Background()
	switch step % 12 {
	case 3, 7:
		return c.engine.Compact(ctx)
	case 10:
		return c.Compact(ctx)
	}
	_, err := c.maintain(ctx, false)
	return err
}

func TestPowerCutAtEachFileOperation(t *testing.T) {
	disk := &cache{dir: t.TempDir(), names: map[string]*[]byte{}, synced: map[string]*[]byte{}}
	tuning := smallTuning
	tuning.disk = disk.run
	c, err := open(t.Context(), disk.dir, testSettings, tuning)
	require.NoError(t, err)
	for step := range scriptSteps {
		_, err := c.Write(t.Context(), batchAt(step))
		require.NoError(t, err)
		disk.returned.Add(1)
		require.NoError(t, upkeep(c, step))
	}
	require.NoError(t, c.Close())

	require.Greater(t, len(disk.cuts), 100)
	dir := filepath.Join(t.TempDir(), "cut")
	for i := 0; i < len(disk.cuts); i += testkit.Pick(13, 1) {
		cut := disk.cuts[i]
		t.Run(cut.after, func(t *testing.T) {
			cut.write(t, dir)
			c := openSmall(t, dir)
			requireHistory(t, c, cut.returned, cut.returned+1)
			requireNoLeftovers(t, c, dir)
		})
	}
}

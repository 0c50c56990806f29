package search_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/topk"
)

// A folder keeps its list in memory, and fails one operation in failing, if that is not 0.
type folder struct {
	path           string
	calls, failing atomic.Int64

	sync.Mutex
	segments    []search.SegmentFiles
	unsavedFrom int64
}

var errDisk = errors.New("the disk failed")

func (f *folder) next() (string, error) {
	call := f.calls.Add(1)
	if failing := f.failing.Load(); failing > 0 && call%failing == 0 {
		return "", errDisk
	}
	return fmt.Sprint(call), nil
}

func (f *folder) Create(write func(io.Writer) error) (string, error) {
	name, err := f.next()
	if err != nil {
		return "", err
	}
	file, err := os.Create(filepath.Join(f.path, name))
	if err == nil {
		err = errors.Join(write(file), file.Close())
	}
	if err != nil {
		f.Discard(name)
	}
	return name, err
}

func (f *folder) Open(name string) (*os.File, error) {
	if _, err := f.next(); err != nil {
		return nil, err
	}
	return os.Open(filepath.Join(f.path, name))
}

func (f *folder) Discard(name string) { _ = os.Remove(filepath.Join(f.path, name)) }

func (f *folder) Commit(segments []search.SegmentFiles, unsavedFrom int64) error {
	f.Lock()
	defer f.Unlock()
	for _, old := range f.segments {
		if !slices.Contains(segments, old) {
			f.Discard(old.Rows)
			f.Discard(old.Index)
		}
	}
	f.segments, f.unsavedFrom = segments, unsavedFrom
	return nil
}

func TestDurableIndexMatchesAMapThroughMergesFailuresAndReopening(t *testing.T) {
	const dim = 500
	ctx, r, disk := t.Context(), rand.New(rand.NewPCG(1, 2)), &folder{path: t.TempDir()}
	space, want, next := search.Space{Dim: dim, Precision: search.Int8}, map[int64]bool{}, int64(0)
	rowsOf := func(ids ...int64) search.Vectors {
		x := marginal.Dense{Data: make([]float32, len(ids)*dim), Dim: dim}
		for i, id := range ids {
			x.Row(i)[0], x.Row(i)[1], x.Row(i)[2+id%97] = float32(id%120), float32(id/120), 9
		}
		return search.Vectors{Dense: x}
	}
	open := func() (*search.Index, error) {
		return search.OpenFolder(ctx, space, exact.Method{}, disk, disk.segments, func(ids []int64) (absent []int32) {
			for i, id := range ids {
				if !want[id] {
					absent = append(absent, int32(i))
				}
			}
			return absent
		})
	}
	idsOf := func(x *search.Index) []int64 {
		s, release, err := x.Hold()
		require.NoError(t, err)
		defer release()
		ids, err := s.IDs()
		require.NoError(t, err)
		return ids
	}
	for round := range 3 {
		unsavedFrom := disk.unsavedFrom // a merge may commit before the log is replayed
		x, err := open()
		require.NoError(t, err)
		var logged []int64
		saved := idsOf(x)
		for _, id := range slices.Sorted(maps.Keys(want)) {
			if _, found := slices.BinarySearch(saved, id); !found {
				require.GreaterOrEqual(t, id, unsavedFrom)
				logged = append(logged, id)
			}
		}
		require.NoError(t, x.Apply(ctx, rowsOf(logged...), logged, nil, func() error {
			disk.unsavedFrom = min(disk.unsavedFrom, unsavedFrom)
			return nil
		}))
		disk.failing.Store(int64(round % 2 * 3))
		for range 12 {
			var ids, deleted []int64
			for range 1 + r.IntN(700) {
				ids, deleted, next = append(ids, next), append(deleted, r.Int64N(next+1)-700), next+1
			}
			deleted = slices.DeleteFunc(deleted, func(id int64) bool { return id >= ids[0] })
			require.ErrorIs(t, x.Apply(ctx, rowsOf(ids...), ids, deleted, func() error { return errDisk }), errDisk)
			require.Equal(t, len(want), x.Snapshot().Len())
			require.NoError(t, x.Apply(ctx, rowsOf(ids...), ids, deleted, func() error {
				disk.unsavedFrom = min(disk.unsavedFrom, ids[0])
				return nil
			}))
			for i, id := range slices.Concat(ids, deleted) {
				if want[id] = true; i >= len(ids) {
					delete(want, id)
				}
			}
			s, release, err := x.Hold()
			require.NoError(t, err)
			id := r.Int64N(next)
			query := rowsOf(id)
			hits, err := search.One[topk.Hit](ctx, nil, s, &query, topk.Goal{K: math.MaxInt})
			release()
			require.NoError(t, err)
			require.Equal(t, want[id], slices.Equal(hits, []topk.Hit{{ID: id}}))
		}
		if disk.failing.Store(0); round == 2 {
			require.NoError(t, x.Compact(ctx))
			require.Len(t, x.Snapshot().Segments[0].IDs, len(want))
		}
		require.Equal(t, slices.Sorted(maps.Keys(want)), idsOf(x))
		require.NoError(t, x.Close())
		require.ErrorIs(t, x.Apply(ctx, rowsOf(next), []int64{next}, nil, nil), fs.ErrClosed)
		files, err := os.ReadDir(disk.path)
		require.NoError(t, err)
		require.Len(t, files, 2*len(disk.segments), "no file is left over")
	}

	path := filepath.Join(disk.path, disk.segments[0].Rows)
	require.NoError(t, os.Truncate(path, 100_000))
	_, err := open()
	require.ErrorIs(t, err, marginal.ErrFormat)
	require.ErrorContains(t, err, path)
}

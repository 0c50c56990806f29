//go:build unix || windows

package collection

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection/internal/store"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/knn"
)

// at returns an item whose distance from the origin is x.
func at(key string, x float32, attributes Attributes) Item {
	return Item{Key: key, Vector: []float32{x, 0, 0, 0, 0, 0}, Attributes: attributes}
}

var origin = make([]float32, testDim)

func TestBadItemsChangeNothing(t *testing.T) {
	ctx, c := t.Context(), openSmall(t, t.TempDir())
	require.NoError(t, c.Put(ctx, at("kept", 1, nil)))
	many := Attributes{}
	for i := range MaxAttributes - 2 {
		many[strconv.Itoa(i)] = Int(i)
	}
	for name, bad := range map[string]struct {
		item Item
		want error
	}{
		"no key":          {at("", 1, nil), marginal.ErrValue},
		"long key":        {at(strings.Repeat("k", MaxKeyBytes+1), 1, nil), marginal.ErrTooLarge},
		"no vector":       {Item{Key: "k"}, marginal.ErrShape},
		"NaN":             {at("k", float32(math.NaN()), nil), marginal.ErrNotFinite},
		"zero value":      {at("k", 1, Attributes{"x": {}}), marginal.ErrValue},
		"no name":         {at("k", 1, Attributes{"": Int(1)}), marginal.ErrValue},
		"another kind":    {at("k", 1, Attributes{"n": String("1")}), marginal.ErrValue},
		"two kinds":       {at("k", 1, Attributes{"new": String("1")}), marginal.ErrValue},
		"long attribute":  {at("k", 1, Attributes{"video": String(strings.Repeat("v", MaxAttributeBytes))}), marginal.ErrTooLarge},
		"many attributes": {at("k", 1, many), marginal.ErrTooLarge},
		"long payload":    {Item{Key: "k", Vector: origin, Payload: make([]byte, MaxPayloadBytes+1)}, marginal.ErrTooLarge},
	} {
		_, err := c.Write(ctx, Batch{Delete: []string{"kept"}, Put: []Item{at("good", 1, Attributes{"new": Int(1)}), bad.item}})
		assert.ErrorIs(t, err, bad.want, name)
	}
	large := Item{Key: "k", Vector: origin, Payload: make([]byte, 1<<20)}
	assert.ErrorIs(t, c.Put(ctx, slices.Repeat([]Item{large}, MaxBatchBytes>>20)...), marginal.ErrTooLarge)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	assert.ErrorIs(t, c.Put(cancelled, at("late", 1, nil)), context.Canceled)

	require.NoError(t, oracle{"kept": at("kept", 1, nil)}.compare(t, c, rand.New(rand.NewPCG(1, 1))))
	assert.Equal(t, testSettings.Attributes, c.Settings().Attributes)
	_, err := c.Get(ctx, "good")
	assert.ErrorIs(t, err, ErrNotFound)
}

func TestMistakesNeverWidenASearch(t *testing.T) {
	ctx, c := t.Context(), openSmall(t, t.TempDir())
	page, err := c.Search(ctx, origin, 5, Where(Not(Equal("unknown", 1))), BestPer("unknown"))
	require.NoError(t, err, "a new collection has nothing to show")
	require.Empty(t, page.Hits)

	require.NoError(t, c.Put(ctx, at("k", 1, Attributes{"n": Int(1)})))
	good, now := Equal("n", 1), time.Now()
	for i, bad := range []Filter{
		{}, And(), Or(), In[string]("video"), Equal("vidoe", "v"), Exists(""), Equal("n", "1"), Equal("video", 1),
		Equal("tags", 1), Above("at", 0), Below("n", now), AtLeast("video", 0), Between("n", 2, 1), Between("at", now, now.Add(-1)),
	} {
		for _, filter := range []Filter{bad, Not(bad), Or(good, bad), And(Not(good), bad)} {
			page, err := c.Search(ctx, origin, 5, Where(filter))
			assert.ErrorIs(t, err, marginal.ErrSetting, i)
			assert.Empty(t, page.Hits)
			_, err = c.Count(ctx, filter)
			assert.ErrorIs(t, err, marginal.ErrSetting, i)
		}
	}
	for i, bad := range [][]Option{
		{Where()}, {Where(good), Where()}, {BestPer("tags")}, {BestPer("vidoe")}, {BestPer("")}, {PerGroup(0, "n")},
		{BestPer("n"), BestPer("at")}, {Recall(0)}, {Recall(0.5), Recall(0.5)}, {Within(math.NaN())}, {Within(1), Within(2)},
	} {
		_, err := c.Search(ctx, origin, 5, bad...)
		assert.ErrorIs(t, err, marginal.ErrSetting, i)
		for _, err = range c.Items(ctx, bad...) {
		}
		assert.ErrorIs(t, err, marginal.ErrSetting, i)
	}
	deep := good
	for range maxDepth {
		deep = Not(deep)
	}
	_, err = c.Search(ctx, origin, 5, Where(deep))
	assert.ErrorIs(t, err, marginal.ErrTooLarge)
	_, err = c.Search(ctx, origin[1:], 5)
	assert.ErrorIs(t, err, marginal.ErrShape)
	_, err = c.Search(ctx, origin, -1)
	assert.ErrorIs(t, err, marginal.ErrSetting)
}

func TestSettingsAreCheckedAndKept(t *testing.T) {
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "items")
	for _, bad := range []Settings{{Metric: knn.Cosine}, {Dim: -1}, {Dim: 2, Metric: 9}, {Dim: 2, Rows: 9}, {Dim: 2, Recall: 2}} {
		_, err := Open(ctx, dir, bad)
		assert.ErrorIs(t, err, marginal.ErrSetting, bad)
	}
	_, err := Open(ctx, dir, Settings{})
	assert.ErrorIs(t, err, fs.ErrNotExist)
	require.NoDirExists(t, dir)

	c := openSmall(t, dir)
	require.NoError(t, c.Put(ctx, at("k", 1, nil)))
	require.NoError(t, c.Compact(ctx))
	require.NoError(t, c.Backup(ctx, dir+"-copy"))
	assert.ErrorIs(t, c.Backup(ctx, dir+"-copy"), fs.ErrExist)
	require.NoError(t, c.Close())
	for _, other := range []Settings{{Dim: testDim + 1}, {Dim: testDim, Metric: knn.Cosine}, {Dim: testDim, Rows: knn.Int8}} {
		_, err := Open(ctx, dir, other)
		assert.ErrorIs(t, err, marginal.ErrSetting, other)
	}
	_, err = Open(ctx, dir, Settings{Attributes: map[string]Kind{"n": KindTime}})
	assert.ErrorIs(t, err, marginal.ErrValue)

	paths, err := filepath.Glob(dir + "*/*")
	require.NoError(t, err)
	for _, path := range append(paths, dir, dir+"-copy") {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.True(t, runtime.GOOS == "windows" || info.Mode().Perm()&0o077 == 0, path)
	}
}

func TestClosedAndZeroCollectionsFail(t *testing.T) {
	ctx, closed := t.Context(), openSmall(t, t.TempDir())
	require.NoError(t, closed.Close())
	for _, c := range []*Collection{closed, {}} {
		_, searching := c.Search(ctx, origin, 1)
		_, getting := c.Get(ctx, "k")
		for _, err := range []error{searching, getting, c.Put(ctx, at("k", 1, nil)), c.Compact(ctx), c.Backup(ctx, t.TempDir()), c.Close()} {
			assert.ErrorIs(t, err, ErrClosed)
		}
		assert.Zero(t, c.Len())
	}
}

// The answers are those of an exact index of the same precision, from the log and from the files.
func TestMetricsAndPrecisions(t *testing.T) {
	ctx, r := t.Context(), rand.New(rand.NewPCG(5, 6))
	rows, queries := marginal.Dense{Data: randomVector(r, 200*20), Dim: 20}, marginal.Dense{Data: randomVector(r, 3*20), Dim: 20}
	items := make([]Item, rows.Len())
	for i := range items {
		items[i] = Item{Key: strconv.Itoa(i), Vector: rows.Row(i)}
	}
	for i, metric := range []knn.Metric{knn.Euclidean, knn.Cosine, knn.InnerProduct, knn.L1} {
		settings, dir := Settings{Dim: 20, Metric: metric, Rows: []knn.Precision{knn.Float16, knn.Int8, knn.Float32}[i%3], Recall: 1}, t.TempDir()
		exact, err := knn.Exact{Metric: metric, Rows: settings.Rows}.Build(ctx, rows, nil)
		require.NoError(t, err)
		want, err := exact.SearchBatch(ctx, queries, 7)
		require.NoError(t, err)
		for round := range 3 {
			c, err := Open(ctx, dir, settings)
			require.NoError(t, err)
			if round == 0 {
				require.NoError(t, c.Put(ctx, items...))
			}
			pages, err := c.SearchBatch(ctx, queries, 7, Whole())
			require.NoError(t, err)
			for q, page := range pages {
				require.Len(t, page.Hits, 7)
				for j, hit := range page.Hits {
					stored, err := exact.Rows(ctx, want[q][j].ID)
					require.NoError(t, err)
					require.Equal(t, Item{Key: fmt.Sprint(want[q][j].ID), Vector: stored.(marginal.Dense).Data}, hit.item())
					require.Equal(t, want[q][j].Distance, hit.Distance)
				}
			}
			near, err := c.Search(ctx, queries.Row(0), math.MaxInt, Within(want[0][3].Distance))
			require.NoError(t, err)
			require.Equal(t, keysOf(pages[0].Hits[:4]), keysOf(near.Hits))
			if round == 1 {
				require.NoError(t, c.Compact(ctx))
			}
			require.NoError(t, c.Close())
		}
	}
}

func TestFiltersKeepTheRecall(t *testing.T) {
	if testing.Short() {
		t.Skip("builds an approximate index")
	}
	const n, dim, queries = 20_000, 24, 40
	ctx, r, o := t.Context(), rand.New(rand.NewPCG(6, 7)), oracle{}
	c, err := Open(ctx, t.TempDir(), Settings{Dim: dim, Recall: 0.9})
	require.NoError(t, err)
	defer c.Close()
	var batch Batch
	for i := range n {
		batch.Put = append(batch.Put, Item{Key: strconv.Itoa(i), Vector: randomVector(r, dim), Attributes: Attributes{"n": Int(r.IntN(n))}})
	}
	o.write(batch)
	require.NoError(t, c.Put(ctx, batch.Put...))
	require.NoError(t, c.Compact(ctx))
	for _, limit := range []int64{n / 2, n / 10, n / 200} {
		passing, found := maps.Clone(o), 0
		maps.DeleteFunc(passing, func(_ string, item Item) bool { return item.Attributes["n"].Int() >= limit })
		for range queries {
			query := randomVector(r, dim)
			page, err := c.Search(ctx, query, 10, Where(Below("n", limit)))
			require.NoError(t, err)
			require.Len(t, page.Hits, 10)
			want := passing.nearest(query, func(Item) bool { return true }, 0, "")[:10]
			for _, hit := range page.Hits {
				require.Less(t, hit.Attributes()["n"].Int(), limit)
				if slices.ContainsFunc(want, func(w neighbour) bool { return w.Key == hit.Key }) {
					found++
				}
			}
		}
		assert.GreaterOrEqual(t, float64(found)/(10*queries), 0.89, limit)
	}
}

func TestPagingSurvivesWritesAndReopening(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	c := openSmall(t, dir)
	frame := func(key string, x float32) Item { return at(key, x, Attributes{"video": String(key[:1])}) }
	require.NoError(t, c.Put(ctx, frame("a1", 1), frame("b1", 2), frame("a2", 3), frame("b2", 4), frame("c1", 5), frame("d1", 6), frame("e1", 7)))
	plain, err := c.Search(ctx, origin, 2)
	require.NoError(t, err)
	grouped, err := c.Search(ctx, origin, 2, BestPer("video"))
	require.NoError(t, err)

	_, err = c.Write(ctx, Batch{Delete: []string{"b1"}, Put: []Item{at("a1", 2.5, Attributes{"video": String("c")})}})
	require.NoError(t, err)
	require.NoError(t, c.Compact(ctx))
	require.NoError(t, c.Close())
	c = openSmall(t, dir)
	next, err := c.Search(ctx, origin, 2, After(plain.Next()))
	require.NoError(t, err)
	assert.Equal(t, []string{"a2", "b2"}, keysOf(next.Hits))
	next, err = c.Search(ctx, origin, 2, After(grouped.Next()), BestPer("video"))
	require.NoError(t, err)
	assert.Equal(t, []string{"c1", "d1"}, keysOf(next.Hits))

	for _, token := range []string{grouped.Next(), "?", "AAAA", plain.Next()[1:], "B" + plain.Next()[1:]} {
		_, err = c.Search(ctx, origin, 2, After(token))
		assert.ErrorIs(t, err, marginal.ErrValue, token)
	}
	_, err = openSmall(t, t.TempDir()).Search(ctx, origin, 2, After(plain.Next()))
	assert.ErrorIs(t, err, marginal.ErrValue)
	_, err = c.Search(ctx, origin, 2, After(strings.Repeat("A", 24*MaxPagedHits)))
	assert.ErrorIs(t, err, marginal.ErrTooLarge)
}

func TestLoopSeesItsSnapshotWhileItWrites(t *testing.T) {
	ctx, c := t.Context(), openSmall(t, t.TempDir())
	want, got := oracleAfter(20), oracle{}
	require.NoError(t, c.Put(ctx, slices.Collect(maps.Values(want))...))
	require.NoError(t, c.engine.Compact(ctx))
	for item, err := range c.Items(ctx, Whole()) {
		require.NoError(t, err)
		if got[item.Key] = item; len(got) == 1 {
			_, err := c.Delete(ctx, slices.Collect(maps.Keys(want))...)
			require.NoError(t, err)
			require.NoError(t, c.engine.Compact(ctx))
			settle(t, c)
		}
	}
	assert.Equal(t, want, got)
}

// settle does all that the background would.
func settle(t *testing.T, c *Collection) {
	for worked, err := true, error(nil); worked; {
		worked, err = c.maintain(t.Context(), true)
		require.NoError(t, err)
	}
}

func TestSpaceIsReusedAndCompactLeavesNoTrace(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	c := openSmall(t, dir)
	const items, payload = 40, 50_000
	marked := func(i int) Item {
		item := at("secret key "+strconv.Itoa(i), 1234.5678, Attributes{"video": String("secret video")})
		item.Payload = bytes.Repeat([]byte("secret...."), payload/10)
		return item
	}
	for i := range 8 * items {
		require.NoError(t, c.Put(ctx, marked(i%items)))
		if i%10 == 0 {
			settle(t, c)
		}
	}
	assert.Less(t, len(readFiles(t, dir)["items.db"]), 3*items*payload)

	require.NoError(t, c.Put(ctx, slices.Collect(maps.Values(oracleAfter(3)))...))
	require.NoError(t, c.Compact(ctx))
	require.NoError(t, c.Put(ctx, marked(items))) // only the log has this one
	for i := range items + 1 {
		_, err := c.Delete(ctx, marked(i).Key)
		require.NoError(t, err)
	}
	require.NoError(t, c.Compact(ctx))
	for name, data := range readFiles(t, dir) {
		assert.False(t, bytes.Contains(data, []byte("secret")), name)
		assert.False(t, bytes.Contains(data, binary.LittleEndian.AppendUint32(nil, math.Float32bits(1234.5678))), name)
		assert.Less(t, len(data), 200_000, name)
	}
	requireHistory(t, c, 3, 3)
}

func TestCompactErasesVectorsWhileOthersWrite(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	c, err := Open(ctx, dir, Settings{Dim: 2})
	require.NoError(t, err)
	defer c.Close()
	writing, stop := context.WithCancel(ctx)
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	for _, key := range []string{"a", "b"} {
		writers.Go(func() {
			for i := 0; c.Put(writing, Item{Key: fmt.Sprint(key, i%50), Vector: []float32{1, 2}}) == nil; i++ {
			}
		})
	}
	secret := []float32{1234.5678, 8765.4321}
	stored, err := binary.Append(nil, binary.LittleEndian, secret)
	require.NoError(t, err)
	for range 30 {
		require.NoError(t, c.Put(ctx, Item{Key: "secret", Vector: secret}))
		_, err := c.Delete(ctx, "secret")
		require.NoError(t, cmp.Or(err, c.Compact(ctx)))
		data, err := os.ReadFile(filepath.Join(dir, "items.db"))
		require.NoError(t, err)
		require.False(t, bytes.Contains(data, stored))
	}
}

func TestAVectorThatFloat16CannotHoldIsNamedByItsKey(t *testing.T) {
	c, err := Open(t.Context(), t.TempDir(), Settings{Dim: 1, Rows: knn.Float16})
	require.NoError(t, err)
	defer c.Close()
	err = c.Put(t.Context(), Item{Key: "small", Vector: []float32{1}}, Item{Key: "huge", Vector: []float32{1e9}})
	require.ErrorIs(t, err, marginal.ErrValue)
	require.ErrorContains(t, err, `"huge"`)
	require.Zero(t, c.Len())
}

func TestShortLivedProcessesDoNotGrowTheLog(t *testing.T) {
	dir, tuning := t.TempDir(), smallTuning
	tuning.rest = time.Hour
	item := Item{Key: "k", Vector: make([]float32, 500)}
	for range 30 {
		c, err := open(t.Context(), dir, Settings{Dim: 500}, tuning)
		require.NoError(t, err)
		require.NoError(t, c.Put(t.Context(), item))
		c.background.cancel()
		c.background.goroutines.Wait()
		logged := 0
		require.NoError(t, c.store.View(func(tx *store.Tx) error {
			return tx.Scan(store.Vectors, 0, func(int64, []byte) error {
				logged++
				return nil
			})
		}))
		require.Less(t, logged, 4)
		require.NoError(t, c.Close())
	}
}

func TestWaitingWritesShareACommit(t *testing.T) {
	var commits atomic.Int64
	tuning := defaultTuning
	tuning.rest = time.Hour
	tuning.disk = func(op store.Op, _ string, do func() error) error {
		if op == store.OpCommit {
			commits.Add(1)
		}
		return do()
	}
	ctx := t.Context()
	c, err := open(ctx, t.TempDir(), testSettings, tuning)
	require.NoError(t, err)
	defer c.Close()

	together := func(writes ...func()) {
		var writers sync.WaitGroup
		require.NoError(t, c.writing.acquire(ctx))
		for _, write := range writes {
			writers.Go(write)
		}
		require.Eventually(t, func() bool {
			c.queue.mu.Lock()
			defer c.queue.mu.Unlock()
			return len(c.queue.waiting) == len(writes)
		}, time.Minute, time.Millisecond)
		impatient, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, c.Put(impatient, at("late", 1, nil)), context.DeadlineExceeded)
		commits.Store(0)
		c.writing.release()
		writers.Wait()
	}
	var deleted, refused atomic.Int64
	put := func(key string, v Value) func() {
		return func() {
			if c.Put(ctx, at(key, 1, Attributes{"new": v})) != nil {
				refused.Add(1)
			}
		}
	}
	remove := func() {
		n, err := c.Delete(ctx, "old")
		assert.NoError(t, err)
		deleted.Add(int64(n))
	}
	require.NoError(t, c.Put(ctx, at("old", 1, nil)))
	together(put("a", Int(1)), put("b", Int(2)), put("a", Int(3)), remove, remove)
	assert.Equal(t, []int64{1, 1, 0, 2}, []int64{commits.Load(), deleted.Load(), refused.Load(), int64(c.Len())})
	together(put("c", Int(1)), put("d", String("of another kind")), put("e", Int(3)))
	assert.Equal(t, []int64{1, 4}, []int64{refused.Load(), int64(c.Len())})
}

// Each writer replaces all its items at once, so every read and backup must show one version of them.
func TestReadsAndBackupsSeeWholeWrites(t *testing.T) {
	const writers, each = 3, 7
	ctx, c := t.Context(), openSmall(t, t.TempDir())
	var returned [writers]atomic.Int64
	write := func(w int) error {
		version, items := returned[w].Load()+1, []Item(nil)
		for i := range each {
			items = append(items, at(fmt.Sprint(w, i), float32(version), Attributes{"video": String(fmt.Sprint(w)), "n": Int(version)}))
		}
		err := c.Put(ctx, items...)
		if err == nil {
			returned[w].Store(version)
		}
		return err
	}
	check := func(c *Collection, w int, least int64) {
		page, err := c.Search(ctx, origin, 100, Where(Equal("video", fmt.Sprint(w))), Whole())
		require.NoError(t, err)
		require.Len(t, page.Hits, each)
		version := page.Hits[0].Attributes()["n"].Int()
		require.GreaterOrEqual(t, version, least)
		for _, hit := range page.Hits {
			require.Equal(t, []int64{version, version}, []int64{hit.Attributes()["n"].Int(), int64(hit.Vector[0])})
		}
	}
	var running sync.WaitGroup
	repeat := func(do func() error) {
		running.Go(func() {
			err := do()
			for ; err == nil; err = do() {
				time.Sleep(time.Millisecond)
			}
			assert.ErrorIs(t, err, ErrClosed)
		})
	}
	defer running.Wait()
	defer c.Close()
	for w := range writers {
		require.NoError(t, write(w))
		repeat(func() error { return write(w) })
	}
	repeat(func() error { return c.Compact(ctx) })
	for round := range testkit.Pick(5, 100) {
		for i := range 100 {
			check(c, i%writers, returned[i%writers].Load())
		}
		dir, least := filepath.Join(t.TempDir(), "backup"), returned[round%writers].Load()
		require.NoError(t, c.Backup(ctx, dir))
		backup := openSmall(t, dir)
		check(backup, round%writers, least)
		require.NoError(t, backup.Close())
	}
}

func TestIDsPass32Bits(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	c := openSmall(t, dir)
	for step := range 24 {
		_, err := c.Write(ctx, batchAt(step))
		require.NoError(t, err)
		if step%6 != 0 {
			continue
		}
		// The collection skips ahead, as if all the items between had been deleted.
		require.NoError(t, c.maintaining.acquire(ctx))
		next := *c.view
		next.nextID += 3 << 30
		c.mu.Lock()
		c.view = &next
		c.mu.Unlock()
		require.NoError(t, c.checkpoint())
		c.maintaining.release()
	}
	require.NoError(t, c.Compact(ctx))
	require.NoError(t, c.Close())
	requireHistory(t, openSmall(t, dir), 24, 24)
}

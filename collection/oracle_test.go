//go:build unix || windows

package collection

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/marginal/marginal/internal/testkit"
	"github.com/stretchr/testify/require"
)

const testDim = 6

var (
	testSettings = Settings{Dim: testDim, Attributes: map[string]Kind{"video": KindString, "tags": KindStrings, "n": KindInt, "at": KindTime}}
	// smallTuning gives a few dozen items several blocks, merges and checkpoints.
	smallTuning = tuning{blockRows: 32, checkpoint: 3000, rest: 2 * time.Millisecond}
)

func openSmall(t testing.TB, dir string) *Collection {
	t.Helper()
	c, err := open(context.Background(), dir, testSettings, smallTuning)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() }) // the test may have closed it
	return c
}

func randomVector(r *rand.Rand, dim int) []float32 {
	v := make([]float32, dim)
	for i := range v {
		v[i] = float32(r.Uint32()>>8)/(1<<23) - 1
	}
	return v
}

func randomKey(r *rand.Rand) string { return "key " + strconv.Itoa(r.IntN(150)) }
func randomWord(r *rand.Rand) string {
	return []string{"", "a", "b", "ab", "\xff\x00", "é"}[r.IntN(6)]
}

func randomInt(r *rand.Rand) int64 {
	return []int64{math.MinInt64, math.MaxInt64, r.Int64N(5) - 2, r.Int64N(100), int64(r.Uint64())}[r.IntN(5)]
}

func randomTime(r *rand.Rand) time.Time {
	return time.Date([]int{-500, 1, 1969, 2026, 9999}[r.IntN(5)], 1, 1, 0, 0, r.IntN(3), []int{0, 1, 999_999_999}[r.IntN(3)], time.UTC)
}

func randomItem(r *rand.Rand) Item {
	item := Item{Key: randomKey(r), Vector: randomVector(r, testDim), Attributes: Attributes{
		"video": String(randomWord(r)), "n": Int(randomInt(r)), "at": Time(randomTime(r)),
		"tags": Strings([]string{randomWord(r), randomWord(r), randomWord(r)}[:r.IntN(4)]...),
	}}
	for _, name := range []string{"video", "n", "at", "tags"} {
		if r.IntN(4) == 0 {
			delete(item.Attributes, name)
		}
	}
	if len(item.Attributes) == 0 {
		item.Attributes = nil
	}
	size := r.IntN(2) * r.IntN(40)
	if r.IntN(100) == 0 {
		size = 40_000 // of two pieces
	}
	for range size {
		item.Payload = append(item.Payload, byte(r.Uint32()))
	}
	return item
}

// batchAt returns write number step of an endless history. Its last item tells the step.
// The golden directory holds the start of it, so it must not change.
func batchAt(step int) (batch Batch) {
	r := rand.New(rand.NewPCG(7, uint64(step)))
	for range r.IntN(3) * r.IntN(8) {
		batch.Delete = append(batch.Delete, randomKey(r))
	}
	for range r.IntN(3) * r.IntN(12) {
		batch.Put = append(batch.Put, randomItem(r))
	}
	batch.Put = append(batch.Put, Item{Key: "step", Vector: randomVector(r, testDim), Attributes: Attributes{"n": Int(step)}})
	return batch
}

// An oracle is a collection as a plain map.
type oracle map[string]Item

func (o oracle) write(batch Batch) (deleted int) {
	for _, key := range batch.Delete {
		if _, ok := o[key]; ok {
			deleted++
		}
		delete(o, key)
	}
	for _, item := range batch.Put {
		o[item.Key] = item
	}
	return deleted
}

// oracleAfter returns the items after the first steps of the history.
func oracleAfter(steps int) oracle {
	o := oracle{}
	for step := range steps {
		o.write(batchAt(step))
	}
	return o
}

// stepsOf returns how much of the history a collection says that it has.
func stepsOf(c *Collection) (int, error) {
	items, err := c.GetBatch(context.Background(), "step")
	if len(items) == 0 {
		return 0, err
	}
	return int(items[0].Attributes["n"].Int()) + 1, nil
}

type test func(Item) bool

// randomFilter returns a filter, and the same as a plain function.
func randomFilter(r *rand.Rand, depth int) (Filter, test) {
	switch choice := r.IntN(5 + min(depth, 1)*4); choice {
	case 0:
		words := []string{randomWord(r), randomWord(r)}[r.IntN(2):]
		return In("video", words...), func(item Item) bool {
			v, ok := item.Attributes["video"]
			return ok && slices.Contains(words, v.String())
		}
	case 1:
		word := randomWord(r)
		return Equal("tags", word), func(item Item) bool { return slices.Contains(item.Attributes["tags"].Strings(), word) }
	case 2:
		name := []string{"video", "tags", "n", "at"}[r.IntN(4)]
		return Exists(name), func(item Item) bool {
			v, ok := item.Attributes[name]
			return ok && (name != "tags" || len(v.Strings()) > 0)
		}
	case 3:
		return randomComparison(r, "n", randomInt(r), randomInt(r), Value.Int, cmp.Compare)
	case 4:
		return randomComparison(r, "at", randomTime(r), randomTime(r), Value.Time, time.Time.Compare)
	case 5:
		f, passes := randomFilter(r, depth-1)
		return Not(f), func(item Item) bool { return !passes(item) }
	default:
		f, first := randomFilter(r, depth-1)
		g, second := randomFilter(r, depth-1)
		if choice == 6 {
			return And(f, g), func(item Item) bool { return first(item) && second(item) }
		}
		return Or(f, g), func(item Item) bool { return first(item) || second(item) }
	}
}

func randomComparison[T Ordered](r *rand.Rand, name string, lo, hi T, get func(Value) T, compare func(a, b T) int) (Filter, test) {
	if compare(lo, hi) > 0 {
		lo, hi = hi, lo
	}
	choice := r.IntN(6)
	filters := []Filter{Equal(name, lo), AtLeast(name, lo), Above(name, lo), AtMost(name, lo), Below(name, lo), Between(name, lo, hi)}
	return filters[choice], func(item Item) bool {
		v, ok := item.Attributes[name]
		order := compare(get(v), lo)
		return ok && []bool{order == 0, order >= 0, order > 0, order <= 0, order < 0, order >= 0 && compare(get(v), hi) <= 0}[choice]
	}
}

type neighbour struct {
	Item
	Distance float64
}

// nearest returns all the items that pass a test, by Euclidean distance, and at most perGroup of a group if that is not 0.
func (o oracle) nearest(query []float32, passes test, perGroup int, groupBy string) (hits []neighbour) {
	for _, item := range o {
		sum := 0.0
		for j, v := range item.Vector {
			sum += (float64(v) - float64(query[j])) * (float64(v) - float64(query[j]))
		}
		if passes(item) {
			hits = append(hits, neighbour{item, math.Sqrt(sum)})
		}
	}
	slices.SortFunc(hits, func(a, b neighbour) int { return cmp.Compare(a.Distance, b.Distance) })
	seen := map[string]int{}
	return slices.DeleteFunc(hits, func(hit neighbour) bool {
		group, ok := hit.Attributes[groupBy]
		if ok {
			seen[group.String()]++
		}
		return ok && perGroup > 0 && seen[group.String()] > perGroup
	})
}

func keysOf(hits []Hit) (keys []string) {
	for _, hit := range hits {
		keys = append(keys, hit.Key)
	}
	return keys
}

// compare reads a collection in every way. A wrong answer fails the test, and an error is returned.
func (o oracle) compare(t testing.TB, c *Collection, r *rand.Rand) error {
	t.Helper()
	ctx := context.Background()
	require.Equal(t, len(o), c.Len())
	listed := oracle{}
	for item, err := range c.Items(ctx, Whole()) {
		if err != nil {
			return err
		}
		listed[item.Key] = item
	}
	require.True(t, reflect.DeepEqual(o, listed), "the items differ")

	keys := append(slices.Collect(maps.Keys(o)), randomKey(r), randomKey(r), "never put")
	got, err := c.GetBatch(ctx, keys...)
	if err != nil {
		return err
	}
	want := []Item{}
	for _, key := range keys {
		if item, ok := o[key]; ok {
			want = append(want, item)
		}
	}
	require.True(t, reflect.DeepEqual(want, got), "the items by key differ")

	for range 6 {
		if err := o.compareSearch(t, c, r); err != nil {
			return err
		}
	}
	return nil
}

// compareSearch reads three pages of a random search.
func (o oracle) compareSearch(t testing.TB, c *Collection, r *rand.Rand) error {
	t.Helper()
	ctx, query, k := context.Background(), randomVector(r, testDim), 1+r.IntN(9)
	filter, passes := randomFilter(r, 3)
	count, err := c.Count(ctx, filter)
	if err != nil {
		return err
	}
	require.Len(t, o.nearest(query, passes, 0, ""), count)

	perGroup, groupBy, grouping := r.IntN(3), []string{"video", "n", "at"}[r.IntN(3)], Option{}
	if perGroup > 0 {
		grouping = PerGroup(perGroup, groupBy)
	}
	want, token := o.nearest(query, passes, perGroup, groupBy), ""
	for range 3 {
		page, err := c.Search(ctx, query, k, Where(filter), grouping, After(token), Recall(1))
		if err != nil {
			return err
		}
		require.Len(t, page.Hits, min(k, len(want)))
		for i, hit := range page.Hits {
			require.Equal(t, want[i].Key, hit.Key)
			require.InDelta(t, want[i].Distance, hit.Distance, 1e-6)
			require.Equal(t, want[i].Attributes, hit.Attributes())
		}
		if token = page.Next(); token == "" {
			require.Less(t, len(want), k)
			break
		}
		want = want[k:]
	}
	return nil
}

// requireHistory checks that c holds the first steps of the history, for a number from least to most, and returns that.
func requireHistory(t testing.TB, c *Collection, least, most int) int {
	t.Helper()
	steps, err := stepsOf(c)
	require.NoError(t, err)
	require.True(t, least <= steps && steps <= most, "it has %d writes, want from %d to %d", steps, least, most)
	require.NoError(t, oracleAfter(steps).compare(t, c, rand.New(rand.NewPCG(1, uint64(steps)))))
	return steps
}

func TestSeededRunAgainstMap(t *testing.T) {
	ctx, dir, o, r := t.Context(), t.TempDir(), oracle{}, rand.New(rand.NewPCG(2, 3))
	c := openSmall(t, dir)
	for step := range testkit.Pick(150, 3000) {
		batch := batchAt(step)
		if r.IntN(60) == 0 {
			batch = Batch{Delete: slices.Collect(maps.Keys(o))}
		}
		deleted, err := c.Write(ctx, batch)
		require.NoError(t, err)
		require.Equal(t, o.write(batch), deleted)
		switch r.IntN(30) {
		case 0, 1, 2:
			require.NoError(t, c.Close())
			c = openSmall(t, dir)
		case 3, 4:
			require.NoError(t, c.engine.Compact(ctx))
		case 5:
			require.NoError(t, c.Compact(ctx))
		case 6:
			dir = t.TempDir() + "/backup"
			require.NoError(t, c.Backup(ctx, dir))
			require.NoError(t, c.Close())
			c = openSmall(t, dir)
		}
		require.NoError(t, o.compare(t, c, r))
	}
}

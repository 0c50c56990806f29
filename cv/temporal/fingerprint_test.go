package temporal

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/cv"
)

// laden is a trainer with any further setting.
type laden struct {
	hooked
	Extra any
}

type knot struct {
	next  map[string]*knot
	value *float64
	apply func(string) string
	calls atomic.Int64
}

// tangle returns new maps and pointers with cycles, around a value.
func tangle(value float64) *knot {
	root := &knot{next: map[string]*knot{}, value: &value, apply: func(s string) string { return s }}
	for _, name := range strings.Split("abcdefghijkl", "") {
		root.next[name] = &knot{next: root.next, apply: strings.ToUpper}
	}
	root.next["root"] = root
	return root
}

func TestHashesFollowContents(t *testing.T) {
	type padded struct {
		a int8
		b int64
	}
	chains := func(lengths ...int) crf.Graphs { return must(crf.Chains(blobs().X, lengths)) }
	values := func() []any {
		return []any{
			nil, 1, int64(1), 1.0, "1", []int{1}, []int{1, 0}, []int64{1}, []int(nil), []int{}, [1]int{1}, true, 1i,
			[]string{"a", "b"}, []string{"ab", ""}, [][]int{{1}, {2}}, [][]int{{1, 2}, {}}, []padded{{1, 2}}, []padded{{1, 3}},
			map[int]int{1: 2, 3: 4}, map[int]int{1: 4, 3: 2}, map[float64]int{math.NaN(): 1}, new(1), new(2),
			strings.ToUpper, strings.ToLower, tangle(1), tangle(math.Nextafter(1, 2)), chains(40, 50), chains(50, 40),
			func() int { return 1 },
			func() int { return 2 },
		}
	}
	seen := map[string]bool{}
	for i, v := range values() {
		sum, twin := must(hashOf(t.Context(), v)), values()[i]
		if k, ok := twin.(*knot); ok {
			k.calls.Add(1)
		}
		assert.Equal(t, sum, must(hashOf(t.Context(), twin)), i)
		assert.False(t, seen[sum], i)
		seen[sum] = true
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := hashOf(cancelled, blobs())
	require.ErrorIs(t, err, context.Canceled)
}

func TestALiteralIsKnownByItsFirstLineInEveryBuild(t *testing.T) {
	_, _, line, _ := runtime.Caller(0)
	leaf := func(x int) int { // optimized, it has no instruction for this line
		return 7 * x
	}
	assert.Equal(t, fmt.Sprint("fingerprint_test.go:", line+1), nameOfFunc(reflect.ValueOf(leaf)))
}

func scoreOfRow(i int) cv.Measure {
	return cv.Measure{Name: "row", Score: func(_ marginal.Target, p *marginal.Prediction, _ []float64) (float64, error) { return p.Row(i)[0], nil }}
}

func TestTheWorkerNamesWhatDiffers(t *testing.T) {
	capturing := func(v float64) []cv.Candidate {
		return cv.Grid2([]float64{v}, []*float64{new(1.0)}, func(v float64, _ *float64) marginal.Trainer {
			return laden{Extra: func() float64 { return v }}
		})
	}
	search := func() cv.Search {
		return cv.Search{Candidates: append(capturing(1), cv.List(hooked{})...), Measure: scoreOfRow(1)}
	}
	ctx := t.Context()
	caller := subject{Name: "search", DataPrint: must(printOfData(ctx, blobs()))}
	caller.SearchPrint = must(printOfSearch(ctx, search(), must(search().Plan(ctx, blobs())), blobs()))
	for _, test := range []struct {
		part   string
		change func(*cv.Search, *marginal.Dataset)
	}{
		{"", func(s *cv.Search, _ *marginal.Dataset) { s.SkipRefit, s.Split = true, cv.KFold{K: 5} }},
		{"candidates", func(s *cv.Search, _ *marginal.Dataset) { s.Candidates[1].Trainer = hooked{Mix: 1e-9} }},
		{"candidates", func(s *cv.Search, _ *marginal.Dataset) { copy(s.Candidates, capturing(2)) }},
		{"candidates", func(s *cv.Search, _ *marginal.Dataset) { slices.Reverse(s.Candidates) }},
		{"folds", func(s *cv.Search, _ *marginal.Dataset) { s.Split = cv.KFold{Seed: 1} }},
		{"measure", func(s *cv.Search, _ *marginal.Dataset) { s.Measure = scoreOfRow(2) }},
		{"measure", func(s *cv.Search, _ *marginal.Dataset) { s.Measure = scoreOfRow(1000) }},
		{"measure", func(s *cv.Search, _ *marginal.Dataset) { s.Measure.LowerIsBetter = true }},
		{"measure", func(s *cv.Search, _ *marginal.Dataset) { s.Pooled = true }},
		{"features", func(_ *cv.Search, d *marginal.Dataset) { d.X.(marginal.Dense).Row(89)[5]++ }},
		{"features", func(_ *cv.Search, d *marginal.Dataset) { *d = marginal.Dataset{} }},
		{"targets", func(_ *cv.Search, d *marginal.Dataset) { d.Y.(marginal.Classes).Index[89] = 0 }},
		{"weights", func(_ *cv.Search, d *marginal.Dataset) { d.Weights = slices.Repeat([]float64{2}, 90) }},
		{"groups", func(_ *cv.Search, d *marginal.Dataset) { d.Groups = make([]int64, 90) }},
	} {
		s, data := search(), blobs()
		test.change(&s, &data)
		c := planCache{searches: map[string]cv.Search{"search": s}, load: func(context.Context, string) (marginal.Dataset, error) { return data, nil }}
		for range 2 {
			if _, err := c.get(ctx, caller); test.part == "" {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, ErrMismatch)
				require.ErrorContains(t, err, test.part)
			}
		}
	}
}

func TestTheTwoLatestDatasetsAreKept(t *testing.T) {
	ctx, search, loaded := t.Context(), hookedSearch(1, nil), ""
	var data marginal.Dataset
	c := planCache{searches: map[string]cv.Search{"": search}, load: func(_ context.Context, reference string) (marginal.Dataset, error) {
		loaded += reference
		return data, nil
	}}
	get := func(references string) {
		s := subject{DataPrint: must(printOfData(ctx, data)), SearchPrint: must(printOfSearch(ctx, search, must(search.Plan(ctx, data)), data))}
		for _, s.Data = range strings.Split(references, "") {
			must(c.get(ctx, s))
		}
	}
	data = blobs()
	get("aabacab")
	assert.Equal(t, "abcb", loaded)
	data = blobs()
	data.X.(marginal.Dense).Data[0]++
	get("bb")
	assert.Equal(t, "abcbb", loaded, "the data under a reference have changed")
}

func BenchmarkPrintOfData(b *testing.B) {
	x := marginal.Dense{Data: make([]float32, 1<<24), Dim: 1 << 8}
	b.SetBytes(4 << 24)
	b.ReportAllocs()
	for b.Loop() {
		must(printOfData(b.Context(), marginal.Dataset{X: x}))
	}
}

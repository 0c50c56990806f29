//go:build unix

package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/knn"
)

const batchSize, queryCount, k = 1000, 500, 10

// data makes any of the items again, so that a run need not hold them. The queries follow the rows.
type data struct {
	rows, dim int
	fill      func(vector []float32, i int)
	held      marginal.Dense // the first vectors, if they have been made
}

// clustered returns rows around 1,000 centres.
func clustered(rows, dim int) data {
	const centres = 1000
	r, normal := rand.New(rand.NewPCG(1, 2)), make([]float32, 1<<16+centres*dim)
	for i := range normal {
		normal[i] = float32(r.NormFloat64())
	}
	return data{rows: rows, dim: dim, fill: func(vector []float32, i int) {
		// Two stretches of the table make new noise far faster than drawing it does.
		bits := rand.NewPCG(3, uint64(i)).Uint64()
		centre, a, b := normal[int(bits>>32%centres)*dim:], normal[uint16(bits):], normal[uint16(bits>>16):]
		for j := range vector {
			vector[j] = centre[j] + 0.6*a[j] + 0.4*b[j]
		}
	}}
}

// readData returns up to so many rows of a file, shuffled, and keeps others back as queries.
func readData(path string, rows int) (data, error) {
	f, err := os.Open(path)
	if err != nil {
		return data{}, err
	}
	defer f.Close()
	x, err := dataset.ReadNPY(f)
	if err == nil && x.Len() < 2*batchSize+queryCount {
		err = fmt.Errorf("%s has only %d rows", path, x.Len())
	}
	order := rand.New(rand.NewPCG(1, 2)).Perm(x.Len())
	fill := func(vector []float32, i int) { copy(vector, x.Row(order[i%len(order)])) }
	return data{rows: min(rows, x.Len()-queryCount), dim: x.Dim, fill: fill}, err
}

func (d data) vectors(from, to int) marginal.Dense {
	if to <= d.held.Len() {
		return d.held.Slice(from, to)
	}
	x := marginal.Dense{Data: make([]float32, (to-from)*d.dim), Dim: d.dim}
	for i := range x.Len() {
		d.fill(x.Row(i), from+i)
	}
	return x
}

func (d data) queries() marginal.Dense { return d.vectors(d.rows, d.rows+queryCount) }

// keyOf returns a key that looks like a hash, and ends with i.
func keyOf(i int) string { return fmt.Sprintf("%016x%016x", rand.NewPCG(4, uint64(i)).Uint64(), i) }

func numberOf(key string) int64 {
	i, _ := strconv.ParseInt(key[16:], 16, 64)
	return i
}

// The attributes do not depend on the vectors. Times are all distinct, and spread over a year in no order.
var newYear = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

const year = 365 * 24 * time.Hour

func tenantOf(i int) string {
	return "tenant " + strconv.Itoa(int(rand.NewPCG(5, uint64(i)).Uint64()%100))
}
func videoOf(i int) string { return "video " + strconv.Itoa(i/100) }
func timeOf(i int) time.Time {
	return newYear.Add(time.Duration(rand.NewPCG(6, uint64(i)).Uint64() % uint64(year))).Truncate(time.Microsecond)
}

// item returns item i, with the vector of another number if it is rewritten.
func (d data) item(i, vector int) collection.Item {
	return collection.Item{Key: keyOf(i), Vector: d.vectors(vector, vector+1).Data, Attributes: collection.Attributes{
		"tenant": collection.String(tenantOf(i)), "video": collection.String(videoOf(i)), "taken": collection.Time(timeOf(i)),
	}}
}

// A workload is a kind of query, in each system's terms.
type workload struct {
	name    string
	option  collection.Option
	sql     string
	chromem map[string]string // nil beside a condition in SQL if chromem-go cannot express it
	passes  func(i int) bool
}

func workloads() []workload {
	since := func(name string, share float64) workload {
		t := newYear.Add(time.Duration((1 - share) * float64(year))).Truncate(time.Second)
		return workload{name, collection.Where(collection.AtLeast("taken", t)), "WHERE taken >= '" + t.Format(time.RFC3339) + "'", nil,
			func(i int) bool { return !timeOf(i).Before(t) }}
	}
	const tenant = "tenant 7"
	return []workload{
		{name: "plain", passes: func(int) bool { return true }},
		since("range, 50%", 0.5),
		since("range, 10%", 0.1),
		{"equality, 1%", collection.Where(collection.Equal("tenant", tenant)), "WHERE tenant = '" + tenant + "'", map[string]string{"tenant": tenant},
			func(i int) bool { return tenantOf(i) == tenant }},
	}
}

// truth returns the exact answers of a workload.
func (w workload) truth(ctx context.Context, exact knn.Searcher, queries marginal.Dense) ([][]knn.Hit, error) {
	passes := make([]bool, exact.Len())
	for i := range passes {
		passes[i] = w.passes(i)
	}
	return exact.SearchBatch(ctx, queries, k, knn.Filter(func(id int64) bool { return passes[id] }), knn.Recall(1))
}

// A searcher returns the numbers of a query's hits.
type searcher func(query []float32) ([]int64, error)

func searcherOf(ctx context.Context, c *collection.Collection, options ...collection.Option) searcher {
	return func(query []float32) ([]int64, error) {
		page, err := c.Search(ctx, query, k, options...)
		found := make([]int64, len(page.Hits))
		for i, hit := range page.Hits {
			found[i] = numberOf(hit.Key)
		}
		return found, err
	}
}

// A score is the mean time of a query, and the recall.
type score struct {
	took   time.Duration
	recall float64
}

func (s score) String() string {
	return fmt.Sprintf("%.0f µs at recall %.3f", s.took.Seconds()*1e6, s.recall)
}

// score runs the queries one by one, two to five times, and keeps the fastest pass.
func (search searcher) score(queries marginal.Dense, truth [][]knn.Hit) (score, error) {
	best, began := score{took: math.MaxInt64}, time.Now()
	for pass := 0; pass < 2 || pass < 5 && time.Since(began) < time.Second; pass++ {
		right, wanted, start := 0, 0, time.Now()
		for q, hits := range truth {
			found, err := search(queries.Row(q))
			if err != nil {
				return best, err
			}
			for _, hit := range hits {
				if wanted++; slices.Contains(found, hit.ID) {
					right++
				}
			}
		}
		best = score{min(best.took, time.Since(start)/time.Duration(len(truth))), float64(right) / float64(wanted)}
	}
	return best, nil
}

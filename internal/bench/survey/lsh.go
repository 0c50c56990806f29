package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

// A hashedSetup is an approximate index and the kind of rows that it gets.
type hashedSetup struct {
	builder   knn.Builder
	isotropic bool
}

var hashedSetups = map[string]hashedSetup{
	"cells":           {builder: lsh.Cells{}},
	"cells-cosine":    {builder: lsh.Cells{Metric: knn.Cosine}},
	"cells-isotropic": {builder: lsh.Cells{}, isotropic: true},
	"hamming":         {builder: lsh.Hamming{}},
	"tables":          {builder: lsh.Tables{}},
}

// A hashedCase is rows, queries and their index.
type hashedCase struct {
	x, queries marginal.Dense
	index      *lsh.Index
	exact      *knn.Index
}

// hashedCases spares each search the time of a build, which is far longer.
var hashedCases = map[string]*hashedCase{}

func hashedRows(t *trial, isotropic bool) (x, queries marginal.Dense) {
	const dim, count = 96, 200
	n := t.count(100, 20_000)
	if isotropic {
		return marginal.Dense{Data: normals(t, n*dim, 1), Dim: dim}, marginal.Dense{Data: normals(t, count*dim, 1), Dim: dim}
	}
	from := newSource(t, dim, 10)
	x, _ = from.draw(n)
	queries, _ = from.draw(count)
	return x, queries
}

func newHashedCase(t *trial, name string) *hashedCase {
	key, setup := fmt.Sprint(name, t.size), hashedSetups[name]
	c := hashedCases[key]
	if c == nil {
		c = new(hashedCase)
		c.x, c.queries = hashedRows(t, setup.isotropic)
		c.index, _ = must(setup.builder.NewSearcher(t.ctx, c.x, nil)).(*lsh.Index)
		c.exact = must(knn.Exact{Metric: c.index.Metric()}.Build(t.ctx, c.x, nil))
		if name != "cells" { // the others' cases come one after another
			for other := range hashedCases {
				if other[:len(other)-1] != name {
					delete(hashedCases, other)
				}
			}
		}
		hashedCases[key] = c
	}
	t.shape = fmt.Sprintf("%dx%d", c.x.Len(), c.x.Dim)
	t.share("x", c.x)
	t.share("queries", c.queries)
	return c
}

func idsOf(lists [][]knn.Hit) [][]int64 {
	ids := make([][]int64, len(lists))
	for i, hits := range lists {
		ids[i] = []int64{}
		for _, hit := range hits {
			ids[i] = append(ids[i], hit.ID)
		}
	}
	return ids
}

// judgeRecall scores the hits that a case leaves in got, and gives the peer the true ones.
func judgeRecall(t *trial, got, truth [][]knn.Hit) {
	ids := idsOf(truth)
	shareValue(t, "truth", ids)
	t.quality = func() float64 {
		var found, due float64
		for i, hits := range got {
			due += float64(len(ids[i]))
			for _, hit := range hits {
				if slices.Contains(ids[i], hit.ID) {
					found++
				}
			}
		}
		return found / max(due, 1)
	}
}

// addHashedSearch adds a search for 10 hits among one row in every so many. The peer is tuned
// to the recall that we aim at or, in a case named "equal-recall", to the one that we reach.
func addHashedSearch(name, setup string, batch bool, every int64) {
	add("lsh/"+name+"/"+setup, func(t *trial) operation {
		c := newHashedCase(t, setup)
		var options []knn.Option
		if shareValue(t, "every", every); every > 1 {
			options = append(options, knn.Filter(func(id int64) bool { return id%every == 0 }))
		}
		got := make([][]knn.Hit, c.queries.Len())
		judgeRecall(t, got, must(c.exact.SearchBatch(t.ctx, c.queries, 10, options...)))
		search := func(ctx context.Context) (err error) {
			if batch {
				hits, err := c.index.SearchBatch(ctx, c.queries, 10, options...)
				copy(got, hits)
				return err
			}
			for i := 0; i < len(got) && err == nil; i++ {
				got[i], err = c.index.Search(ctx, c.queries.Row(i), 10, options...)
			}
			return err
		}
		if strings.HasSuffix(name, "equal-recall") {
			check(search(t.ctx))
			shareValue(t, "target", t.quality())
		}
		return search
	})
}

// addHashedOpen adds opening a file, searching it for so many queries in turn, and closing it.
func addHashedOpen(name string, queries int) {
	add("lsh/"+name+"/cells", func(t *trial) operation {
		c := newHashedCase(t, "cells")
		check(marginal.SaveFile(t.path("index"), c.index))
		shareValue(t, "count", queries)
		shareValue(t, "truth", idsOf(must(c.exact.SearchBatch(t.ctx, c.queries, 10))))
		return func(ctx context.Context) error {
			index, file, err := marginal.Open[*lsh.Index](t.path("index"))
			if err != nil {
				return err
			}
			for i := 0; i < queries && err == nil; i++ {
				_, err = index.Search(ctx, c.queries.Row(i), 10)
			}
			return cmp.Or(err, file.Close())
		}
	})
}

func addHashedBuild(name, setup string) {
	add("lsh/"+name+"/"+setup, func(t *trial) operation {
		clear(hashedCases)
		x, _ := hashedRows(t, false)
		t.shape = fmt.Sprintf("%dx%d", x.Len(), x.Dim)
		t.share("x", x)
		return func(ctx context.Context) error {
			_, err := hashedSetups[setup].builder.NewSearcher(ctx, x, nil)
			return err
		}
	})
}

func init() {
	addHashedSearch("filter-1%-equal-recall", "cells", false, 100)
	addHashedSearch("search-batch-equal-recall", "cells", true, 1)
	addHashedSearch("filter-50%", "cells", false, 2)
	add("lsh/within/cells", func(t *trial) operation {
		c := newHashedCase(t, "cells")
		var tenths []float64
		for _, hits := range must(c.exact.SearchBatch(t.ctx, c.queries, 10)) {
			tenths = append(tenths, hits[9].Distance)
		}
		slices.Sort(tenths)
		radius, got := tenths[len(tenths)/2], make([][]knn.Hit, c.queries.Len())
		shareValue(t, "radius", radius)
		judgeRecall(t, got, must(c.exact.WithinBatch(t.ctx, c.queries, radius)))
		return func(ctx context.Context) error {
			hits, err := c.index.WithinBatch(ctx, c.queries, radius)
			copy(got, hits)
			return err
		}
	})
	add("lsh/save/cells", func(t *trial) operation {
		c := newHashedCase(t, "cells")
		var file bytes.Buffer
		return func(context.Context) error {
			file.Reset()
			return marginal.Save(&file, c.index)
		}
	})
	add("lsh/load/cells", func(t *trial) operation {
		var file bytes.Buffer
		check(marginal.Save(&file, newHashedCase(t, "cells").index))
		return func(context.Context) error {
			_, err := marginal.Load[*lsh.Index](bytes.NewReader(file.Bytes()))
			return err
		}
	})
	addHashedOpen("open-and-200-searches", 200)
	add("lsh/upsert-and-delete/cells", func(t *trial) operation {
		c := newHashedCase(t, "cells")
		ids := unusedIDs(c.x.Len(), c.queries.Len())
		return func(ctx context.Context) error {
			if err := c.index.Upsert(ctx, c.queries, ids); err != nil {
				return err
			}
			_, err := c.index.Delete(ctx, ids...)
			return err
		}
	})
	for _, setup := range []string{"cells", "cells-cosine", "cells-isotropic", "hamming", "tables"} {
		addHashedSearch("search-one", setup, false, 1)
		addHashedSearch("search-batch", setup, true, 1)
	}
	for _, setup := range []string{"hamming", "tables"} {
		addHashedBuild("build", setup)
	}
	addHashedBuild("build-and-tune", "cells") // the peer tunes itself to our recall
	addHashers("random", lsh.Hash{})
	addHashers("itq", lsh.Hash{Bits: 64, Family: lsh.Family{ITQ: true}})
}

func addHashers(name string, hash lsh.Hash) {
	rows := func(t *trial) marginal.Dense {
		x, _ := denseSample(t, t.count(100, 10_000), 0, 96, 10).x.(marginal.Dense)
		t.share("x", x)
		return x
	}
	add("lsh/hash-fit/"+name, func(t *trial) operation {
		x := rows(t)
		return func(ctx context.Context) error {
			_, err := hash.Fit(ctx, x)
			return err
		}
	})
	add("lsh/hash-codes/"+name, func(t *trial) operation {
		x := rows(t)
		hasher := must(hash.Fit(t.ctx, x))
		return func(ctx context.Context) error {
			_, err := hasher.Codes(ctx, x)
			return err
		}
	})
}

// unusedIDs returns count IDs that an index of so many rows does not have.
func unusedIDs(rows, count int) []int64 {
	ids := make([]int64, count)
	for i := range ids {
		ids[i] = int64(rows + i)
	}
	return ids
}

//go:build unix || windows

package collection

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/topk"
	"github.com/marginal/marginal/internal/work"
)

// Search returns the k items nearest to a query, or as many as there are.
// Only the choice of items is approximate: each distance is exact.
func (c *Collection) Search(ctx context.Context, query []float32, k int, options ...Option) (Page, error) {
	var page Page
	err := c.search(ctx, k, options, func(p *plan) error {
		if err := c.checkQuery(query); err != nil {
			return err
		}
		queries := search.Vectors{Dense: marginal.Dense{Data: query, Dim: len(query)}}
		hits, err := search.One[topk.Hit](ctx, make([]topk.Hit, 0, min(k, 128)), p.rows, &queries, p.goal)
		if err == nil {
			page, err = p.page(ctx, hits)
		}
		return err
	})
	return page, err
}

func (c *Collection) checkQuery(query []float32) error {
	if len(query) != c.settings.Dim {
		return fmt.Errorf("%w: the query has %d features, want %d", marginal.ErrShape, len(query), c.settings.Dim)
	}
	if err := (marginal.Dense{Data: query, Dim: len(query)}).Validate(); err != nil {
		return fmt.Errorf("the query: %w", err)
	}
	return nil
}

// SearchBatch returns a page for each query, all of the same items. It evaluates
// filters once, and uses all the workers that ctx allows.
func (c *Collection) SearchBatch(ctx context.Context, queries marginal.Input, k int, options ...Option) ([]Page, error) {
	var pages []Page
	err := c.search(ctx, k, options, func(p *plan) error {
		vectors, err := search.VectorsOf(queries)
		if err != nil {
			return fmt.Errorf("the queries: %w", err)
		}
		hits, err := search.Batch[topk.Hit](ctx, p.rows, &vectors, p.goal)
		if err != nil {
			return err
		}
		pages = make([]Page, len(hits))
		return work.For(ctx, len(hits), func(i int) (err error) {
			pages[i], err = p.page(ctx, hits[i])
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return pages, nil
}

// A plan is a search in the engine's terms.
type plan struct {
	snapshot
	goal    topk.Goal
	earlier trail
	group   func(id int64) int64 // or nil
	whole   bool
}

// search turns options into a plan, which is valid while run runs.
func (c *Collection) search(ctx context.Context, k int, options []Option, run func(*plan) error) (err error) {
	defer func() { err = named(err) }()
	o, err := combine(options)
	if err != nil {
		return err
	}
	p := &plan{earlier: trail{secret: &c.secret, groupBy: o.groupBy}, whole: o.whole}
	if p.snapshot, err = c.snapshot(); err != nil {
		return err
	}
	defer p.release()

	forEngine := append(make([]topk.Option, 0, 5), topk.Recall(cmp.Or(o.recall, c.settings.Recall)))
	if o.filters != nil {
		set, err := p.selectAll(ctx, o.filters) // the engine knows which of them are deleted
		if err != nil {
			return err
		}
		defer set.Release()
		forEngine = append(forEngine, topk.Among(set))
	}
	if o.token != "" {
		paging, err := p.resume(o.token)
		if err != nil {
			return err
		}
		forEngine = append(forEngine, paging...)
	}
	if o.perGroup != 0 {
		if err := p.groupBy(o.groupBy); err != nil {
			return err
		}
		forEngine = append(forEngine, topk.PerGroup(o.perGroup, p.group))
	}
	if p.goal, err = topk.Nearest(k, forEngine); err != nil {
		return err
	}
	if o.radius != nil {
		p.goal.Radius = *o.radius
	}
	return run(p)
}

// resume returns the options that leave out the hits of earlier pages.
func (p *plan) resume(token string) ([]topk.Option, error) {
	if err := p.earlier.read(token); err != nil {
		return nil, err
	}
	hashes := p.earlier.hashes
	found, err := p.c.find(p.view, hashes, func(i int, key []byte) bool { return hashOf(&p.c.secret, key) == hashes[i] })
	if err != nil {
		return nil, err
	}
	ids := make([]int64, len(found))
	for i, f := range found {
		ids[i] = f.ID
	}
	slices.Sort(ids)
	options := []topk.Option{topk.Filter(func(id int64) bool {
		_, shown := slices.BinarySearch(ids, id)
		return !shown
	})}
	// A hit counts against the group that it had then, even if its item has since moved
	// or gone. So the engine gets stand-ins for those hits, with negative IDs.
	if standIns := make([]topk.Hit, len(p.earlier.groups)); len(standIns) > 0 {
		for i := range standIns {
			standIns[i].ID = ^int64(i)
		}
		options = append(options, topk.After(standIns))
	}
	return options, nil
}

// groupBy sets p.group. It folds terms into 64 bits, so two groups meet with a chance of about 2⁻⁶⁴.
func (p *plan) groupBy(name string) error {
	kind, err := p.kindOf(name)
	if err != nil {
		return err
	}
	if kind == KindStrings {
		return fmt.Errorf("%w: attribute %q is a set, so hits cannot be grouped by it", marginal.ErrSetting, name)
	}
	termOf, err := p.index.Terms(name)
	random := int64(hashOf(&p.c.secret, ""))
	p.group = func(id int64) int64 {
		if id < 0 {
			return p.earlier.groups[^id]
		}
		term, ok := termOf(id)
		switch {
		case !ok:
			return random + id
		case term.Low == 0: // as for every integer
			return term.High
		}
		return term.High + int64(term.Low)*(random|1)
	}
	return err
}

// page reads the items that the engine found.
func (p *plan) page(ctx context.Context, found []topk.Hit) (Page, error) {
	ids := make([]int64, len(found))
	for i, hit := range found {
		ids[i] = hit.ID
	}
	hits, err := p.load(ctx, ids, p.whole)
	if err != nil {
		return Page{}, err
	}
	page := Page{Hits: hits, earlier: p.earlier}
	for i, hit := range found {
		hits[i].Distance = hit.Distance
	}
	if len(hits) == p.goal.K {
		page.keys = make([]string, len(hits))
		for i, id := range ids {
			if page.keys[i] = hits[i].Key; p.group != nil {
				page.groups = append(page.groups, p.group(id))
			}
		}
	}
	return page, nil
}

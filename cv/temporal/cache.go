package temporal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
)

// keptDatasets is two so that two searches can take turns without loading again.
const keptDatasets = 2

// A planCache loads data and plans searches once for all the activities of a worker.
type planCache struct {
	searches map[string]cv.Search
	load     func(context.Context, string) (marginal.Dataset, error)

	mu     sync.Mutex
	recent []*dataset // the latest last
}

// A dataset is known by its hash too, so a file that has changed is loaded again.
type dataset struct {
	reference string
	want      fingerprint

	turn  chan struct{}    // a lock on the rest, for which the wait can be cancelled
	data  marginal.Dataset // zero until it has been loaded and found right
	plans map[string]printedPlan
}

type printedPlan struct {
	*cv.Plan
	print fingerprint
}

// get returns the plan of s, after checking that it is the caller's.
func (c *planCache) get(ctx context.Context, s subject) (*cv.Plan, error) {
	search, ok := c.searches[s.Name]
	if !ok {
		return nil, permanent{fmt.Errorf("%w: it has no search of that name", ErrMismatch)}
	}
	d := c.dataset(s)
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if d.data.X == nil {
		if err := c.fill(ctx, d); err != nil {
			return nil, err
		}
	}
	p, ok := d.plans[s.Name]
	if !ok {
		var err error
		if p.Plan, err = search.Plan(ctx, d.data); err != nil { // as the caller's did not
			return nil, permanent{fmt.Errorf("%w: its search fails: %w", ErrMismatch, err)}
		}
		if p.print, err = printOfSearch(ctx, search, p.Plan, d.data); err != nil {
			return nil, permanent{err}
		}
		d.plans[s.Name] = p
	}
	if part := p.print.difference(s.SearchPrint, searchParts); part != "" {
		return nil, permanent{fmt.Errorf("%w in its %s", ErrMismatch, part)}
	}
	return p.Plan, nil
}

func (c *planCache) dataset(s subject) *dataset {
	c.mu.Lock()
	defer c.mu.Unlock()
	d := &dataset{reference: s.Data, want: s.DataPrint, turn: make(chan struct{}, 1), plans: map[string]printedPlan{}}
	if at := slices.IndexFunc(c.recent, func(old *dataset) bool { return old.reference == d.reference && old.want == d.want }); at >= 0 {
		d = c.recent[at]
		c.recent = slices.Delete(c.recent, at, at+1)
	} else if len(c.recent) == keptDatasets {
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	c.recent = append(c.recent, d)
	return d
}

func (c *planCache) fill(ctx context.Context, d *dataset) error {
	data, err := c.load(ctx, d.reference)
	if errors.Is(err, marginal.ErrNotConverged) { // which would promise the caller a result
		return permanent{fmt.Errorf("loading %q: %s (%w)", d.reference, err.Error(), marginal.ErrValue)}
	}
	if err != nil {
		err = fmt.Errorf("loading %q: %w", d.reference, err)
		if slices.ContainsFunc(lastingCauses, func(cause error) bool { return errors.Is(err, cause) }) {
			return permanent{err}
		}
		return err
	}
	got, err := printOfData(ctx, data)
	if err != nil {
		return permanent{err}
	}
	if part := got.difference(d.want, dataParts); part != "" {
		return permanent{fmt.Errorf("%w in the %s that it loads from %q", ErrMismatch, part, d.reference)}
	}
	d.data = data
	return nil
}

// lastingCauses are the failures to load that waiting does not mend.
var lastingCauses = []error{
	marginal.ErrEmpty, marginal.ErrShape, marginal.ErrNotFinite, marginal.ErrValue, marginal.ErrSetting, marginal.ErrUnsupported,
	marginal.ErrTooLarge, marginal.ErrFormat, marginal.ErrUnknownType, fs.ErrNotExist, fs.ErrPermission,
}

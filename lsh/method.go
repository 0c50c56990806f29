package lsh

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/marginal/marginal/internal/fault"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/knn"
)

// A design is a kind of index. Files hold the values.
type design int

const (
	cellsDesign design = iota
	hammingDesign
	tablesDesign
)

// A method is the settings of any design. It implements [search.Method].
type method struct {
	design  design
	metric  knn.Metric
	recall  float64
	queries marginal.Dense
	seed    uint64
	family  Family

	count, bits, effort int
}

const (
	defaultRecall = 0.95
	leastQueries  = 100
	mostTables    = 256
	mostKeyBits   = 24
)

// prepare checks the settings, fills in defaults, and copies the queries.
func (m *method) prepare() error {
	m.recall = cmp.Or(m.recall, defaultRecall)
	if err := cmp.Or(checkMetric(m.metric), m.family.validate(), m.checkSizes()); err != nil {
		return err
	}
	if !(m.recall > 0 && m.recall <= 1) {
		return fmt.Errorf("%w: Recall is %g, want above 0 and up to 1", marginal.ErrSetting, m.recall)
	}
	if err := m.queries.Validate(); err != nil {
		return fmt.Errorf("the Queries: %w", err)
	}
	if n := m.queries.Len(); n > 0 && n < leastQueries {
		return fmt.Errorf("%w: %d Queries cannot tell a recall; pass %d or more, or none", marginal.ErrEmpty, n, leastQueries)
	}
	if m.queries.Len() > 0 {
		m.queries = search.SampleRows(m.queries, mostTuningQueries)
	}
	return m.checkQueries(m.queries.Dim)
}

func checkMetric(metric knn.Metric) error {
	if metric != knn.Euclidean && metric != knn.Cosine {
		return fmt.Errorf("%w: Metric is %v, want Euclidean or Cosine", marginal.ErrSetting, metric)
	}
	return nil
}

func (m *method) checkSizes() error {
	switch {
	case m.count < 0 || m.bits < 0 || m.effort < 0:
		return fmt.Errorf("%w: Count, Bits, Probes and Candidates cannot be negative", marginal.ErrSetting)
	case m.design == cellsDesign && (m.bits == 3 || m.bits > 4):
		return fmt.Errorf("%w: Bits is %d, want 1, 2 or 4 for each dimension", marginal.ErrSetting, m.bits)
	case m.design == tablesDesign && (m.bits > mostKeyBits || m.count > mostTables):
		return fmt.Errorf("%w: %d tables of %d bits, and the limits are %d and %d", marginal.ErrTooLarge, m.count, m.bits, mostTables, mostKeyBits)
	case m.design != cellsDesign && m.bits > 0:
		return m.family.checkBits(m.bits)
	}
	return nil
}

func (m *method) checkQueries(dim int) error {
	return search.Space{Metric: search.Metric(m.metric), Dim: dim}.CheckQueries(&search.Vectors{Dense: m.queries})
}

func (m *method) build(ctx context.Context, x marginal.Input, ids []int64) (*Index, error) {
	rows, err := search.VectorsOf(x)
	if err = cmp.Or(m.prepare(), err); err != nil {
		return nil, named(err)
	}
	if rows.IsSparse {
		return nil, fmt.Errorf("lsh: %w: the rows must be marginal.Dense; knn.Exact searches sparse ones", marginal.ErrUnsupported)
	}
	if err := m.checkQueries(rows.Dim()); err != nil {
		return nil, named(err)
	}
	return newIndex(search.Build(ctx, search.Metric(m.metric), m, rows, ids))
}

func (m *method) buildStream(ctx context.Context, batches iter.Seq2[marginal.Dense, error], id func(row int) int64) (*Index, error) {
	if err := m.prepare(); err != nil {
		return nil, named(err)
	}
	checked := func(yield func(marginal.Dense, error) bool) {
		batches(func(batch marginal.Dense, err error) bool {
			if err == nil && batch.Dim > 0 && batch.Dim != m.queries.Dim {
				err = m.checkQueries(batch.Dim)
			}
			return yield(batch, err)
		})
	}
	return newIndex(search.BuildStream(ctx, search.Metric(m.metric), m, checked, id))
}

// NewFinder hashes a segment, unless an exact search would be as fast.
func (m *method) NewFinder(ctx context.Context, b *search.Body) (search.Finder, error) {
	const leastRows, leastCost = 2048, 15_000 // nanoseconds
	scanCost := exact.ScanCost(b.Dim(), 1) * float64(b.Len())
	hopeless := m.recall == 1 || scanCost < leastCost || exact.SuitsTree(b.Dense)
	if b.Len() < leastRows || b.Dim() > simd.MaxCodeDim || hopeless && m.effort == 0 {
		return exact.Method{}.NewFinder(ctx, b)
	}
	// Pruning seldom makes the exact search more than 15 times as fast as its scan. Cells of many
	// rows often beat that, and then need no better rival; all else gives up sooner with one.
	const pruning, leastMeasured = 15, 40
	brief := m.effort > 0 || m.design == cellsDesign && pruning*leastMeasured*search.MeasureCost(b.Dim()) < scanCost
	unhashed, err := exact.Method{Brief: brief}.NewFinder(ctx, b)
	if err != nil {
		return nil, err
	}
	t, err := newTuner(ctx, m, b, unhashed, scanCost)
	if err == nil && !brief {
		t.rival, err = t.exactCost(ctx, unhashed)
	}
	if err != nil {
		return nil, err
	}
	hashed, cost, err := t.tune(ctx)
	if err != nil || hashed != nil && (m.effort > 0 || brief && pruning*cost < scanCost) {
		return hashed, err
	}
	if brief {
		if unhashed, err = (exact.Method{}).NewFinder(ctx, b); err != nil {
			return nil, err
		}
		t.rival, err = t.exactCost(ctx, unhashed)
	}
	if err != nil || hashed == nil || t.rival <= cost {
		return unhashed, err
	}
	return hashed, nil
}

func named(err error) error { return fault.In("lsh", err) }

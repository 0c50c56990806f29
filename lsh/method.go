package lsh

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/search"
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
	rows    knn.Precision // of a new index
	recall  float64
	queries marginal.Dense
	seed    uint64
	family  Family

	count, bits, effort int
}

const (
	defaultRecall = 0.95
	leastQueries  = 100
	mostQueries   = 10_000
	mostTables    = 256
	mostKeyBits   = 24
)

// prepare checks the settings, fills in defaults, and copies the queries.
func (m *method) prepare() error {
	m.recall = cmp.Or(m.recall, defaultRecall)
	if err := cmp.Or(m.checkMetric(), m.family.validate(), m.checkSizes()); err != nil {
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
		m.queries = search.SampleRows(search.MatrixOf(m.queries), mostQueries)
	}
	return m.checkQueries(m.queries.Dim)
}

func (m *method) checkMetric() error {
	switch {
	case m.design != cellsDesign:
		return checkMetric(m.metric)
	case m.metric != knn.InnerProduct && checkMetric(m.metric) != nil:
		return fmt.Errorf("%w: Metric is %v, want Euclidean, Cosine or InnerProduct", marginal.ErrSetting, m.metric)
	}
	return nil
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

func (m *method) space() search.Space {
	return search.Space{Metric: search.Metric(m.metric), Precision: search.Precision(m.rows)}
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
	return newIndex(search.Build(ctx, m.space(), m, rows, ids))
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
	return newIndex(search.BuildStream(ctx, m.space(), m, checked, id))
}

func named(err error) error { return estimator.In("lsh", err) }

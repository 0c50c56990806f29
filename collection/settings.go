//go:build unix || windows

package collection

import (
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection/internal/wire"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

// Settings describes a collection.
type Settings struct {
	// These are fixed when the collection is created, and must be the same each time that it is
	// opened. If all three are zero, [Open] takes them from a collection that must exist.
	Dim    int           // of the vectors
	Metric knn.Metric    // Euclidean by default. Under L1, every search is exact
	Rows   knn.Precision // in which vectors are kept; Float32 by default

	// Recall is that of searches which name none, above 0 and up to 1, which is exact. 0 means 0.95.
	Recall float64
	// Attributes declares attributes, so that filters can name them before any item has them.
	// Others are declared by the first item that has them.
	Attributes map[string]Kind
}

const defaultRecall = 0.95

func (s Settings) space() search.Space {
	return search.Space{Metric: search.Metric(s.Metric), Dim: s.Dim, Precision: search.Precision(s.Rows)}
}

// method checks the settings, and returns how segments are indexed.
func (s Settings) method(ctx context.Context) (search.Method, error) {
	if s.Dim <= 0 {
		return nil, fmt.Errorf("%w: Dim is %d, want the length of the vectors", marginal.ErrSetting, s.Dim)
	}
	if !(s.Recall > 0 && s.Recall <= 1) {
		return nil, fmt.Errorf("%w: Recall is %v, want above 0 and up to 1", marginal.ErrSetting, s.Recall)
	}
	none := marginal.Dense{Dim: s.Dim}
	if s.Metric == knn.L1 {
		empty, err := knn.Exact{Metric: s.Metric, Rows: s.Rows}.Build(ctx, none, nil)
		return (*search.Index)(empty).Method(), err
	}
	empty, err := lsh.Cells{Metric: s.Metric, Rows: s.Rows, Recall: s.Recall}.Build(ctx, none, nil)
	if err != nil {
		return nil, err
	}
	return (*search.Index)(empty.Index).Method(), nil
}

func (s Settings) encode(key secret) []byte {
	return wire.AppendBytes(wire.AppendCounts(nil, s.Dim, int(s.Metric), int(s.Rows)), key[:])
}

func (s *Settings) read(r *wire.Reader, key *secret) {
	s.Dim, s.Metric, s.Rows = int(r.Count()), knn.Metric(r.Count()), knn.Precision(r.Count())
	r.Require(copy(key[:], r.Bytes()) == len(key))
}

package lsh

import (
	"math"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/knn"
)

// An Index is an approximate [knn.Searcher]. It has all the methods of the
// [knn.Index] that it embeds: searches by k and by radius, one query or a batch,
// Upsert and Delete during searches, and snapshots.
type Index struct {
	*knn.Index
}

func newIndex(engine *search.Index, err error) (*Index, error) {
	if err != nil {
		return nil, named(err)
	}
	return &Index{(*knn.Index)(engine)}, nil
}

func asSearcher(index *Index, err error) (knn.Searcher, error) {
	if err != nil {
		return nil, err
	}
	return index, nil
}

func (x *Index) engine() *search.Index { return (*search.Index)(x.Index) }

// A Tuning is what an index chose for one segment of its rows.
type Tuning struct {
	Rows   int
	Recall float64 // at k = 10, of the Queries or else of some rows, when the segment was built; 1 if Exact
	Exact  bool    // the segment is not hashed, and the fields below are 0

	Count int // of cells or tables
	Bits  int // as in the settings
	// Candidates is how many rows those searches looked at, on average.
	// Cells estimates their distances; the other designs measure them.
	Candidates int
}

// Tuning returns what was chosen for each segment. A new index of up to two million
// rows has one, and so has one of [Cells] up to 2²⁴. It fails only for a mapped index.
func (x *Index) Tuning() ([]Tuning, error) {
	s := x.engine().Snapshot()
	var all []Tuning
	err := s.Use(func() error {
		for _, segment := range s.Segments {
			t := Tuning{Rows: segment.Count(), Recall: 1, Exact: true}
			if f, ok := segment.Body.Finder.(*finder); ok {
				t = Tuning{Rows: t.Rows, Recall: f.measuredRecall, Candidates: int(math.Round(f.candidates))}
				if f.cells != nil {
					t.Count, t.Bits = f.cells.Size()
				} else {
					t.Count, t.Bits = f.hashed.size()
				}
			}
			all = append(all, t)
		}
		return nil
	})
	return all, named(err)
}

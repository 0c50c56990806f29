package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// A Shortlist keeps the N best-scoring rows of each label over a stream of predictions.
// Rows are ordered as by [Rank], so the result does not depend on how the stream was cut
// or ordered. An ID that comes more than once, as a video does with each of its frames,
// is listed once with its best score.
//
// It holds at most 2N rows a label, and most scores cost one comparison. Set N before
// the first call. It is not safe for concurrent use.
type Shortlist[ID cmp.Ordered] struct {
	N int

	labels []marginal.Label
	lists  [][]scored[ID]
	// The Nth best of each label when its list was last trimmed. A worse row cannot get in.
	floors []scored[ID]
	listed map[ID]bool // scratch
}

type scored[ID cmp.Ordered] struct {
	score float64
	id    ID
}

// compare puts the better first.
func (a scored[ID]) compare(b scored[ID]) int {
	switch {
	case a.score > b.score:
		return -1
	case a.score < b.score:
		return 1
	}
	return cmp.Compare(b.id, a.id)
}

// Add takes a batch, in which row i of p is the item ids[i]. Every batch must have
// the labels of the first, in the same order. After an error the list is as it was.
func (s *Shortlist[ID]) Add(ids []ID, p *marginal.Prediction) error {
	if err := s.check(ids, p); err != nil {
		return fmt.Errorf("metrics: %w", err)
	}
	if s.labels == nil {
		s.labels, s.listed = slices.Clone(p.Labels), map[ID]bool{}
		s.lists, s.floors = make([][]scored[ID], len(s.labels)), make([]scored[ID], len(s.labels))
		for j := range s.floors {
			s.floors[j].score = math.NaN() // which no score is below
		}
	}
	for i, id := range ids {
		row := p.Row(i)
		floors := s.floors[:len(row)]
		for j, score := range row {
			if score < floors[j].score || score == floors[j].score && id <= floors[j].id {
				continue
			}
			if s.lists[j] = append(s.lists[j], scored[ID]{score, id}); len(s.lists[j])/2 >= s.N {
				s.trim(j)
			}
		}
	}
	return nil
}

func (s *Shortlist[ID]) check(ids []ID, p *marginal.Prediction) error {
	if s.N < 1 {
		return fmt.Errorf("%w: the shortlist's N is %d, want at least 1", marginal.ErrSetting, s.N)
	}
	if p != nil { // the rest is not used, and takes longer to check than to rank the scores
		p = &marginal.Prediction{Labels: p.Labels, Scores: p.Scores}
	}
	switch err := p.Validate(); {
	case err != nil:
		return err
	case len(p.Labels) == 0:
		return fmt.Errorf("%w: the prediction has no labels", marginal.ErrUnsupported)
	case len(ids) != p.Len():
		return fmt.Errorf("%w: %d IDs for %d rows", marginal.ErrShape, len(ids), p.Len())
	case s.labels != nil && !slices.Equal(p.Labels, s.labels):
		return fmt.Errorf("%w: the batch has the labels %q, and the first had %q", marginal.ErrShape, p.Labels, s.labels)
	}
	return nil
}

// trim sorts the list of label j, and cuts it to the best N distinct IDs.
func (s *Shortlist[ID]) trim(j int) {
	slices.SortFunc(s.lists[j], scored[ID].compare)
	clear(s.listed)
	kept := s.lists[j][:0]
	for _, row := range s.lists[j] {
		if s.listed[row.id] {
			continue
		}
		if s.listed[row.id], kept = true, append(kept, row); len(kept) == s.N {
			s.floors[j] = row
			break
		}
	}
	s.lists[j] = kept
}

// Labels returns the labels of the batches, or nil before the first.
func (s *Shortlist[ID]) Labels() []marginal.Label { return slices.Clone(s.labels) }

// Best returns the best rows so far of Labels()[j], best first. More batches may follow.
func (s *Shortlist[ID]) Best(j int) (ids []ID, scores []float64) {
	s.trim(j)
	ids, scores = make([]ID, len(s.lists[j])), make([]float64, len(s.lists[j]))
	for i, row := range s.lists[j] {
		ids[i], scores[i] = row.id, row.score
	}
	return ids, scores
}

package infer

import (
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

// A Form is a way to measure how far apart two labels a and b are.
type Form int

// The forms.
const (
	Potts              Form = iota + 1 // 0 if a = b, and otherwise 1
	TruncatedLinear                    // min(|a − b|, Limit)
	TruncatedQuadratic                 // min((a − b)², Limit)
)

// A Distance gives structure to the scores of edges: one of weight w scores the labels a and b as
// −w·Between(a, b). So a positive weight smooths, and a negative one drives the labels apart.
// The zero value is no structure.
type Distance struct {
	Form Form
	// Limit is the greatest distance of a truncated form. Zero means no limit.
	Limit float32
}

// Between returns the distance between two labels.
func (d Distance) Between(a, b int) float32 {
	steps := float32(max(a-b, b-a))
	switch d.Form {
	case Potts:
		return min(steps, 1)
	case TruncatedQuadratic:
		steps *= steps
	}
	if d.Limit > 0 && steps > d.Limit {
		return d.Limit
	}
	return steps
}

// Validate returns an error unless d has a form, and a limit that suits it.
func (d Distance) Validate() error {
	if d.Form < Potts || d.Form > TruncatedQuadratic || !(d.Limit >= 0) || d.Form == Potts && d.Limit != 0 {
		return fmt.Errorf("infer: %w: Distance is %+v; want Potts without a Limit, or a truncated form with one that is not negative", marginal.ErrSetting, d)
	}
	return nil
}

// NewDistanceTables is like [NewTables] for tables that are each a weight times the negated distance.
// It keeps a copy of the weights alone, which must be finite, and never builds the tables.
func NewDistanceTables(ctx context.Context, labels int, sharing Sharing, d Distance, weights []float32) (*Tables, error) {
	t := new(Tables)
	if err := t.ResetDistance(ctx, labels, sharing, d, weights); err != nil {
		return nil, err
	}
	return t, nil
}

// ResetDistance is like [NewDistanceTables] but reuses the memory of t, as [Tables.Reset] does.
func (t *Tables) ResetDistance(ctx context.Context, labels int, sharing Sharing, d Distance, weights []float32) error {
	if err := checkShape(ctx, labels, sharing); err != nil {
		return err
	}
	if err := d.Validate(); err != nil {
		return err
	}
	if sharing == Shared && len(weights) != 1 {
		return fmt.Errorf("infer: %w: %d weights for one shared table", marginal.ErrShape, len(weights))
	}
	limit := maxScore / max(float64(d.Between(0, labels-1)), 1)
	if err := work.Chunks(ctx, len(weights), 1, func(lo, hi int) error {
		for k := lo; k < hi; k++ {
			if size := math.Abs(float64(weights[k])); !(size <= limit) {
				return fmt.Errorf("infer: %w: table %d has weight %v", invalid(float32(size)), k, weights[k])
			}
		}
		return nil
	}); err != nil {
		return err
	}
	t.buildDistance(labels, sharing, d, len(weights))
	copy(t.weights, weights)
	return nil
}

// structured reports whether t holds weights in place of tables.
func (t *Tables) structured() bool { return t.distance.Form != 0 }

// buildDistance makes room for so many weights.
func (t *Tables) buildDistance(labels int, sharing Sharing, d Distance, count int) {
	t.labels, t.width, t.sharing, t.distance, t.count = labels, Stride(labels), sharing, d, count
	t.weights, t.profile = resize(t.weights, count), resize(t.profile, labels-1+t.width)
	t.far = d.Between(0, labels-1)
	for k := range t.profile {
		t.profile[k] = min(d.Between(k, labels-1), t.far)
	}
	t.near = t.profile[labels-1 : labels]
	for len(t.near) < labels && d.Between(0, len(t.near)) < t.far {
		t.near = t.near[:len(t.near)+1]
	}
}

// peak returns the greatest score in table k of a distance.
func (t *Tables) peak(k int) float32 { return max(-t.weights[k], 0) * t.far }

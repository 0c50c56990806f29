package temporal

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
)

// A fingerprint has a hash for each part of a search or its data, so that an error
// can name the part that differs.
type fingerprint [4]string

var (
	dataParts   = fingerprint{"features", "targets", "weights", "groups"}
	searchParts = fingerprint{"candidates", "folds", "measure", "batches"}
)

// difference returns the name of the first part that differs, or "".
func (f fingerprint) difference(other, names fingerprint) string {
	for i := range f {
		if f[i] != other[i] {
			return names[i]
		}
	}
	return ""
}

func printOf(ctx context.Context, parts ...any) (f fingerprint, err error) {
	for i, part := range parts {
		if f[i], err = hashOf(ctx, part); err != nil {
			return f, fmt.Errorf("temporal: %w", err)
		}
	}
	return f, nil
}

func printOfData(ctx context.Context, data marginal.Dataset) (fingerprint, error) {
	return printOf(ctx, data.X, data.Y, data.Weights, data.Groups)
}

// address matches a pointer or a function as a grid prints it into a name.
var address = regexp.MustCompile(`0x[0-9a-f]{5,}`)

func printOfSearch(ctx context.Context, s cv.Search, plan *cv.Plan, data marginal.Dataset) (fingerprint, error) {
	// A name holds the point of a grid, even one that only a closure has captured.
	var candidates []any
	for _, c := range s.Candidates {
		candidates = append(candidates, address.ReplaceAllString(c.Name, "0x"), c.Trainer)
	}
	m := s.Measure
	measure := []any{m.Name, m.LowerIsBetter, s.Pooled, probe(m, data, plan.Folds[0].HeldOut)}
	return printOf(ctx, candidates, plan.Folds, measure, plan.Batches)
}

// probe returns what a measure says of a made-up prediction, which tells precision
// at 5 from precision at 10 where one closure computes both. It rounds off the digits
// in which CPUs may differ.
func probe(m cv.Measure, data marginal.Dataset, rows []int) (verdict string) {
	if m.Score == nil && m.ScoreGraphs == nil {
		return "default"
	}
	defer func() {
		if recover() != nil { // The measure may count on more than a made-up prediction has.
			verdict = "no score"
		}
	}()
	var score float64
	var err error
	fold := data.Subset(rows)
	if x, ok := fold.X.(marginal.Structured); ok && m.ScoreGraphs != nil {
		score, err = m.ScoreGraphs(fold.Y, madeUp(fold), fold.Weights, x.Bounds())
	} else {
		score, err = m.Score(fold.Y, madeUp(fold), fold.Weights)
	}
	if err != nil {
		return "no score"
	}
	return fmt.Sprintf("%.6g", score)
}

func madeUp(data marginal.Dataset) *marginal.Prediction {
	labels, random := marginal.LabelsOf(data.Y), rand.New(rand.NewPCG(0, 0))
	scores := make([]float64, data.Len()*max(len(labels), 1))
	for i := range scores {
		scores[i] = random.Float64() - 0.5
	}
	var p *marginal.Prediction
	switch data.Y.(type) {
	case marginal.Classes:
		p = marginal.DecideClasses(labels, scores)
	case marginal.Tags:
		p = marginal.DecideTags(labels, scores, 0)
	default:
		return marginal.DecideValues(scores)
	}
	_, exclusive := data.Y.(marginal.Classes)
	for i := range p.Len() {
		total := 1.0
		if exclusive {
			total = 0
			for _, score := range p.Row(i) {
				total += score + 0.5
			}
		}
		for _, score := range p.Row(i) {
			p.Probabilities = append(p.Probabilities, (score+0.5)/total)
		}
	}
	return p
}

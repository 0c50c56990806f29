package infer

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/marginal/marginal/internal/work"
)

// veryLow is the score under which a caller is taken to mean -Inf.
const veryLow = -1e6

// iterate calls run, which passes messages on a loopy graph and returns a score
// or log Z.
//
// Reweighting moves parts of a score such as -1e30 on to allowed labels, whose
// own scores float32 then loses. So once messages have grown that large, it
// forbids the very low scores and starts again. The new result stands if what
// was forbidden could not have mattered.
func (s *Solver) iterate(ctx context.Context, p *Problem, sum bool, run func() (float64, error)) error {
	attempt := func(warm *Messages) (float64, error) {
		if err := s.loopy.begin(ctx, s, sum, warm); err != nil {
			return 0, err
		}
		return run()
	}
	_, err := attempt(p.Warm)
	if ctx.Err() != nil || err == nil && !s.loopy.imprecise {
		return err
	}
	ceiling, stopped := s.model.forbidVeryLow(ctx)
	if stopped != nil || math.IsInf(ceiling, -1) {
		return cmp.Or(stopped, err)
	}
	value, err := attempt(nil)
	if err == nil && value > ceiling || err != nil && !errors.Is(err, ErrInfeasible) {
		return err
	}
	if err := s.model.load(ctx, p); err != nil {
		return err
	}
	_, err = attempt(nil)
	return err
}

// forbidVeryLow forbids the very low scores. It returns a score, or log Z, beside
// which all labellings that used one are lost in rounding: -Inf if none did.
func (m *model) forbidVeryLow(ctx context.Context) (ceiling float64, err error) {
	const negligible = 30
	dropped, peaks, parts := forbidden, [3]float64{}, [3][]float32{m.nodes}
	if m.tables.structured() {
		for k := range m.tables.weights {
			peaks[1] = max(peaks[1], float64(m.tables.peak(k)))
		}
	} else {
		if err := m.withCost.setScaled(ctx, m.tables, 1); err != nil {
			return 0, err
		}
		m.tables, parts[1], parts[2] = &m.withCost, m.withCost.scores[0], m.withCost.scores[1]
	}
	for part, scores := range parts {
		if err := work.Chunks(ctx, len(scores), 1, func(lo, hi int) error {
			for i, v := range scores[lo:hi] {
				if v < veryLow {
					scores[lo+i], dropped = forbidden, max(dropped, v)
				} else if float64(v) > peaks[part] {
					peaks[part] = float64(v)
				}
			}
			return nil
		}); err != nil {
			return 0, err
		}
	}
	ceiling = float64(m.graph.Edges())*peaks[1] + float64(m.graph.nodes)*(peaks[0]+math.Log(float64(m.labels)))
	return ceiling + float64(dropped) + negligible, nil
}

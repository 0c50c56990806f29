package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/examples/internal/service"
)

const maxRows = 1000

var errRequest = fmt.Errorf(`%w: want JSON such as {"rows": [[0.1, 0.7], [0.9, 0.2]]}`, service.ErrRequest)

// A number refuses null, which encoding/json would read as 0.
type number float64

func (n *number) UnmarshalJSON(text []byte) error {
	v, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return fmt.Errorf("the feature %.20s is not a finite number", text)
	}
	*n = number(v)
	return nil
}

func readRows(body []byte) (marginal.Dense, error) {
	var request struct {
		// Unmarshal skips what an array has no room for, so excess rows cost no memory.
		Rows [maxRows + 1]json.RawMessage `json:"rows"`
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return marginal.Dense{}, fmt.Errorf("%w: %w", errRequest, plainly(err))
	}
	count := slices.IndexFunc(request.Rows[:], func(row json.RawMessage) bool { return row == nil })
	if count == 0 {
		return marginal.Dense{}, fmt.Errorf("%w: there are no rows", errRequest)
	} else if count < 0 {
		return marginal.Dense{}, fmt.Errorf("%w: a request may have up to %d rows", marginal.ErrTooLarge, maxRows)
	}
	rows := make([][]number, count)
	for i, text := range request.Rows[:count] {
		rows[i] = make([]number, 0, bytes.Count(text, []byte(","))+1) // so that it never grows
		if err := json.Unmarshal(text, &rows[i]); err != nil {
			return marginal.Dense{}, fmt.Errorf("%w: row %d: %w", errRequest, i, plainly(err))
		}
	}
	return marginal.DenseFromRows(rows)
}

// plainly rewords an error that speaks of Go types.
func plainly(err error) error {
	if misplaced, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("unexpected %s", misplaced.Value)
	}
	return err
}

type response struct {
	Labels []marginal.Label `json:"labels,omitzero"` // a regression has none
	Rows   []result         `json:"rows"`
}

type result struct {
	Chosen        []marginal.Label `json:"chosen,omitzero"` // one class, or any number of tags
	Scores        []float64        `json:"scores"`
	Probabilities []float64        `json:"probabilities,omitzero"`
}

func newResponse(p *marginal.Prediction) response {
	rows := make([]result, p.Len())
	for i := range rows {
		for _, score := range p.Row(i) { // JSON has no infinity
			rows[i].Scores = append(rows[i].Scores, min(max(score, -math.MaxFloat64), math.MaxFloat64))
		}
		if p.Probabilities != nil {
			rows[i].Probabilities = p.Probabilities[i*p.Columns():][:p.Columns()]
		}
		switch decided := p.Decided.(type) {
		case marginal.Classes:
			rows[i].Chosen = []marginal.Label{decided.At(i)}
		case marginal.Tags:
			rows[i].Chosen = append([]marginal.Label{}, decided.At(i)...)
		}
	}
	return response{Labels: p.Labels, Rows: rows}
}

package main

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/examples/internal/service"
	"github.com/marginal/marginal/feature"
)

const maxTextBytes = 1000 // of a word or a name

var errSentence = fmt.Errorf(`%w: want JSON such as {"words": ["7", "Mill", "Road"]}, or "columns", "features", "sequence" or "rows"`, service.ErrRequest)

// A sentence is a request to a tagger. It has one of these fields.
type sentence struct {
	Words    list[text]         `json:"words"`
	Columns  list[list[text]]   `json:"columns"`  // for templates that read more than words
	Features list[list[text]]   `json:"features"` // the names of each token, for a model without templates
	Values   list[list[number]] `json:"values"`   // of Features, if they are not all 1
	Sequence list[list[number]] `json:"sequence"` // rows that follow one another
	Rows     json.RawMessage    `json:"rows"`     // rows that do not
}

// readInput reads a sentence if the model is a tagger, and otherwise rows.
func readInput(model marginal.Predictor, body []byte) (marginal.Input, error) {
	if tagger := taggerOf(model); tagger != nil {
		return readSentence(tagger, body)
	}
	return readRows(body)
}

// taggerOf returns the conditional random field in a model, or nil.
func taggerOf(model marginal.Predictor) *crf.Model {
	switch m := model.(type) {
	case *crf.Model:
		return m
	case *cv.Result:
		return taggerOf(m.Model)
	case *feature.Model:
		return taggerOf(m.Predictor())
	}
	return nil
}

func readSentence(tagger *crf.Model, body []byte) (marginal.Input, error) {
	var s sentence
	if err := json.Unmarshal(body, &s); err != nil {
		return nil, fmt.Errorf("%w: %w", errSentence, plainly(err))
	}
	given := 0
	for _, length := range []int{len(s.Words), len(s.Columns), len(s.Features), len(s.Sequence), len(s.Rows)} {
		given += min(length, 1)
	}
	switch {
	case given != 1 || s.Values != nil && len(s.Features) == 0:
		return nil, fmt.Errorf(`%w: give one of them, with at least one token; "values" goes with "features"`, errSentence)
	case len(s.Words) > 0:
		return tagger.Sentence(convert(s.Words, toString))
	case len(s.Columns) > 0 && len(s.Columns[0]) == 0:
		return nil, fmt.Errorf("%w: there are no tokens", errSentence)
	case len(s.Columns) > 0:
		return tagger.Sentence(convertRows(s.Columns, toString)...)
	case len(s.Features) > 0:
		x := feature.Strings{Names: convertRows(s.Features, toString), Values: convertRows(s.Values, toFloat32)}
		return crf.Chains(x, []int{x.Len()})
	case len(s.Sequence) > 0:
		x, err := marginal.DenseFromRows(convertRows(s.Sequence, toFloat32))
		if err != nil {
			return nil, err
		}
		return crf.Chains(x, []int{x.Len()})
	}
	return readRows(body)
}

// A text refuses null, which encoding/json would read as "".
type text string

func (t *text) UnmarshalJSON(quoted []byte) error {
	if quoted[0] != '"' {
		return fmt.Errorf("%.20s is not a string", quoted)
	}
	err := json.Unmarshal(quoted, (*string)(t))
	if len(*t) > maxTextBytes {
		return fmt.Errorf("%w: a word or name may have up to %d bytes", marginal.ErrTooLarge, maxTextBytes)
	}
	return err
}

// A list stops decoding once it is too long.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(array []byte) error {
	if array[0] != '[' {
		return fmt.Errorf("%.20s is not a list", array)
	}
	items := json.NewDecoder(bytes.NewReader(array))
	_, err := items.Token()
	for *l = (list[T]{}); err == nil && items.More(); {
		if len(*l) == maxRows {
			return fmt.Errorf("%w: a list may have up to %d items", marginal.ErrTooLarge, maxRows)
		}
		var item T
		err = items.Decode(&item)
		*l = append(*l, item)
	}
	return err
}

func toString(t text) string     { return string(t) }
func toFloat32(n number) float32 { return float32(n) }

func convert[From, To any](items list[From], to func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = to(item)
	}
	return out
}

func convertRows[From, To any](rows list[list[From]], to func(From) To) [][]To {
	if rows == nil {
		return nil
	}
	return convert(rows, func(row list[From]) []To { return convert(row, to) })
}

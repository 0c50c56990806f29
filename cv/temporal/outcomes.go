package temporal

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
)

// The states of a job. From failed on, they number its error.
const (
	scored = iota
	undefined
	failed
)

// A table is outcomes by column, with each distinct error once. Gob, unlike JSON,
// keeps every bit of a number in a slice and every byte of a string.
type table struct {
	Jobs, States   []int
	Scores, Pooled []float64
	Errors         []remoteError
}

const droppedText = "the fit failed, among too many others for its message to be kept"

// encodeOutcomes spends up to messageBytes on the texts of errors. Later ones keep
// only their sentinels.
func encodeOutcomes(outcomes []cv.Outcome, messageBytes int) ([]byte, error) {
	const errorOverhead = 12
	var t table
	states := map[remoteError]int{}
	for _, o := range outcomes {
		state := scored
		if o.Undefined {
			state = undefined
		}
		if o.Err != nil {
			e := newRemoteError(o.Err)
			if states[e] == 0 && len(e.Text)+errorOverhead > messageBytes {
				e.Text = droppedText
			}
			if states[e] == 0 {
				states[e], t.Errors = failed+len(t.Errors), append(t.Errors, e)
				messageBytes -= len(e.Text) + errorOverhead
			}
			state = states[e]
		}
		t.Jobs, t.States = append(t.Jobs, o.Job), append(t.States, state)
		t.Scores, t.Pooled = append(t.Scores, o.Score), append(t.Pooled, o.Pooled)
	}
	var payload bytes.Buffer
	err := gob.NewEncoder(&payload).Encode(t)
	return payload.Bytes(), err
}

func decodeOutcomes(payload []byte) ([]cv.Outcome, error) {
	var t table
	if err := gob.NewDecoder(bytes.NewReader(payload)).Decode(&t); err != nil {
		return nil, fmt.Errorf("%w: the outcomes: %w", marginal.ErrFormat, err)
	}
	n := len(t.Jobs)
	if len(t.States) != n || len(t.Scores) != n || len(t.Pooled) != n ||
		slices.ContainsFunc(t.States, func(state int) bool { return state < 0 || state >= failed+len(t.Errors) }) {
		return nil, fmt.Errorf("%w: the outcomes of %d jobs are inconsistent", marginal.ErrFormat, n)
	}
	outcomes := make([]cv.Outcome, n)
	for i, state := range t.States {
		outcomes[i] = cv.Outcome{Job: t.Jobs[i], Score: t.Scores[i], Pooled: t.Pooled[i], Undefined: state == undefined}
		if state >= failed {
			outcomes[i].Err = t.Errors[state-failed]
		}
	}
	return outcomes, nil
}

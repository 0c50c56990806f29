package temporal

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
)

func roundTrip(outcomes ...cv.Outcome) []cv.Outcome {
	return must(decodeOutcomes(must(encodeOutcomes(outcomes, maxMessageBytes))))
}

func TestNumbersAndErrorsTravelWhole(t *testing.T) {
	for _, v := range []float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1), 0.1} {
		got := roundTrip(cv.Outcome{Score: v, Pooled: v})[0]
		assert.Equal(t, bits([]float64{v, v}), bits([]float64{got.Score, got.Pooled}))
	}
	assert.Equal(t, []cv.Outcome{{Job: 7, Undefined: true}}, roundTrip(cv.Outcome{Job: 7, Undefined: true}))
	for _, sentinel := range sentinels {
		err := fmt.Errorf("\xff: %w", sentinel)
		got := roundTrip(cv.Outcome{Err: err})[0].Err
		require.EqualError(t, got, err.Error())
		for _, other := range sentinels {
			assert.Equal(t, errors.Is(err, other), errors.Is(got, other))
		}
	}
	_, err := decodeOutcomes([]byte("not a table"))
	require.ErrorIs(t, err, marginal.ErrFormat)
}

func TestTheWorstTableFitsInAPayload(t *testing.T) {
	for _, length := range []int{0, 100, 2 * maxTextBytes} {
		outcomes := make([]cv.Outcome, maxFits)
		for i := range outcomes {
			outcomes[i] = cv.Outcome{Job: i, Score: math.Pi, Pooled: math.E}
			if length < maxTextBytes || i%100 == 99 || i == 0 {
				outcomes[i].Err = fmt.Errorf("%x%s%.0w", i, strings.Repeat("é", length), marginal.ErrShape)
			}
		}
		payload := must(encodeOutcomes(outcomes, maxMessageBytes))
		assert.Less(t, len(payload), 1_900_000)
		got := must(decodeOutcomes(payload))
		assert.True(t, strings.HasPrefix(outcomes[0].Err.Error(), strings.TrimSuffix(got[0].Err.Error(), "…")))
		require.EqualError(t, got[maxFits-1].Err, droppedText)
		require.ErrorIs(t, got[maxFits-1].Err, marginal.ErrShape)
	}
}

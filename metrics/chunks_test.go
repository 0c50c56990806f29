package metrics_test

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/metrics"
)

// tagged returns a prediction that decides the given tags.
func tagged(tags []string) *marginal.Prediction {
	y := marginal.NewClasses(tags)
	return &marginal.Prediction{Labels: y.Labels, Scores: make([]float64, len(tags)*len(y.Labels)), Decided: y}
}

func ExampleChunks() {
	truth := marginal.NewClasses([]string{"B-PER", "I-PER", "O", "B-LOC", "B-LOC"})
	prediction := tagged([]string{"B-PER", "O", "O", "B-LOC", "I-LOC"})
	table, err := metrics.Chunks(truth, prediction, nil, []int{0, 4, 5}) // two sentences
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(table)
	// Output:
	// type   precision  recall  F1      true
	// LOC    1.0000     1.0000  1.0000  2
	// PER    0.0000     0.0000  0.0000  1
	// (all)  0.6667     0.6667  0.6667  3
}

func TestChunksMatchConlleval(t *testing.T) {
	read := func(name string) string {
		text, err := io.ReadAll(testkit.Data(t, "conlleval/"+name))
		require.NoError(t, err)
		return strings.TrimSpace(string(text))
	}
	var want, got []string
	bounds := []int{0}
	for line := range strings.Lines(read("output.txt.gz") + "\n\n") {
		if columns := strings.Fields(line); len(columns) > 0 {
			want, got = append(want, columns[2]), append(got, columns[3])
		} else {
			bounds = append(bounds, len(want))
		}
	}
	table, err := metrics.Chunks(marginal.NewClasses(want), tagged(got), nil, bounds)
	require.NoError(t, err)

	scores := func(c metrics.ChunkCount) string {
		return fmt.Sprintf("precision: %6.2f%%; recall: %6.2f%%; FB1: %6.2f", 100*c.Precision(), 100*c.Recall(), 100*c.F1())
	}
	report := strings.Split(read("result.txt.gz"), "\n")
	require.Contains(t, report[0], fmt.Sprintf("with %g phrases; found: %g phrases; correct: %g.", table.True, table.Found, table.Right))
	require.Contains(t, report[1], scores(table.ChunkCount))
	require.Len(t, table.Types, len(report)-2)
	for i, c := range table.ByType {
		require.Equal(t, fmt.Sprintf("%s: %s  %g", table.Types[i], scores(c), c.Found), strings.TrimSpace(report[2+i]))
	}
}

type span struct {
	first, end int
	kind       string
}

// spell writes spans in a scheme: its places for a single row, a first, an inner and a
// last one. IOB1 is "IIII", with a B only between two chunks of one type.
func spell(scheme string, spans []span, bounds []int) []string {
	tags := slices.Repeat([]string{"O"}, bounds[len(bounds)-1])
	for _, s := range spans {
		for i := s.first; i < s.end; i++ {
			tags[i] = scheme[2:3] + "-" + s.kind
		}
		tags[s.first], tags[s.end-1] = scheme[1:2]+"-"+s.kind, scheme[3:]+"-"+s.kind
		if s.end-s.first == 1 {
			tags[s.first] = scheme[:1] + "-" + s.kind
		}
		if scheme == "IIII" && !slices.Contains(bounds, s.first) && tags[s.first-1][1:] == "-"+s.kind {
			tags[s.first] = "B-" + s.kind
		}
	}
	return tags
}

func TestChunksAreTheSameInEveryScheme(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	bounds, weights := []int{0}, []float64{}
	for range 300 {
		weights = append(weights, slices.Repeat([]float64{float64(random.IntN(3))}, random.IntN(6))...)
		bounds = append(bounds, len(weights))
	}
	draw := func() (spans []span) {
		for g, end := range bounds[1:] {
			for i := bounds[g]; i < end; {
				s := span{i, min(i+1+random.IntN(3), end), []string{"", "A", "A-B"}[random.IntN(3)]}
				if i = s.end; s.kind != "" {
					spans = append(spans, s)
				}
			}
		}
		return spans
	}
	truth, found := draw(), draw()
	var want metrics.ChunkCount
	for _, s := range truth {
		want.True += weights[s.first]
	}
	for _, s := range found {
		if want.Found += weights[s.first]; slices.Contains(truth, s) {
			want.Right += weights[s.first]
		}
	}
	schemes := []string{"IIII", "BBII", "SBIE", "UBIL", "EIIE", "SBME", "WBME"}
	for _, a := range schemes {
		for _, b := range schemes {
			table, err := metrics.Chunks(marginal.NewClasses(spell(a, truth, bounds)), tagged(spell(b, found, bounds)), weights, bounds)
			require.NoError(t, err)
			require.Equal(t, want, table.ChunkCount, "%s, %s", a, b)
			require.Equal(t, []string{"A", "A-B"}, table.Types)
		}
	}
}

func TestChunksRefuse(t *testing.T) {
	for _, c := range []struct {
		truth  marginal.Target
		found  string
		bounds []int
		want   error
	}{
		{marginal.NewClasses([]string{"NN"}), "O", []int{0, 1}, marginal.ErrValue},
		{marginal.NewClasses([]string{"B-X"}), "IN", []int{0, 1}, marginal.ErrValue},
		{marginal.NewClasses([]string{"B-X"}), "O", nil, marginal.ErrShape},
		{marginal.NewClasses([]string{"B-X"}), "O", []int{0, 2}, marginal.ErrShape},
		{marginal.NewClasses([]string{"O"}), "B-X", []int{0, 1}, metrics.ErrUndefined},
		{marginal.Values{1}, "O", []int{0, 1}, marginal.ErrUnsupported},
	} {
		_, err := metrics.Chunks(c.truth, tagged([]string{c.found}), nil, c.bounds)
		require.ErrorIs(t, err, c.want)
	}
}

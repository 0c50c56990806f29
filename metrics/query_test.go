package metrics_test

import (
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/metrics"
)

func trecLines(t *testing.T, name string) (lines [][]string) {
	t.Helper()
	for line := range strings.Lines(string(must(io.ReadAll(testkit.Data(t, "trec-eval/"+name+".gz"))))) {
		lines = append(lines, strings.Fields(line))
	}
	return lines
}

func trecQueries(t *testing.T, qrels, run string, minGrade, top int) map[string]metrics.Query {
	t.Helper()
	results, queries := must(dataset.ReadRun(testkit.Data(t, "trec-eval/"+run+".gz"))), map[string]metrics.Query{}
	for topic, pool := range must(dataset.Qrels{}.Read(testkit.Data(t, "trec-eval/"+qrels+".gz"))) {
		found := results.Topics[topic]
		require.True(t, slices.Equal(found.IDs, must(metrics.Rank(found.IDs, found.Scores))))
		queries[topic] = must(metrics.Judge(found.IDs, pool.Grades, minGrade)).Top(top)
	}
	return queries
}

// trecMeasure returns the measure that trec_eval prints under a name, or nil.
func trecMeasure(name string) func(metrics.Query) float64 {
	cut := strings.LastIndex(name, "_") + 1
	x, err := strconv.ParseFloat(name[cut:], 64)
	if err == nil {
		name = name[:cut]
	}
	return map[string]func(metrics.Query) float64{
		"map": metrics.Query.AP, "infAP": metrics.Query.InferredAP, "bpref": metrics.Query.Bpref,
		"Rprec": metrics.Query.RPrecision, "recip_rank": metrics.Query.ReciprocalRank,
		"gm_map":           func(q metrics.Query) float64 { return math.Log(max(q.AP(), 1e-5)) },
		"gm_bpref":         func(q metrics.Query) float64 { return math.Log(max(q.Bpref(), 1e-5)) },
		"ndcg":             func(q metrics.Query) float64 { return q.NDCG(math.MaxInt) },
		"set_recall":       func(q metrics.Query) float64 { return q.RecallAt(math.MaxInt) },
		"P_":               func(q metrics.Query) float64 { return q.PrecisionAt(int(x)) },
		"recall_":          func(q metrics.Query) float64 { return q.RecallAt(int(x)) },
		"relative_P_":      func(q metrics.Query) float64 { return max(q.PrecisionAt(int(x)), q.RecallAt(int(x))) },
		"success_":         func(q metrics.Query) float64 { return math.Ceil(q.PrecisionAt(int(x))) },
		"map_cut_":         func(q metrics.Query) float64 { return q.Top(int(x)).AP() },
		"ndcg_cut_":        func(q metrics.Query) float64 { return q.NDCG(int(x)) },
		"iprec_at_recall_": func(q metrics.Query) float64 { return q.InterpolatedPrecision(x) },
	}[name]
}

func TestAgainstTrecEval(t *testing.T) {
	for _, c := range []struct {
		out, qrels, run      string
		minGrade, top, lines int
	}{
		{"out.test", "qrels.test", "results.test", 1, 1000, 25},
		{"out.test.aq", "qrels.test", "results.test", 1, 1000, 266},
		{"out.test.aqc", "qrels.test", "results.trunc", 1, 1000, 266},
		{"out.test.aqcM", "qrels.test", "results.trunc", 1, 100, 266},
		{"out.test.aql", "qrels.rel_level", "results.test", 2, 1000, 266},
	} {
		t.Run(c.out, func(t *testing.T) {
			queries, checked := trecQueries(t, c.qrels, c.run, c.minGrade, c.top), 0
			for _, f := range trecLines(t, c.out) {
				measure := trecMeasure(f[0])
				if measure == nil {
					continue
				}
				got := measure(queries[f[1]])
				if f[1] == "all" {
					got = metrics.Mean(slices.Collect(maps.Values(queries)), measure)
				}
				if strings.HasPrefix(f[0], "gm_") {
					got = math.Exp(got)
				}
				assert.InDelta(t, must(strconv.ParseFloat(f[2], 64)), got, 0.5e-4+1e-12, "%s of %s", f[0], f[1])
				checked++
			}
			require.Equal(t, c.lines, checked)
		})
	}
}

func TestRankBreaksTiesByFallingID(t *testing.T) {
	assert.Equal(t, []string{"a", "d9", "d10"}, must(metrics.Rank([]string{"d10", "d9", "a"}, []float64{1, 1, 2})))
}

func TestQueryWithNoResultsScoresZero(t *testing.T) {
	grades := map[int]int{1: 1}
	queries := []metrics.Query{must(metrics.Judge([]int{1}, grades, 1)), must(metrics.Judge(nil, grades, 1))}
	assert.InDelta(t, 0.5, metrics.Mean(queries, metrics.Query.AP), 0)
}

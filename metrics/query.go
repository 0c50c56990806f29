package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// Rank returns ids in the order of trec_eval: by falling score, and equal scores
// by falling ID. trec_eval compares IDs as strings.
func Rank[ID cmp.Ordered](ids []ID, scores []float64) ([]ID, error) {
	if err := checkScores(scores, len(ids)); err != nil {
		return nil, err
	}
	order := descendingOrder(scores, func(a, b uint64) int { return cmp.Compare(ids[b], ids[a]) })
	ranked := make([]ID, len(ids))
	for rank, i := range order {
		ranked[rank] = ids[i]
	}
	return ranked, nil
}

// A Query is the judged results of one search. Its measures are those of
// trec_eval: a relevant item that was not found counts against them, and a query
// with no results or with nothing relevant scores 0, as does a cutoff below 1.
type Query struct {
	verdicts             []verdict // of the results, best first
	gains, idealGains    []float64
	relevant, irrelevant int // among all the judgements

	pool   []tally // of each stratum
	strata []int   // of the results, as places in pool
}

type verdict int8

const (
	unpooled verdict = iota
	unjudged
	irrelevant
	relevant
)

// Judge looks up results, best first, in the grades of a query's pool. An item
// is relevant if its grade is at least minGrade, which is usually 1. A negative
// grade marks an item of the pool that was not judged. An item without a grade is
// outside the pool and is not relevant. A result listed twice is an error.
func Judge[ID comparable](results []ID, grades map[ID]int, minGrade int) (Query, error) {
	if minGrade < 1 {
		return Query{}, fmt.Errorf("metrics: %w: the least relevant grade is %d, want at least 1", marginal.ErrSetting, minGrade)
	}
	q := Query{verdicts: make([]verdict, len(results)), gains: make([]float64, len(results))}
	q.pool, q.strata = make([]tally, 1), make([]int, len(results))
	seen := make(map[ID]bool, len(results))
	for i, id := range results {
		if seen[id] {
			return Query{}, fmt.Errorf("metrics: %w: result %v is listed twice", marginal.ErrValue, id)
		}
		seen[id] = true
		if grade, ok := grades[id]; ok {
			q.verdicts[i], q.gains[i] = verdictOf(grade, minGrade), float64(grade)
		}
	}
	for _, grade := range grades {
		q.pool[0][verdictOf(grade, minGrade)]++
		if grade > 0 {
			q.idealGains = append(q.idealGains, float64(grade))
		}
	}
	q.relevant, q.irrelevant = int(q.pool[0][relevant]), int(q.pool[0][irrelevant])
	descending(q.idealGains)
	return q, nil
}

func verdictOf(grade, minGrade int) verdict {
	switch {
	case grade < 0:
		return unjudged
	case grade < minGrade:
		return irrelevant
	}
	return relevant
}

// Mean returns the mean of a measure over queries, or 0 if there are none.
// Mean(queries, Query.AP) is the MAP of trec_eval -c.
func Mean(queries []Query, measure func(Query) float64) float64 {
	var sum float64
	for _, q := range queries {
		sum += measure(q)
	}
	return ratio(sum, float64(len(queries)))
}

// Top returns the query with only its first k results.
func (q Query) Top(k int) Query {
	q.verdicts, q.gains = first(q.verdicts, k), first(q.gains, k)
	return q
}

// A hit is a relevant result: its rank from 1, and how many results above it have each verdict.
type hit struct {
	rank  float64
	above tally
}

func (h hit) precision() float64 { return (h.above[relevant] + 1) / h.rank }

func (q Query) hits(yield func(hit) bool) {
	var h hit
	for _, v := range q.verdicts {
		if h.rank++; v == relevant && !yield(h) {
			return
		}
		h.above[v]++
	}
}

func (q Query) sum(term func(hit) float64) float64 {
	var sum float64
	for h := range q.hits {
		sum += term(h)
	}
	return sum
}

// average gives a term of 0 to each relevant item that was not found.
func (q Query) average(term func(hit) float64) float64 {
	return ratio(q.sum(term), float64(q.relevant))
}

func one(hit) float64 { return 1 }

func ratio(a, b float64) float64 {
	if b <= 0 {
		return 0
	}
	return a / b
}

// AP returns the mean, over the relevant items, of the precision at their ranks.
func (q Query) AP() float64 { return q.average(hit.precision) }

// InferredAP estimates AP when only a random sample of the pool was judged
// (Yilmaz and Aslam, 2006). The precision at a relevant result is taken as
//
//	(1 + pooled · (relevant + ε) / (judged + 2ε)) / rank,
//
// counting the results above it, with ε = 10⁻⁵.
func (q Query) InferredAP() float64 {
	const epsilon = 1e-5
	return q.average(func(h hit) float64 {
		return (1 + h.above.pooled()*(h.above[relevant]+epsilon)/(h.above.judged()+2*epsilon)) / h.rank
	})
}

// Bpref returns the mean of 1 − min(n, R) / min(N, R) over the R relevant items,
// where n of the N items judged irrelevant rank above one (Buckley and Voorhees, 2004).
func (q Query) Bpref() float64 {
	return q.average(func(h hit) float64 {
		return 1 - ratio(min(h.above[irrelevant], float64(q.relevant)), float64(min(q.irrelevant, q.relevant)))
	})
}

// PrecisionAt returns the number of relevant results among the first k, divided by k.
func (q Query) PrecisionAt(k int) float64 { return ratio(q.Top(k).sum(one), float64(k)) }

// RecallAt returns the share of the relevant items that are among the first k results.
func (q Query) RecallAt(k int) float64 { return q.Top(k).average(one) }

// RPrecision returns the precision at the number of relevant items.
func (q Query) RPrecision() float64 { return q.PrecisionAt(q.relevant) }

// ReciprocalRank returns 1 over the rank of the first relevant result.
func (q Query) ReciprocalRank() float64 {
	return ratio(1, float64(slices.Index(q.verdicts, relevant)+1))
}

// InterpolatedPrecision returns the best precision at the given recall or beyond.
// The recall is rounded to a whole number of relevant items.
func (q Query) InterpolatedPrecision(recall float64) float64 {
	var best float64
	for h := range q.hits {
		if h.above[relevant]+1 >= math.Round(recall*float64(q.relevant)) {
			best = max(best, h.precision())
		}
	}
	return best
}

// NDCG returns the [NDCG] of the first k results against the best k of the pool.
// The gains are the positive grades, whatever the least relevant grade.
func (q Query) NDCG(k int) float64 { return ratio(dcg(q.gains, k), dcg(q.idealGains, k)) }

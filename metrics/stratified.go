package metrics

import (
	"fmt"
	"slices"

	"github.com/marginal/marginal"
)

// TRECVID divides a topic's pool into strata by rank, and judges a random sample of each,
// more of the top ones. A judged item then stands for pooled/judged items of its stratum.

// A tally counts the items of a stratum by their verdict.
type tally [relevant + 1]float64

func (t tally) judged() float64 { return t[relevant] + t[irrelevant] }

func (t tally) pooled() float64 { return t.judged() + t[unjudged] }

// JudgeStratified is [Judge] for a pool whose strata were sampled at different rates.
// Every item that has a grade needs a stratum, unless strata is nil, which makes the pool
// one stratum. Of the query's measures, only [Query.StratifiedAP] uses the strata.
func JudgeStratified[ID, Stratum comparable](results []ID, grades map[ID]int, strata map[ID]Stratum, minGrade int) (Query, error) {
	q, err := Judge(results, grades, minGrade)
	if err != nil || strata == nil {
		return q, err
	}
	// Strata are numbered as the results meet them, and the others are put in order below,
	// so that sums do not depend on the order of a map.
	numbers := map[Stratum]int{}
	q.pool = nil
	number := func(s Stratum) int {
		n, known := numbers[s]
		if !known {
			n, q.pool = len(q.pool), append(q.pool, tally{})
			numbers[s] = n
		}
		return n
	}
	for i, id := range results {
		if q.verdicts[i] != unpooled {
			q.strata[i] = number(strata[id])
		}
	}
	met := len(q.pool)
	for id, grade := range grades {
		stratum, ok := strata[id]
		if !ok {
			return Query{}, fmt.Errorf("metrics: %w: item %v has a grade and no stratum", marginal.ErrShape, id)
		}
		n := number(stratum)
		q.pool[n][verdictOf(grade, minGrade)]++
	}
	slices.SortFunc(q.pool[met:], func(a, b tally) int { return slices.Compare(a[:], b[:]) })
	return q, nil
}

// StratifiedAP estimates the AP of the first k results from a stratified sample of the
// pool. It is the extended inferred AP (xinfAP) of Yilmaz, Kanoulas and Aslam (2008), as
// NIST's sample_eval computes it for TRECVID. The precision at a relevant result is
//
//	(1 + Σ pooled · (relevant + ε) / (judged + 3ε)) / rank,
//
// summed over the strata and counting the results above it, with ε = 10⁻⁵. Each precision
// is weighted by the inverse of its stratum's sampling rate. Their sum is divided by the
// estimated number of relevant items, or by k if that is less.
//
// k is the most results that a run may have, such as 1,000; math.MaxInt means no limit.
func (q Query) StratifiedAP(k int) float64 {
	const epsilon = 1e-5
	var sum, total float64
	for _, s := range q.pool {
		total += s[relevant] * ratio(s.pooled(), s.judged())
	}
	above := make([]tally, len(q.pool))
	for i, v := range q.Top(k).verdicts {
		if v == unpooled {
			continue
		}
		if v == relevant {
			found, own := 1.0, q.pool[q.strata[i]]
			for _, s := range above {
				found += s.pooled() * (s[relevant] + epsilon) / (s.judged() + 3*epsilon)
			}
			sum += found / float64(i+1) * own.pooled() / own.judged()
		}
		above[q.strata[i]][v]++
	}
	return ratio(sum, min(total, float64(k)))
}

package svm

import (
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

// A head is the part of a model that turns its machines' values into a prediction.
type head struct {
	rule     *rule
	labels   []marginal.Label
	machines []Machine
}

func (h *head) columns() int { return max(len(h.labels), 1) }

// A rule is a way to read machines.
type rule struct {
	name string // in saved models
	// fits reports whether loaded machines and labels suit the rule.
	fits   func(h *head) bool
	score  scoring
	decide func(labels []marginal.Label, scores []float64) *marginal.Prediction
}

// A scoring sets one row's scores from its machines' values. spare is at least as long as scores.
type scoring func(h *head, scores, values, spare []float64)

// rules holds every rule by its name.
var rules = map[string]*rule{}

func newRule(r rule) *rule {
	rules[r.name] = &r
	return &r
}

var (
	pairRule = newRule(rule{"ordered pairs", fitsPairs, scorePairs, marginal.DecideClasses})
	// marginRule is only loaded: models that were saved with it keep their choices.
	marginRule = newRule(rule{"pairs", fitsPairs, scoreMargins, marginal.DecideClasses})
	voteRule   = newRule(rule{"votes", hasAllPairs, scoreVotes, marginal.DecideClasses})
	// tieBreakRule is scikit-learn's, for imported models.
	tieBreakRule = newRule(rule{"votes and confidence", hasAllPairs, scoreVotesAndConfidence, marginal.DecideClasses})
	tagRule      = newRule(rule{"tags", fitsEachLabel, scoreDirectly, func(labels []marginal.Label, scores []float64) *marginal.Prediction {
		return marginal.DecideTags(labels, scores, 0)
	}})
	valueRule = newRule(rule{"values", fitsValue, scoreDirectly, func(_ []marginal.Label, scores []float64) *marginal.Prediction {
		return marginal.DecideValues(scores)
	}})
)

func (r *rule) takesVotes() bool {
	return r == pairRule || r == marginRule || r == voteRule || r == tieBreakRule
}

func fitsPairs(h *head) bool {
	return len(h.machines) > 0 && !slices.ContainsFunc(h.machines, func(m Machine) bool {
		return m.Negative < 0 || m.Positive <= m.Negative || m.Positive >= len(h.labels)
	})
}

// hasAllPairs reports whether each pair of labels has its machine, in order.
func hasAllPairs(h *head) bool {
	return len(h.labels) > 0 && arePairsOf(h.machines, array.Range[int](0, len(h.labels)))
}

func arePairsOf(machines []Machine, classes []int) bool {
	for at, i := range classes {
		for _, j := range classes[at+1:] {
			if len(machines) == 0 || machines[0].Negative != i || machines[0].Positive != j {
				return false
			}
			machines = machines[1:]
		}
	}
	return len(machines) == 0
}

func fitsEachLabel(h *head) bool {
	for j, m := range h.machines {
		if m.Positive != j || m.Negative != none {
			return false
		}
	}
	return len(h.labels) > 0 && len(h.machines) == len(h.labels)
}

func fitsValue(h *head) bool {
	return len(h.labels) == 0 && len(h.machines) == 1 && h.machines[0].Positive == none && h.machines[0].Negative == none
}

func scoreDirectly(_ *head, scores, values, _ []float64) { copy(scores, values) }

// scorePairs gives a class that wins all its pairs its least margin, and any other the
// sum of the margins by which it loses, so that losing to one look-alike ranks above
// losing to many. It sees that the winner of the vote has the best score. As in LIBSVM,
// that is the first of the classes with most votes.
func scorePairs(h *head, scores, values, votes []float64) {
	countVotes(h, scores, values, votes, ties{})
}

// scoreMargins is scorePairs, but the best score wins among equal votes.
func scoreMargins(h *head, scores, values, votes []float64) {
	countVotes(h, scores, values, votes, ties{byScore: true})
}

// scoreVotes is scorePairs, but a value of 0 is a vote for the later class, as in LIBSVM.
func scoreVotes(h *head, scores, values, votes []float64) {
	if len(values) == 0 { // a lone class
		scores[0] = 0
		return
	}
	countVotes(h, scores, values, votes, ties{zeroForLater: true})
}

// scoreVotesAndConfidence gives a class its votes plus s/(3(|s| + 1)), where s is the sum
// of its margins. That term lies within ±1/3, so it only orders classes of equal votes.
func scoreVotesAndConfidence(h *head, scores, values, sums []float64) {
	clear(scores)
	clear(sums[:len(scores)])
	for i, f := range values {
		m := &h.machines[i]
		sums[m.Positive] += f
		sums[m.Negative] -= f
		if f > 0 {
			scores[m.Positive]++
		} else {
			scores[m.Negative]++
		}
	}
	for j, s := range sums[:len(scores)] {
		scores[j] += s / (3 * (math.Abs(s) + 1))
	}
}

// ties says how a value of 0, and equal votes, are settled.
type ties struct{ zeroForLater, byScore bool }

func countVotes(h *head, scores, values, votes []float64, t ties) {
	for j := range scores {
		scores[j], votes[j] = math.Inf(1), 0
	}
	for i, f := range values {
		m := &h.machines[i]
		scores[m.Positive], scores[m.Negative] = withMargin(scores[m.Positive], f), withMargin(scores[m.Negative], -f)
		winner := m.Negative
		if f > 0 || f == 0 && t.zeroForLater {
			winner = m.Positive
		}
		votes[winner]++
	}
	winner, best := 0, 0
	for j := range scores {
		if math.IsInf(scores[j], 1) {
			scores[j] = math.Inf(-1)
		}
		if votes[j] > votes[winner] || t.byScore && votes[j] == votes[winner] && scores[j] > scores[winner] {
			winner = j
		}
		if scores[j] > scores[best] {
			best = j
		}
	}
	if winner != best {
		// The lead must survive calibration and float32.
		scores[winner] = scores[best] + 1e-6*max(1, -scores[best])
	}
}

func withMargin(score, margin float64) float64 {
	return min(score, margin) + min(max(score, margin), 0)
}

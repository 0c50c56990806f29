package calib

import "math"

// Opinion pools combine the members' probabilities. The linear pool is their weighted mean. The
// logarithmic pool (Heskes, 1998) is their weighted geometric mean, here with a learnt exponent.
//
// The functions of this file take a number for each label from the first member,
// then from the second, and so on. Those of a missing member begin with NaN.

// linearPool sets dst to ln Σ w·P − ln Σ w·(1 − P) over the members that are present.
// Both sums are kept as logarithms, so that neither rounds to 0.
func (h *head) linearPool(dst, logOdds []float64) {
	width := len(dst)
	for j := range dst {
		yes, no := math.Inf(-1), math.Inf(-1)
		for v, m := range h.members {
			if !math.IsNaN(logOdds[v*width]) {
				z := logOdds[v*width+j]
				likelier := math.Log(m.Weight * logistic(math.Abs(z)))
				yes, no = logAdd(yes, likelier+min(z, 0)), logAdd(no, likelier-max(z, 0))
			}
		}
		dst[j] = yes - no
	}
}

// toEvidence replaces the log-odds of member v by how far they depart from the
// prior: in log-odds for tags, and in log-probability for classes. An infinite
// departure becomes ±certain. On a class that the member never saw there is none.
func (h *head) toEvidence(logOdds []float64, v int, certain float64) {
	if math.IsNaN(logOdds[0]) {
		return
	}
	for j, z := range logOdds {
		if h.classes {
			z = logLogistic(z)
		}
		switch {
		case !h.twoClasses() && h.members[v].Curves[j] == Curve(never) || h.shares[j] == 0:
			logOdds[j] = 0
		case math.Abs(z) > certainty:
			logOdds[j] = math.Copysign(certain, z)
		default:
			logOdds[j] = z - h.logPrior(j)
		}
	}
}

// certainty is evidence that nothing else outweighs, and that can still be summed.
const certainty = 1e100

func (h *head) logPrior(j int) float64 {
	if h.classes {
		return math.Log(h.shares[j])
	}
	return logit(h.shares[j])
}

// spread returns the weight of the members that are present, and 1 − Σ u² over
// their shares u of it: the chance that two draws by weight give different members.
func (h *head) spread(evidence []float64) (present, spread float64) {
	var squares float64
	for v, m := range h.members {
		if !math.IsNaN(evidence[v*len(h.labels)]) {
			present, squares = present+m.Weight, squares+m.Weight*m.Weight
		}
	}
	return present, 1 - squares/present/present
}

// logPool sets dst to the log-odds that follow from the prior and the weighted mean
// of the evidence. That mean is multiplied by exp(boost·spread), because members
// with independent errors are surer together than any is alone. For one member it is 1.
func (h *head) logPool(dst, evidence []float64) {
	present, spread := h.spread(evidence)
	scale := math.Exp(h.boost*spread) / present
	for j := range dst {
		dst[j] = h.logPrior(j)
	}
	for v, m := range h.members {
		if row := evidence[v*len(dst):][:len(dst)]; !math.IsNaN(row[0]) {
			for j, e := range row {
				dst[j] += scale * m.Weight * e
			}
		}
	}
	if h.classes {
		oddsAgainstRest(dst)
	}
}

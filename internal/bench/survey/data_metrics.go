package main

import (
	"context"
	"fmt"
	"image"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/metrics"
)

// discard makes an operation of a call whose result is not needed.
func discard[R any](call func() (R, error)) operation {
	return func(context.Context) error {
		_, err := call()
		return err
	}
}

// addListMeasure times a measure of one list of scores, of which a third are positive.
func addListMeasure[R any](name string, measure func([]float64, []marginal.Mark, []float64) (R, error)) {
	add("metrics/"+name, func(t *trial) operation {
		n := t.count(30, 50_000)
		t.shape = fmt.Sprint(n)
		scores, marks, truth := make([]float64, n), make([]marginal.Mark, n), make([]int8, n)
		for i := range scores {
			truth[i] = int8(t.random.IntN(3) / 2)
			marks[i], scores[i] = marginal.Mark(truth[i]), 1/(1+math.Exp(t.random.NormFloat64()-float64(truth[i])))
		}
		shareArray(t, "scores", scores)
		shareArray(t, "truth", truth)
		return discard(func() (R, error) { return measure(scores, marks, nil) })
	})
}

// classPrediction returns true classes, and probabilities that favour them.
func classPrediction(t *trial, n int, labels []marginal.Label) (marginal.Classes, *marginal.Prediction) {
	k := len(labels)
	t.shape = fmt.Sprintf("%dx%d", n, k)
	truth, scores := marginal.Classes{Labels: labels, Index: make([]int, n)}, make([]float64, n*k)
	for i := range n {
		row, sum := scores[i*k:][:k], 0.0
		if truth.Index[i] = i; i >= k {
			truth.Index[i] = t.random.IntN(k)
		}
		row[truth.Index[i]] = 2
		for j := range row {
			row[j] += t.random.ExpFloat64()
			sum += row[j]
		}
		for j := range row {
			row[j] /= sum
		}
	}
	p := marginal.DecideClasses(labels, scores)
	p.Probabilities = scores
	decided, _ := p.Decided.(marginal.Classes)
	shareArray(t, "truth", truth.Index)
	shareArray(t, "decided", decided.Index)
	shareArray(t, "scores", scores, n, k)
	return truth, p
}

func addClassMeasure[R any](name string, measure func(marginal.Target, *marginal.Prediction, []float64) (R, error)) {
	add("metrics/"+name, func(t *trial) operation {
		truth, p := classPrediction(t, t.count(30, 10_000), marginal.NewLabels(0, 1, 2, 3, 4, 5, 6, 7, 8, 9))
		return discard(func() (R, error) { return measure(truth, p, nil) })
	})
}

func addImageMeasure(name string, measure func(truth, estimate image.Image) (float64, error)) {
	add("metrics/"+name, func(t *trial) operation {
		bounds := image.Rect(0, 0, min(t.count(16, 400), 400), t.count(16, 100))
		t.shape = fmt.Sprintf("%dx%d colour", bounds.Dx(), bounds.Dy())
		truth, estimate := image.NewRGBA(bounds), image.NewRGBA(bounds)
		for i := range truth.Pix {
			truth.Pix[i] = uint8(t.random.IntN(200))
			if estimate.Pix[i] = truth.Pix[i] + uint8(t.random.IntN(50)); i%4 == 3 {
				truth.Pix[i], estimate.Pix[i] = 255, 255
			}
		}
		shareArray(t, "truth", truth.Pix, bounds.Dy(), bounds.Dx(), 4)
		shareArray(t, "estimate", estimate.Pix, bounds.Dy(), bounds.Dx(), 4)
		return discard(func() (float64, error) { return measure(truth, estimate) })
	})
}

func init() {
	addListMeasure("AP", metrics.AP)
	addListMeasure("AUC", metrics.AUC)
	addListMeasure("PRCurve", metrics.PRCurve)
	addListMeasure("ROCCurve", metrics.ROCCurve)
	addListMeasure("PrecisionAt", func(scores []float64, truth []marginal.Mark, weights []float64) (float64, error) {
		return metrics.PrecisionAt(10, scores, truth, weights)
	})
	addListMeasure("ReliabilityCurve", func(scores []float64, truth []marginal.Mark, weights []float64) ([]metrics.Bin, error) {
		return metrics.ReliabilityCurve(10, scores, truth, weights)
	})
	addClassMeasure("MAP", metrics.MAP)
	addClassMeasure("Accuracy", metrics.Accuracy)
	addClassMeasure("F1", metrics.F1)
	addClassMeasure("Confusion", metrics.Confusion)
	addClassMeasure("LogLoss", metrics.LogLoss)
	addClassMeasure("Brier", metrics.Brier)
	addImageMeasure("PSNR", metrics.PSNR)
	addImageMeasure("SSIM", metrics.SSIM)

	add("metrics/NDCG", func(t *trial) operation {
		scores, gains := scorePairs(t)
		return discard(func() (float64, error) { return metrics.NDCG(10, scores, gains) })
	})
	add("metrics/R2", func(t *trial) operation {
		scores, truth := scorePairs(t)
		p := marginal.DecideValues(scores)
		return discard(func() (float64, error) { return metrics.R2(marginal.Values(truth), p, nil) })
	})
	add("metrics/Rank", func(t *trial) operation {
		scores, _ := scorePairs(t)
		ids := t.random.Perm(len(scores))
		shareArray(t, "ids", ids)
		return discard(func() ([]int, error) { return metrics.Rank(ids, scores) })
	})
	add("metrics/Judge", func(t *trial) operation {
		results, grades := t.random.Perm(t.count(10, 1000)), map[int]int{}
		t.shape = fmt.Sprint(len(results))
		for id := range results {
			grades[2*id] = t.random.IntN(3)
		}
		return discard(func() (float64, error) {
			q, err := metrics.Judge(results, grades, 1)
			return q.AP() + q.Bpref() + q.InferredAP() + q.NDCG(10), err
		})
	})
	add("metrics/SearchRecall", func(t *trial) operation {
		var found, truth [][]int
		for range t.count(3, 1000) {
			found, truth = append(found, t.random.Perm(20)[:10]), append(truth, t.random.Perm(20)[:10])
		}
		t.shape = fmt.Sprintf("%dx10", len(found))
		return discard(func() (float64, error) { return metrics.SearchRecall(10, found, truth) })
	})
	add("metrics/Chunks", func(t *trial) operation {
		truth, p := classPrediction(t, t.count(30, 30_000), marginal.NewLabels("B-NP", "B-VP", "I-NP", "I-VP", "O"))
		var bounds []int
		for at := 0; at <= truth.Len(); at += 15 {
			bounds = append(bounds, at)
		}
		return discard(func() (metrics.ChunkTable, error) { return metrics.Chunks(truth, p, nil, bounds) })
	})
}

// scorePairs returns scores, and a grade from 0 to 3 for each.
func scorePairs(t *trial) (scores, grades []float64) {
	for range t.count(30, 50_000) {
		grade := float64(t.random.IntN(4))
		scores, grades = append(scores, grade+t.random.NormFloat64()), append(grades, grade)
	}
	t.shape = fmt.Sprint(len(scores))
	shareArray(t, "scores", scores)
	shareArray(t, "truth", grades)
	return scores, grades
}

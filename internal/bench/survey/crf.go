package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/feature"
)

type crfLearner interface {
	Fit(context.Context, marginal.Dataset) (*crf.Model, error)
}

func init() {
	addTextTraining()
	addGraphTraining()
	addTagging()
	addSequenceReaders()
	addStringFeatures()
}

// crfAccuracy returns the share of the test data's labels or tags that are right.
func crfAccuracy(t *trial, model *crf.Model, test marginal.Dataset) float64 {
	right, all := 0, 0
	for _, graph := range must(model.Decode(t.ctx, test.X)) {
		switch got := graph.Labels.(type) {
		case marginal.Classes:
			want, _ := test.Y.(marginal.Classes)
			for i := range got.Len() {
				if all++; got.At(i) == want.At(all-1) {
					right++
				}
			}
		case marginal.Tags:
			want, _ := test.Y.(marginal.Tags)
			for _, mark := range got.Marks {
				if all++; mark == want.Marks[all-1] {
					right++
				}
			}
		}
	}
	return float64(right) / float64(all)
}

// crfTraining times a learner, and scores it by its accuracy.
func crfTraining(t *trial, learner crfLearner, train, test marginal.Dataset) operation {
	var model *crf.Model
	t.quality = func() float64 { return crfAccuracy(t, model, test) }
	return func(ctx context.Context) (err error) {
		model, err = learner.Fit(ctx, train)
		return err
	}
}

func addTextTraining() {
	for _, c := range []struct {
		name    string
		learner crfLearner
	}{{"logloss", crf.LogLoss{}}, {"logloss-l1", crf.LogLoss{L1: 1}}, {"hinge", crf.Hinge{}}, {"perceptron", crf.Perceptron{}}} {
		add("crf/fit/text/"+c.name, func(t *trial) operation {
			test := taggedCorpus(t, "test", t.count(2, 100))
			return crfTraining(t, c.learner, taggedCorpus(t, "train", t.count(2, 100)), test)
		})
	}
}

func addGraphTraining() {
	for _, c := range []struct {
		name         string // starts with the shape
		graphs, side int
		learner      crfLearner
	}{
		{"chains/cutting-plane", 100, 5, crf.Hinge{Solver: crf.CuttingPlane}},
		{"chains/kernel-logloss", 20, 5, crf.LogLoss{Potential: crf.Kernel{}}},
		{"chains/kernel-hinge", 20, 5, crf.Hinge{Potential: crf.Kernel{}}},
		{"chains/neural", 100, 5, crf.LogLoss{Potential: crf.Neural{}}},
		{"trees/logloss", 100, 5, crf.LogLoss{}},
		{"trees/hinge", 100, 5, crf.Hinge{}},
		{"grids/logloss", 4, 12, crf.LogLoss{}},
		{"grids/pseudo", 4, 24, crf.LogLoss{Pseudo: true}},
		{"grids/hinge", 4, 24, crf.Hinge{}},
		{"grids/frank-wolfe", 4, 24, crf.Hinge{Solver: crf.FrankWolfe}},
		{"grids/perceptron", 4, 12, crf.Perceptron{}},
		{"tags/logloss", 20, 5, crf.LogLoss{}},
		{"tags/hinge", 20, 5, crf.Hinge{}},
	} {
		add("crf/fit/"+c.name, func(t *trial) operation {
			shape, _, _ := strings.Cut(c.name, "/")
			side := c.side
			if t.size == smoke {
				side = 2
			}
			test := labelledGraphs(t, shape, 20, side)
			return crfTraining(t, c.learner, labelledGraphs(t, shape, t.count(3, c.graphs), side), test)
		})
	}
	for _, shape := range []string{"trees", "grids", "tags"} {
		add("crf/predict/"+shape, func(t *trial) operation {
			model := must(crf.LogLoss{Pseudo: true}.Fit(t.ctx, labelledGraphs(t, shape, t.count(2, 4), 12)))
			x := labelledGraphs(t, shape, t.count(1, 20), 12).X
			return func(ctx context.Context) error { return onlyError(model.Predict(ctx, x)) }
		})
	}
}

func onlyError[V any](_ V, err error) error { return err }

func addTagging() {
	tagging := func(name string, ask func(m *crf.Model, test marginal.Dataset) operation) {
		add("crf/"+name+"/text", func(t *trial) operation {
			model := must(crf.Perceptron{Epochs: 2}.Fit(t.ctx, taggedCorpus(t, "train", t.count(20, 300))))
			return ask(model, taggedCorpus(t, "test", t.count(1, 200)))
		})
	}
	tagging("decode", func(m *crf.Model, test marginal.Dataset) operation {
		return func(ctx context.Context) error { return onlyError(m.Decode(ctx, test.X)) }
	})
	tagging("marginals", func(m *crf.Model, test marginal.Dataset) operation {
		return func(ctx context.Context) error { return onlyError(m.Marginals(ctx, test.X)) }
	})
	tagging("predict", func(m *crf.Model, test marginal.Dataset) operation {
		return func(ctx context.Context) error { return onlyError(m.Predict(ctx, test.X)) }
	})
	tagging("nbest", func(m *crf.Model, test marginal.Dataset) operation {
		return func(ctx context.Context) error { return onlyError(m.NBest(ctx, test.X, 10)) }
	})
	tagging("tagger", func(m *crf.Model, test marginal.Dataset) operation {
		tagger, sentences, labels := m.NewTagger(), sentencesOf(test), []marginal.Label(nil)
		return func(ctx context.Context) (err error) {
			for i := 0; i < len(sentences) && err == nil; i++ {
				labels, err = tagger.Append(ctx, labels[:0], sentences[i])
			}
			return err
		}
	})
}

func addSequenceReaders() {
	add("crf/read/conll", func(t *trial) operation {
		text := taggedText(t, t.count(1, 200))
		t.shape = fmt.Sprintf("%d bytes", len(text))
		return func(context.Context) error { return onlyError(crf.CoNLL{}.Read(bytes.NewReader(text))) }
	})
	add("crf/read/crfsuite", func(t *trial) operation {
		taggedCorpus(t, "train", t.count(1, 200))
		text := must(os.ReadFile(t.path("train")))
		return func(context.Context) error { return onlyError(crf.ReadCRFsuite(bytes.NewReader(text))) }
	})
}

func addStringFeatures() {
	rows := func(t *trial) feature.Strings { return tokenFeatures(taggedCorpus(t, "train", t.count(1, 200))) }
	add("feature/dictionary/fit", func(t *trial) operation {
		data := marginal.Dataset{X: rows(t)}
		return func(ctx context.Context) error { return onlyError(feature.Dictionary{}.Fit(ctx, data)) }
	})
	add("feature/dictionary/transform", func(t *trial) operation {
		x := rows(t)
		names := must(feature.Dictionary{}.Fit(t.ctx, marginal.Dataset{X: x}))
		return func(ctx context.Context) error { return onlyError(names.Transform(ctx, x)) }
	})
	add("feature/hashing/transform", func(t *trial) operation {
		x := rows(t)
		return func(ctx context.Context) error { return onlyError(feature.Hashing{}.Transform(ctx, x)) }
	})
}

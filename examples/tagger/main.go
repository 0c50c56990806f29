// Tagger learns to label the words of a sequence. It tunes a conditional random field by
// cross-validation, measures it on sentences that it never saw, prints its strongest weights,
// and tags new text. Its features are the words around each word, and their spelling.
//
//	go run ./examples/tagger                                   # made-up addresses
//	go run ./examples/tagger -text "apt 4 9 mill hill rd oakley"
//	go run ./examples/tagger -train a.conll -test b.conll      # a word, ..., a label
//	go run ./examples/tagger -train train.txt.gz -tag 2        # with parts of speech
//	go run ./examples/tagger -train a.conllu -comments -word 2 -label 4
//	go run ./examples/tagger -save .                           # for examples/serve
//
// Labels such as B-TOWN and I-TOWN are judged by chunk F1, and others by accuracy. A file
// given to -test without its column of labels, or with words alone, is printed with labels. The report
// goes to standard error then, so that the output is a CoNLL file.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/examples/internal/output"
	"github.com/marginal/marginal/examples/internal/progress"
	"github.com/marginal/marginal/metrics"
)

const sample = "Please send it to Flat 12 Willow Court 7 Orchard Hill Road Upper Hexley Green HX4 2QT by Monday"

func main() {
	log.SetFlags(0)
	log.SetPrefix("tagger: ")
	var f files
	f.addFlags(flag.CommandLine)
	text := flag.String("text", "", "`words` to tag, parted by spaces (default: an address, without -train)")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q: name your file with -train, or see -help", flag.Arg(0))
	}
	if err := run(progress.Show(context.Background(), os.Stderr), os.Stdout, os.Stderr, f, *text); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w, aside io.Writer, f files, text string) error {
	if f.train == "" && text == "" {
		text = sample
	}
	words := strings.Fields(text)
	if len(words) > 0 && len(f.tags) > 0 {
		return errors.New("-text has only words, and -tag needs other columns: put them in a file for -test")
	}
	train, test, err := f.load(ctx)
	if err != nil {
		return err
	}
	report := w
	if test.Y == nil {
		report = aside
	}
	fmt.Fprintf(report, "%d sentences to train on, with %d tokens and %d labels\n\n", train.X.(crf.Graphs).Count(), train.Len(), len(marginal.LabelsOf(train.Y)))

	// A fold never cuts a sentence. The winner is fitted again to all of them.
	search := cv.Search{Split: cv.KFold{K: 3}, Measure: cv.Accuracy}
	search.Candidates = cv.GridN(func(p *cv.Point) marginal.Trainer { return crf.LogLoss{L2: cv.Choice(p, "L2", 0.01, 0.1, 1, 10)} })
	if marksChunks(train.Y) {
		search.Measure = cv.ChunkF1
	}
	best, err := search.Fit(ctx, train.Dataset)
	if err != nil {
		return err
	}
	fmt.Fprintf(report, "Cross-validation\n%v\n", best)

	prediction, err := best.Predict(ctx, test.X)
	if err != nil {
		return err
	}
	if test.Y == nil {
		err = printColumns(w, test, prediction)
	} else {
		err = printMeasures(w, test, prediction)
	}
	if err != nil {
		return err
	}
	return show(ctx, report, best.Model.(*crf.Model), words, f.save)
}

// show prints what the model learnt, tags any words, and saves the model if there is a folder.
func show(ctx context.Context, w io.Writer, model *crf.Model, words []string, folder string) error {
	err := printWeights(w, model)
	if err == nil && len(words) > 0 {
		err = printTags(ctx, w, model, words)
	}
	if err != nil || folder == "" {
		return err
	}
	path, err := output.SaveModel(folder, "tagger.mrgl", model)
	if err == nil {
		fmt.Fprintf(w, "\nSaved. To serve it: go run ./examples/serve -model %s\n", path)
	}
	return err
}

// marksChunks reports whether the labels are like B-TOWN.
func marksChunks(y marginal.Target) bool {
	return slices.ContainsFunc(marginal.LabelsOf(y), func(label marginal.Label) bool {
		return strings.HasPrefix(label.String(), "B-") || strings.HasPrefix(label.String(), "I-")
	})
}

func printMeasures(w io.Writer, test crf.Corpus, p *marginal.Prediction) error {
	accuracy, err := metrics.Accuracy(test.Y, p, nil)
	if err != nil {
		return err
	}
	x := test.X.(crf.Graphs)
	fmt.Fprintf(w, "On %d test sentences, %.2f%% of tokens are right\n", x.Count(), 100*accuracy)
	if !marksChunks(test.Y) {
		return nil
	}
	table, err := metrics.Chunks(test.Y, p, nil, x.Bounds())
	if err == nil {
		fmt.Fprint(w, table)
	}
	return err
}

// Concepts learns to detect concepts in labelled images. It compares k-NN, a linear
// model and an RBF SVM by cross-validated mean average precision (MAP), calibrates
// the winner, measures it on images that it never saw, and saves it. It also finds
// the nearest images to some queries.
//
//	go run ./examples/concepts                           # 5,000 built-in images
//	go run ./examples/concepts -data fashion-mnist       # a folder of IDX files
//	go run ./examples/concepts -data photos              # photos/cat/1.jpg, ...
//	go run ./examples/concepts -data a.csv -test b.csv -column species
//	go run ./examples/concepts -data scene.svm -tags
//	go run ./examples/concepts -data x.npy -labels y.npy
//
// A CSV file may have columns of text and empty cells. A photograph is described by
// a Fisher vector of dense SIFT and a colour histogram, for which a linear model is
// tuned, and the saved model goes from pixels to probabilities.
//
// It writes model.mrgl and, for dense rows, request.json, for the serve example;
// precision-recall.png and reliability.png; svm-grid.png if it tried the RBF SVM;
// and, for images, neighbours.png.
// It never replaces a file: a second run writes model-2.mrgl.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/examples/internal/progress"
	"github.com/marginal/marginal/examples/internal/source"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/metrics"
	"github.com/marginal/marginal/vision"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("concepts: ")
	var files source.Files
	files.AddFlags(flag.CommandLine)
	out := flag.String("out", ".", "`folder` for the model and the pictures")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q: name your files with -data, or see -help", flag.Arg(0))
	}
	if err := run(progress.Show(context.Background(), os.Stderr), os.Stdout, files, *out); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer, files source.Files, out string) error {
	train, test, err := files.Load(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	printData(w, train, test)

	learn := learnFromRows
	if _, ok := train.X.(vision.Images); ok {
		learn = learnFromPhotos
	}
	found, err := learn(ctx, w, train, test)
	if err != nil {
		return err
	}
	if err := saveModel(w, out, found.model, test.X); err != nil {
		return err
	}

	// Rank the test rows for each concept.
	prediction, err := found.model.Predict(ctx, test.X)
	if err != nil {
		return err
	}
	ap, err := metrics.MAP(test.Y, prediction, nil)
	if err != nil {
		return err
	}
	fmt.Fprintln(w)
	printAP(w, ap)
	if err := printProbabilities(w, test, prediction); err != nil {
		return err
	}

	// Look up a test row of each concept among the training rows.
	queries := test.Subset(firstOfEachConcept(test))
	hits, err := nearest(ctx, found.index, found.embed, queries.X)
	if err != nil {
		return err
	}
	printHits(w, train, queries, hits)

	if err := drawGrid(w, out, found.grid); err != nil {
		return err
	}
	if err := drawCurves(w, out, test, prediction); err != nil {
		return err
	}
	return drawHits(w, out, train, queries, hits)
}

// findings is what was learnt from the training items.
type findings struct {
	model marginal.Predictor
	index knn.Searcher         // of the training items
	embed marginal.Transformer // from items to the rows of the index
	grid  []cv.Trial           // of the RBF SVM, if it was tried
}

func learnFromRows(ctx context.Context, w io.Writer, train, test source.Items) (found findings, _ error) {
	// Try every candidate on the same five folds.
	search := cv.Search{Candidates: candidates(preparation(train, test)), Measure: cv.MAP, SkipRefit: true}
	if train.Len() > 20_000 {
		search.Split = cv.HoldOut{} // with so many rows, one fold tells the candidates apart
	}
	best, err := search.Fit(ctx, train.Dataset)
	if err != nil {
		return found, err
	}
	fmt.Fprintf(w, "Cross-validation\n%v\n", best)
	found.grid = best.Trials[len(best.Trials)-len(costs)*len(gammas):]

	// Fit the winner to all the training rows, and turn its scores into probabilities.
	if found.model, err = (calib.Platt{Base: best.Trainer, Split: search.Split}).Train(ctx, train.Dataset); err != nil {
		return found, err
	}
	if found.embed, err = encoding(train, test).Fit(ctx, train.Dataset); err != nil {
		return found, err
	}
	found.index, err = buildIndex(ctx, found.embed, train.X)
	return found, err
}

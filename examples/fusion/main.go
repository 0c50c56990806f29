// Fusion learns concepts from several descriptors of the same items. It trains an
// SVM on each descriptor, calibrates them, and combines their probabilities. It then
// compares each view alone with their fusion, on items that it never saw.
//
//	go run ./examples/fusion                 # gradients, hashes and silhouettes of 5,000 built-in images
//	go run ./examples/fusion -data photos    # the same of photos/cat/1.jpg, ...
//	go run ./examples/fusion -view colour.csv -view texture.csv -view sound.csv
//
// Each -view is a CSV file with a row for each item, in the same order, and the
// item's concept in its last column or in -column.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/examples/internal/progress"
	"github.com/marginal/marginal/examples/internal/source"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/svm"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("fusion: ")
	var files source.Files
	var views []string
	files.AddFlags(flag.CommandLine)
	flag.Func("view", "CSV `file` of one descriptor, in place of -data; repeat it for each", func(path string) error {
		views = append(views, path)
		return nil
	})
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q: put -view before each file, or see -help", flag.Arg(0))
	}
	if err := run(progress.Show(context.Background(), os.Stderr), os.Stdout, files, views); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer, files source.Files, paths []string) error {
	train, test, err := load(ctx, files, paths)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "Data: %s, %d to train on and %d to test on\n\n", train.About, train.Len(), test.Len())

	// One learner serves every view. The features of a table may have any units.
	var learner marginal.Trainer = svm.Classifier{C: 10}
	if train.Picture == nil {
		learner = feature.Pipeline{Steps: []marginal.Step{feature.Standard{}}, Trainer: learner}
	}
	mean, err := calib.Fusion{Learners: []marginal.Trainer{learner}, Mean: true}.Fit(ctx, train.Dataset)
	if err != nil {
		return err
	}
	learnt, err := calib.Fusion{Learners: []marginal.Trainer{learner}}.Fit(ctx, train.Dataset)
	if err != nil {
		return err
	}

	// A fusion scores a row by the views that it has, so hiding views shows their worth.
	views := test.X.(marginal.Views)
	var trials []trial
	for only, view := range views {
		trials = append(trials, trial{view.Name + " alone", mean, hide(views, func(v int) bool { return v != only })})
	}
	random := rand.New(rand.NewPCG(1, 2))
	trials = append(trials,
		trial{"fused: mean", mean, views},
		trial{"fused: learnt weights", learnt, views},
		trial{"the same, a tenth of each view missing", learnt, hide(views, func(int) bool { return random.IntN(10) == 0 })},
	)
	if err := printTrials(ctx, w, trials, test.Y); err != nil {
		return err
	}
	fmt.Fprintln(w, "\nLearnt weights")
	for _, member := range learnt.Members() {
		fmt.Fprintf(w, "%.3f  %s\n", member.Weight, member.View)
	}
	return nil
}

// load returns items whose inputs are [marginal.Views].
func load(ctx context.Context, files source.Files, paths []string) (train, test source.Items, err error) {
	if paths != nil {
		return files.LoadViews(ctx, paths)
	}
	if train, test, err = files.Load(ctx); err != nil {
		return train, test, err
	}
	if train.X, err = describe(ctx, train); err != nil {
		return train, test, err
	}
	test.X, err = describe(ctx, test)
	return train, test, err
}

// hide returns the views with rows marked as missing. It asks once for each row of each view.
func hide(views marginal.Views, missing func(view int) bool) marginal.Views {
	views = slices.Clone(views)
	for v := range views {
		views[v].Missing = make([]bool, views.Len())
		for row := range views[v].Missing {
			views[v].Missing[row] = missing(v)
		}
	}
	return views
}

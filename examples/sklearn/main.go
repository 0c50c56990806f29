// Sklearn turns a scikit-learn model, as marginal_export.py writes it, into a model file.
// It saves nothing unless the model answers the exported rows as scikit-learn did.
//
//	python examples/sklearn/train.py                # writes iris.json
//	go run ./examples/sklearn iris.json iris.mrgl
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/marginal/marginal"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("sklearn: ")
	tolerance := flag.Float64("tolerance", 1e-4, "the largest `gap` from scikit-learn's answers; relative for those above 1")
	flag.Usage = func() {
		fmt.Fprintln(flag.CommandLine.Output(), "usage: sklearn [flags] exported.json model.mrgl")
		flag.PrintDefaults()
	}
	if flag.Parse(); flag.NArg() != 2 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background(), os.Stdout, flag.Arg(0), flag.Arg(1), *tolerance); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer, from, to string, tolerance float64) error {
	e, err := read(from)
	if err != nil {
		return err
	}
	model, err := e.model()
	if err != nil {
		return err
	}
	gap, err := e.Check.gap(ctx, model)
	if err != nil {
		return err
	}
	if near := gap <= tolerance; !near {
		return fmt.Errorf("the answers are up to %.2g from scikit-learn's; if the rounding of float32 explains that, raise -tolerance", gap)
	}
	var saved marginal.Predictor = model
	if rows, ok := model.RowModel(); ok {
		saved = rows
	}
	if err := marginal.SaveFile(to, saved); err != nil {
		return err
	}
	fmt.Fprintf(w, "saved %s, which is within %.2g of scikit-learn on %d rows\n", to, gap, e.Check.Rows.input().Len())
	return nil
}

func read(path string) (*exported, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder, e := json.NewDecoder(file), new(exported)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(e); err != nil {
		return nil, fmt.Errorf("%s is not from marginal_export.py: %w", path, err)
	}
	return e, nil
}

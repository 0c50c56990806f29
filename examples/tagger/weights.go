package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/marginal/marginal/crf"
)

// printWeights prints the strongest weights. A positive one speaks for its label, and a negative one against.
func printWeights(w io.Writer, model *crf.Model) error {
	transitions, err := model.TransitionWeights()
	if err != nil {
		return err
	}
	features, err := model.FeatureWeights()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nThe strongest of %d transitions\nweight\tfrom\tto\n", len(transitions))
	for _, t := range transitions[:min(len(transitions), 10)] {
		fmt.Fprintf(table, "%+.2f\t%v\t%v\n", t.Weight, t.From, t.To)
	}
	fmt.Fprintf(table, "\nThe strongest of %d feature weights\nweight\tlabel\tfeature\n", len(features))
	for _, f := range features[:min(len(features), 15)] {
		fmt.Fprintf(table, "%+.2f\t%v\t%q\n", f.Weight, f.Label, f.Feature)
	}
	return table.Flush()
}

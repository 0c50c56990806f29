package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
)

// printTags prints each word with its label, and how sure the model is of that.
func printTags(ctx context.Context, w io.Writer, model *crf.Model, words []string) error {
	x, err := model.Sentence(words) // The model has kept its templates.
	if err != nil {
		return err
	}
	p, err := model.Predict(ctx, x)
	if err != nil {
		return err
	}
	decided, table := p.Decided.(marginal.Classes), tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nword\tlabel\tprobability")
	for i, word := range words {
		fmt.Fprintf(table, "%s\t%v\t%.3f\n", word, decided.At(i), p.Probabilities[i*p.Columns()+decided.Index[i]])
	}
	return table.Flush()
}

// printColumns prints the tokens with their labels, as a CoNLL file.
func printColumns(w io.Writer, text crf.Corpus, p *marginal.Prediction) error {
	decided, bounds, file := p.Decided.(marginal.Classes), text.X.(crf.Graphs).Bounds(), bufio.NewWriter(w)
	for g, end := range bounds[1:] {
		for row := bounds[g]; row < end; row++ {
			fmt.Fprintf(file, "%s\t%v\n", strings.Join(text.Tokens[row], "\t"), decided.At(row))
		}
		fmt.Fprintln(file)
	}
	return file.Flush()
}

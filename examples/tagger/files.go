package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/examples/internal/source"
)

// files says where the sentences are. Without a file to train on, they are addresses.
type files struct {
	train, test string
	save        string // the folder for the model, if it is to be kept
	word, label int
	skip        int
	tags        []int
	comments    bool
}

func (f *files) addFlags(flags *flag.FlagSet) {
	flags.StringVar(&f.train, "train", "", "CoNLL `file` to learn from, in place of made-up addresses; it may be gzipped")
	flags.StringVar(&f.test, "test", "", "CoNLL `file` to measure on or, if it has no labels, to tag (default: a fifth of -train)")
	flags.StringVar(&f.save, "save", "", "`folder` in which to save the model, for examples/serve")
	flags.IntVar(&f.word, "word", 1, "`column` of the words, from 1")
	flags.IntVar(&f.label, "label", 0, "`column` of the labels (default: the last)")
	flags.Func("tag", "`column` of tags to use as features, such as parts of speech; may be repeated", func(text string) error {
		column, err := strconv.Atoi(text)
		f.tags = append(f.tags, column)
		return err
	})
	flags.IntVar(&f.skip, "skip", 0, "`lines` to pass over at the top of each file, such as column names; -1 says that the first is a token")
	flags.BoolVar(&f.comments, "comments", false, "lines that start with # are comments")
}

// load returns the sentences to train on and to test on.
func (f files) load(ctx context.Context) (train, test crf.Corpus, err error) {
	format := crf.CoNLL{Templates: templates(f.word, f.tags...), Label: f.label, Comments: f.comments, Skip: f.skip}
	switch {
	case f.train != "":
		train, err = source.ReadFile(f.train, format.Read)
	case f.test != "":
		err = errors.New("-test needs -train")
	default:
		if train, err = format.Read(strings.NewReader(addresses(150, 1))); err == nil {
			test, err = format.Read(strings.NewReader(addresses(1000, 2)))
		}
	}
	if err != nil || test.X != nil {
		return train, test, err
	}
	if f.test != "" {
		test, err = source.ReadFile(f.test, func(r io.Reader) (crf.Corpus, error) { return f.readTest(r, format.Like(train)) })
		return train, test, err
	}
	folds, err := cv.HoldOut{}.Split(ctx, train.Dataset, nil)
	if err != nil {
		return train, test, err
	}
	return subset(train, folds[0].Train), subset(train, folds[0].HeldOut), nil
}

// readTest reads a file with the columns of the one to train on, or a file of words alone.
func (f files) readTest(r io.Reader, format crf.CoNLL) (crf.Corpus, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return crf.Corpus{}, err
	}
	test, err := format.Read(bytes.NewReader(text))
	if !errors.Is(err, marginal.ErrShape) {
		return test, err
	}
	format.Templates, format.Label, format.Columns = templates(1), 0, 2
	words, other := format.Read(bytes.NewReader(text))
	switch {
	case other != nil || words.Y != nil:
		return test, err
	case f.word != 1 || len(f.tags) > 0:
		return test, fmt.Errorf("%w: it has words alone, and -word or -tag names another column; give it the columns of -train", marginal.ErrShape)
	}
	return words, nil
}

// templates adds spelling, which is all that there is to go on for a word that training never saw.
func templates(word int, tags ...int) []crf.Template {
	return append(crf.Window(word, tags...), crf.Spelling(word)...)
}

func subset(all crf.Corpus, rows []int) crf.Corpus {
	part := crf.Corpus{Dataset: all.Subset(rows)}
	for _, row := range rows {
		part.Tokens = append(part.Tokens, all.Tokens[row])
	}
	return part
}

package crf

import (
	"fmt"
	"io"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/conll"
	"github.com/marginal/marginal/crf/internal/sequence"
	"github.com/marginal/marginal/crf/internal/template"
)

// CoNLL holds the settings for a file with a line of columns for each token, and a blank
// line after each sentence. Tabs part the columns or, in a line without any, spaces.
// Columns count from 1. The zero value reads a word, any tags, and a label:
//
//	He       PRP  B-NP
//	reckons  VBZ  B-VP
//
// The lines -DOCSTART- of CoNLL-2003 are passed over, and so are the ranges and empty
// nodes of CoNLL-U, whose IDs are like 1-2 and 1.1. All other lines are tokens. One that could
// as well be a title, column names or a comment is an error, until Skip or Comments settles it.
type CoNLL struct {
	// Templates make the features. The default is the [Window] of all columns but the label's.
	// For names or parts of speech, add [Spelling].
	Templates []Template
	// Label is the column of the labels. 0 means the last.
	Label int
	// Columns, if not 0, is how many a line has with its label. Where that is the last,
	// a file without it is read too, and has no targets.
	Columns int
	// Comments passes over lines that start with #, which are otherwise tokens.
	Comments bool
	// Skip is the number of lines to pass over at the top, such as a title or column names.
	// Blank lines do not count. A negative value says that the first line is a token, whatever it looks like.
	Skip int
}

// Like returns the settings for a file to test on or to tag. It must have the columns
// of train, so that it gets the same features, but may lack a last column of labels.
func (f CoNLL) Like(train Corpus) CoNLL {
	f.Columns = train.columns
	return f
}

// Read reads sentences. An error gives the line and the cause.
func (f CoNLL) Read(r io.Reader) (Corpus, error) {
	text, err := f.format().Read(r)
	if err != nil {
		return Corpus{}, fmt.Errorf("crf: conll: %w", err)
	}
	data, err := datasetOf(text.Chains, text.Templates)
	return Corpus{data, text.Tokens, text.Columns}, err
}

// Sentence returns the chain that Read would give for one sentence, to tag text that is
// not in a file. Each token has its columns, without the label if that is the last.
// [Model.Sentence] does the same with the templates that a model kept.
func (f CoNLL) Sentence(tokens [][]string) (Graphs, error) {
	text, err := f.format().Sentence(tokens)
	if err != nil {
		return Graphs{}, fmt.Errorf("crf: conll: %w", err)
	}
	return chainsOf(text.Chains, text.Templates)
}

func (f CoNLL) format() conll.Format {
	return conll.Format{Templates: internalTemplates(f.Templates), Label: f.Label, Columns: f.Columns, Comments: f.Comments, Skip: f.Skip}
}

// A Corpus is sentences. Its X is [Graphs], a chain for each, with feature.Strings on
// the nodes. Its Y is marginal.Classes of strings, or nil if there are no labels.
type Corpus struct {
	marginal.Dataset
	Tokens [][]string // the columns of each row, as the file has them

	columns int // with the label
}

// chainsOf returns sequences as chains. Templates is nil unless they made the features.
func chainsOf(s sequence.Chains, templates *template.Applied) (Graphs, error) {
	x, err := Chains(s.Nodes, s.Lengths)
	x.templates = templates
	return x, err
}

// datasetOf is chainsOf with the labels and weights.
func datasetOf(s sequence.Chains, templates *template.Applied) (marginal.Dataset, error) {
	x, err := chainsOf(s, templates)
	data := marginal.Dataset{X: x, Weights: s.Weights}
	if s.Labels != nil {
		data.Y = marginal.NewClasses(s.Labels)
	}
	return data, err
}

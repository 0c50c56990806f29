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
func (f CoNLL) Sentence(tokens [][]string) (Graphs, error) {
	text, err := f.format().Sentence(tokens)
	if err != nil {
		return Graphs{}, fmt.Errorf("crf: conll: %w", err)
	}
	x, err := Chains(text.Nodes, text.Lengths)
	x.templates = text.Templates
	return x, err
}

func (f CoNLL) format() conll.Format {
	out := conll.Format{Label: f.Label, Columns: f.Columns, Comments: f.Comments, Skip: f.Skip}
	for _, t := range f.Templates {
		out.Templates = append(out.Templates, template.Template(t))
	}
	return out
}

// A Corpus is sentences. Its X is [Graphs], a chain for each, with feature.Strings on
// the nodes. Its Y is marginal.Classes of strings, or nil if there are no labels.
type Corpus struct {
	marginal.Dataset
	Tokens [][]string // the columns of each row, as the file has them

	columns int // with the label
}

// A Template makes one feature of a token from a column of the tokens around it. With
// Column 1 and Offsets -1 and 0, the feature of "cat" in "the cat" is "1[-1,0]=the cat".
// Where an offset falls outside the sentence there is no feature.
//
// Templates are not saved with a [Model], since a Map is a function: keep them in your program, and
// read new text with the same ones. The model saves only enough to refuse text that was read with
// others, which is each template's name, column and offsets, and its results on a sample of the training tokens.
type Template struct {
	Column  int   // counted from 1
	Offsets []int // from the token; none means the token itself

	// Map, if not nil, changes each cell first, to its lower case or its suffix, say.
	// It must give one result for one cell, and be safe for concurrent use.
	Map func(cell string) string
	// Name starts the feature. It tells apart templates that differ only in Map.
	Name string
}

// Window returns the usual templates for the two tokens on each side. For the column of
// words, they are each of the five and the two pairs that hold the token. For each column
// of tags, such as parts of speech, they are every run of one, two and three.
func Window(words int, tags ...int) []Template {
	var templates []Template
	for _, t := range template.Window(words, tags...) {
		templates = append(templates, Template(t))
	}
	return templates
}

// datasetOf returns sequences as chains. Templates is nil unless they made the features.
func datasetOf(s sequence.Chains, templates *template.Applied) (marginal.Dataset, error) {
	x, err := Chains(s.Nodes, s.Lengths)
	x.templates = templates
	data := marginal.Dataset{X: x, Weights: s.Weights}
	if s.Labels != nil {
		data.Y = marginal.NewClasses(s.Labels)
	}
	return data, err
}

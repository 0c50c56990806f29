package crf

import (
	"fmt"
	"strconv"

	"github.com/marginal/marginal/crf/internal/template"
)

// A Template makes one feature of a token from a column of the tokens around it. With
// Column 1 and Offsets -1 and 0, the feature of "cat" in "the cat" is "1[-1,0]=the cat".
// Where an offset falls outside the sentence there is no feature. [Window] and [Spelling]
// give the usual ones.
//
// A [Model] keeps the templates of its training data, also when saved. It applies them in
// [Model.Sentence], and refuses text that was read with others.
type Template struct {
	Column  int   // counted from 1
	Offsets []int // from the token; none means the token itself

	// Map, if not nil, changes each cell first, in a way that no Form does. It must give one
	// result for one cell, and be safe for concurrent use. A model cannot keep a function, only
	// its results on 32 tokens, so it then needs text that your program read with the same templates.
	Map func(cell string) string
	// Name starts the feature. It tells apart templates that differ only in Map.
	Name string
	// Form is what the feature takes of each cell, after any Map. Under Suffix(2), that of "cat" is "suffix2:1[0]=at".
	Form Form
}

// A Form is an aspect of a word's spelling. The zero value is the word as it is written.
// The others are the same whether accents are composed with their letters or follow them.
type Form string

const (
	// Lower is the word under Unicode's case folding: STRASSE and Straße give "strasse".
	Lower Form = template.Lower
	// Shape has a sign for each run of capitals (A), small letters (a), numerals (9), hiragana (あ),
	// katakana (ア), Han characters (字) or other letters (x), or of any other one character.
	// Émile gives "Aa", and B-52s gives "A-9a".
	Shape Form = template.Shape
	// Case is "lower", "upper", "title" (Paris, Jean-Luc), "mixed" (iPhone, McCoy) or "none" (42, 東京).
	Case Form = template.Case
)

// Prefix is the first n characters of the word's [Lower] form, or all of a shorter one.
// A character is what a reader sees as one, such as a letter with its accents: a grapheme cluster.
func Prefix(n int) Form { return Form(template.Prefix + strconv.Itoa(n)) }

// Suffix is like [Prefix] for the last n characters.
func Suffix(n int) Form { return Form(template.Suffix + strconv.Itoa(n)) }

// Window returns the usual templates for the two tokens on each side. For the column of
// words, they are each of the five and the two pairs that hold the token. For each column
// of tags, such as parts of speech, they are every run of one, two and three.
func Window(words int, tags ...int) []Template {
	return publicTemplates(template.Window(words, tags...))
}

// Spelling returns the usual templates for how the words of a column are written, which is all
// that there is to go on for a word that training never saw. Add them to a [Window] for names
// or parts of speech. They are the [Lower] form, the [Shape] and the [Case] of the token and
// of each neighbour, the three cases together, and the token's prefixes and suffixes of one to four characters.
func Spelling(words int) []Template {
	var templates []Template
	for _, form := range []Form{Lower, Shape, Case} {
		for offset := -1; offset <= 1; offset++ {
			templates = append(templates, Template{Column: words, Offsets: []int{offset}, Form: form})
		}
	}
	templates = append(templates, Template{Column: words, Offsets: []int{-1, 0, 1}, Form: Case})
	for n := 1; n <= 4; n++ {
		templates = append(templates, Template{Column: words, Form: Prefix(n)}, Template{Column: words, Form: Suffix(n)})
	}
	return templates
}

// Templates returns the templates that made the features of training, to read a file with. The
// error is [marginal.ErrUnsupported] if [CoNLL] did not read that data, or if a template had a Map.
func (m *Model) Templates() ([]Template, error) {
	templates, err := m.templates.Templates()
	if err != nil {
		return nil, fmt.Errorf("crf: %w", err)
	}
	return publicTemplates(templates), nil
}

// Sentence applies the model's [Model.Templates] to one sentence, and returns the chain to predict
// or to give a [Tagger]. It takes a list for each column that they read, from left to right.
// That is Sentence(words), or Sentence(words, partsOfSpeech) after Window(1, 2).
func (m *Model) Sentence(columns ...[]string) (Graphs, error) {
	chain, applied, err := m.templates.Apply(columns)
	if err != nil {
		return Graphs{}, fmt.Errorf("crf: %w", err)
	}
	return chainsOf(chain, applied)
}

func publicTemplates(templates []template.Template) (out []Template) {
	for _, t := range templates {
		out = append(out, Template{t.Column, t.Offsets, t.Map, t.Name, Form(t.Form)})
	}
	return out
}

func internalTemplates(templates []Template) (out []template.Template) {
	for _, t := range templates {
		out = append(out, template.Template{Column: t.Column, Offsets: t.Offsets, Map: t.Map, Name: t.Name, Form: string(t.Form)})
	}
	return out
}

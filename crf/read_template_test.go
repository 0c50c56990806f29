package crf_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
)

func TestFormsOfAnyScript(t *testing.T) {
	var format crf.CoNLL
	for _, form := range []crf.Form{crf.Lower, crf.Shape, crf.Case, crf.Prefix(1), crf.Suffix(2)} {
		format.Templates = append(format.Templates, crf.Template{Column: 1, Form: form})
	}
	for word, want := range map[string]string{
		"Émilé":      "émilé|Aa|title|é|lé",
		"Straße":     "strasse|Aa|title|s|se",
		"ΟΔΌΣ":       "οδόσ|A|upper|ο|όσ",
		"οδός":       "οδόσ|a|lower|ο|όσ",
		"ǅep":        "ǆep|Aa|title|ǆ|ep",
		"Jean-Luc":   "jean-luc|Aa-Aa|title|j|uc",
		"McCoy":      "mccoy|AaAa|mixed|m|oy",
		"iPhone":     "iphone|aAa|mixed|i|ne",
		"B-52s":      "b-52s|A-9a|title|b|2s",
		"٤٢...":      "٤٢...|9.|none|٤|..",
		"東京タワーへ":     "東京タワーへ|字アあ|none|東|ーへ",
		"서울에":        "서울에|x|none|서|울에",
		"किताबें":    "किताबें|x|none|कि|ताबें",
		"q\u0303":    "q\u0303|a|lower|q\u0303|q\u0303",
		"🇳🇱🇧🇪🇱🇺":     "🇳🇱🇧🇪🇱🇺|🇳🇱🇧🇪🇱🇺|none|🇳🇱|🇧🇪🇱🇺",
		"Ab\u00adcd": "ab\u00adcd|Aa|title|a|cd",
		"":           "||none||",
	} {
		for _, written := range []string{word, norm.NFD.String(word)} {
			x, err := format.Sentence([][]string{{written}})
			require.NoError(t, err)
			var got []string
			for _, name := range readNames(x)[0] {
				_, value, _ := strings.Cut(name, "=")
				got = append(got, value)
			}
			require.Equal(t, want, strings.Join(got, "|"), "%+q", written)
		}
	}
}

func TestASavedModelAppliesItsTemplates(t *testing.T) {
	format := crf.CoNLL{Label: 3, Templates: append(crf.Window(2, 4), crf.Spelling(2)...)}
	train := readCoNLL(t, format, "1 Anna B N\n2 sings O V\n\n1 to O P\n2 Bob B N\n")
	format.Templates[0].Offsets[0] = 7 // The corpus has its own copy.
	model, err := marginal.Load[*crf.Model](bytes.NewReader(savedBytes(t, fitLogLoss(t, train.Dataset))))
	require.NoError(t, err)

	x, err := model.Sentence([]string{"to", "Bob"}, []string{"P", "N"})
	require.NoError(t, err)
	require.Equal(t, readNames(train.X)[2:], readNames(x))
	labels, err := model.NewTagger().Append(t.Context(), nil, x)
	require.NoError(t, err)
	require.Equal(t, marginal.NewLabels("O", "B"), labels)

	format.Templates, err = model.Templates()
	require.NoError(t, err)
	require.Equal(t, readNames(train.X)[2:], readNames(readCoNLL(t, format, "1 to O P\n2 Bob B N\n").X))

	for _, columns := range [][][]string{nil, {{"to"}}, {{"to"}, {"P", "N"}}} {
		_, err = model.Sentence(columns...)
		require.ErrorIs(t, err, marginal.ErrShape)
	}
	_, err = model.Sentence(nil, nil)
	require.ErrorIs(t, err, marginal.ErrEmpty)
}

func TestAModelSaysWhyItHasNoTemplates(t *testing.T) {
	mapped := readCoNLL(t, crf.CoNLL{Templates: []crf.Template{{Column: 1, Map: strings.ToUpper}}}, conllText)
	_, err := fitLogLoss(t, mapped.Dataset).Sentence([]string{"He"})
	require.ErrorIs(t, err, marginal.ErrUnsupported)
	require.ErrorContains(t, err, "Map")
	imported, _ := readSuiteCase(t, "testdata", "tiny")
	_, err = imported.Templates()
	require.ErrorIs(t, err, marginal.ErrUnsupported)
}

func TestGoldenModelMakesTheFeaturesOfItsTraining(t *testing.T) {
	file := bytes.NewReader(contentsOf(t, "../testdata/models/crf-templates.mrgl"))
	model, err := marginal.Load[*crf.Model](file)
	require.NoError(t, err)
	then, err := marginal.Load[marginal.Values](file)
	require.NoError(t, err)
	x, err := model.Sentence([]string{"Émile", "Zola", "wrote"})
	require.NoError(t, err)
	now, err := model.Predict(t.Context(), x)
	require.NoError(t, err)
	require.InDeltaSlice(t, []float64(then[:9]), now.Scores, 1e-4)
}

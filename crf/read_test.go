package crf_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/testkit"
)

const conllText = "He PRP B-NP\nreckons VBZ B-VP\n£ # B-NP\n\n# # B-NP\n1 CD I-NP\n"

func readCoNLL(tb testing.TB, format crf.CoNLL, text string) crf.Corpus {
	tb.Helper()
	corpus, err := format.Read(strings.NewReader(text))
	require.NoError(tb, err)
	require.NoError(tb, marginal.Validate(corpus.X))
	return corpus
}

func readNames(x marginal.Input) [][]string { return marginal.Nodes(x).(feature.Strings).Names }

func TestCoNLLMakesWindows(t *testing.T) {
	corpus := readCoNLL(t, crf.CoNLL{}, conllText)
	require.Equal(t, []int{0, 3, 5}, corpus.X.(crf.Graphs).Bounds())
	require.Equal(t, marginal.NewClasses([]string{"B-NP", "B-VP", "B-NP", "B-NP", "I-NP"}), corpus.Y)
	require.Equal(t, []string{"1", "CD", "I-NP"}, corpus.Tokens[4])
	require.Equal(t, []string{
		"1[-1]=He", "1[0]=reckons", "1[1]=£", "1[-1,0]=He reckons", "1[0,1]=reckons £",
		"2[-1]=PRP", "2[0]=VBZ", "2[1]=#", "2[-1,0]=PRP VBZ", "2[0,1]=VBZ #", "2[-1,0,1]=PRP VBZ #",
	}, readNames(corpus.X)[1])
	require.Len(t, crf.Window(1, 2), 19)

	own := crf.CoNLL{Label: 2, Templates: []crf.Template{{Column: 1, Name: "lower", Map: strings.ToLower}, {Column: 3, Offsets: []int{2, 0}}}}
	corpus = readCoNLL(t, own, conllText)
	require.Equal(t, []string{"lower1[0]=he", "3[2,0]=B-NP B-NP"}, readNames(corpus.X)[0])
	require.Equal(t, marginal.NewLabel("PRP"), corpus.Y.(marginal.Classes).At(0))
}

func TestCoNLLReadsFilesAsTheyAreSaved(t *testing.T) {
	want := readCoNLL(t, crf.CoNLL{}, conllText)
	for name, text := range map[string]string{
		"Windows":   "\ufeff" + strings.ReplaceAll(conllText, "\n", "\r\n"),
		"tabs":      strings.NewReplacer(" ", "\t", "\n\n", "\n\t\t\n").Replace(conllText),
		"padded":    strings.NewReplacer(" ", "   ", "\n", " \t\n ").Replace(conllText),
		"gaps":      "\n\n" + strings.TrimSpace(strings.ReplaceAll(conllText, "\n\n", "\n\n\n")),
		"old Mac":   strings.ReplaceAll(conllText, "\n", "\r"),
		"documents": "-DOCSTART- -X- -X- O\n\n" + strings.ReplaceAll(conllText, "\n\n", "\n-DOCSTART-\n"),
	} {
		require.Equal(t, want, readCoNLL(t, crf.CoNLL{}, text), name)
	}

	require.Equal(t, want, readCoNLL(t, crf.CoNLL{Skip: 2}, "My corpus\n\nWord POS Tag\n"+conllText))
	require.Equal(t, [][]string{{"word", "tag"}, {"a", "O"}}, readCoNLL(t, crf.CoNLL{Skip: -1}, "word tag\na O\n").Tokens)

	universal := "# text = del 10 000\n1-2|del|_|_|_|_|_|_|_|_\n1|de|de|ADP|_|_|3|case|_|_\n2|el|el|DET|_|_|3|det|_|_\n" +
		"2.1|es|ser|AUX|_|_|_|_|3:cop|_\n3|10 000|10 000|NUM|_|_|0|root|_|_\n"
	corpus := readCoNLL(t, crf.CoNLL{Label: 4, Templates: crf.Window(2), Comments: true}, strings.ReplaceAll(universal, "|", "\t"))
	require.Equal(t, marginal.NewClasses([]string{"ADP", "DET", "NUM"}), corpus.Y)
	require.Contains(t, readNames(corpus.X)[2], "2[0]=10 000")
}

func TestTextToTagGetsTheFeaturesOfTraining(t *testing.T) {
	train := readCoNLL(t, crf.CoNLL{}, conllText)
	format := crf.CoNLL{}.Like(train)
	require.Equal(t, train, readCoNLL(t, format, conllText))
	bare := readCoNLL(t, format, "# #\n1 CD\n")
	require.Nil(t, bare.Y)
	require.Equal(t, readNames(train.X)[3:], readNames(bare.X))
	require.Equal(t, format, crf.CoNLL{}.Like(bare))

	for _, format := range []crf.CoNLL{{}, format, {Label: 3}} {
		x, err := format.Sentence(bare.Tokens)
		require.NoError(t, err)
		require.Equal(t, bare.X, x)
	}
	for _, tokens := range [][][]string{{{"He"}}, {{"He", "PRP"}, {"is"}}} {
		_, err := format.Sentence(tokens)
		require.ErrorIs(t, err, marginal.ErrShape)
	}
}

func TestCRFsuiteScalesAndEscapes(t *testing.T) {
	data, err := crf.ReadCRFsuite(strings.NewReader(strings.ReplaceAll(`A|w=a b||x:
B\:1|t=12\:30:-0.5|dir=c\\:2e1|\n\|plain|

@weight:2.5
A

C|x:1`, "|", "\t")))
	require.NoError(t, err)
	require.NoError(t, data.Validate())
	require.Equal(t, []int{0, 2, 3, 4}, data.X.(crf.Graphs).Bounds())
	require.Equal(t, marginal.NewClasses([]string{"A", "B:1", "A", "C"}), data.Y)
	require.Equal(t, []float64{1, 1, 2.5, 1}, data.Weights)
	require.Equal(t, feature.Strings{
		Names:  [][]string{{"w=a b", "x"}, {"t=12:30", `dir=c\`, `\n\`, "plain"}, {}, {"x"}},
		Values: [][]float32{nil, {-0.5, 20, 1, 1}, nil, nil},
	}, marginal.Nodes(data.X))
}

func TestCRFsuiteReadsFilesAsTheyAreSaved(t *testing.T) {
	const text = "A\tw=é\tn:2.5\n#\tw=#\n\nB\tw=a b\n"
	wide, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	want, err := crf.ReadCRFsuite(strings.NewReader(text))
	require.NoError(t, err)
	forms := []string{wide, "\ufeff" + text, strings.TrimSpace(text), "# by me\n" + text + "# the end\n"}
	for _, end := range []string{"\r\n", "\r", "  \n", "\t\n"} {
		forms = append(forms, strings.ReplaceAll(text, "\n", end))
	}
	for _, form := range forms {
		got, err := crf.ReadCRFsuite(strings.NewReader(form))
		require.NoError(t, err)
		require.Equal(t, want, got, "%q", form)
	}
	space, err := crf.ReadCRFsuite(strings.NewReader("A\tw= \n"))
	require.NoError(t, err)
	require.Equal(t, [][]string{{"w= "}}, readNames(space.X))
}

func TestReadersGiveTheLineAndTheCause(t *testing.T) {
	conll := func(format crf.CoNLL) func(io.Reader) (marginal.Dataset, error) {
		return func(r io.Reader) (marginal.Dataset, error) {
			corpus, err := format.Read(r)
			return corpus.Dataset, err
		}
	}
	plain, suite := conll(crf.CoNLL{}), crf.ReadCRFsuite
	for _, c := range []struct {
		read       func(io.Reader) (marginal.Dataset, error)
		text, says string
		want       error
	}{
		{plain, "\n \n", "no tokens", marginal.ErrEmpty},
		{plain, "a,DT,O\n", "line 1: .*spaces or tabs", marginal.ErrFormat},
		{plain, "a DT O\n\nb O\n", "line 3: .*has 2 columns", marginal.ErrFormat},
		{plain, "# sent_id = 1\na O\n", "line 2: .*set Comments", marginal.ErrFormat},
		{plain, "# notes\na\tO\n", "line 2: .*set Comments", marginal.ErrFormat},
		{plain, "# part one\n# by me\na DT O\n", "line 1: .*set Comments", marginal.ErrFormat},
		{plain, "a DT O\n\n# part two\nb DT O\n", "line 3: .*set Comments", marginal.ErrFormat},
		{plain, "\nMy training set\na DT O\nb NN B\n", "line 2: .*title", marginal.ErrFormat},
		{plain, "Corpus of 2024\n\n" + strings.Repeat("a DT O\n", 100), "line 1: .*title", marginal.ErrFormat},
		{plain, "MY SMALL CORPUS\n\nthe DT B-NP\ncat NN I-NP\n", "line 1: .*title", marginal.ErrFormat},
		{plain, "PART 1\nthe\tD\ncat\tN\n", "line 1: .*title", marginal.ErrFormat},
		{plain, "Woord\tSoort\nde\tD\nkat\tN\n", "line 1: .*column names", marginal.ErrFormat},
		{conll(crf.CoNLL{Templates: []crf.Template{{Column: 1, Form: crf.Suffix(0)}}}), "a O\n", "suffix0", marginal.ErrSetting},
		{plain, "Word POS Tag\n" + conllText, "line 1: .*set Skip", marginal.ErrFormat},
		{plain, "My corpus\n" + conllText, "line 2: .*set Skip", marginal.ErrFormat},
		{plain, "a\t\tX\tO\nb\tY\t\tO\n", "line 2: .*empty cells", marginal.ErrFormat},
		{plain, `"a" "O"`, "line 1: .*quotes", marginal.ErrFormat},
		{plain, "a O\ncaf\xe9 O\n", "line 2: .*UTF-8", marginal.ErrFormat},
		{plain, "\x1f\x8b\x08", "gzip", marginal.ErrFormat},
		{conll(crf.CoNLL{Columns: 4}), "a O\n", "line 1: .*want 4", marginal.ErrShape},
		{conll(crf.CoNLL{Label: 3}), "a O\n", "column 3 of 2", marginal.ErrSetting},
		{conll(crf.CoNLL{Templates: crf.Window(1, 2)}), "a O\n", "holds the labels", marginal.ErrSetting},
		{conll(crf.CoNLL{Templates: crf.Window(0)}), "a O\n", "1 to 2", marginal.ErrSetting},
		{conll(crf.CoNLL{Templates: crf.Window(1, 1)}), "a O\n", "repeats", marginal.ErrSetting},
		{suite, "", "no tokens", marginal.ErrEmpty},
		{suite, "A\tx\nA x y\n", "line 2: .*tabs", marginal.ErrFormat},
		{suite, "Addresses\n\nA\tx\n", "line 1: .*title", marginal.ErrFormat},
		{suite, "A\tx\n#end\n", "line 2: .*comment", marginal.ErrFormat},
		{suite, "A,x\n", "tabs", marginal.ErrFormat},
		{suite, "A\tx\n\tx\n", "line 2: .*no label", marginal.ErrFormat},
		{suite, "A:1\tx\n", "line 1: .*colon", marginal.ErrFormat},
		{suite, "A\tx\nA\tw=http://a\n", `line 2: .*w=http.*\\:`, marginal.ErrFormat},
		{suite, "A\tx:1e39\n", "line 1", marginal.ErrNotFinite},
		{suite, "@other:1\n", "line 1: .*@weight", marginal.ErrFormat},
		{suite, "@weight:-1\n", "line 1: .*negative", marginal.ErrValue},
		{suite, "@weight:2\nA\tx\n@weight:3\n", "line 3: .*already", marginal.ErrFormat},
		{suite, "@weight:2\n\nA\tx\n", "line 2: .*@weight", marginal.ErrFormat},
	} {
		_, err := c.read(strings.NewReader(c.text))
		require.ErrorIs(t, err, c.want, c.text)
		require.Regexp(t, "^crf: c[a-z]+: .*"+c.says, err.Error())
	}
	errDisk := errors.New("the disk failed")
	for _, read := range []func(io.Reader) (marginal.Dataset, error){plain, suite} {
		_, err := read(io.MultiReader(strings.NewReader("a\tb\nc\td\ne\tf\n"), iotest.ErrReader(errDisk)))
		require.ErrorIs(t, err, errDisk)
	}
}

// asCRFsuite writes the features and labels of a corpus in CRFsuite's format.
func asCRFsuite(corpus crf.Corpus) []byte {
	var text bytes.Buffer
	escape, names, bounds := strings.NewReplacer(`\`, `\\`, ":", `\:`), readNames(corpus.X), corpus.X.(crf.Graphs).Bounds()
	for g, end := range bounds[1:] {
		for row := bounds[g]; row < end; row++ {
			fmt.Fprintf(&text, "%s\t%s\n", corpus.Y.(marginal.Classes).At(row), escape.Replace(strings.Join(names[row], "\t")))
		}
		text.WriteString("\n")
	}
	return text.Bytes()
}

func TestReadersAgreeOnCoNLL2000(t *testing.T) {
	testkit.Long(t)
	corpus, err := crf.CoNLL{}.Read(testkit.Data(t, "conll2000/test.txt.gz"))
	require.NoError(t, err)
	require.Equal(t, 47_377, corpus.Len())
	require.Equal(t, 2012, corpus.X.(crf.Graphs).Count())
	data, err := crf.ReadCRFsuite(bytes.NewReader(asCRFsuite(corpus)))
	require.NoError(t, err)
	// Only the corpus knows its templates, which new chains leave behind.
	var lengths []int
	for x, g := corpus.X.(crf.Graphs), 0; g < x.Count(); g++ {
		lengths = append(lengths, x.Shape(g).Nodes())
	}
	corpus.X, err = crf.Chains(corpus.X, lengths)
	require.NoError(t, err)
	require.True(t, assert.ObjectsAreEqual(corpus.Dataset, data)) // a diff would take minutes
}

func FuzzReadSequences(f *testing.F) {
	f.Add(conllText)
	f.Add("@weight:2\nA\tx\\::1.5\ty\n\nB\n")
	f.Fuzz(func(t *testing.T, text string) {
		if corpus, err := (crf.CoNLL{}).Read(strings.NewReader(text)); err == nil {
			require.NoError(t, corpus.Validate())
		}
		if data, err := crf.ReadCRFsuite(strings.NewReader(text)); err == nil {
			require.NoError(t, marginal.Validate(data.X))
			require.Equal(t, data.X.Len(), data.Y.Len())
		}
	})
}

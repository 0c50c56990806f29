package crf_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/testkit"
)

// suiteAnswers is test sequences and what CRFsuite said of them, from testdata/crfsuite.py.
type suiteAnswers struct {
	feature.Strings
	Lengths                  []int
	Labels, Best             []string
	Marginals, Probabilities []float64
}

func contentsOf(tb testing.TB, path string) []byte {
	tb.Helper()
	contents, err := os.ReadFile(path)
	require.NoError(tb, err)
	return contents
}

func readSuiteCase(t *testing.T, folder, name string) (*crf.Model, suiteAnswers) {
	t.Helper()
	model, err := crf.ReadCRFsuiteModel(bytes.NewReader(contentsOf(t, filepath.Join(folder, name+".crfsuite"))))
	require.NoError(t, err)
	var answers suiteAnswers
	require.NoError(t, json.Unmarshal(contentsOf(t, filepath.Join(folder, name+".json")), &answers))
	return model, answers
}

// check holds a model, and its saved copy, to the answers.
func (a suiteAnswers) check(t *testing.T, read *crf.Model) {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, read))
	loaded, err := marginal.Load[*crf.Model](&file)
	require.NoError(t, err)
	x, err := crf.Chains(a.Strings, a.Lengths)
	require.NoError(t, err)
	for _, model := range []*crf.Model{read, loaded} {
		p, err := model.Predict(t.Context(), x)
		require.NoError(t, err)
		require.Equal(t, marginal.NewLabels(a.Labels...), p.Labels)
		require.InDeltaSlice(t, a.Marginals, p.Probabilities, 1e-4)
		logs, err := model.LogProbability(t.Context(), x, marginal.NewClasses(a.Best))
		require.NoError(t, err)
		lists, err := model.NBest(t.Context(), x, 2)
		require.NoError(t, err)
		distributions, err := model.Marginals(t.Context(), x)
		require.NoError(t, err)
		tagger, first := model.NewTagger(), 0
		var tagged []marginal.Label
		for g, n := range a.Lengths {
			require.InDelta(t, math.Log(a.Probabilities[g]), logs[g], 1e-4, "sequence %d", g)
			require.InDelta(t, a.Probabilities[g], math.Exp(lists[g][0].Score-distributions[g].LogZ), 1e-4, "sequence %d", g)
			tagged, err = tagger.Append(t.Context(), tagged, feature.Strings{Names: a.Names[first : first+n], Values: a.Values[first : first+n]})
			require.NoError(t, err)
			first += n
		}
		require.Equal(t, marginal.NewLabels(a.Best...), tagged)
		for i, label := range tagged {
			require.Equal(t, label, p.Decided.(marginal.Classes).At(i))
		}
	}
}

func TestCRFsuiteModelsAnswerAsInCRFsuite(t *testing.T) {
	if testing.Short() {
		t.Skip("starts Python")
	}
	folder := t.TempDir()
	args := []string{"testdata/crfsuite.py", folder}
	names := []string{"lbfgs", "l2sgd", "ap", "pa", "arow", "all-pairs", "sparse", "empty", "one-label", "many-labels"}
	t.Run("find conll2000", func(t *testing.T) {
		text, err := io.ReadAll(io.LimitReader(testkit.Data(t, "conll2000/train.txt.gz"), 150_000))
		require.NoError(t, err)
		path := filepath.Join(folder, "conll.txt")
		require.NoError(t, os.WriteFile(path, text[:bytes.LastIndex(text, []byte("\n\n"))], 0o600))
		args, names = append(args, path), append(names, "conll")
	})
	testkit.Python(t, args...)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			model, answers := readSuiteCase(t, folder, name)
			answers.check(t, model)
		})
	}
	t.Run("dicts become names by the documented rule", func(t *testing.T) {
		model, answers := readSuiteCase(t, folder, "dicts")
		answers.Strings = feature.Strings{
			Names: [][]string{
				{"word:Paris", "title", "length", "ends:s", "ends:is", "next:word:é", "next:gap"},
				{"word:is", "title", "length", "ends:s", "ends:is", "next:word:é", "next:gap"},
			},
			Values: [][]float32{{1, 1, 5, 1, 1, 1, 0.5}, {1, 0, 2, 1, 1, 1, 0.5}},
		}
		answers.check(t, model)
	})
}

func TestStoredCRFsuiteModel(t *testing.T) {
	model, answers := readSuiteCase(t, "testdata", "tiny")
	answers.check(t, model)
	saved, err := marginal.Load[*crf.Model](bytes.NewReader(contentsOf(t, "testdata/tiny.mrgl")))
	require.NoError(t, err)
	answers.check(t, saved)
}

func TestCRFsuiteModelThatIsCutIsRefused(t *testing.T) {
	file := contentsOf(t, "testdata/tiny.crfsuite")
	for n := range file {
		cut := slices.Clone(file[:n])
		_, err := crf.ReadCRFsuiteModel(bytes.NewReader(cut))
		require.ErrorIs(t, err, marginal.ErrFormat, "%d bytes", n)
		if n >= 8 {
			binary.LittleEndian.PutUint32(cut[4:], uint32(n))
			_, err = crf.ReadCRFsuiteModel(bytes.NewReader(cut))
			require.ErrorIs(t, err, marginal.ErrFormat, "%d bytes, and a header that agrees", n)
		}
	}
	for _, n := range []int{10, 100} {
		_, err := crf.ReadCRFsuiteModel(io.MultiReader(bytes.NewReader(file[:n]), iotest.ErrReader(os.ErrClosed)))
		require.ErrorIs(t, err, os.ErrClosed)
	}
}

func TestCRFsuiteModelThatIsDamagedIsRefused(t *testing.T) {
	file := contentsOf(t, "testdata/tiny.crfsuite")
	number := func(at uint32) uint32 { return binary.LittleEndian.Uint32(file[at:]) }
	weights, labels, attributes, states := number(28), number(32), number(36), number(44)
	for _, c := range []struct {
		at, value uint32
		message   string
	}{
		{0, 0x80049580, "pickle"},
		{4, math.MaxUint32, "its header says"},
		{12, 101, "version 101"},
		{20, 0, "no labels"},
		{20, 2, "not one of 2 strings"},
		{24, math.MaxUint32, "chunk CQDB"},
		{28, math.MaxUint32, "no chunk FEAT"},
		{weights + 8, math.MaxUint32, "do not take"},
		{weights + 12, 2, "not one of its own"},
		{weights + 20, 3, "unknown or repeated label"},
		{weights + 28, 0x7ff80000, "NaN"},
		{weights + 28, 0x7fe00000, "e+307"},
		{labels + 2072, 1, "wrong number or length"},
		{attributes + 2076, math.MaxUint32, "wrong number or length"},
		{states + 12, 0, "outside its chunk"},
		{number(states + 12), math.MaxUint32, "outside its chunk"},
		{number(states + 12), 0, "are in use"},
	} {
		damaged := slices.Clone(file)
		binary.LittleEndian.PutUint32(damaged[c.at:], c.value)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := crf.ReadCRFsuiteModel(bytes.NewReader(damaged))
		runtime.ReadMemStats(&after)
		require.ErrorIs(t, err, marginal.ErrFormat, c.message)
		require.ErrorContains(t, err, c.message)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), c.message)
	}
	_, err := crf.ReadCRFsuiteModel(bytes.NewReader(bytes.Replace(file, []byte("ß1"), []byte("ß0"), 1)))
	require.ErrorIs(t, err, marginal.ErrFormat)
	require.ErrorContains(t, err, "listed twice")
	binary.LittleEndian.PutUint32(file[20:], crf.MaxLabels+1)
	_, err = crf.ReadCRFsuiteModel(bytes.NewReader(file))
	require.ErrorIs(t, err, marginal.ErrTooLarge)
}

// readAnySuiteModel requires that a file is refused, or gives a model that works.
func readAnySuiteModel(t *testing.T, file []byte) {
	model, err := crf.ReadCRFsuiteModel(bytes.NewReader(file))
	if err != nil {
		require.True(t, errors.Is(err, marginal.ErrFormat) || errors.Is(err, marginal.ErrTooLarge), err)
		return
	}
	x, err := crf.Chains(feature.Strings{Names: [][]string{{"size", "w=ß0語"}, {"", "w=ß1語"}}}, []int{2})
	require.NoError(t, err)
	if _, err = model.Decode(t.Context(), x); err != nil {
		require.ErrorIs(t, err, marginal.ErrNotFinite)
	}
}

func TestCRFsuiteModelWithAnyByteChangedNeverPanics(t *testing.T) {
	file := contentsOf(t, "testdata/tiny.crfsuite")
	for at := range file {
		for _, flip := range []byte{1, 0xff} {
			file[at] ^= flip
			readAnySuiteModel(t, file)
			file[at] ^= flip
		}
	}
}

func FuzzReadCRFsuiteModel(f *testing.F) {
	file := contentsOf(f, "testdata/tiny.crfsuite")
	f.Add(file)
	f.Add(file[:48])
	f.Fuzz(readAnySuiteModel)
}

func BenchmarkReadCRFsuiteModel(b *testing.B) {
	file := contentsOf(b, "testdata/tiny.crfsuite")
	b.SetBytes(int64(len(file)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := crf.ReadCRFsuiteModel(bytes.NewReader(file)); err != nil {
			b.Fatal(err)
		}
	}
}

package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
)

func TestAddressesAreParsed(t *testing.T) {
	folder := t.TempDir()
	var text strings.Builder
	require.NoError(t, run(t.Context(), &text, io.Discard, files{word: 1, save: folder}, ""))
	all := regexp.MustCompile(`\(all\) +\S+ +\S+ +(\S+)`).FindStringSubmatch(text.String())
	require.NotNil(t, all, text.String())
	f1, err := strconv.ParseFloat(all[1], 64)
	require.NoError(t, err)
	require.Greater(t, f1, 0.95)
	for _, unseen := range []string{`Willow +B-BUILDING`, `Orchard +B-STREET`, `Hexley +I-TOWN`, `2QT +I-POSTCODE`} {
		require.Regexp(t, unseen, text.String())
	}
	require.Regexp(t, `\+[\d.]+ +B-STREET +I-STREET`, text.String())
	require.Regexp(t, `\+[\d.]+ +\S+ +"shape:1\[`, text.String())
	require.FileExists(t, filepath.Join(folder, "tagger.mrgl"))
}

func written(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.conll")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestOwnFiles(t *testing.T) {
	const labelled = "1\tthey\tPRON\n2\tfish\tVERB\n\n1\tthe\tDET\n2\tfish\tNOUN\n\n"
	f := files{train: written(t, "# parts of speech\n"+strings.Repeat(labelled, 10)), word: 2, comments: true}
	var text strings.Builder
	require.NoError(t, run(t.Context(), &text, io.Discard, f, "they fish"))
	require.Contains(t, text.String(), "100.00% of tokens")
	require.Regexp(t, `fish +VERB`, text.String())

	text.Reset()
	f.test = written(t, "1 they\n2 fish\n\n1 the\n2 fish\n")
	require.NoError(t, run(t.Context(), &text, io.Discard, f, ""))
	require.Equal(t, labelled, text.String())

	f.test = written(t, "they\nfish\n")
	require.ErrorIs(t, run(t.Context(), io.Discard, io.Discard, f, ""), marginal.ErrShape)
	f.tags = []int{3}
	require.ErrorContains(t, run(t.Context(), io.Discard, io.Discard, f, ""), "holds the labels")
}

func TestAFileOfWordsAlone(t *testing.T) {
	f := files{train: written(t, strings.Repeat("they PRP B-NP\nfish VBP B-VP\n\n", 10)), test: written(t, "they\nfish\n"), word: 1}
	var text strings.Builder
	require.NoError(t, run(t.Context(), &text, io.Discard, f, ""))
	require.Equal(t, "they\tB-NP\nfish\tB-VP\n\n", text.String())
	f.tags = []int{2}
	require.ErrorContains(t, run(t.Context(), io.Discard, io.Discard, f, ""), "words alone")
}

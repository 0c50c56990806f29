package testkit

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Output is [Run] for a program that takes flags, the paths of its inputs and that
// of its output. It returns what the program wrote there.
func Output(tb testing.TB, program, flags string, inputs ...[]byte) []byte {
	tb.Helper()
	folder, args := tb.TempDir(), strings.Fields(flags)
	for i, text := range inputs {
		args = append(args, filepath.Join(folder, strconv.Itoa(i)))
		require.NoError(tb, os.WriteFile(args[len(args)-1], text, 0o600))
	}
	path := filepath.Join(folder, "output")
	Run(tb, program, append(args, path)...)
	text, err := os.ReadFile(path)
	require.NoError(tb, err)
	return text
}

// Numbers returns the fields of text that are numbers.
func Numbers(text string) (values []float64) {
	for field := range strings.FieldsSeq(text) {
		if v, err := strconv.ParseFloat(field, 64); err == nil {
			values = append(values, v)
		}
	}
	return values
}

package testkit

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Setting returns an environment variable that points at another program. It
// skips the test if the variable is empty, or fails it if $MARGINAL_NEED_PEERS
// is set, as it is by .ci/run.
func Setting(tb testing.TB, name string) string {
	tb.Helper()
	value := os.Getenv(name)
	if value == "" {
		absent(tb, "$"+name+" is not set")
	}
	return value
}

// Run runs a program on the PATH and returns its standard output. A missing
// program is treated as in [Setting].
func Run(tb testing.TB, program string, args ...string) string {
	tb.Helper()
	if _, err := exec.LookPath(program); err != nil {
		absent(tb, program+" is not installed")
	}
	var complaints strings.Builder
	command := exec.CommandContext(tb.Context(), program, args...)
	command.Stderr = &complaints
	out, err := command.Output()
	require.NoError(tb, err, "%s %q:\n%s%s", program, args, out, &complaints)
	return string(out)
}

// Python runs $MARGINAL_PYTHON, an interpreter with scikit-learn and python-crfsuite.
func Python(tb testing.TB, args ...string) string {
	tb.Helper()
	return Run(tb, Setting(tb, "MARGINAL_PYTHON"), args...)
}

func absent(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("MARGINAL_NEED_PEERS") != "" {
		tb.Fatal(reason)
	}
	tb.Skip(reason)
}

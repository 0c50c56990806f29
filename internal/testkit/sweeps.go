package testkit

import (
	"os"
	"testing"
)

// Sweeps reports whether $MARGINAL_SWEEPS asks for the long tests, as a step of .ci/run does.
func Sweeps() bool { return os.Getenv("MARGINAL_SWEEPS") != "" }

// Pick returns the value for the quick form of a test, or if [Sweeps] that for the long one.
func Pick(quick, long int) int {
	if Sweeps() {
		return long
	}
	return quick
}

// Long skips a test unless [Sweeps].
func Long(tb testing.TB) {
	tb.Helper()
	if !Sweeps() {
		tb.Skip("takes seconds: set MARGINAL_SWEEPS")
	}
}

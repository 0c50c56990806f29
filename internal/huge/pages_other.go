//go:build !linux

package huge

func advise([]byte) {}

func lazyZeros(n int) []byte { return make([]byte, n) }

package dataset

import (
	"bytes"
	"math"
	"strconv"

	"github.com/marginal/marginal/internal/parse"
)

// exactIntegers is where float32 stops holding every integer.
const exactIntegers = 1 << 24

// parseInt reads an integer, which may be written as a float such as 3.0 or 3e+00.
func parseInt(text []byte) (int64, bool) {
	if !bytes.ContainsAny(text, ".eE") {
		n, err := strconv.ParseInt(string(text), 10, 64)
		return n, err == nil
	}
	v, err := parse.Float(text, 64)
	return int64(v), err == nil && v == math.Trunc(v) && math.Abs(v) < 1<<53
}

// appendFloat appends the shortest decimal that reads back as v.
func appendFloat(b []byte, v float64, bits int) []byte {
	return strconv.AppendFloat(b, v, 'g', -1, bits)
}

package parse

import "bytes"

// IsMissing reports whether a cell is what R, pandas, Weka, databases or spreadsheets write for no value.
func IsMissing(cell []byte) bool {
	switch string(cell) {
	case "", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?":
		return true
	}
	return false
}

// Bool reads true and false, in any case, as 1 and 0.
func Bool(cell []byte) (v float64, ok bool) {
	if bytes.EqualFold(cell, []byte("true")) {
		return 1, true
	}
	return 0, bytes.EqualFold(cell, []byte("false"))
}

// Number reads a cell as a float32 with either decimal mark, or as a Bool.
func Number(cell []byte) (v float64, ok bool) {
	if cell = bytes.TrimSpace(cell); !StartsNumber(cell) {
		return Bool(cell)
	}
	v, err := Float(bytes.Replace(cell, []byte(","), []byte("."), 1), 32)
	return v, err == nil
}

// StartsNumber reports whether a cell starts with a digit, a sign or a decimal mark.
func StartsNumber(cell []byte) bool {
	return len(cell) > 0 && (IsDigit(cell[0]) || cell[0] == '-' || cell[0] == '+' || cell[0] == '.' || cell[0] == ',')
}

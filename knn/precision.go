package knn

import (
	"fmt"

	"github.com/marginal/marginal/internal/search"
)

// A Precision is the form in which an index keeps dense rows. Each row is rounded once, as it
// is added. Distances are exact for the rows as they are stored, and queries are not rounded.
type Precision int

const (
	// Float32 keeps the rows as they are.
	Float32 = Precision(search.Float32)
	// Float16 keeps 11 significant bits. A value beyond ±65,504 is an error.
	Float16 = Precision(search.Float16)
	// Int8 keeps multiples of a step, from −127 to 127, with one step for each row. A value moves by at most
	// about 1/254 of the row's largest, and whole numbers in that range stay as they are. It suits
	// embeddings, and not features of unlike scales.
	Int8 = Precision(search.Int8)
)

// String returns the name of the constant.
func (p Precision) String() string {
	if names := [...]string{Float32: "Float32", Float16: "Float16", Int8: "Int8"}; p >= 0 && int(p) < len(names) {
		return names[p]
	}
	return fmt.Sprintf("Precision(%d)", int(p))
}

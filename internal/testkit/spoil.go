package testkit

import (
	"bytes"
	"slices"
	"testing"

	"github.com/marginal/marginal/internal/container"
)

// Spoil changes each array of r in several ways, and calls try under each change.
// Written out, such a record has valid checksums, so only its decoder can refuse it.
func Spoil(r *container.Record, try func(field string)) {
	for i, f := range r.Fields {
		if f.Part != nil {
			Spoil(f.Part, try)
			continue
		}
		n := len(f.Data)
		variants := [][]byte{nil, make([]byte, n), bytes.Repeat([]byte{0xff}, n)}
		if !testing.Short() {
			variants = append(variants, f.Data[:n/16*8], slices.Concat(f.Data, f.Data), bytes.Repeat([]byte{0x7f}, n), bytes.Repeat([]byte{0xfe}, n))
		}
		for _, change := range []byte{1, 0xff} {
			if n > 0 && n <= 8 {
				variants = append(variants, append([]byte{f.Data[0] + change}, f.Data[1:]...))
			}
		}
		if f.Kind == container.Int64 && n > 0 { // counts that may pass a limit, and are far beyond the data
			for _, high := range []byte{0x01, 0x70} {
				variants = append(variants, append([]byte{0, 0, 0, high, 0, 0, 0, 0}, f.Data[8:]...))
			}
		}
		for _, r.Fields[i].Data = range variants {
			try(r.Type + "." + f.Name)
		}
		r.Fields[i] = f
	}
}

// Package budget holds inference and training to the context's cap on memory.
package budget

import (
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

// Least is the bytes that are allowed under any cap. A cap of 0 asks for no caches, not for no work.
const Least = 1 << 20

// Cap returns the bytes that are allowed. It is the whole cap, so that no answer depends on the workers.
func Cap(ctx context.Context) float64 {
	return float64(min(max(work.WholeMemory(ctx), Least), math.MaxInt))
}

// Check refuses so many bytes if they pass the cap. Tables is the part that full tables of pairs of labels take.
func Check(ctx context.Context, bytes, tables float64) error {
	if bytes <= Least || bytes <= Cap(ctx) {
		return nil
	}
	return fmt.Errorf("%w: this needs %.0f MB, of which tables for pairs of labels take %.0f, and the cap on memory is %.0f MB; "+
		"structured terms take one number an edge (set crf.Linear.Distance, or use infer.NewDistanceTables), and marginal.WithMemory raises the cap",
		marginal.ErrTooLarge, math.Ceil(bytes/1e6), tables/1e6, Cap(ctx)/1e6)
}

package feature

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

// sampledSets is how many sets a sample is spread over, if they are large enough to fill it.
// Each one may have to be computed.
const sampledSets = 1024

// sampleDescriptors draws up to size descriptors, with an equal quota for each set, and returns
// them with the weights of their rows. It reads the sets in random order until it has enough.
func sampleDescriptors(ctx context.Context, x Sets, weights []float64, size int, seed uint64) (sample Set, sampleWeights []float64, _ error) {
	order := rand.New(rand.NewPCG(seed, 0)).Perm(x.Len())
	if weights != nil {
		order = slices.DeleteFunc(order, func(row int) bool { return weights[row] == 0 })
	}
	quota := (size-1)/max(min(len(order), sampledSets), 1) + 1
	ctx, advance := marginal.StartTask(ctx, "sampling descriptors", 0)
	for len(order) > 0 && sample.Len() < size {
		rows := order[:min(len(order), (size-sample.Len()-1)/quota+1)]
		order = order[len(rows):]
		parts := make([]Set, len(rows))
		err := work.For(ctx, len(rows), func(i int) error {
			s, err := x.at(ctx, rows[i])
			parts[i] = s.draw(quota, rand.New(rand.NewPCG(seed, uint64(rows[i])+1)))
			advance(1)
			return err
		})
		if err != nil {
			return Set{}, nil, err
		}
		for i, part := range parts {
			n := min(part.Len(), size-sample.Len())
			if n == 0 {
				continue
			}
			if sample.Len() == 0 {
				sample.Dim, sample.Values = part.Dim, make([]float32, 0, lengthOf(parts))
			} else if err := part.checkLike(sample); err != nil {
				return Set{}, nil, x.inRow(rows[i], err)
			}
			sample.Values = append(sample.Values, part.Values[:n*part.Dim]...)
			sample.Positions = append(sample.Positions, part.Positions[:min(n, len(part.Positions))]...)
			if weights != nil {
				sampleWeights = append(sampleWeights, slices.Repeat(weights[rows[i]:rows[i]+1], n)...)
			}
		}
	}
	return sample, sampleWeights, nil
}

func lengthOf(sets []Set) (values int) {
	for _, s := range sets {
		values += len(s.Values)
	}
	return values
}

// draw copies up to count descriptors, one from each of so many equal runs.
func (s Set) draw(count int, random *rand.Rand) Set {
	n := int64(s.Len())
	runs := min(int64(count), n)
	part := Set{Dim: s.Dim, Values: make([]float32, int(runs)*s.Dim)}
	for r := range runs {
		lo, hi := r*n/runs, (r+1)*n/runs
		i, dst := int(lo+random.Int64N(hi-lo)), part.Values[int(r)*s.Dim:]
		copy(dst, s.rows(dst, i, i+1).Data)
		if len(s.Positions) > 0 {
			part.Positions = append(part.Positions, s.Positions[i])
		}
	}
	return part
}

// checkLike compares two sets that are not empty.
func (s Set) checkLike(other Set) error {
	switch {
	case s.Dim != other.Dim:
		return fmt.Errorf("%w: its descriptors have %d features, and those of another set %d", marginal.ErrShape, s.Dim, other.Dim)
	case (len(s.Positions) == 0) != (len(other.Positions) == 0):
		return fmt.Errorf("%w: some sets have positions and some do not", marginal.ErrShape)
	}
	return nil
}

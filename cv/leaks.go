package cv

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/work"
)

// featureless stands in for an Input, so that validating a Dataset reads no features.
type featureless struct{ marginal.Input }

// checkRows checks all that a split reads.
func checkRows(data marginal.Dataset, rows []int) error {
	graphs := graphBounds(data.X)
	if data.X != nil {
		data.X = featureless{data.X}
	}
	if err := data.Validate(); err != nil {
		return fmt.Errorf("cv: %w", err)
	}
	n := data.Len()
	if most := max(n, len(rows)); most > math.MaxInt32 {
		return fmt.Errorf("cv: %w: %d rows to split, and the limit is %d", marginal.ErrTooLarge, most, math.MaxInt32)
	}
	for _, bounds := range graphs {
		if len(bounds) < 2 || bounds[0] != 0 || bounds[len(bounds)-1] != n || !slices.IsSorted(bounds) {
			return fmt.Errorf("cv: %w: the bounds of the graphs do not ascend from 0 to %d", marginal.ErrShape, n)
		}
	}
	if err := checkSide(rows, n, graphs); err != nil {
		return fmt.Errorf("cv: the rows to split: %w", err)
	}
	return nil
}

// graphBounds returns the Bounds of x if it is Structured, or of each view that is.
func graphBounds(x marginal.Input) [][]int {
	var graphs [][]int
	switch x := x.(type) {
	case marginal.Structured:
		graphs = append(graphs, x.Bounds())
	case marginal.Views:
		for _, view := range x {
			graphs = append(graphs, graphBounds(view.X)...)
		}
	}
	return graphs
}

// checkSide checks that rows are in range and make whole graphs.
func checkSide(rows []int, n int, graphs [][]int) error {
	for _, row := range rows {
		if uint(row) >= uint(n) {
			return fmt.Errorf("%w: there is no row %d among %d", marginal.ErrShape, row, n)
		}
	}
	for _, bounds := range graphs {
		for rest := rows; len(rest) > 0; {
			next, _ := slices.BinarySearch(bounds, rest[0]+1)
			for node := bounds[next-1]; node < bounds[next]; node++ {
				if len(rest) == 0 || rest[0] != node {
					return fmt.Errorf("%w: graph %d is cut, or its nodes are out of order", marginal.ErrValue, next-1)
				}
				rest = rest[1:]
			}
		}
	}
	return nil
}

func rowSet(n int, rows []int) []bool {
	set := slices.Repeat([]bool{rows == nil}, n)
	for _, row := range rows {
		set[row] = true
	}
	return set
}

// firstInGroup returns for each row the first row of its group, or itself if there are no groups.
func firstInGroup(ctx context.Context, data marginal.Dataset) ([]int32, error) {
	leader := array.Range[int32](0, data.Len())
	if data.Groups == nil {
		return leader, nil
	}
	firstRow := map[int64]int32{}
	for row, group := range data.Groups {
		if err := poll(ctx, row); err != nil {
			return nil, err
		}
		if row > 0 && group == data.Groups[row-1] {
			leader[row] = leader[row-1]
		} else if first, ok := firstRow[group]; ok {
			leader[row] = first
		} else {
			firstRow[group] = int32(row)
		}
	}
	return leader, nil
}

// poll looks for a cancellation now and then in a long loop.
func poll(ctx context.Context, step int) error {
	if step%4096 != 0 {
		return nil
	}
	return ctx.Err()
}

func checkFolds(ctx context.Context, data marginal.Dataset, rows []int, folds []Fold) error {
	if len(folds) == 0 {
		return fmt.Errorf("cv: %w: there are no folds", marginal.ErrSetting)
	}
	leader, err := firstInGroup(ctx, data)
	if err != nil {
		return err
	}
	n, graphs := data.Len(), graphBounds(data.X)
	allowed := rowSet(n, rows)
	check := func(f Fold, trained []bool) error {
		if len(f.Train) == 0 || len(f.HeldOut) == 0 {
			return fmt.Errorf("%w: %d training and %d held-out rows", marginal.ErrEmpty, len(f.Train), len(f.HeldOut))
		}
		for _, side := range [][]int{f.Train, f.HeldOut} {
			if err := checkSide(side, n, graphs); err != nil {
				return err
			}
			if rows == nil {
				continue
			}
			if at := slices.IndexFunc(side, func(row int) bool { return !allowed[row] }); at >= 0 {
				return fmt.Errorf("%w: row %d is not among the rows to split", marginal.ErrValue, side[at])
			}
		}
		clear(trained)
		for _, row := range f.Train {
			trained[leader[row]] = true
		}
		at := slices.IndexFunc(f.HeldOut, func(row int) bool { return trained[leader[row]] })
		switch {
		case at < 0:
			return nil
		case data.Groups != nil:
			return fmt.Errorf("%w: group %d is on both sides, so held-out row %d leaks", marginal.ErrValue, data.Groups[f.HeldOut[at]], f.HeldOut[at])
		}
		return fmt.Errorf("%w: row %d is on both sides", marginal.ErrValue, f.HeldOut[at])
	}
	return work.Ranges(ctx, len(folds), foldsPerTask(n), func(lo, hi int) error {
		trained := make([]bool, n)
		for i := lo; i < hi; i++ {
			if err := check(folds[i], trained); err != nil {
				return fmt.Errorf("cv: fold %d: %w", i, err)
			}
		}
		return nil
	})
}

// foldsPerTask returns how many folds of so many rows are worth handing to a worker.
func foldsPerTask(rows int) int { return (1 << 16) / rows }

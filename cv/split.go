package cv

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

const (
	defaultFolds = 5
	defaultShare = 0.2
	maxFoldRows  = 1 << 28 // rows times folds
)

// A Fold is rows to train on and rows to measure on, by their numbers in a Dataset.
type Fold struct{ Train, HeldOut []int }

// A Splitter makes folds.
type Splitter interface {
	// Split divides the given rows of data, or all if rows is nil. The folds hold
	// row numbers of data, so a fold can be split again without copying features.
	Split(ctx context.Context, data marginal.Dataset, rows []int) ([]Fold, error)
}

// Split returns the folds of s, or of KFold{} if s is nil, after checking that
// they do not leak: no row or group is on both sides of a fold, graphs are whole,
// and only the given rows are used. Nil rows mean all. It reads no features.
func Split(ctx context.Context, s Splitter, data marginal.Dataset, rows []int) ([]Fold, error) {
	if s == nil {
		s = KFold{}
	}
	if err := checkRows(data, rows); err != nil {
		return nil, err
	}
	folds, err := s.Split(ctx, data, rows)
	if err != nil {
		return nil, err
	}
	if err := checkFolds(ctx, data, rows, folds); err != nil {
		return nil, err
	}
	return folds, nil
}

// KFold holds out each row once, in K folds. Each class or tag is spread evenly
// over them, the rarest first, and so is each twentieth of real values. A group or
// a graph stays in one fold. Rows keep their order. Rows times K may be up to 2²⁸.
type KFold struct {
	// K is the number of folds, at least 2. The default is 5, or the number of
	// rows, groups or graphs if there are fewer.
	K    int
	Seed uint64
}

// Split implements [Splitter].
func (s KFold) Split(ctx context.Context, data marginal.Dataset, rows []int) ([]Fold, error) {
	if s.K < 0 || s.K == 1 {
		return nil, fmt.Errorf("cv: %w: K is %d, want at least 2; for one fold use HoldOut", marginal.ErrSetting, s.K)
	}
	u, err := newUnits(ctx, data, rows)
	if err != nil {
		return nil, err
	}
	k := cmp.Or(s.K, min(defaultFolds, max(len(u.live), 2)))
	if err := cmp.Or(u.checkParts(k), checkFoldRows(len(u.rows), k)); err != nil {
		return nil, err
	}
	part, err := u.stratify(ctx, slices.Repeat([]float64{1 / float64(k)}, k), s.Seed)
	if err != nil {
		return nil, err
	}
	folds, sizes := make([]Fold, k), partSizes(part, k)
	err = work.Ranges(ctx, k, foldsPerTask(len(part)), func(lo, hi int) error {
		for f := lo; f < hi; f++ {
			folds[f] = holdOutPart(u.rows, part, int32(f), sizes[f])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return folds, nil
}

// HoldOut makes one fold, stratified as those of [KFold] are.
type HoldOut struct {
	Share float64 // of the rows to hold out, between 0 and 1; the default is 0.2
	Seed  uint64
}

// Split implements [Splitter].
func (s HoldOut) Split(ctx context.Context, data marginal.Dataset, rows []int) ([]Fold, error) {
	parts, err := splitShares(ctx, data, rows, s.Seed, s.Share)
	if err != nil {
		return nil, err
	}
	return []Fold{{Train: parts[0], HeldOut: parts[1]}}, nil
}

// ThreeWay divides rows into training, validation and test rows, stratified as
// the folds of [KFold] are.
type ThreeWay struct {
	Validation, Test float64 // shares of all the rows; each defaults to 0.2
	Seed             uint64
}

// Rows returns the numbers of the rows in each part.
func (s ThreeWay) Rows(ctx context.Context, data marginal.Dataset) (train, validation, test []int, err error) {
	parts, err := splitShares(ctx, data, nil, s.Seed, s.Validation, s.Test)
	if err != nil {
		return nil, nil, nil, err
	}
	return parts[0], parts[1], parts[2], nil
}

// splitShares returns the training rows, and then the rows of each held-out share.
func splitShares(ctx context.Context, data marginal.Dataset, rows []int, seed uint64, heldOut ...float64) ([][]int, error) {
	shares := []float64{1}
	for _, share := range heldOut {
		share = cmp.Or(share, defaultShare)
		if shares[0] -= share; !(share > 0 && shares[0] > 1e-12) {
			return nil, fmt.Errorf("cv: %w: held-out shares %v must be positive and leave rows to train on", marginal.ErrSetting, heldOut)
		}
		shares = append(shares, share)
	}
	u, err := newUnits(ctx, data, rows)
	if err != nil {
		return nil, err
	}
	if err := u.checkParts(len(shares)); err != nil {
		return nil, err
	}
	part, err := u.stratify(ctx, shares, seed)
	if err != nil {
		return nil, err
	}
	parts := make([][]int, len(shares))
	for p, size := range partSizes(part, len(shares)) {
		parts[p] = make([]int, 0, size)
	}
	for i, row := range u.rows {
		parts[part[i]] = append(parts[part[i]], row)
	}
	return parts, nil
}

func partSizes(part []int32, parts int) []int {
	sizes := make([]int, parts)
	for _, p := range part {
		sizes[p]++
	}
	return sizes
}

// holdOutPart returns the fold that holds out each rows[i] for which part[i] is p, of which there are size.
func holdOutPart(rows []int, part []int32, p int32, size int) Fold {
	// Each row is written to both sides, and kept by stepping past it, which spares a branch.
	train, heldOut := make([]int, len(rows)-size+1), make([]int, size+1)
	held := 0
	for i, row := range rows {
		train[i-held], heldOut[held] = row, row
		if part[i] == p {
			held++
		}
	}
	return Fold{Train: slices.Clip(train[:len(rows)-held]), HeldOut: slices.Clip(heldOut[:held])}
}

func checkFoldRows(rows, folds int) error {
	if rows > maxFoldRows/folds {
		return fmt.Errorf("cv: %w: %d folds of %d rows exceed %d row numbers", marginal.ErrTooLarge, folds, rows, maxFoldRows)
	}
	return nil
}

// Folds is a Splitter of the caller's own folds. Their numbers are those of the
// Dataset that is split, so they do not suit a search that is given a subset,
// such as one nested in another.
type Folds []Fold

// Split returns copies of the folds, less the rows that are not among those
// given. It is an error if they leak, as for the function [Split].
func (s Folds) Split(ctx context.Context, data marginal.Dataset, rows []int) ([]Fold, error) {
	if err := checkRows(data, rows); err != nil {
		return nil, err
	}
	if err := checkFolds(ctx, data, nil, s); err != nil {
		return nil, err
	}
	allowed := rowSet(data.Len(), rows)
	keep := func(side []int) []int {
		return slices.DeleteFunc(slices.Clone(side), func(row int) bool { return !allowed[row] })
	}
	var folds []Fold
	for _, f := range s {
		if f = (Fold{keep(f.Train), keep(f.HeldOut)}); len(f.Train) > 0 && len(f.HeldOut) > 0 {
			folds = append(folds, f)
		}
	}
	if len(folds) == 0 {
		return nil, fmt.Errorf("cv: %w: no fold has any of the given rows on both sides", marginal.ErrEmpty)
	}
	return folds, nil
}

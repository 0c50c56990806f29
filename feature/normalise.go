package feature

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A Norm is a way to measure a row's length.
type Norm int

// The norms of [UnitLength].
const (
	L2 Norm = iota // the root of the sum of squares
	L1             // the sum of absolute values
)

// UnitLength divides each row by its length. A row of zeros stays as it is, and
// sparse rows stay sparse. It learns nothing, so it is its own transformer.
type UnitLength struct {
	Norm Norm
}

// Fit checks data and returns u.
func (u UnitLength) Fit(ctx context.Context, data marginal.Dataset) (UnitLength, error) {
	return u, checkNumbers(ctx, data, u.check())
}

// Learn implements [marginal.Step].
func (u UnitLength) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(u.Fit(ctx, data))
}

// Transform normalises dense or sparse rows.
func (u UnitLength) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	if err := u.check(); err != nil {
		return nil, named(err)
	}
	return transformNumbers(ctx, u.rowMap(), x)
}

// AppendRow implements [RowTransformer].
func (u UnitLength) AppendRow(dst, row []float32) ([]float32, error) {
	if err := u.check(); err != nil {
		return dst, named(err)
	}
	return appendRow(dst, row, anyDim, anyDim, u.rowMap().mapDense)
}

func (u UnitLength) check() error {
	if u.Norm != L2 && u.Norm != L1 {
		return fmt.Errorf("%w: Norm is %d", marginal.ErrSetting, u.Norm)
	}
	return nil
}

func (u UnitLength) rowMap() valueMap {
	if u.Norm == L1 {
		return divideByL1
	}
	return divideByL2
}

func divideByL2(dst, values []float32) { divide(dst, values, math.Sqrt(simd.Dot64(values, values))) }

func divideByL1(dst, values []float32) { divide(dst, values, simd.AbsoluteSum(values)) }

func divide(dst, values []float32, length float64) { simd.ScaleBy(dst, values, 1/cmp.Or(length, 1)) }

// Power maps each value x to sign(x)·|x|^Exponent, which damps bursts in histograms.
// RootSIFT is [UnitLength] under [L1] and then Power; Fisher vectors take Power and
// then UnitLength. Sparse rows stay sparse. It learns nothing, so it is its own
// transformer.
type Power struct {
	// Exponent is positive. 0 means 0.5, the square root.
	Exponent float64
}

// Fit checks data and returns p.
func (p Power) Fit(ctx context.Context, data marginal.Dataset) (Power, error) {
	return p, checkNumbers(ctx, data, p.check())
}

// Learn implements [marginal.Step].
func (p Power) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(p.Fit(ctx, data))
}

// Transform raises the values of dense or sparse rows.
func (p Power) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	if err := p.check(); err != nil {
		return nil, named(err)
	}
	return transformNumbers(ctx, valueMap(p.raise), x)
}

// AppendRow implements [RowTransformer].
func (p Power) AppendRow(dst, row []float32) ([]float32, error) {
	if err := p.check(); err != nil {
		return dst, named(err)
	}
	return appendRow(dst, row, anyDim, anyDim, func(dst, x marginal.Dense) { p.raise(dst.Data, x.Data) })
}

func (p Power) check() error {
	if p.Exponent < 0 || !array.Finite(p.Exponent) {
		return fmt.Errorf("%w: Exponent is %g", marginal.ErrSetting, p.Exponent)
	}
	return nil
}

func (p Power) raise(dst, values []float32) { simd.SignedPower(dst, values, cmp.Or(p.Exponent, 0.5)) }

// checkNumbers is the whole fit of a step that learns nothing from numbers.
func checkNumbers(ctx context.Context, data marginal.Dataset, settings error) error {
	_, err := fitNumbers(ctx, data,
		func(marginal.Dense) (bool, error) { return true, settings },
		func(marginal.Sparse) (bool, error) { return true, settings })
	return err
}

// A valueMap maps the values of one row. It ignores zeros and keeps them, so it
// serves dense and sparse rows alike.
type valueMap func(dst, values []float32)

func (valueMap) dims() (in, out int) { return anyDim, anyDim }

func (f valueMap) mapDense(dst, x marginal.Dense) {
	for i := range x.Len() {
		f(dst.Row(i), x.Row(i))
	}
}

func (f valueMap) mapSparse(ctx context.Context, x marginal.Sparse) (marginal.Input, error) {
	return mapStored(ctx, x, func(dst, x marginal.Sparse) {
		for i := range x.Len() {
			f(dst.Values[dst.Offsets[i]:dst.Offsets[i+1]], x.Values[x.Offsets[i]:x.Offsets[i+1]])
		}
	})
}

package kernel

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"

	"github.com/marginal/marginal/internal/estimator"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/gram"
)

// Between these, no squared distance that leaves the range of float32 can
// change a kernel value.
const minGamma, maxGamma = 1e-30, 1e30

// Resolve returns the kernel that training on data would use: k with every
// default filled in and an absolute Gamma. A nil k means RBF{}. A row of weight 3
// counts as three copies; targets are not read. Gamma must come to between 1e-30
// and 1e30.
func Resolve(k Kernel, data marginal.Dataset) (Kernel, error) {
	k, err := resolve(context.Background(), k, data)
	return k, named(err)
}

// Absolute is [Resolve] without data, for a kernel whose settings are all known.
// One that would take its Gamma from the data is an error.
func Absolute(k Kernel) (Kernel, error) {
	k, err := byValue(k)
	if err == nil && followsData(k) {
		err = fmt.Errorf("%w: %T%+[2]v has no Gamma, and there are no data to take one from", marginal.ErrSetting, k)
	}
	if err = cmp.Or(err, checkSettings(k)); err != nil {
		return nil, named(err)
	}
	return withSettings(k, gram.Of(k)), nil
}

func named(err error) error { return estimator.In("kernel", err) }

func resolve(ctx context.Context, k Kernel, data marginal.Dataset) (Kernel, error) {
	k, err := byValue(k)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkSettings(k), data.Validate()); err != nil {
		return nil, err
	}
	x, f := marginal.Nodes(data.X), gram.Of(k)
	if _, err := f.Rows(x); err != nil {
		return nil, err
	}
	if f.Pairing == gram.Lookup {
		return k, checkTrainingMatrix(x)
	}
	if followsData(k) {
		s := spread(ctx, x, data.Weight, f.Pairing)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if f.Gamma /= s; !(f.Gamma >= minGamma && f.Gamma <= maxGamma) {
			return nil, fmt.Errorf("%w: the rows' spread of %g gives a Gamma of %g, want %g to %g; scale the features",
				marginal.ErrValue, s, f.Gamma, minGamma, maxGamma)
		}
	}
	return withSettings(k, f), nil
}

// withSettings returns the kernel of k's type that has the settings of f.
func withSettings(k Kernel, f gram.Func) Kernel {
	switch k.(type) {
	case Polynomial:
		return Polynomial{Degree: f.Degree, Gamma: f.Gamma, Offset: f.Offset}
	case RBF:
		return RBF{Gamma: f.Gamma}
	case Sigmoid:
		return Sigmoid{Gamma: f.Gamma, Offset: f.Offset}
	case ChiSquared:
		return ChiSquared{Gamma: f.Gamma}
	}
	return k
}

// byValue replaces nil by the default, and a pointer to a kernel of this package
// by the kernel, which would otherwise pass for a user's and never meet the data.
func byValue(k Kernel) (Kernel, error) {
	switch k.(type) {
	case nil:
		return RBF{}, nil
	case *Linear, *Polynomial, *RBF, *Sigmoid, *ChiSquared, *Intersection, *Precomputed, Func:
		v := reflect.ValueOf(k)
		if v.IsNil() {
			return nil, fmt.Errorf("%w: the kernel is a nil %T", marginal.ErrSetting, k)
		}
		return reflect.Indirect(v).Interface().(Kernel), nil
	}
	return k, nil
}

// followsData reports whether k takes its Gamma from the training rows.
func followsData(k Kernel) bool {
	switch k := k.(type) {
	case Polynomial:
		return k.Gamma == 0
	case RBF:
		return k.Gamma == 0 && k.Sigma == 0
	case Sigmoid:
		return k.Gamma == 0
	case ChiSquared:
		return k.Gamma == 0
	}
	return false
}

func checkSettings(k Kernel) error {
	f, ok := formOf(k)
	if !ok || f.Curve == gram.Identity {
		return nil
	}
	var widths []float64
	switch k := k.(type) {
	case RBF:
		widths = []float64{k.Gamma, k.Sigma, k.Scale}
	case ChiSquared:
		widths = []float64{k.Gamma, k.Scale}
	}
	set, negative := 0, f.Degree < 0 || f.Gamma < 0
	for _, w := range widths {
		if w != 0 {
			set, negative = set+1, negative || w < 0
		}
	}
	var fault string
	switch {
	case set > 1:
		fault = "set only one of its fields"
	case negative:
		fault = "only an Offset may be negative"
	case !(f.Gamma >= minGamma && f.Gamma <= maxGamma):
		fault = fmt.Sprintf("Gamma must be from %g to %g", minGamma, maxGamma)
	case math.IsNaN(f.Offset) || math.IsInf(f.Offset, 0):
		fault = "Offset must be finite"
	default:
		return nil
	}
	return fmt.Errorf("%w: %T%+[2]v: %s", marginal.ErrSetting, k, fault)
}

package feature

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/array"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/lexicon"
	"github.com/marginal/marginal/internal/simd"
)

// ScalerParameters describes a [Scaler] that maps feature j to
//
//	(x − Centre[j]) / Scale[j] + Offset[j].
//
// Each list has a value for every feature, or is empty and leaves its term out.
type ScalerParameters struct {
	Centre []float64 // such as the mean or the least value
	Scale  []float64 // positive, such as the deviation or the range
	Offset []float64
}

// Scaler checks the parameters and returns their scaler, which keeps a copy of them.
func (p ScalerParameters) Scaler() (*Scaler, error) {
	dim := max(len(p.Centre), len(p.Scale), len(p.Offset))
	if dim == 0 {
		return nil, fmt.Errorf("feature: %w: a scaler has no features", marginal.ErrEmpty)
	}
	from, errFrom := givenList("Centre", p.Centre, dim, 0, -math.MaxFloat32, math.MaxFloat32)
	factor, errFactor := givenList("Scale", p.Scale, dim, 1, 1e-300, 1e300)
	to, errTo := givenList("Offset", p.Offset, dim, 0, -math.MaxFloat32, math.MaxFloat32)
	if err := cmp.Or(errFrom, errFactor, errTo); err != nil {
		return nil, named(err)
	}
	for j, scale := range factor {
		factor[j] = 1 / scale
	}
	return newScaler(from, factor, to), nil
}

// ProjectionParameters describes a [Projection] whose component c is
//
//	(x − Mean)·Axes.Row(c),
//
// divided by √Variances[c] under Whiten, or 0 if that is 0.
type ProjectionParameters struct {
	Mean      []float64      // of each feature; empty means 0
	Axes      marginal.Dense // orthonormal, one a row; their order and signs are kept
	Variances []float64      // along each axis; may be empty unless Whiten is set
	Whiten    bool
}

// Projection checks the parameters and returns their projection, which keeps a copy of
// them. Its TotalVariance is the sum of Variances.
func (p ProjectionParameters) Projection() (*Projection, error) {
	if err := checkGivenRows("Axes", p.Axes); err != nil {
		return nil, named(err)
	}
	if p.Whiten && len(p.Variances) == 0 {
		return nil, fmt.Errorf("feature: %w: Whiten needs Variances", marginal.ErrShape)
	}
	mean, errMean := givenList("Mean", p.Mean, p.Axes.Dim, 0, -math.MaxFloat32, math.MaxFloat32)
	variances, errVariances := givenList("Variances", p.Variances, p.Axes.Len(), 0, 0, 1e100)
	if err := cmp.Or(errMean, errVariances); err != nil {
		return nil, named(err)
	}
	if !orthonormal(p.Axes) {
		return nil, fmt.Errorf("feature: %w: the rows of Axes are not orthonormal", marginal.ErrValue)
	}
	var total float64
	for _, v := range variances {
		total += v
	}
	return newProjection(mean, slices.Clone(p.Axes.Data), variances, total, p.Whiten), nil
}

// orthonormal tests A·Aᵀ·v = v on one irregular v, which takes two passes over A where
// A·Aᵀ would take one a row (Freivalds, 1977). It allows for axes that were rounded.
func orthonormal(axes marginal.Dense) bool {
	const tolerance = 0.01
	v := func(c int) float64 { return 1 + math.Mod(float64(c)*math.Phi, 1) }
	sum := make([]float32, axes.Dim)
	for c := range axes.Len() {
		simd.Axpy(float32(v(c)), axes.Row(c), sum)
	}
	for c := range axes.Len() {
		if near := math.Abs(simd.Dot64(axes.Row(c), sum)-v(c)) <= tolerance; !near {
			return false
		}
	}
	return true
}

// CodebookParameters describes a [Codebook].
type CodebookParameters struct {
	Centres marginal.Dense // one a row
	OneHot  bool           // as in [KMeans]
}

// Codebook checks the parameters and returns their codebook, which keeps a copy of them.
// Its Inertia is 0.
func (p CodebookParameters) Codebook() (*Codebook, error) {
	if err := checkGivenRows("Centres", p.Centres); err != nil {
		return nil, named(err)
	}
	return newCodebook(cloneDense(p.Centres), 0, p.OneHot), nil
}

// VocabularyParameters describes a [Vocabulary].
type VocabularyParameters struct {
	Names []string // of each column: at least one, and none twice
}

// Vocabulary checks the parameters and returns their vocabulary, which keeps a copy of them.
func (p VocabularyParameters) Vocabulary() (*Vocabulary, error) {
	if len(p.Names) == 0 {
		return nil, fmt.Errorf("feature: %w: a vocabulary has no names", marginal.ErrEmpty)
	}
	v := &Vocabulary{lexicon.New(p.Names)}
	for j := 0; v.Len() < len(p.Names); j++ {
		if name := p.Names[j]; int(v.names.Find(name)) != j {
			return nil, fmt.Errorf("feature: %w: the name %.40q is listed twice", marginal.ErrValue, name)
		}
	}
	return v, nil
}

// Parameters describes a [Model] whose parts are fitted already.
type Parameters struct {
	Steps     []marginal.Transformer // applied in order
	Predictor marginal.Predictor     // of what the last step gives
}

// Model joins the parts, and keeps a copy of the list. It refuses steps of this package
// that disagree on the number of features. [Model.RowModel] gives the form that also
// scores single rows.
func (p Parameters) Model() (*Model, error) {
	if p.Predictor == nil {
		return nil, fmt.Errorf("feature: %w: Predictor is nil", marginal.ErrSetting)
	}
	m := &Model{steps: Transformers(p.Steps).appendFlat(Transformers{}), predictor: p.Predictor}
	dim := anyDim
	for i, step := range m.steps {
		switch step := step.(type) {
		case nil:
			return nil, fmt.Errorf("feature: %w: step %d is nil", marginal.ErrSetting, i)
		case rowMap:
			if in, _ := step.dims(); dim != anyDim && in != anyDim && in != dim {
				return nil, fmt.Errorf("feature: %w: step %d takes %d features, and is given %d", marginal.ErrShape, i, in, dim)
			}
			dim = outDim(step, dim)
		default:
			dim = anyDim
		}
	}
	return m, nil
}

// givenList returns a copy of n values in [lo, hi], or n times fill if there are none.
func givenList(name string, values []float64, n int, fill, lo, hi float64) ([]float64, error) {
	if len(values) != 0 && len(values) != n {
		return nil, fmt.Errorf("%w: %s has %d values, want %d", marginal.ErrShape, name, len(values), n)
	}
	for j, v := range values {
		if !array.Finite(v) {
			return nil, fmt.Errorf("%w: %s[%d] is %g", marginal.ErrNotFinite, name, j, v)
		}
		if v < lo || v > hi {
			return nil, fmt.Errorf("%w: %s[%d] is %g, want %.2g to %.2g", marginal.ErrValue, name, j, v, lo, hi)
		}
	}
	list := slices.Repeat([]float64{fill}, n)
	copy(list, values)
	return list, nil
}

func checkGivenRows(name string, x marginal.Dense) error {
	if err := x.Validate(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if x.Len() == 0 {
		return fmt.Errorf("%w: %s has no rows", marginal.ErrEmpty, name)
	}
	return nil
}

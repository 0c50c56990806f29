package crf_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/crf/infer"
)

// A hardProblem is chains of one length over three labels. The features share a factor, and feature j
// is then moved by offset and multiplied by scale^(j/(dim−1)). Without noise the labels are separable.
type hardProblem struct {
	nodes, dim, length   int
	scale, offset, noise float64
	l1, l2               float64
}

func (h hardProblem) draw(t *testing.T) (marginal.Dense, marginal.Dataset) {
	t.Helper()
	r, rows, y := rand.New(rand.NewPCG(1, 0)), marginal.Dense{Dim: h.dim}, make([]int, h.nodes)
	for i := range y {
		shared, scores := r.NormFloat64(), make([]float64, smallLabels)
		for j := range h.dim {
			v := r.NormFloat64()
			scores[j%smallLabels] += v + h.noise*r.NormFloat64()
			rows.Data = append(rows.Data, float32((v+shared+h.offset)*math.Pow(h.scale, float64(j)/float64(h.dim-1))))
		}
		y[i] = floats.MaxIdx(scores)
	}
	x, err := crf.Chains(rows, slices.Repeat([]int{h.length}, h.nodes/h.length))
	require.NoError(t, err)
	return rows, marginal.Dataset{X: x, Y: marginal.Classes{Labels: marginal.NewLabels("a", "b", "c"), Index: y}}
}

// differences returns, for each chain, the features of each labelling less those of the true one.
func (h hardProblem) differences(rows marginal.Dense, y []int) (all []*mat.Dense) {
	const n = smallLabels
	count, nodeWeights := int(math.Pow(n, float64(h.length))), (h.dim+1)*n
	for first := 0; first < len(y); first += h.length {
		d := mat.NewDense(count, nodeWeights+n*n, nil)
		for code := range count {
			labels := make([]int, h.length)
			for i, left := 0, code; i < h.length; i, left = i+1, left/n {
				labels[i] = left % n
			}
			for sign, labels := range map[float64][]int{1: labels, -1: y[first:][:h.length]} {
				for i, label := range labels {
					for j, v := range append(slices.Clip(rows.Row(first+i)), 1) {
						d.RawRowView(code)[j*n+label] += sign * float64(v)
					}
					if i > 0 {
						d.RawRowView(code)[nodeWeights+labels[i-1]*n+label] += sign
					}
				}
			}
		}
		all = append(all, d)
	}
	return all
}

// minimum returns the least objective, by enumeration and Newton's method in float64. A logarithmic
// barrier of falling weight μ, minimised over its slack, smooths the L1 penalty.
func (h hardProblem) minimum(rows marginal.Dense, y []int) float64 {
	chains := h.differences(rows, y)
	count, size := chains[0].Dims()
	centred := mat.NewDense(len(chains)*count, size, nil) // its Gram matrix is the Hessian of the loss
	grad, curvature := make([]float64, size), make([]float64, size)
	evaluate := func(w []float64, mu float64) (smooth, value float64) {
		for j, v := range w {
			root := math.Hypot(mu, h.l1*v)
			smooth += h.l2*v*v + root - mu*math.Log(mu+root)
			value += h.l2*v*v + h.l1*math.Abs(v)
			grad[j], curvature[j] = 2*h.l2*v+h.l1*h.l1*v/(mu+root), 2*h.l2+h.l1*h.l1*mu/(root*(mu+root))
		}
		p, mean := make([]float64, count), make([]float64, size)
		for g, d := range chains {
			for k := range p {
				p[k] = floats.Dot(d.RawRowView(k), w)
			}
			top, others := floats.MaxIdx(p), 0.0
			for k, score := range p {
				if k != top {
					others += math.Exp(score - p[top])
				}
			}
			loss := p[top] + math.Log1p(others)
			smooth, value = smooth+loss, value+loss
			clear(mean)
			for k := range p {
				floats.AddScaled(mean, math.Exp(p[k]-loss), d.RawRowView(k))
			}
			floats.Add(grad, mean)
			for k := range p {
				floats.Scale(math.Exp((p[k]-loss)/2), floats.SubTo(centred.RawRowView(g*count+k), d.RawRowView(k), mean))
			}
		}
		return smooth, value
	}
	w, trial := make([]float64, size), make([]float64, size)
	for mu := max(h.l1, 1e-100); ; {
		smooth, value := evaluate(w, mu)
		var hessian mat.SymDense
		var factor mat.Cholesky
		var step mat.VecDense
		hessian.SymOuterK(1, centred.T())
		for j, v := range curvature {
			hessian.SetSym(j, j, hessian.At(j, j)*(1+1e-13)+v)
		}
		factor.Factorize(&hessian)
		_ = factor.SolveVecTo(&step, mat.NewVecDense(size, grad)) // It warns of the condition of unscaled features.
		decrement := floats.Dot(step.RawVector().Data, grad)
		if decrement < 1e-6*value+mu/10 {
			if mu /= 10; mu*float64(size) < 1e-6*value {
				return value
			}
			continue
		}
		for rate := 1.0; ; rate /= 2 {
			if next, _ := evaluate(floats.AddScaledTo(trial, w, -rate, step.RawVector().Data), mu); next <= smooth-1e-4*rate*decrement {
				break
			}
		}
		w, trial = trial, w
	}
}

func TestLogLossProvesItsMinimum(t *testing.T) {
	for name, h := range map[string]hardProblem{
		"plain":                 {nodes: 60, dim: 6, length: 2, scale: 1, noise: 1, l2: 1},
		"slight penalty":        {nodes: 60, dim: 6, length: 1, scale: 1e4, noise: 1, l2: 1e-8},
		"fading features":       {nodes: 60, dim: 15, length: 1, scale: 1e-9, noise: 1, l2: 1e-12},
		"rounding above L1":     {nodes: 60, dim: 6, length: 2, scale: 1e4, noise: 1, l1: 0.01},
		"far off centre, L1":    {nodes: 200, dim: 8, length: 1, scale: 100, offset: 100, noise: 1, l1: 1},
		"separable":             {nodes: 40, dim: 6, length: 2, scale: 1e3, offset: 10, l2: 0.01},
		"wide":                  {nodes: 10, dim: 15, length: 2, scale: 1e6, offset: 3, l2: 1},
		"wide, off centre, L1":  {nodes: 10, dim: 15, length: 1, scale: 1, offset: 100, l1: 1},
		"wide, unscaled, mixed": {nodes: 10, dim: 15, length: 2, scale: 1e3, offset: 10, l1: 0.1, l2: 0.1},
	} {
		t.Run(name, func(t *testing.T) {
			rows, data := h.draw(t)
			model, err := crf.LogLoss{L1: h.l1, L2: h.l2}.Fit(t.Context(), data)
			require.NoError(t, err)
			s, least := model.Summary(), h.minimum(rows, data.Y.(marginal.Classes).Index)
			assert.InEpsilon(t, least, s.Objective, 0.01)
			assert.LessOrEqual(t, s.Gap, 0.01*s.Objective)
			assert.LessOrEqual(t, s.Objective-s.Gap, least*(1+1e-5))
		})
	}
}

func TestSmoothedL1EndsAtExactZeros(t *testing.T) {
	h := hardProblem{nodes: 10, dim: 15, length: 1, scale: 1, offset: 100, l1: 1}
	_, data := h.draw(t)
	model, err := crf.LogLoss{Potential: crf.Linear{NoBias: true}, L1: h.l1}.Fit(t.Context(), data)
	require.NoError(t, err)
	units := marginal.Dense{Dim: h.dim, Data: make([]float32, h.dim*h.dim)}
	for j := range h.dim {
		units.Row(j)[j] = 1
	}
	weights, err := model.Scores(t.Context(), units)
	require.NoError(t, err)
	// Each row has two log odds, and the minimum needs no more weights than that.
	assert.LessOrEqual(t, len(slices.DeleteFunc(weights.Nodes, func(w float32) bool { return w == 0 })), 2*h.nodes)
}

func TestOnlyConvexLogLossesHaveAGap(t *testing.T) {
	gap := func(l crf.LogLoss, data marginal.Dataset) float64 {
		model, err := l.Fit(t.Context(), data)
		require.NoError(t, err)
		return model.Summary().Gap / model.Summary().Objective
	}
	data := smallGraphs(t, 12, named, false)
	assert.LessOrEqual(t, gap(crf.LogLoss{}, data), 0.01)
	assert.LessOrEqual(t, gap(crf.LogLoss{Potential: crf.Kernel{}}, smallGraphs(t, 12, featureForms["dense"], false)), 0.01)
	assert.Equal(t, math.Inf(1), gap(crf.LogLoss{Inference: crf.Inference{Method: infer.Reweighted}}, data))
	hideEveryFifth(&data)
	assert.Equal(t, math.Inf(1), gap(crf.LogLoss{}, data))
	assert.LessOrEqual(t, gap(crf.LogLoss{Pseudo: true}, data), 0.01)
}

// Separable tags have a loss far below the rounding of their scores.
func TestSeparableUnscaledTagsConverge(t *testing.T) {
	h := hardProblem{nodes: 20, dim: 30, length: 1, scale: 1e4, offset: 3}
	rows, data := h.draw(t)
	classes := data.Y.(marginal.Classes)
	tags := marginal.Tags{Labels: classes.Labels, Marks: slices.Repeat([]marginal.Mark{marginal.Negative}, smallLabels*h.nodes)}
	for i, class := range classes.Index {
		tags.Marks[i*smallLabels+class] = marginal.Positive
	}
	model, err := crf.LogLoss{}.Fit(t.Context(), marginal.Dataset{X: rows, Y: tags})
	require.NoError(t, err)
	assert.Less(t, model.Summary().Objective, 0.01)
}

// The minimum is so small that the rounding of distant tangents can outweigh it.
func TestVanishingLossHasNoFalseGap(t *testing.T) {
	h := hardProblem{nodes: 20, dim: 36, length: 2, scale: 1e-9, noise: 1, l2: 1e-20}
	_, data := h.draw(t)
	model, err := crf.LogLoss{L2: h.l2, MaxIterations: 600}.Fit(t.Context(), data)
	require.NotNil(t, model, err)
	const least = 7.53e-15 // from h.minimum
	assert.LessOrEqual(t, model.Summary().Objective-model.Summary().Gap, least)
}

package crf

import (
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
)

// Inference holds the settings for graphs with loops, which are those of an
// [infer.Solver]. Chains and forests are always solved exactly.
//
// If MaxIterations is 0, a [Model] allows 5,000 iterations, or 200 of [infer.LoopyBP].
// Learners take fewer at a time, and keep the messages of each graph.
type Inference struct {
	Method        infer.Method
	MaxIterations int
	Tolerance     float64
	Damping       float64
}

func (in Inference) validate() error {
	if in.Method < infer.Auto || in.Method > infer.Enumerate || in.MaxIterations < 0 ||
		!(in.Tolerance >= 0) || math.IsNaN(in.Damping) || in.Damping >= 1 {
		return fmt.Errorf("crf: %w: Inference is %+v", marginal.ErrSetting, in)
	}
	return nil
}

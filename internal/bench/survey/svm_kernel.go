package main

import (
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/kernel"
)

var namedKernels = []struct {
	name string
	kernel.Kernel
}{
	{"rbf", kernel.RBF{}},
	{"linear", kernel.Linear{}},
	{"polynomial", kernel.Polynomial{Offset: 1}},
	{"sigmoid", kernel.Sigmoid{}},
	{"chi2", kernel.ChiSquared{}},
	{"intersection", kernel.Intersection{}},
}

// kernelSample draws rows that suit k, and gives them to the peer with k's absolute settings, as c.kernel.
func kernelSample(t *trial, k kernel.Kernel, sparse bool, n, m, classes int) (s sample) {
	if sparse {
		s = sparseSample(t, n, m, min(t.count(500, 20_000), 20_000), classes)
	} else {
		s = denseSample(t, n, m, 64, classes)
		for _, x := range []marginal.Input{s.x, s.testX} {
			values := x.(marginal.Dense).Data
			for i := range values {
				if values[i] /= 16; k == (kernel.ChiSquared{}) || k == (kernel.Intersection{}) {
					values[i] = max(values[i], 0)
				}
			}
		}
	}
	shareValue(t, "kernel", must(kernel.Resolve(k, s.train())))
	return s.share(t)
}

// eachDensity adds a case for dense rows and one for sparse rows.
func eachDensity(name string, setup func(t *trial, sparse bool) operation) {
	add(name+"/dense", func(t *trial) operation { return setup(t, false) })
	add(name+"/sparse", func(t *trial) operation { return setup(t, true) })
}

func init() {
	for _, k := range namedKernels {
		eachDensity("kernel/gram/"+k.name, func(t *trial, sparse bool) operation {
			s := kernelSample(t, k.Kernel, sparse, t.count(30, 2000), min(t.count(30, 500), 500), 10)
			return func(ctx context.Context) error {
				_, err := kernel.Gram(ctx, k.Kernel, s.testX, s.x)
				return err
			}
		})
	}
	for _, m := range []struct {
		name string
		marginal.Step
	}{{"nystrom", kernel.Nystrom{}}, {"fourier", kernel.Fourier{}}} {
		add("kernel/fit/"+m.name, func(t *trial) operation {
			data := kernelSample(t, nil, false, t.count(50, 10_000), 1, 10).train()
			return func(ctx context.Context) error {
				_, err := m.Learn(ctx, data)
				return err
			}
		})
		eachDensity("kernel/transform/"+m.name, func(t *trial, sparse bool) operation {
			s := kernelSample(t, nil, sparse, t.count(50, 1000), 1, 10)
			learnt := must(m.Learn(t.ctx, s.train()))
			return func(ctx context.Context) error {
				_, err := learnt.Transform(ctx, s.x)
				return err
			}
		})
	}
}

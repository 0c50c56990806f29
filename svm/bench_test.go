package svm_test

import (
	"testing"

	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

func BenchmarkFit(b *testing.B) {
	rbf := func(gamma float64) kernel.Kernel { return kernel.RBF{Gamma: gamma} }
	for _, c := range []struct {
		name, file string
		target     dataset.TargetKind
		trainer    fitter
	}{
		{"heart", "heart_scale/heart_scale.gz", dataset.AsClasses, svm.Classifier{Kernel: rbf(1.0 / 13)}},
		{"svmguide1", "svmguide1/svmguide1.gz", dataset.AsClasses, svm.Classifier{Kernel: rbf(0.25)}},
		{"w8a", "w8a/w8a.gz", dataset.AsClasses, svm.Classifier{C: 10, Kernel: rbf(0.05)}},
		{"ocr", "ocr-letters/fold0.svm.gz", dataset.AsClasses, svm.Classifier{C: 10, Kernel: rbf(0.03)}},
		{"ocr-large", "ocr-letters/folds1-9.svm.gz", dataset.AsClasses, svm.Classifier{C: 10, Kernel: rbf(0.03)}},
		{"reuters", "reuters/train.svm.gz", dataset.AsTags, svm.Classifier{C: 10, Kernel: rbf(0.5)}},
		{"a1a-linear", "adult/a1a.gz", dataset.AsClasses, svm.Classifier{C: 10, Kernel: kernel.Linear{}}},
		{"housing-svr", "housing/housing_scale.gz", dataset.AsValues, svm.Regressor{C: 100, Epsilon: 0.1, Kernel: rbf(0.5)}},
		{"letter-svr", "letter/train.svm.gz", dataset.AsValues, svm.Regressor{C: 10, Epsilon: 0.5, Kernel: rbf(0.03)}},
	} {
		b.Run(c.name, func(b *testing.B) {
			data := read(b, c.file, dataset.LIBSVM{Target: c.target})
			b.ReportAllocs()
			for b.Loop() {
				fit(b, c.trainer, data)
			}
		})
	}
}

package svm_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/svm"
)

func BenchmarkLIBSVM(b *testing.B) {
	data := blobs(1, 4000, 32, 4)
	var file bytes.Buffer
	require.NoError(b, svm.LIBSVM{}.Write(&file, fit(b, svm.Classifier{}, data)))
	b.Run("read", func(b *testing.B) {
		b.ReportAllocs()
		b.SetBytes(int64(file.Len()))
		for b.Loop() {
			imported(b, svm.LIBSVM{}, file.Bytes())
		}
	})
	b.Run("predict", func(b *testing.B) {
		model := imported(b, svm.LIBSVM{}, file.Bytes())
		b.ReportAllocs()
		for b.Loop() {
			predict(b, model, data.X)
		}
	})
}

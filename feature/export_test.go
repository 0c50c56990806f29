package feature

import "testing"

// FisherOf returns the pooler that applies m to the descriptors as they are.
func FisherOf(m *Mixture) *Pooler {
	dim := m.model.Dim
	axes := make([]float32, dim*dim)
	for j := range dim {
		axes[j*dim+j] = 1
	}
	p := &Pooler{kind: fisherVector, mixture: m, projection: newProjection(make([]float64, dim), axes, make([]float64, dim), 0, false)}
	p.prepare()
	return p
}

// SetBatchValues changes the size of a prediction's batches until the test ends.
func SetBatchValues(t *testing.T, values int) {
	t.Helper()
	usual := batchValues
	batchValues = values
	t.Cleanup(func() { batchValues = usual })
}

package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// A source draws rows that are like embeddings: overlapping clusters, whose variance falls off along random directions.
type source struct {
	t       *trial
	dim     int
	centres [][]float32
	axes    [][]float32
}

// newSource returns a source of rows with some classes, each of which has several clusters.
func newSource(t *trial, dim, classes int) *source {
	const clustersPerClass, latentAxes = 4, 16
	s := &source{t: t, dim: dim}
	for a := range min(latentAxes, dim) {
		s.axes = append(s.axes, normals(t, dim, 1/math.Sqrt(float64(1+a))))
	}
	for range classes * clustersPerClass {
		centre := make([]float32, dim)
		s.addSpread(centre, 1)
		s.centres = append(s.centres, centre)
	}
	return s
}

func (s *source) addSpread(row []float32, scale float64) {
	for _, axis := range s.axes {
		w := float32(scale * s.t.random.NormFloat64())
		for j, v := range axis {
			row[j] += w * v
		}
	}
}

// draw returns n rows, and the cluster of each. A row's class is its cluster modulo the number of classes.
func (s *source) draw(n int) (marginal.Dense, []int) {
	x := marginal.Dense{Data: normals(s.t, n*s.dim, 0.5), Dim: s.dim}
	clusters := make([]int, n)
	for i := range clusters {
		clusters[i] = s.t.random.IntN(len(s.centres))
		row := x.Row(i)
		for j, v := range s.centres[clusters[i]] {
			row[j] += v
		}
		s.addSpread(row, 0.7)
	}
	return x, clusters
}

func normals(t *trial, n int, deviation float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(deviation * t.random.NormFloat64())
	}
	return values
}

// A sample is training rows and test rows from one source, with a class for each.
type sample struct {
	x, testX marginal.Input
	y, testY []int
}

// share gives the peer c.x, c.y, c.test_x and c.test_y.
func (s sample) share(t *trial) sample {
	t.share("x", s.x)
	t.share("test_x", s.testX)
	shareArray(t, "y", s.y)
	shareArray(t, "test_y", s.testY)
	return s
}

func (s sample) train() marginal.Dataset {
	return marginal.Dataset{X: s.x, Y: marginal.NewClasses(s.y)}
}

// denseSample draws n training rows and m test rows from a source.
func denseSample(t *trial, n, m, dim, classes int) (s sample) {
	t.shape = fmt.Sprintf("%dx%d", n, dim)
	from := newSource(t, dim, classes)
	draw := func(n int) (marginal.Input, []int) {
		x, clusters := from.draw(n)
		y := make([]int, n)
		for i, c := range clusters {
			y[i] = c % classes
		}
		return x, y
	}
	s.x, s.y = draw(n)
	s.testX, s.testY = draw(m)
	return s
}

// sparseSample draws rows that are like documents: about 50 positive values of
// unit length, in columns that follow Zipf's law, some of them in an order that
// depends on the class.
func sparseSample(t *trial, n, m, dim, classes int) (s sample) {
	t.shape = fmt.Sprintf("%dx%d sparse", n, dim)
	draw := func(n int) (marginal.Input, []int) {
		x := marginal.Sparse{Offsets: []int{0}, Dim: dim}
		y := make([]int, n)
		for i := range y {
			y[i] = t.random.IntN(classes)
			columns := make([]int32, 20+t.random.IntN(80))
			for k := range columns {
				rank := int(math.Pow(float64(dim), t.random.Float64())) - 1
				if t.random.IntN(16) == 0 {
					rank += 101 * (1 + y[i])
				}
				columns[k] = int32(rank % dim)
			}
			slices.Sort(columns)
			columns = slices.Compact(columns)
			var squares float64
			for _, column := range columns {
				v := (0.5 + t.random.Float64()) * math.Log(2+float64(column))
				squares += v * v
				x.Values = append(x.Values, float32(v))
			}
			for k := len(x.Columns); k < len(x.Values); k++ {
				x.Values[k] /= float32(math.Sqrt(squares))
			}
			x.Columns = append(x.Columns, columns...)
			x.Offsets = append(x.Offsets, len(x.Columns))
		}
		return x, y
	}
	s.x, s.y = draw(n)
	s.testX, s.testY = draw(m)
	return s
}

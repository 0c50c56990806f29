package main

import (
	"image"
	"math/rand/v2"
	"strconv"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
)

// clustered returns rows of which row i lies around centre i%centres.
func clustered(n, dim, centres int) marginal.Dense {
	r := rand.New(rand.NewPCG(uint64(n), uint64(dim)))
	normal := make([]float32, 1<<16+centres*dim)
	for i := range normal {
		normal[i] = float32(r.NormFloat64())
	}
	x := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	for i := range n {
		// Two stretches of the table make new noise far faster than drawing it does.
		centre, a, b := normal[i%centres*dim:], normal[r.IntN(1<<16):], normal[r.IntN(1<<16):]
		for j := range dim {
			x.Data[i*dim+j] = centre[j] + 0.5*(a[j]+b[j])
		}
	}
	return x
}

// scattered returns sparse rows of so many values each.
func scattered(n, dim, each int) marginal.Sparse {
	r := rand.New(rand.NewPCG(uint64(n), uint64(dim)))
	x := marginal.Sparse{Dim: dim, Offsets: make([]int, n+1), Columns: make([]int32, n*each), Values: make([]float32, n*each)}
	for i := range x.Values {
		x.Columns[i], x.Values[i] = int32(i%each*(dim/each)+r.IntN(1+r.IntN(dim/each))), r.Float32()
		x.Offsets[i/each+1] = i + 1
	}
	return x
}

// classified gives row i the class i%classes, or one time in five any class, so that no learner ends early.
func classified(x marginal.Input) marginal.Dataset {
	const classes = 10
	r, y := rand.New(rand.NewPCG(1, 2)), make([]int, x.Len())
	for i := range y {
		if y[i] = i % classes; r.IntN(5) == 0 {
			y[i] = r.IntN(classes)
		}
	}
	return marginal.Dataset{X: x, Y: marginal.NewClasses(y)}
}

// valued takes the classes of data for numbers.
func valued(data marginal.Dataset) marginal.Dataset {
	y := make(marginal.Values, data.Len())
	for i, class := range data.Y.(marginal.Classes).Index {
		y[i] = float64(class)
	}
	return marginal.Dataset{X: data.X, Y: y}
}

// worded names the columns of x.
func worded(x marginal.Sparse) feature.Strings {
	words, names := make([]string, x.Dim), make([]string, len(x.Columns))
	for i := range words {
		words[i] = "w" + strconv.Itoa(i)
	}
	for i, column := range x.Columns {
		names[i] = words[column]
	}
	rows := make([][]string, x.Len())
	for i := range rows {
		rows[i] = names[x.Offsets[i]:x.Offsets[i+1]]
	}
	return feature.Strings{Names: rows}
}

// picture returns a noisy colour image, and a mask of scratches on it.
func picture(width, height int) (img *image.RGBA, mask *image.Gray) {
	r, bounds := rand.New(rand.NewPCG(3, 4)), image.Rect(0, 0, width, height)
	img, mask = image.NewRGBA(bounds), image.NewGray(bounds)
	for i := range mask.Pix {
		level, noise := uint8(i%width/16+i/width/32), r.Uint32()
		copy(img.Pix[4*i:], []uint8{level + uint8(noise&31), level + uint8(noise>>8&31), level + uint8(noise>>16&31), 255})
		if i%width%40 < 3 {
			mask.Pix[i] = 255
		}
	}
	return img, mask
}

func idRange(first, n int) []int64 {
	ids := make([]int64, n)
	for i := range ids {
		ids[i] = int64(first + i)
	}
	return ids
}

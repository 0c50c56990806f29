package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/feature"
)

// A fileMaker draws some data, and returns a function that writes them.
type fileMaker func(t *trial) func(io.Writer) error

func writeTrialFile(t *trial, write func(io.Writer) error) error {
	f, err := os.Create(t.path("file"))
	if err != nil {
		return err
	}
	return errors.Join(write(f), f.Close())
}

// addFileWrite times writing a new file, without waiting for the disk.
func addFileWrite(name string, file fileMaker) {
	add(name, func(t *trial) operation {
		write := file(t)
		return func(context.Context) error { return errors.Join(writeTrialFile(t, write), os.Remove(t.path("file"))) }
	})
}

// addFileRead times opening and reading a file that the system has cached.
func addFileRead[R any](name string, file fileMaker, read func(io.Reader) (R, error)) {
	add(name, func(t *trial) operation {
		check(writeTrialFile(t, file(t)))
		return discard(func() (result R, _ error) {
			f, err := os.Open(t.path("file"))
			if err != nil {
				return result, err
			}
			result, err = read(f)
			return result, errors.Join(err, f.Close())
		})
	})
}

// arrayFile writes rows of 128 numbers from 0 to 255, which every format can hold.
func arrayFile[T dataset.Number](write func(io.Writer, dataset.Array[T]) error) fileMaker {
	return func(t *trial) func(io.Writer) error {
		a := dataset.Array[T]{Shape: []int{t.count(10, 10_000), 128}}
		t.shape = fmt.Sprintf("%dx128", a.Len())
		a.Data = make([]T, a.Len()*128)
		for i := range a.Data {
			a.Data[i] = T(t.random.Uint32() >> 24)
		}
		return func(w io.Writer) error { return write(w, a) }
	}
}

func denseFile(write func(io.Writer, marginal.Dense) error) fileMaker {
	return func(t *trial) func(io.Writer) error {
		x, _ := noiseRows(10, 5000, 128)(t).(marginal.Dense)
		return func(w io.Writer) error { return write(w, x) }
	}
}

func csvFile(t *trial) func(io.Writer) error {
	table := dataset.Table{Dataset: denseSample(t, t.count(10, 1000), 0, 50, 10).share(t).train()}
	return func(w io.Writer) error { return dataset.WriteCSV(w, table) }
}

func libsvmFile(t *trial) func(io.Writer) error {
	data := sparseSample(t, t.count(10, 500), 0, 20_000, 10).share(t).train()
	return func(w io.Writer) error { return dataset.LIBSVM{}.Write(w, data) }
}

func largeCodebook(t *trial) *feature.Codebook {
	x, _ := noiseRows(10, 5000, 128)(t).(marginal.Dense)
	return must(feature.CodebookParameters{Centres: x}.Codebook())
}

func modelFile(t *trial) func(io.Writer) error {
	model := largeCodebook(t)
	return func(w io.Writer) error { return marginal.Save(w, model) }
}

func init() {
	addFileRead("dataset/read/csv", csvFile, dataset.CSV{Classes: dataset.Last(1)}.Read)
	addFileRead("dataset/read/libsvm", libsvmFile, dataset.LIBSVM{}.Read)
	addFileRead("dataset/read/npy/float32", arrayFile(dataset.WriteNPYArray[float32]), dataset.ReadNPY)
	addFileRead("dataset/read/npy/float64", arrayFile(dataset.WriteNPYArray[float64]), dataset.ReadNPY)
	addFileRead("dataset/read/npy/int64", arrayFile(dataset.WriteNPYArray[int64]), dataset.ReadNPY)
	addFileRead("dataset/read/npy/array", arrayFile(dataset.WriteNPYArray[int64]), dataset.ReadNPYArray[int64])
	addFileRead("dataset/read/idx", arrayFile(dataset.WriteIDXArray[uint8]), dataset.ReadIDX)
	addFileRead("dataset/read/fvecs", denseFile(dataset.WriteFvecs), dataset.ReadFvecs)
	addFileWrite("dataset/write/csv", csvFile)
	addFileWrite("dataset/write/libsvm", libsvmFile)
	addFileWrite("dataset/write/npy", denseFile(dataset.WriteNPY))
	addFileWrite("dataset/write/fvecs", denseFile(dataset.WriteFvecs))

	addFileWrite("marginal/Save", modelFile)
	addFileRead("marginal/Load", modelFile, marginal.Load[*feature.Codebook])
	add("marginal/SaveFile", func(t *trial) operation {
		model := largeCodebook(t)
		return discard(func() (bool, error) { return true, marginal.SaveFile(t.path("file"), model) })
	})
	add("marginal/NewClasses", func(t *trial) operation {
		y := make([]int, t.count(30, 100_000))
		for i := range y {
			y[i] = t.random.IntN(20)
		}
		t.shape = fmt.Sprint(len(y))
		shareArray(t, "y", y)
		return discard(func() (marginal.Classes, error) { return marginal.NewClasses(y), nil })
	})
}

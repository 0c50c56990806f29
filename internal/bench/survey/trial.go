package main

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
)

type size int

const (
	usual size = iota
	tenfold
	smoke // for the test that every case runs; never timed
)

var sizeNames = [...]string{"usual", "tenfold"}

// A trial is a case at one size. A setup that fails panics through check or must.
type trial struct {
	ctx    context.Context
	size   size
	random *rand.Rand
	folder string // for the inputs of the peer, and any files of the case

	// shape describes the input in a few characters, such as "20000x96".
	shape string
	// quality, if set, scores the last run's answer as the peer scores its own.
	quality func() float64

	hasPeer bool
	inputs  map[string]json.RawMessage
}

func newTrial(ctx context.Context, s size, seed uint64, folder string) *trial {
	return &trial{
		ctx: ctx, size: s, random: rand.New(rand.NewPCG(seed, uint64(s)+1)), folder: folder,
		inputs: map[string]json.RawMessage{},
	}
}

// count returns many, ten times many, or few for a smoke test.
func (t *trial) count(few, many int) int { return t.bySize(few, many, 10*many) }

// bySize returns the number for the trial's size.
func (t *trial) bySize(few, many, most int) int {
	return [...]int{smoke: few, usual: many, tenfold: most}[t.size]
}

// path names a file in the trial's folder. The peer finds it as c.path(name).
func (t *trial) path(name string) string { return filepath.Join(t.folder, name) }

// share gives the peer rows, dense or sparse, as a float32 array or a CSR matrix.
func (t *trial) share(name string, x marginal.Input) {
	switch x := x.(type) {
	case marginal.Dense:
		shareArray(t, name, x.Data, x.Len(), x.Dim)
	case marginal.Sparse:
		offsets := make([]int64, len(x.Offsets))
		for i, offset := range x.Offsets {
			offsets[i] = int64(offset)
		}
		shareArray(t, name+".offsets", offsets)
		shareArray(t, name+".columns", x.Columns)
		shareArray(t, name+".values", x.Values)
		shareValue(t, name+".dim", x.Dim)
	default:
		panic("only Dense and Sparse rows can be shared")
	}
}

// shareArray gives the peer an array, of one axis unless it has a shape.
func shareArray[T dataset.Number](t *trial, name string, data []T, shape ...int) {
	if !t.hasPeer {
		return
	}
	if shape == nil {
		shape = []int{len(data)}
	}
	f := must(os.Create(t.path(name + ".npy")))
	check(dataset.WriteNPYArray(f, dataset.Array[T]{Data: data, Shape: shape}))
	check(f.Close())
}

// shareValue gives the peer a setting, or anything else that JSON can hold.
func shareValue[V any](t *trial, name string, value V) {
	if t.hasPeer {
		t.inputs[name] = must(json.Marshal(value))
	}
}

// A setupError carries an error out of a setup.
type setupError struct{ error }

func check(err error) {
	if err != nil {
		panic(setupError{err})
	}
}

func must[V any](value V, err error) V {
	check(err)
	return value
}

package marginal_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/foe"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

const modulePath = "github.com/marginal/marginal"

// libraryFiles returns the paths of this module's files that match.
func libraryFiles(t testing.TB, match func(name string) bool) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case !entry.IsDir() && match(name):
			names = append(names, name)
		case entry.IsDir() && (entry.Name()[0] == '.' || errorOf(os.Stat(path.Join(name, "go.mod"))) == nil):
			return fs.SkipDir
		}
		return err
	}))
	return names
}

// A goldenFile is the first thing saved in a file of some package's testdata. That
// package's tests hold it to the answers that it gave when it was saved.
type goldenFile struct {
	name  string
	bytes []byte
}

func goldenFiles(t testing.TB) (files []goldenFile) {
	t.Helper()
	for _, name := range libraryFiles(t, func(name string) bool { return strings.Contains(name, "testdata/") && strings.Contains(name, ".mrgl") }) {
		contents, err := os.ReadFile(name)
		require.NoError(t, err)
		var r io.Reader = bytes.NewReader(contents)
		if path.Ext(name) == ".gz" {
			r, err = gzip.NewReader(r)
			require.NoError(t, err)
		}
		var first bytes.Buffer
		require.NoError(t, errorOf(container.Read(io.TeeReader(r, &first))), name)
		files = append(files, goldenFile{name, first.Bytes()})
	}
	return files
}

func (g goldenFile) record(t testing.TB) *container.Record {
	t.Helper()
	record, err := container.Read(bytes.NewReader(g.bytes))
	require.NoError(t, err)
	return record
}

// fieldsOf returns the fields of r and of all that it nests.
func fieldsOf(r *container.Record) (fields []*container.Field) {
	for i, f := range r.Fields {
		if fields = append(fields, &r.Fields[i]); f.Part != nil {
			fields = append(fields, fieldsOf(f.Part)...)
		}
	}
	return fields
}

func TestEveryStoredTypeHasAGoldenFile(t *testing.T) {
	kept := map[string]bool{}
	for _, file := range goldenFiles(t) {
		record := file.record(t)
		kept[record.Type] = true
		for _, f := range fieldsOf(record) {
			if f.Part != nil {
				kept[f.Part.Type] = true
			}
		}
	}
	linked := map[string]bool{}
	for name := range marginal.StoredTypes {
		if strings.HasPrefix(name, modulePath) {
			linked[strings.TrimSuffix(name, path.Ext(name))] = true
			assert.True(t, kept[name], "no golden file holds a %s; add one to goldenModels and run with -add-golden", name)
		}
	}
	for _, name := range libraryFiles(t, func(name string) bool { return path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(name)
		require.NoError(t, err)
		if bytes.Contains(source, []byte("marginal.Register(")) {
			assert.True(t, linked[path.Join(modulePath, path.Dir(name))], "%s registers a type; import its package here", name)
		}
	}
}

// A question puts a model to its use and returns the answer.
type question func(ctx context.Context, model marginal.Storable) (any, error)

// question returns one that the file's model can answer.
func (g goldenFile) question(t testing.TB, inputs []marginal.Input) question {
	t.Helper()
	sound, err := load(g.bytes)
	require.NoError(t, err, g.name)
	for _, x := range inputs {
		if _, err = ask(t.Context(), sound, x); err == nil {
			return func(ctx context.Context, model marginal.Storable) (any, error) { return ask(ctx, model, x) }
		}
	}
	require.FailNow(t, "no input suits "+g.name, "%v", err)
	return nil
}

// goldenInputs returns the inputs of goldenModels, and two rows of each small width.
func goldenInputs(t testing.TB) (inputs []marginal.Input) {
	t.Helper()
	models := goldenModels(t)
	for _, name := range slices.Sorted(maps.Keys(models)) {
		inputs = append(inputs, models[name].data.X)
	}
	for dim := 1; dim <= 64; dim++ {
		x := marginal.Dense{Data: make([]float32, 2*dim), Dim: dim}
		for i := range x.Data {
			x.Data[i] = float32(1 + i*11%61)
		}
		inputs = append(inputs, x)
	}
	return inputs
}

func ask(ctx context.Context, model marginal.Storable, x marginal.Input) (any, error) {
	dense, isDense := x.(marginal.Dense)
	switch m := model.(type) {
	case marginal.Predictor:
		if one, ok := m.(marginal.RowScorer); ok && isDense {
			_, _ = one.AppendScores(ctx, nil, dense.Row(0)) // it must not panic either
		}
		return m.Predict(ctx, x)
	case knn.Searcher:
		return m.SearchBatch(ctx, x, 3)
	case *lsh.Hasher:
		return m.Codes(ctx, dense)
	case marginal.Transformer:
		rows, err := m.Transform(ctx, x)
		if sets, onDemand := rows.(feature.Sets); onDemand && err == nil {
			return sets.At(ctx, 0)
		}
		return rows, err
	case *lsh.BinaryIndex:
		return m.Search(ctx, make([]uint64, 2), 3)
	case *foe.Prior:
		return m.DenoisePlanes(ctx, []foe.Plane{{Pix: []float32{10, 40, 200, 30}, Width: 2, Height: 2}}, 255, 15)
	}
	return model, nil
}

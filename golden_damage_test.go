package marginal_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

var everyByte = flag.Bool("every-byte", false, "damage each byte of every golden file up to 16 KiB, for Open too")

// stride returns the step at which to damage a file, so that about budget bytes are read in all.
func (g goldenFile) stride(budget int) int {
	if *everyByte && len(g.bytes) <= 16<<10 {
		return 1
	}
	if testing.Short() {
		budget /= 32
	}
	return len(g.bytes)/(budget/len(g.bytes)+8) | 1
}

func TestLoadRefusesEveryCutAndEveryFlippedByte(t *testing.T) {
	for _, g := range goldenFiles(t) {
		step := g.stride(2 << 20)
		if len(g.bytes) <= 8<<10 && !testing.Short() {
			step = 1
		}
		for at := 0; at < len(g.bytes); at += step {
			cut := errorOf(load(g.bytes[:at]))
			g.bytes[at] ^= 1 << (at % 8)
			flipped := errorOf(load(g.bytes))
			g.bytes[at] ^= 1 << (at % 8)
			if !errors.Is(cut, marginal.ErrFormat) || !errors.Is(flipped, marginal.ErrFormat) {
				require.FailNow(t, g.name, "byte %d: cut: %v; flipped: %v", at, cut, flipped)
			}
		}
	}
}

// Only an index may open with a flipped byte. It then answers rightly or not at all,
// and saving it, which needs every block, does not pass the damage on.
func TestOpenNeverAnswersFromDamage(t *testing.T) {
	inputs := goldenInputs(t)
	for _, g := range goldenFiles(t) {
		question := g.question(t, inputs)
		sound, err := load(g.bytes)
		require.NoError(t, err)
		want, err := question(t.Context(), sound)
		require.NoError(t, err)

		file, err := os.Create(filepath.Join(t.TempDir(), "file"))
		require.NoError(t, err)
		require.NoError(t, errorOf(file.Write(g.bytes)))
		for at := len(g.bytes) - 1; at >= 0; at -= g.stride(256 << 10) {
			require.NoError(t, errorOf(file.WriteAt([]byte{^g.bytes[at]}, int64(at))))
			model, mapping, err := marginal.Open[marginal.Storable](file.Name())
			if err == nil {
				require.True(t, hasIndex(g.record(t)), "%s opens with byte %d flipped", g.name, at)
				var got any
				if got, err = question(t.Context(), model); err == nil {
					require.Equal(t, want, got, "%s, byte %d", g.name, at)
					err = marginal.Save(io.Discard, model)
				}
				require.NoError(t, mapping.Close())
			}
			require.ErrorIs(t, err, marginal.ErrFormat, "%s, byte %d", g.name, at)
			require.NoError(t, errorOf(file.WriteAt(g.bytes[at:at+1], int64(at))))
		}
		for at := len(g.bytes) - 1; at >= 0; at -= g.stride(64 << 10) {
			require.NoError(t, file.Truncate(int64(at)))
			_, _, err := marginal.Open[marginal.Storable](file.Name())
			require.ErrorIs(t, err, marginal.ErrFormat, "%s cut at %d", g.name, at)
		}
		require.NoError(t, file.Close())
	}
}

// Open reads a small file, so a field that no decoder asks for makes each large enough to map.
// A model that kept the mapping's memory would then fault after Close.
func TestOnlyIndexesNeedTheirMappedFile(t *testing.T) {
	inputs, path := goldenInputs(t), filepath.Join(t.TempDir(), "file")
	for _, g := range goldenFiles(t) {
		question, record := g.question(t, inputs), g.record(t)
		sound, err := load(g.bytes)
		require.NoError(t, err)
		want, err := question(t.Context(), sound)
		require.NoError(t, err)

		record.Fields = append(record.Fields, container.NewField("ballast", make([]byte, container.MaxCopiedSize)))
		var file bytes.Buffer
		require.NoError(t, container.Write(&file, record))
		require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
		model, mapping, err := marginal.Open[marginal.Storable](path)
		require.NoError(t, err, g.name)
		got, err := question(t.Context(), model)
		require.NoError(t, err, g.name)
		require.Equal(t, want, got, g.name)

		require.NoError(t, mapping.Close())
		_, err = question(t.Context(), model)
		if err = errors.Join(err, marginal.Save(io.Discard, model)); hasIndex(record) {
			require.ErrorIs(t, err, os.ErrClosed, g.name)
		} else {
			require.NoError(t, err, g.name)
		}
	}
}

func hasIndex(r *container.Record) bool {
	indexes := []string{new(knn.Index).StoredType(), new(lsh.Index).StoredType(), new(lsh.BinaryIndex).StoredType()}
	return slices.Contains(indexes, r.Type) || slices.ContainsFunc(r.Fields, func(f container.Field) bool { return f.Part != nil && hasIndex(f.Part) })
}

// checkSealed gives r valid checksums. What then loads may answer wrongly, but it must
// not panic, hang or take much memory.
func checkSealed(t *testing.T, r *container.Record, q question, what string) {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, container.Write(&file, r))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	before := allocated()
	assert.NotPanics(t, func() {
		if model, err := load(file.Bytes()); err == nil {
			_, _ = q(ctx, model)
			_ = marginal.Save(io.Discard, model)
		}
	}, what)
	require.NoError(t, ctx.Err(), what)
	assert.Less(t, allocated()-before, uint64(64<<20), what)
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestInconsistentModelsAreHarmless(t *testing.T) {
	inputs := goldenInputs(t)
	for _, g := range goldenFiles(t) {
		if !strings.HasPrefix(g.name, "internal/search") { // which spoils its own
			record, question := g.record(t), g.question(t, inputs)
			testkit.Spoil(record, func(field string) { checkSealed(t, record, question, g.name+": "+field) })
		}
	}
}

// FuzzGoldenFields edits the fields of a golden file, six bytes of its input for each edit.
func FuzzGoldenFields(f *testing.F) {
	files, inputs := goldenFiles(f), goldenInputs(f)
	questions := make([]question, len(files))
	for i, g := range files {
		questions[i] = g.question(f, inputs)
		f.Add(uint8(i), []byte{byte(i), 0, 0, 0, 0, 1})
	}
	f.Fuzz(func(t *testing.T, file uint8, edits []byte) {
		i := int(file) % len(files)
		record := files[i].record(t)
		fields := fieldsOf(record)
		for ; len(edits) >= 6 && len(fields) > 0; edits = edits[6:] {
			field, other := fields[int(edits[0])%len(fields)], fields[int(edits[5])%len(fields)]
			at := (int(edits[2]) | int(edits[3])<<8 | int(edits[4])<<16) % max(len(field.Data), 1)
			switch op := edits[1] % 8; {
			case op == 7 && other.Part != nil && !slices.Contains(fieldsOf(other.Part), field):
				field.Kind, field.Part = container.Part, other.Part
				edits = edits[:6] // parts that share parts would multiply
			case op == 6:
				field.Name = other.Name
			case op == 5 && field.Kind == other.Kind:
				field.Data = slices.Clone(other.Data)
			case op == 4:
				field.Data = field.Data[:at/4*4]
			case len(field.Data) > 0:
				field.Data[at] ^= edits[5]
			}
		}
		checkSealed(t, record, questions[i], files[i].name)
	})
}

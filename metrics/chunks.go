package metrics

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/marginal/marginal"
)

// A ChunkCount counts chunks, each by the weight of its first row.
type ChunkCount struct {
	True  float64 // in the truth
	Found float64 // in the prediction
	Right float64 // in both, with the same rows and type
}

// Precision returns Right / Found, or 0 if none was found.
func (c ChunkCount) Precision() float64 { return shareOf(c.Right, c.Found) }

// Recall returns Right / True, or 0 if none is true.
func (c ChunkCount) Recall() float64 { return shareOf(c.Right, c.True) }

// F1 returns the harmonic mean of precision and recall, or 0 if none is right.
func (c ChunkCount) F1() float64 { return shareOf(c.Right, c.True/2+c.Found/2) }

func shareOf(part, whole float64) float64 {
	if part == 0 {
		return 0
	}
	return part / whole
}

// A ChunkTable counts the chunks of all types together, and of each.
type ChunkTable struct {
	ChunkCount
	Types  []string     // those that are true or found, ascending
	ByType []ChunkCount // one for each of Types
}

// String returns a table with a line for each type and one for all.
func (t ChunkTable) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(name string, c ChunkCount) {
		fmt.Fprintf(w, "%s\t%.4f\t%.4f\t%.4f\t%.10g\n", name, c.Precision(), c.Recall(), c.F1(), c.True)
	}
	fmt.Fprintln(w, "type\tprecision\trecall\tF1\ttrue")
	for i, name := range t.Types {
		line(name, t.ByType[i])
	}
	line("(all)", t.ChunkCount)
	_ = w.Flush() // a Builder does not fail
	return text.String()
}

// Chunks compares the chunks, such as phrases or names, that the true and the decided
// classes mark out, as conlleval does. Bounds says where the sequences begin, as
// [marginal.Structured] gives it.
//
// A label is O, for a row outside all chunks, or a place and a type, as in B-NP. The
// places are B (begin), I or M (inside), E or L (end) and S, U or W (single). An inside or
// end row continues the chunk of a begin or inside row of its type just before it, and any
// other row starts a new one. That one rule reads IOB1, IOB2, IOE, IOBES, BILOU, BMES and
// BMEWO, and sequences that break their scheme.
//
// Any other label is [marginal.ErrValue]. If no chunk is true, the error is [ErrUndefined].
func Chunks(truth marginal.Target, p *marginal.Prediction, weights []float64, bounds []int) (ChunkTable, error) {
	if err := checkPrediction(truth, p, weights); err != nil {
		return ChunkTable{}, err
	}
	if n := truth.Len(); n > 0 && (len(bounds) == 0 || bounds[0] != 0 || bounds[len(bounds)-1] != n || !slices.IsSorted(bounds)) {
		return ChunkTable{}, fmt.Errorf("metrics: %w: the bounds of the sequences do not ascend from 0 to %d", marginal.ErrShape, n)
	} else if n == 0 {
		return ChunkTable{}, errNoRows
	}
	want, err := newChunking(truth)
	if err != nil {
		return ChunkTable{}, fmt.Errorf("metrics: truth: %w", err)
	}
	got, err := newChunking(p.Decided)
	if err != nil {
		return ChunkTable{}, fmt.Errorf("metrics: prediction: %w", err)
	}

	var types []string
	for _, tag := range slices.Concat(want.tags, got.tags) {
		types = append(types, tag.kind)
	}
	slices.Sort(types)
	types = slices.Compact(types)
	counts := make([]ChunkCount, len(types))
	want.countIn(counts, types)
	got.countIn(counts, types)
	for g := 1; g < len(bounds); g++ {
		first, end := bounds[g-1], bounds[g]
		for i := first; i < end; i++ {
			wanted, wantedEnd := want.chunkAt(i, first, end)
			found, foundEnd := got.chunkAt(i, first, end)
			if wanted != nil {
				wanted.True += weightAt(weights, i)
			}
			if found != nil {
				found.Found += weightAt(weights, i)
				if found == wanted && foundEnd == wantedEnd {
					found.Right += weightAt(weights, i)
				}
			}
		}
	}
	return newChunkTable(types, counts)
}

func newChunkTable(types []string, counts []ChunkCount) (ChunkTable, error) {
	var t ChunkTable
	for i, c := range counts {
		if c != (ChunkCount{}) {
			t.Types, t.ByType = append(t.Types, types[i]), append(t.ByType, c)
			t.True, t.Found, t.Right = t.True+c.True, t.Found+c.Found, t.Right+c.Right
		}
	}
	if t.True == 0 {
		return ChunkTable{}, undefined("no chunk is true")
	}
	return t, nil
}

// A chunkTag is what a label says.
type chunkTag struct {
	kind      string
	count     *ChunkCount // of its kind; nil for O
	outside   bool
	open      bool // the next row may continue its chunk
	continues bool // it continues an open chunk of its kind
}

// A chunking is a tag for each row.
type chunking struct {
	tags  []chunkTag
	index []int
}

func newChunking(y marginal.Target) (chunking, error) {
	classes, ok := y.(marginal.Classes)
	if !ok {
		return chunking{}, fmt.Errorf("%w: chunks need Classes, not %T", marginal.ErrUnsupported, y)
	}
	c := chunking{index: classes.Index}
	for _, label := range classes.Labels {
		place, kind, _ := strings.Cut(label.String(), "-")
		outside := label.String() == "O"
		if !outside && (len(place) != 1 || !strings.ContainsAny(place, "BIMELSUW")) {
			return c, fmt.Errorf("%w: the label %s is not O or a chunk's, such as B-NP", marginal.ErrValue, literal(label))
		}
		c.tags = append(c.tags, chunkTag{
			kind: kind, outside: outside, open: strings.ContainsAny(place, "BIM"), continues: strings.ContainsAny(place, "IMEL"),
		})
	}
	return c, nil
}

// countIn points each tag to the count of its type.
func (c chunking) countIn(counts []ChunkCount, types []string) {
	for j, tag := range c.tags {
		if at, _ := slices.BinarySearch(types, tag.kind); !tag.outside {
			c.tags[j].count = &counts[at]
		}
	}
}

// joins reports whether row i is in the chunk of the row before it.
func (c chunking) joins(i int) bool {
	before, tag := &c.tags[c.index[i-1]], &c.tags[c.index[i]]
	return before.open && tag.continues && before.count == tag.count
}

// chunkAt returns the count and the end of the chunk that starts at row i of the
// sequence from first up to end, or nil if none starts there.
func (c chunking) chunkAt(i, first, end int) (*ChunkCount, int) {
	if i > first && c.joins(i) {
		return nil, 0
	}
	next := i + 1
	for next < end && c.joins(next) {
		next++
	}
	return c.tags[c.index[i]].count, next
}

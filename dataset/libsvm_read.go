package dataset

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/libsvm"
	"github.com/marginal/marginal/internal/parse"
)

// maxMarks bounds rows times tags, which can grow as the square of a file's size.
const maxMarks = math.MaxInt32

// Learners keep a weight for each feature and label, so an index is a claim on memory. Without
// Dim, a file may have widthPerValue features for each value that it holds, or else
// freeWidth of them, while features times labels are at most freeWeights.
const (
	widthPerValue = 16
	freeWidth     = 1 << 22
	freeWeights   = 1 << 26
)

type entry = libsvm.Entry[float32]

// A libsvmReader collects the rows of a file.
type libsvmReader struct {
	LIBSVM
	row     []entry
	width   int // that the indices so far need
	widest  int // the line that set it
	line    int
	commas  decimalCommas
	rows    int
	offsets parse.Pile[int]
	columns parse.Pile[int32]
	values  parse.Pile[float32]

	labels    *parse.LabelSet
	names     spellings
	labelIDs  []int // a class for each row, or the tags of one row after another
	tagCounts []int
	targets   marginal.Values
	groups    []int64
}

func (f LIBSVM) read(r io.Reader) (marginal.Dataset, error) {
	if err := f.validate(); err != nil {
		return marginal.Dataset{}, err
	}
	labels, err := parse.NewLabelSet(f.Labels)
	if err != nil {
		return marginal.Dataset{}, err
	}
	text, err := parse.OpenLines(r)
	if err != nil {
		return marginal.Dataset{}, err
	}
	p := libsvmReader{LIBSVM: f, labels: labels, names: newSpellings(f.Labels)}
	p.offsets.Add(0)
	for line, ok := text.Next(); ok; line, ok = text.Next() {
		p.line = text.Number()
		width := p.width
		if err := p.addLine(line); err != nil {
			return marginal.Dataset{}, fmt.Errorf("line %d: %w", p.line, err)
		}
		if p.width > width {
			p.widest = p.line
		}
	}
	if err := cmp.Or(text.Err(), p.commas.check(), p.checkWidth()); err != nil {
		return marginal.Dataset{}, err
	}
	return p.dataset()
}

func (p *libsvmReader) addLine(line []byte) error {
	// scikit-learn writes a row with neither tags nor features as one space.
	bare := p.Target == AsTags && string(line) == " "
	line = p.withoutComment(line)
	target, rest := p.cutTarget(line)
	if len(target) == 0 && !bare {
		return nil
	}
	if bytes.IndexByte(target, ':') >= 0 {
		target, rest = nil, line
	}
	if err := p.checkTitle(target, rest); err != nil {
		return err
	}
	if err := p.addTarget(target); err != nil {
		return err
	}
	rest, err := p.addGroup(rest)
	if err != nil {
		return err
	}
	p.rows++
	p.commas.toPoints(rest, p.line)
	return p.addFeatures(rest)
}

func (p *libsvmReader) addTarget(field []byte) error {
	switch {
	case p.Target == NoTarget:
		return nil
	case p.Target == AsTags:
		return p.addTags(field)
	case len(field) == 0:
		return fmt.Errorf("%w: there is no target; set Target to AsTags or NoTarget if that is meant", marginal.ErrFormat)
	case p.Target == AsValues:
		p.commas.toPoints(field, p.line)
		v, err := parse.Float(field, 64)
		p.targets = append(p.targets, v)
		return err
	}
	return p.addLabel(field)
}

func (p *libsvmReader) addTags(field []byte) error {
	before := len(p.labelIDs)
	for more := len(field) > 0; more; {
		var tag []byte
		tag, field, more = bytes.Cut(field, []byte(","))
		if err := p.addLabel(bytes.TrimSpace(tag)); err != nil {
			return err
		}
	}
	p.tagCounts = append(p.tagCounts, len(p.labelIDs)-before)
	if tags := len(p.labels.Labels()); tags > maxMarks/len(p.tagCounts) {
		return fmt.Errorf("%w: %d rows times %d tags, and the limit is %d", marginal.ErrTooLarge, len(p.tagCounts), tags, maxMarks)
	}
	return nil
}

// addGroup consumes the qid, if the line goes on with one.
func (p *libsvmReader) addGroup(line []byte) ([]byte, error) {
	field, rest := libsvm.CutField(line)
	digits, found := bytes.CutPrefix(field, []byte("qid:"))
	switch {
	case p.rows > 0 && found != (len(p.groups) > 0):
		return nil, fmt.Errorf("%w: some rows have a qid and some have none", marginal.ErrFormat)
	case !found:
		return line, nil
	}
	group, ok := parseInt(digits)
	if !ok {
		return nil, fmt.Errorf("%w: the qid %.40q is not an integer", marginal.ErrFormat, digits)
	}
	p.groups = append(p.groups, group)
	return rest, nil
}

func (p *libsvmReader) addFeatures(line []byte) (err error) {
	if p.row, err = libsvm.ParseRow(p.row, line, p.firstIndex()); err != nil {
		return err
	}
	for _, e := range slices.Backward(p.row) {
		if p.Truncate || !p.beyondDim(e.Column) {
			break
		}
		if e.Value != 0 {
			return fmt.Errorf("%w: index %d is beyond the %d features of Dim; read both files with a larger Dim, or set Truncate",
				marginal.ErrShape, int64(e.Column)+p.firstIndex(), p.Dim)
		}
	}
	if len(p.row) > 0 {
		p.width = max(p.width, int(p.row[len(p.row)-1].Column)+1)
	}
	kept := slices.DeleteFunc(p.row, func(e entry) bool { return !isStored(e.Value) || p.beyondDim(e.Column) })
	columns, values := p.columns.Extend(len(kept)), p.values.Extend(len(kept))
	for i, e := range kept {
		columns[i], values[i] = e.Column, e.Value
	}
	p.offsets.Add(p.values.Len())
	return nil
}

// isStored is false for 0 alone, so that -0 keeps its sign.
func isStored(v float32) bool { return math.Float32bits(v) != 0 }

func (p *libsvmReader) beyondDim(column int32) bool { return p.Dim > 0 && int(column) >= p.Dim }

func (p *libsvmReader) checkWidth() error {
	labels := len(p.labels.Labels())
	limit := max(widthPerValue*int64(p.values.Len()), int64(min(freeWidth, freeWeights/max(labels, 1))))
	if p.Dim > 0 || int64(p.width) <= limit {
		return nil
	}
	return fmt.Errorf("line %d: %w: an index claims %d features, and the limit for a file of %d values and %d labels is %d; set Dim if it is meant",
		p.widest, marginal.ErrTooLarge, p.width, p.values.Len(), labels, limit)
}

func (p *libsvmReader) dataset() (marginal.Dataset, error) {
	x := marginal.Sparse{Offsets: p.offsets.Join(), Columns: p.columns.Join(), Values: p.values.Join(), Dim: cmp.Or(p.Dim, p.width)}
	data := marginal.Dataset{X: x, Groups: p.groups}
	switch {
	case p.rows == 0:
		return data, errNoRows
	case x.Dim == 0:
		return data, fmt.Errorf("%w: no line has an index:value; set Dim if that is meant", marginal.ErrEmpty)
	case p.Target == AsTags && len(p.labels.Labels()) == 0:
		return data, fmt.Errorf("%w: no line has a tag; set Labels if that is meant", marginal.ErrEmpty)
	case p.Target == AsTags:
		data.Y = p.tags()
	case p.Target == AsClasses:
		data.Y = p.labels.Classes(p.labelIDs)
	case p.Target == AsValues:
		data.Y = p.targets
	}
	return data, nil
}

func (p *libsvmReader) tags() marginal.Tags {
	ids := p.labelIDs
	y := marginal.Tags{Labels: p.labels.Sorted(ids)}
	y.Marks = make([]marginal.Mark, p.rows*len(y.Labels))
	for i, count := range p.tagCounts {
		for _, tag := range ids[:count] {
			y.Row(i)[tag] = marginal.Positive
		}
		ids = ids[count:]
	}
	return y
}

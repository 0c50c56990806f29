package crfsuite

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"unsafe"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/linear"
)

// A Model is the contents of a CRFsuite model.
//
// Numbers in the file are little-endian uint32, and weights are float64. A header points
// at five chunks, each of which starts with a name of four letters and its size: the
// weights, the strings of the labels and of the attributes, and for each of those
// strings a list of its weights.
type Model struct {
	Labels, Attributes  []string
	Transitions, States linear.WeightLists // from each label, and of each attribute
}

type header struct {
	Magic   [4]byte
	Size    uint32
	Type    [4]byte
	Version uint32
	_       uint32 // meant for the number of weights, and left 0

	Labels, Attributes uint32

	WeightsAt, LabelsAt, AttributesAt, TransitionsAt, StatesAt uint32
}

// The kinds of weight.
const (
	stateWeight = iota
	transitionWeight
)

func errFormat(format string, args ...any) error {
	return fmt.Errorf("%w: %s", marginal.ErrFormat, fmt.Sprintf(format, args...))
}

// ReadModel reads a binary model of at most so many labels, and checks every offset and count.
func ReadModel(r io.Reader, maxLabels uint32) (*Model, error) {
	h, err := readHeader(r, maxLabels)
	if err != nil {
		return nil, err
	}
	headerSize := int64(binary.Size(h))
	data, err := readUpTo(r, int64(h.Size)-headerSize)
	if err != nil {
		return nil, err
	}
	body := chunk{data, headerSize}
	if body.end() != int64(h.Size) {
		return nil, errFormat("it has %d bytes, and its header says %d", body.end(), h.Size)
	}
	f := new(Model)
	if f.Labels, err = body.strings(h.LabelsAt, h.Labels); err != nil {
		return nil, fmt.Errorf("labels: %w", err)
	}
	if f.Attributes, err = body.strings(h.AttributesAt, h.Attributes); err != nil {
		return nil, fmt.Errorf("attributes: %w", err)
	}
	w, err := body.weights(h.WeightsAt, len(f.Labels))
	if err != nil {
		return nil, fmt.Errorf("weights: %w", err)
	}
	if f.Transitions, err = w.lists(body, h.TransitionsAt, "LFRF", transitionWeight, f.Labels); err != nil {
		return nil, fmt.Errorf("transitions: %w", err)
	}
	if f.States, err = w.lists(body, h.StatesAt, "AFRF", stateWeight, f.Attributes); err != nil {
		return nil, fmt.Errorf("states: %w", err)
	}
	if len(w.listed) != w.count {
		return nil, errFormat("%d of its %d weights are in use", len(w.listed), w.count)
	}
	return f, nil
}

// readUpTo reads n bytes, or all if those are fewer. Since n is only a claim, the buffer
// grows towards it by a fixed factor, with far less copying than under io.ReadAll.
func readUpTo(r io.Reader, n int64) ([]byte, error) {
	const factor, least = 16, 1 << 16
	var data []byte
	if n > least {
		var err error
		if data, err = readUpTo(r, n/factor); err != nil || int64(len(data)) < n/factor {
			return data, err
		}
	}
	if n > math.MaxInt {
		return nil, fmt.Errorf("%w: %d bytes", marginal.ErrTooLarge, n)
	}
	all := make([]byte, int(max(n, 0)))
	more, err := io.ReadFull(r, all[copy(all, data):])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return all[:len(data)+more], err
}

func readHeader(r io.Reader, maxLabels uint32) (h header, err error) {
	switch err = binary.Read(r, binary.LittleEndian, &h); {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return h, errFormat("it ends inside its header")
	case err != nil:
		return h, err
	case string(h.Magic[:]) != "lCRF":
		return h, errFormat(`it starts with %q, not "lCRF"; it must be the binary model itself, not a dump, a pickle or an archive`, h.Magic)
	case string(h.Type[:]) != "FOMC" || h.Version != 100:
		return h, errFormat(`its type is %q and its version %d, want "FOMC" and 100`, h.Type, h.Version)
	case h.Labels == 0:
		return h, errFormat("it has no labels, as after training on no data")
	case h.Labels > maxLabels:
		return h, fmt.Errorf("%w: %d labels, and the limit is %d", marginal.ErrTooLarge, h.Labels, maxLabels)
	}
	return h, nil
}

// A chunk is a part of the file. Its methods take offsets in the whole file.
type chunk struct {
	data  []byte
	start int64
}

func (c chunk) end() int64 { return c.start + int64(len(c.data)) }

func (c chunk) holds(at, size int64) bool { return at >= c.start && size <= c.end()-at }

// number returns the number at an offset that c holds.
func (c chunk) number(at int64) int64 {
	return int64(binary.LittleEndian.Uint32(c.data[at-c.start:]))
}

// chunk returns the chunk of the given name, which has at least the given size.
func (c chunk) chunk(offset uint32, name string, least int64) (chunk, error) {
	at := int64(offset)
	if !c.holds(at, 8) || string(c.data[at-c.start:][:4]) != name {
		return chunk{}, errFormat("there is no chunk %s at byte %d", name, at)
	}
	size := c.number(at + 4)
	if size < least || !c.holds(at, size) {
		return chunk{}, errFormat("chunk %s at byte %d has a size of %d, want %d to %d", name, at, size, least, c.end()-at)
	}
	return chunk{c.data[at-c.start:][:size], at}, nil
}

// strings reads a "constant quark database" of count strings. After its header come
// records of a number, a length and a string with a final 0; then hash tables, which
// are not needed; then the offset in the chunk of the record of each number. The strings
// share the memory of the file, which nothing writes to.
func (c chunk) strings(offset, count uint32) ([]string, error) {
	const byteOrder, headerSize, leastRecord = 0x62445371, 24 + 256*8, 9
	n := int64(count)
	db, err := c.chunk(offset, "CQDB", headerSize+n*(leastRecord+4))
	if err != nil {
		return nil, err
	}
	links := db.start + db.number(db.start+20)
	if db.number(db.start+12) != byteOrder || db.number(db.start+16) != n || !db.holds(links, 4*n) {
		return nil, errFormat("the table at byte %d is not one of %d strings", db.start, n)
	}
	// Taking the records in turn keeps them from overlapping.
	list, at, whole := make([]string, n), db.start+headerSize, unsafe.String(&db.data[0], len(db.data))
	for range n {
		if !db.holds(at, leastRecord) {
			return nil, errFormat("the string at byte %d lies outside its table", at)
		}
		id, size, text := db.number(at), db.number(at+4), db.data[at+8-db.start:]
		if id >= n || db.start+db.number(links+4*id) != at || size == 0 || size > int64(len(text)) || text[size-1] != 0 {
			return nil, errFormat("the string at byte %d has a wrong number or length", at)
		}
		list[id], at = whole[at+8-db.start:][:size-1], at+8+size
	}
	return list, nil
}

// weightRecords is records of a kind, a source, a label and a weight. The source is an
// attribute or the previous label.
type weightRecords struct {
	chunk
	count  int
	listed []linear.Weight // the memory of all lists
	last   []int64         // of each label, the offset of the last list that had it
}

const chunkHeaderSize, weightSize = 12, 20 // the header ends in a count

func (c chunk) weights(offset uint32, labels int) (*weightRecords, error) {
	chunk, err := c.chunk(offset, "FEAT", chunkHeaderSize)
	if err != nil {
		return nil, err
	}
	count := chunk.number(chunk.start + 8)
	if chunkHeaderSize+count*weightSize != int64(len(chunk.data)) {
		return nil, errFormat("%d of them do not take %d bytes", count, len(chunk.data))
	}
	return &weightRecords{chunk, int(count), make([]linear.Weight, 0, count), make([]int64, labels)}, nil
}

// lists returns the weights of each source. Their chunk has the offset of each list,
// which is a length and as many numbers of records.
func (w *weightRecords) lists(body chunk, offset uint32, name string, kind int64, sources []string) (lists linear.WeightLists, err error) {
	c, err := body.chunk(offset, name, chunkHeaderSize+4*int64(len(sources)))
	if err != nil {
		return lists, err
	}
	bounds := append(make([]int32, 0, len(sources)+1), int32(len(w.listed)))
	for source := range sources {
		entry := c.start + chunkHeaderSize + 4*int64(source)
		at := c.number(entry)
		if !c.holds(at, 4) || !c.holds(at+4, 4*c.number(at)) {
			return lists, errFormat("the list of %.40q lies outside its chunk", sources[source])
		}
		for i := range c.number(at) {
			if err := w.take(c.number(at+4+4*i), kind, int64(source), entry); err != nil {
				return lists, fmt.Errorf("%.40q: %w", sources[source], err)
			}
		}
		bounds = append(bounds, int32(len(w.listed)))
	}
	return linear.WeightLists{Bounds: bounds, Weights: w.listed}, nil
}

// take appends a record to w.listed. It must name the list's source, and a label that
// is new to the list, so no record is taken twice.
func (w *weightRecords) take(record, kind, source, list int64) error {
	at := w.start + chunkHeaderSize + record*weightSize
	if !w.holds(at, weightSize) || w.number(at) != kind || w.number(at+4) != source {
		return errFormat("weight %d is not one of its own", record)
	}
	label, value := w.number(at+8), math.Float64frombits(binary.LittleEndian.Uint64(w.data[at+12-w.start:]))
	if label >= int64(len(w.last)) || w.last[label] == list {
		return errFormat("weight %d has an unknown or repeated label, %d", record, label)
	}
	if !(math.Abs(value) <= math.MaxFloat32) {
		return errFormat("weight %d is %g", record, value)
	}
	w.last[label], w.listed = list, append(w.listed, linear.Weight{Output: int32(label), Value: float32(value)})
	return nil
}

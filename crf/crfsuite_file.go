package crf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"unsafe"

	"github.com/marginal/marginal"
)

// A suiteFile is the contents of a CRFsuite model.
//
// Numbers in the file are little-endian uint32, and weights are float64. A header points
// at five chunks, each of which starts with a name of four letters and its size: the
// weights, the strings of the labels and of the attributes, and for each of those
// strings a list of its weights.
type suiteFile struct {
	labels, attributes  []string
	transitions, states weightLists // from each label, and of each attribute
}

type suiteHeader struct {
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
	suiteState = iota
	suiteTransition
)

func errSuite(format string, args ...any) error {
	return fmt.Errorf("%w: %s", marginal.ErrFormat, fmt.Sprintf(format, args...))
}

func readSuiteFile(r io.Reader) (*suiteFile, error) {
	h, err := readSuiteHeader(r)
	if err != nil {
		return nil, err
	}
	headerSize := int64(binary.Size(h))
	data, err := readUpTo(r, int64(h.Size)-headerSize)
	if err != nil {
		return nil, err
	}
	body := suiteChunk{data, headerSize}
	if body.end() != int64(h.Size) {
		return nil, errSuite("it has %d bytes, and its header says %d", body.end(), h.Size)
	}
	f := new(suiteFile)
	if f.labels, err = body.strings(h.LabelsAt, h.Labels); err != nil {
		return nil, fmt.Errorf("labels: %w", err)
	}
	if f.attributes, err = body.strings(h.AttributesAt, h.Attributes); err != nil {
		return nil, fmt.Errorf("attributes: %w", err)
	}
	w, err := body.weights(h.WeightsAt, len(f.labels))
	if err != nil {
		return nil, fmt.Errorf("weights: %w", err)
	}
	if f.transitions, err = w.lists(body, h.TransitionsAt, "LFRF", suiteTransition, f.labels); err != nil {
		return nil, fmt.Errorf("transitions: %w", err)
	}
	if f.states, err = w.lists(body, h.StatesAt, "AFRF", suiteState, f.attributes); err != nil {
		return nil, fmt.Errorf("states: %w", err)
	}
	if len(w.listed) != w.count {
		return nil, errSuite("%d of its %d weights are in use", len(w.listed), w.count)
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

func readSuiteHeader(r io.Reader) (h suiteHeader, err error) {
	switch err = binary.Read(r, binary.LittleEndian, &h); {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return h, errSuite("it ends inside its header")
	case err != nil:
		return h, err
	case string(h.Magic[:]) != "lCRF":
		return h, errSuite(`it starts with %q, not "lCRF"; it must be the binary model itself, not a dump, a pickle or an archive`, h.Magic)
	case string(h.Type[:]) != "FOMC" || h.Version != 100:
		return h, errSuite(`its type is %q and its version %d, want "FOMC" and 100`, h.Type, h.Version)
	case h.Labels == 0:
		return h, errSuite("it has no labels, as after training on no data")
	case h.Labels > MaxLabels:
		return h, fmt.Errorf("%w: %d labels, and the limit is %d", marginal.ErrTooLarge, h.Labels, MaxLabels)
	}
	return h, nil
}

// A suiteChunk is a part of the file. Its methods take offsets in the whole file.
type suiteChunk struct {
	data  []byte
	start int64
}

func (c suiteChunk) end() int64 { return c.start + int64(len(c.data)) }

func (c suiteChunk) holds(at, size int64) bool { return at >= c.start && size <= c.end()-at }

// number returns the number at an offset that c holds.
func (c suiteChunk) number(at int64) int64 {
	return int64(binary.LittleEndian.Uint32(c.data[at-c.start:]))
}

// chunk returns the chunk of the given name, which has at least the given size.
func (c suiteChunk) chunk(offset uint32, name string, least int64) (suiteChunk, error) {
	at := int64(offset)
	if !c.holds(at, 8) || string(c.data[at-c.start:][:4]) != name {
		return suiteChunk{}, errSuite("there is no chunk %s at byte %d", name, at)
	}
	size := c.number(at + 4)
	if size < least || !c.holds(at, size) {
		return suiteChunk{}, errSuite("chunk %s at byte %d has a size of %d, want %d to %d", name, at, size, least, c.end()-at)
	}
	return suiteChunk{c.data[at-c.start:][:size], at}, nil
}

// strings reads a "constant quark database" of count strings. After its header come
// records of a number, a length and a string with a final 0; then hash tables, which
// are not needed; then the offset in the chunk of the record of each number. The strings
// share the memory of the file, which nothing writes to.
func (c suiteChunk) strings(offset, count uint32) ([]string, error) {
	const byteOrder, headerSize, leastRecord = 0x62445371, 24 + 256*8, 9
	n := int64(count)
	db, err := c.chunk(offset, "CQDB", headerSize+n*(leastRecord+4))
	if err != nil {
		return nil, err
	}
	links := db.start + db.number(db.start+20)
	if db.number(db.start+12) != byteOrder || db.number(db.start+16) != n || !db.holds(links, 4*n) {
		return nil, errSuite("the table at byte %d is not one of %d strings", db.start, n)
	}
	// Taking the records in turn keeps them from overlapping.
	list, at, whole := make([]string, n), db.start+headerSize, unsafe.String(&db.data[0], len(db.data))
	for range n {
		if !db.holds(at, leastRecord) {
			return nil, errSuite("the string at byte %d lies outside its table", at)
		}
		id, size, text := db.number(at), db.number(at+4), db.data[at+8-db.start:]
		if id >= n || db.start+db.number(links+4*id) != at || size == 0 || size > int64(len(text)) || text[size-1] != 0 {
			return nil, errSuite("the string at byte %d has a wrong number or length", at)
		}
		list[id], at = whole[at+8-db.start:][:size-1], at+8+size
	}
	return list, nil
}

// suiteWeights is records of a kind, a source, a label and a weight. The source is an
// attribute or the previous label.
type suiteWeights struct {
	suiteChunk
	count  int
	listed []givenWeight // the memory of all lists
	last   []int64       // of each label, the offset of the last list that had it
}

const suiteChunkHeader, suiteWeightSize = 12, 20 // the header ends in a count

func (c suiteChunk) weights(offset uint32, labels int) (*suiteWeights, error) {
	chunk, err := c.chunk(offset, "FEAT", suiteChunkHeader)
	if err != nil {
		return nil, err
	}
	count := chunk.number(chunk.start + 8)
	if suiteChunkHeader+count*suiteWeightSize != int64(len(chunk.data)) {
		return nil, errSuite("%d of them do not take %d bytes", count, len(chunk.data))
	}
	return &suiteWeights{chunk, int(count), make([]givenWeight, 0, count), make([]int64, labels)}, nil
}

// lists returns the weights of each source. Their chunk has the offset of each list,
// which is a length and as many numbers of records.
func (w *suiteWeights) lists(body suiteChunk, offset uint32, name string, kind int64, sources []string) (lists weightLists, err error) {
	c, err := body.chunk(offset, name, suiteChunkHeader+4*int64(len(sources)))
	if err != nil {
		return lists, err
	}
	bounds := append(make([]int32, 0, len(sources)+1), int32(len(w.listed)))
	for source := range sources {
		entry := c.start + suiteChunkHeader + 4*int64(source)
		at := c.number(entry)
		if !c.holds(at, 4) || !c.holds(at+4, 4*c.number(at)) {
			return lists, errSuite("the list of %.40q lies outside its chunk", sources[source])
		}
		for i := range c.number(at) {
			if err := w.take(c.number(at+4+4*i), kind, int64(source), entry); err != nil {
				return lists, fmt.Errorf("%.40q: %w", sources[source], err)
			}
		}
		bounds = append(bounds, int32(len(w.listed)))
	}
	return weightLists{bounds, w.listed}, nil
}

// take appends a record to w.listed. It must name the list's source, and a label that
// is new to the list, so no record is taken twice.
func (w *suiteWeights) take(record, kind, source, list int64) error {
	at := w.start + suiteChunkHeader + record*suiteWeightSize
	if !w.holds(at, suiteWeightSize) || w.number(at) != kind || w.number(at+4) != source {
		return errSuite("weight %d is not one of its own", record)
	}
	label, value := w.number(at+8), math.Float64frombits(binary.LittleEndian.Uint64(w.data[at+12-w.start:]))
	if label >= int64(len(w.last)) || w.last[label] == list {
		return errSuite("weight %d has an unknown or repeated label, %d", record, label)
	}
	if !(math.Abs(value) <= math.MaxFloat32) {
		return errSuite("weight %d is %g", record, value)
	}
	w.last[label], w.listed = list, append(w.listed, givenWeight{int32(label), float32(value)})
	return nil
}

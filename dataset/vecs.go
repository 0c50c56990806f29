package dataset

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/parse"
)

// ReadFvecs reads an fvecs file, in which each record is a little-endian int32
// length and that many float32 values. The lengths must be equal and the values
// finite. Errors count records from 0.
func ReadFvecs(r io.Reader) (marginal.Dense, error) {
	a, err := readVecs[float32](r, elementOf[float32](), asFeatures)
	return result("fvecs", denseOf(a), err)
}

// ReadBvecs is [ReadFvecs] for records of unsigned bytes.
func ReadBvecs(r io.Reader) (marginal.Dense, error) {
	a, err := readVecs[float32](r, elementOf[uint8](), asFeatures)
	return result("bvecs", denseOf(a), err)
}

// ReadIvecs is [ReadFvecs] for records of int32, such as the true neighbours of queries.
func ReadIvecs(r io.Reader) (Array[int32], error) {
	a, err := readVecs[int32](r, elementOf[int32](), asArray)
	return result("ivecs", a, err)
}

// FvecsBatches reads what [ReadFvecs] does, so many rows at a time; the last batch
// may have fewer. The caller may keep the batches. An error ends the sequence.
func FvecsBatches(r io.Reader, rows int) iter.Seq2[marginal.Dense, error] {
	return batches("fvecs", rows, func() (batchReader, error) { return vecsBatches(r, elementOf[float32]()) })
}

// BvecsBatches is [FvecsBatches] for records of unsigned bytes.
func BvecsBatches(r io.Reader, rows int) iter.Seq2[marginal.Dense, error] {
	return batches("bvecs", rows, func() (batchReader, error) { return vecsBatches(r, elementOf[uint8]()) })
}

// WriteFvecs writes x as an fvecs file.
func WriteFvecs(w io.Writer, x marginal.Dense) error {
	a, err := arrayOf(x)
	if err != nil {
		return prefixed("fvecs", err)
	}
	return prefixed("fvecs", writeVecs[float32](w, a))
}

// WriteBvecs writes x as a bvecs file. Its values must be integers from 0 to 255.
func WriteBvecs(w io.Writer, x marginal.Dense) error {
	a, err := arrayOf(x)
	if err != nil {
		return prefixed("bvecs", err)
	}
	if at := slices.IndexFunc(x.Data, func(v float32) bool { return v != float32(uint8(v)) }); at >= 0 {
		return prefixed("bvecs", fmt.Errorf("%w: row %d, feature %d is %g, not an integer from 0 to 255", marginal.ErrValue, at/x.Dim, at%x.Dim, x.Data[at]))
	}
	return prefixed("bvecs", writeVecs[uint8](w, a))
}

// WriteIvecs writes each row of a as a record of an ivecs file.
func WriteIvecs(w io.Writer, a Array[int32]) error {
	return prefixed("ivecs", writeVecs[int32](w, a))
}

const (
	lengthBytes = 4 // before each record
	minBuffer   = 4 << 10
)

// A vecsReader reads records of dim elements.
type vecsReader[T Number] struct {
	r       *bufio.Reader
	decoder *decoder[T]
	dim     int
	present int   // how many records r is known to hold
	done    int   // how many have been read
	foreign error // what to say on failure, if the file starts like another format
}

func openVecs[T Number](r io.Reader, e element, p purpose) (*vecsReader[T], error) {
	size, err := container.BytesLeft(r)
	if err != nil {
		return nil, err
	}
	v := &vecsReader[T]{r: bufio.NewReaderSize(r, min(cmp.Or(size, chunkBytes), chunkBytes-minBuffer)+minBuffer)}
	start, err := v.r.Peek(parse.SignatureBytes)
	switch {
	case len(start) == 0 && errors.Is(err, io.EOF):
		return nil, errNoRows
	case len(start) < lengthBytes, err != nil && !errors.Is(err, io.EOF):
		return nil, parse.Cut(err, "in record 0")
	}
	// A signature is also a valid length, so it only explains a failure.
	v.foreign = parse.Foreign(start)
	if v.dim = int(int32(binary.LittleEndian.Uint32(start))); v.dim <= 0 || v.dim > maxValues {
		return nil, cmp.Or(v.foreign, fmt.Errorf("%w: record 0 has the length %d", marginal.ErrFormat, v.dim))
	}
	v.decoder = newDecoder[T](v.r, size, e, p, func(i int) string {
		return fmt.Sprintf("record %d, value %d of %d", i/v.dim, i%v.dim, v.dim)
	})
	v.present = size / (lengthBytes + v.dim*e.size)
	return v, nil
}

// begin consumes the length of the next record, and reports whether there is one.
func (v *vecsReader[T]) begin() (bool, error) {
	length, err := v.r.Peek(lengthBytes)
	switch {
	case len(length) == 0 && errors.Is(err, io.EOF):
		return false, nil
	case err != nil:
		return false, parse.Cut(err, fmt.Sprintf("in record %d", v.done))
	}
	if dim := int(int32(binary.LittleEndian.Uint32(length))); dim != v.dim {
		return false, fmt.Errorf("%w: record %d has the length %d, and record 0 has %d; is it another of fvecs, ivecs and bvecs?", marginal.ErrFormat, v.done, dim, v.dim)
	}
	_, err = v.r.Discard(lengthBytes)
	return true, err
}

// read returns the values of the next records, at most limit of them.
func (v *vecsReader[T]) read(limit int) ([]T, error) {
	var values parse.Pile[T]
	values.Reserve(make([]T, max(0, min(limit, v.present-v.done))*v.dim))
	for start := v.done; v.done-start < limit; v.done++ {
		if err := v.readBuffered(&values, limit-(v.done-start)-1); err != nil {
			return nil, cmp.Or(v.foreign, err)
		}
		more, err := v.begin()
		switch {
		case more && v.done == 0: // until a record has arrived, dim is only a claim
			var first []T
			if first, err = v.decoder.read(v.dim); err == nil {
				copy(values.Extend(v.dim), first)
			}
		case more:
			err = v.decoder.fill(values.Extend(v.dim))
		}
		if err != nil {
			return nil, cmp.Or(v.foreign, err)
		}
		if !more {
			break
		}
	}
	return values.Join(), nil
}

// readBuffered decodes together the well-formed records that have already arrived, up to limit of them.
func (v *vecsReader[T]) readBuffered(values *parse.Pile[T], limit int) error {
	const mostValues = 1 << 14
	limit = min(limit, mostValues/v.dim)
	arrived, _ := v.r.Peek(v.r.Buffered()) // which cannot fail
	count, size := 0, v.dim*v.decoder.element.size
	for rest := arrived; count < limit && len(rest)-lengthBytes >= size && int(binary.LittleEndian.Uint32(rest)) == v.dim; count++ {
		rest = rest[lengthBytes+size:]
	}
	v.decoder.r = &payloads{records: arrived, size: size}
	err := v.decoder.fill(values.Extend(count * v.dim))
	v.decoder.r, v.done = v.r, v.done+count
	_, _ = v.r.Discard(count * (lengthBytes + size))
	return err
}

// payloads reads whole records of size bytes, without their lengths.
type payloads struct {
	records []byte
	size    int
}

func (p *payloads) Read(dst []byte) (int, error) {
	for payload := range slices.Chunk(dst, p.size) {
		p.records = p.records[lengthBytes+copy(payload, p.records[lengthBytes:]):]
	}
	return len(dst), nil
}

func readVecs[T Number](r io.Reader, e element, p purpose) (Array[T], error) {
	v, err := openVecs[T](r, e, p)
	if err != nil {
		return Array[T]{}, err
	}
	data, err := v.read(allRows)
	if err != nil {
		return Array[T]{}, err
	}
	return Array[T]{Data: data, Shape: []int{v.done, v.dim}}, nil
}

func vecsBatches(r io.Reader, e element) (batchReader, error) {
	v, err := openVecs[float32](r, e, asFeatures)
	return func(limit int) (marginal.Dense, error) {
		data, err := v.read(limit)
		return marginal.Dense{Data: data, Dim: v.dim}, err
	}, err
}

// writeVecs writes the rows of a as records of type To.
func writeVecs[To, From Number](w io.Writer, a Array[From]) error {
	shape, err := a.checkedShape()
	if err != nil {
		return err
	}
	rows, dim := layout{shape: shape}.table()
	switch {
	case len(a.Data) == 0:
		return errNoRows
	case dim > math.MaxInt32:
		return fmt.Errorf("%w: rows of %d values, and the limit is %d", marginal.ErrTooLarge, dim, math.MaxInt32)
	}
	length := binary.LittleEndian.AppendUint32(nil, uint32(dim))
	record := make([]To, dim)
	// Whole chunks fill whole pages of a file, which the system writes faster.
	out := bufio.NewWriterSize(w, min(rows*lengthBytes+len(view[byte](a.Data)), chunkBytes))
	same, asIs := any(a.Data).([]To)
	for i := range rows {
		if asIs && !hostIsBigEndian {
			record = same[i*dim:][:dim]
		} else {
			convert[From](record, view[byte](a.Row(i)), false)
			elementOf[To]().reorder(view[byte](record))
		}
		_, _ = out.Write(length)
		if _, err := out.Write(view[byte](record)); err != nil {
			return err
		}
	}
	return out.Flush()
}

package container

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// A FormatError says why a file cannot be read, as opposed to an error of the reader.
type FormatError string

func (e FormatError) Error() string { return string(e) }

// WrapDamage makes an error that holds a FormatError wrap sentinel too. That is the
// root package's ErrFormat, which this package cannot import.
func WrapDamage(err, sentinel error) error {
	if _, ok := errors.AsType[FormatError](err); ok && !errors.Is(err, sentinel) {
		return fmt.Errorf("%w: %w", sentinel, err)
	}
	return err
}

const (
	errCut       FormatError = "the file is cut short"
	errDirectory FormatError = "the directory is damaged"
)

// An array is a field whose data follow the directory.
type array struct {
	field     *Field
	owner     string
	size      int
	checksums []byte
}

// Read reads one file and checks all of it. It reads nothing past the file's end.
func Read(r io.Reader) (*Record, error) {
	record, arrays, offset, err := readDirectory(r)
	if err != nil {
		return nil, err
	}
	var pad [alignment]byte
	for _, a := range arrays {
		n := padding(offset)
		if err := readFull(r, pad[:n]); err != nil {
			return nil, err
		}
		if a.field.Data, err = readGrowing(r, a.size, a.checker()); err != nil {
			return nil, err
		}
		if pad != [alignment]byte{} {
			return nil, a.damaged()
		}
		offset += int64(n + a.size)
	}
	return record, nil
}

// checker returns a function that checks the blocks which have arrived since its last call.
func (a array) checker() func(arrived []byte) error {
	block := 0
	return func(arrived []byte) error {
		for a.field.Data = arrived; block*blockSize < a.size && min((block+1)*blockSize, a.size) <= len(arrived); block++ {
			if err := a.check(block); err != nil {
				return err
			}
		}
		return nil
	}
}

func (a array) check(block int) error {
	data := a.field.Data[block*blockSize:]
	if checksum(data[:min(len(data), blockSize)]) != le.Uint32(a.checksums[4*block:]) {
		return a.damaged()
	}
	return nil
}

func (a array) damaged() error {
	return FormatError(fmt.Sprintf("field %q of %s is damaged", a.field.Name, a.owner))
}

// readDirectory returns the record without its data, its arrays, and the bytes read.
func readDirectory(r io.Reader) (*Record, []array, int64, error) {
	var header [headerSize]byte
	if err := readFull(r, header[:len(magic)]); err != nil {
		return nil, nil, 0, err
	}
	if string(header[:len(magic)]) != magic {
		return nil, nil, 0, FormatError("not a saved model or index")
	}
	if err := readFull(r, header[len(magic):]); err != nil {
		return nil, nil, 0, err
	}
	size := le.Uint64(header[12:])
	if checksum(header[:24]) != le.Uint32(header[24:]) || size > math.MaxInt {
		return nil, nil, 0, FormatError("the header is damaged")
	}
	if v := le.Uint32(header[8:]); v != version {
		return nil, nil, 0, FormatError(fmt.Sprintf("format version %d needs a newer marginal; this one reads version %d", v, version))
	}
	directory, err := readGrowing(r, int(size), func([]byte) error { return nil })
	if err != nil {
		return nil, nil, 0, err
	}
	if checksum(directory) != le.Uint32(header[20:]) {
		return nil, nil, 0, errDirectory
	}
	p := parser{rest: directory, fieldsLeft: len(directory) / leastFieldSize}
	record := p.record(0)
	if p.failed || len(p.rest) > 0 {
		return nil, nil, 0, errDirectory
	}
	return record, p.arrays, headerSize + int64(size), nil
}

func readFull(r io.Reader, buf []byte) error {
	_, err := io.ReadFull(r, buf)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return err
}

// readGrowing reads size bytes into a buffer that grows only as they arrive, so
// a file that is cut short costs memory in proportion to what is left of it.
// It shows check all that has arrived, whenever the newest part is still in the cache.
func readGrowing(r io.Reader, size int, check func(arrived []byte) error) ([]byte, error) {
	var head []byte
	if size > 1<<20 {
		var err error
		if head, err = readGrowing(r, size/8, check); err != nil {
			return nil, err
		}
	}
	buf := alignedBytes(size)
	const step = 16 * blockSize
	for from := copy(buf, head); from < size; from += step {
		to := min(from+step, size)
		if err := readFull(r, buf[from:to]); err != nil {
			return nil, err
		}
		if err := check(buf[:to]); err != nil {
			return nil, err
		}
	}
	return buf, nil
}

const leastFieldSize = 3 // an empty name, a kind and a size of 0

// A parser reads the directory. After a failure it returns zero values.
type parser struct {
	rest       []byte
	fieldsLeft int // for all records together, which bounds what nested ones allocate
	arrays     []array
	failed     bool
}

func (p *parser) fail() { p.failed, p.rest = true, nil }

func (p *parser) number() int {
	v, n := binary.Uvarint(p.rest)
	if n <= 0 || v > math.MaxInt-blockSize {
		p.fail()
		return 0
	}
	p.rest = p.rest[n:]
	return int(v)
}

func (p *parser) take(n int) []byte {
	if n > len(p.rest) {
		p.fail()
		return nil
	}
	b := p.rest[:n]
	p.rest = p.rest[n:]
	return b
}

func (p *parser) record(depth int) *Record {
	r := &Record{Type: string(p.take(p.number()))}
	fields := p.number()
	if depth > MaxDepth || fields > p.fieldsLeft {
		p.fail()
		return r
	}
	p.fieldsLeft -= fields
	r.Fields = make([]Field, fields)
	for i := 0; i < fields && !p.failed; i++ {
		f := &r.Fields[i]
		f.Name = string(p.take(p.number()))
		kind := p.number()
		if kind >= int(kinds) {
			p.fail()
			break
		}
		if f.Kind = Kind(kind); f.Kind == Part {
			f.Part = p.record(depth + 1)
			continue
		}
		size := p.number()
		if size%kindSize[kind] != 0 {
			p.fail()
		}
		if size > 0 {
			p.arrays = append(p.arrays, array{f, r.Type, size, p.take((size + blockSize - 1) / blockSize * 4)})
		}
	}
	return r
}

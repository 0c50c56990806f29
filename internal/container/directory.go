package container

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// An array is a field whose data follow the directory.
type array struct {
	field     *Field
	owner     string
	start     int64 // in the file
	pad       int   // how many zeros come before it
	size      int
	checksums []byte
}

// check verifies the first block of data as the array's block of that number.
func (a *array) check(block int, data []byte) error {
	if checksum(data[:min(len(data), blockSize)]) != le.Uint32(a.checksums[4*block:]) {
		return a.damaged()
	}
	return nil
}

// checkPadding verifies the end of the bytes that come before the array.
func (a *array) checkPadding(before []byte) error {
	if string(before[len(before)-a.pad:]) != string(zeros[:a.pad]) {
		return a.damaged()
	}
	return nil
}

func (a *array) damaged() error {
	return FormatError(fmt.Sprintf("field %q of %s is damaged", a.field.Name, a.owner))
}

// readDirectory returns the record without its data, its arrays, and the size of the file.
func readDirectory(r io.Reader) (*Record, []array, int64, error) {
	var header [headerSize]byte
	if n, err := io.ReadAtLeast(r, header[:], len(magic)); err != nil {
		return nil, nil, 0, truncated(err)
	} else if string(header[:len(magic)]) != magic {
		return nil, nil, 0, FormatError("not a saved model or index")
	} else if err := readFull(r, header[n:]); err != nil {
		return nil, nil, 0, err
	}
	size := le.Uint64(header[12:])
	if checksum(header[:24]) != le.Uint32(header[24:]) || size > math.MaxInt {
		return nil, nil, 0, FormatError("the header is damaged")
	}
	if v := le.Uint32(header[8:]); v != version {
		return nil, nil, 0, FormatError(fmt.Sprintf("format version %d needs a newer marginal; this one reads version %d", v, version))
	}
	directory, err := readGrowing(int(size), 0, func(buf []byte, from int) error { return readFull(r, buf[from:]) })
	if err != nil {
		return nil, nil, 0, err
	}
	if checksum(directory) != le.Uint32(header[20:]) {
		return nil, nil, 0, errDirectory
	}
	p := parser{rest: directory, fieldsLeft: len(directory) / leastFieldSize, end: headerSize + int64(size)}
	record := p.record(0)
	if p.failed || len(p.rest) > 0 {
		return nil, nil, 0, errDirectory
	}
	return record, p.arrays, p.end, nil
}

const leastFieldSize = 3 // an empty name, a kind and a size of 0

// A parser reads the directory. After a failure it returns zero values.
type parser struct {
	rest       []byte
	fieldsLeft int // for all records together, which bounds what nested ones allocate
	arrays     []array
	end        int64 // of the last array, in the file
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
			pad := padding(p.end)
			p.arrays = append(p.arrays, array{f, r.Type, p.end + int64(pad), pad, size, p.take(4 * blocksOf(size))})
			p.end += int64(pad + size)
		}
	}
	return r
}

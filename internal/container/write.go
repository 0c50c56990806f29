package container

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
)

const (
	magic      = "\x89MRGNL\r\n"
	version    = 1
	headerSize = 28 // magic, version, the directory's length and checksum, the header's checksum
	blockSize  = 16 << 10
	alignment  = 64

	// MaxDepth is how deeply records may nest.
	MaxDepth = 100
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	zeros      [alignment]byte
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func blocksOf(size int) int { return (size + blockSize - 1) / blockSize }

// padding returns the number of zero bytes that come before an array at offset.
func padding(offset int64) int { return int(-offset & (alignment - 1)) }

// Write writes the file that holds r.
func Write(w io.Writer, r *Record) error {
	var file layout
	file.add(r)
	return file.use(func() error {
		file.fillChecksums()
		return file.write(w)
	})
}

// A layout is a file that is about to be written.
type layout struct {
	directory []byte
	arrays    []entry // those that are not empty
	sources   []*Mapping
}

type entry struct {
	data      []byte
	checksums int // where they go in the directory
}

// add appends r's entry to the directory, with room for the checksums.
func (l *layout) add(r *Record) {
	if r.Source != nil && !slices.Contains(l.sources, r.Source) {
		l.sources = append(l.sources, r.Source)
	}
	l.directory = binary.AppendUvarint(appendString(l.directory, r.Type), uint64(len(r.Fields)))
	for _, f := range r.Fields {
		l.directory = append(appendString(l.directory, f.Name), byte(f.Kind))
		if f.Kind == Part {
			l.add(f.Part)
			continue
		}
		l.directory = binary.AppendUvarint(l.directory, uint64(len(f.Data)))
		if len(f.Data) > 0 {
			l.arrays = append(l.arrays, entry{f.Data, len(l.directory)})
			l.directory = append(l.directory, make([]byte, 4*blocksOf(len(f.Data)))...)
		}
	}
}

// use calls f, which may read the arrays on this goroutine.
func (l *layout) use(f func() error) error {
	for _, source := range l.sources {
		inner := f
		f = func() error { return source.Use(inner) }
	}
	return f()
}

func (l *layout) fillChecksums() {
	for _, a := range l.arrays {
		at := a.checksums
		for block := range slices.Chunk(a.data, blockSize) {
			le.PutUint32(l.directory[at:], checksum(block))
			at += 4
		}
	}
}

func (l *layout) write(w io.Writer) error {
	header := le.AppendUint32([]byte(magic), version)
	header = le.AppendUint64(header, uint64(len(l.directory)))
	header = le.AppendUint32(header, checksum(l.directory))
	header = le.AppendUint32(header, checksum(header))

	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriter(w)
	_, _ = out.Write(header)
	_, _ = out.Write(l.directory)
	offset := int64(len(header) + len(l.directory))
	for _, a := range l.arrays {
		pad := padding(offset)
		_, _ = out.Write(zeros[:pad])
		_, _ = out.Write(a.data)
		offset += int64(pad + len(a.data))
	}
	return out.Flush()
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

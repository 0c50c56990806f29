package container

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"github.com/marginal/marginal/internal/work"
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
func Write(w io.Writer, r *Record) error { return WriteUnder(context.Background(), w, r) }

// WriteUnder is Write that can be cancelled. It reads each array twice, first for its checksums.
func WriteUnder(ctx context.Context, w io.Writer, r *Record) error {
	file := layout{ctx: ctx}
	file.add(r)
	if err := Hold(file.sources); err != nil {
		return err
	}
	defer Release(file.sources)
	return Guard(file.sources, func() error {
		if err := file.fillChecksums(); err != nil {
			return err
		}
		return file.write(w)
	})
}

// A layout is a file that is about to be written.
type layout struct {
	ctx       context.Context
	directory []byte
	arrays    []entry // those that are not empty
	sources   []*Mapping
}

type entry struct {
	pieces    Pieces[byte]
	size      int64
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
		if f.pieces == nil {
			f.pieces, f.size = Edited(f.Data, 1, false, nil), int64(len(f.Data))
		}
		l.directory = binary.AppendUvarint(l.directory, uint64(f.size))
		if f.size > 0 {
			l.arrays = append(l.arrays, entry{f.pieces, f.size, len(l.directory)})
			l.directory = append(l.directory, make([]byte, (f.size+blockSize-1)/blockSize*4)...)
		}
	}
}

// each calls f with the bytes of an array, a few at a time.
func (l *layout) each(a entry, f func(piece []byte)) error {
	err := a.pieces(func(piece []byte) {
		for some := range slices.Chunk(piece, 16*blockSize) {
			if work.Yield(l.ctx) == nil {
				f(some)
			}
		}
	})
	return cmp.Or(err, l.ctx.Err())
}

func (l *layout) fillChecksums() error {
	for _, a := range l.arrays {
		sums, filled := l.directory[a.checksums:], 0 // bytes of the block
		err := l.each(a, func(piece []byte) {
			for len(piece) > 0 {
				n := min(len(piece), blockSize-filled)
				le.PutUint32(sums, crc32.Update(le.Uint32(sums), castagnoli, piece[:n]))
				if piece, filled = piece[n:], filled+n; filled == blockSize {
					sums, filled = sums[4:], 0
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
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
		if err := l.each(a, func(piece []byte) { _, _ = out.Write(piece) }); err != nil {
			return err
		}
		offset += int64(pad) + a.size
	}
	return out.Flush()
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

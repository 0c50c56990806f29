package container

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/marginal/marginal/internal/bulk"
	"github.com/marginal/marginal/internal/simd"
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

// trusted is the most bytes that are allocated before they are known to be there.
const trusted = 1 << 20

// Read reads one file and checks all of it. It reads nothing past the file's end.
func Read(r io.Reader) (*Record, error) {
	record, arrays, size, err := readDirectory(r)
	left := 0
	if err == nil && size > trusted {
		left, err = bulk.Left(r)
	}
	for err == nil && len(arrays) > 0 {
		n := 0
		for n < len(arrays) && arrays[n].end()-arrays[0].start <= blockSize {
			n++
		}
		if n > 0 {
			err = readTogether(r, arrays[:n])
		} else {
			n, err = 1, arrays[0].read(r, left)
		}
		left -= int(arrays[n-1].end()-arrays[0].start) + arrays[0].pad
		arrays = arrays[n:]
	}
	if err != nil {
		return nil, err
	}
	return record, nil
}

// readTogether reads arrays that lie within one block in one call, into memory that they share.
func readTogether(r io.Reader, arrays []array) error {
	origin := arrays[0].start - alignment
	buf := alignedBytes(int(arrays[len(arrays)-1].end() - origin))
	err := readFull(r, buf[alignment-arrays[0].pad:])
	for i := 0; i < len(arrays) && err == nil; i++ {
		a := &arrays[i]
		a.field.Data = buf[a.start-origin:][:a.size:a.size]
		a.field.Finite = a.field.Kind == Float32 && areFinite(a.field.Data)
		if err = a.checkPadding(buf[:a.start-origin]); err == nil {
			err = a.check(0, a.field.Data)
		}
	}
	return err
}

// read reads the array from r, which is known to hold left bytes.
func (a *array) read(r io.Reader, left int) (err error) {
	pad := make([]byte, a.pad)
	if err := readFull(r, pad); err != nil {
		return err
	}
	var finite atomic.Bool
	finite.Store(a.field.Kind == Float32)
	a.field.Data, err = readGrowing(a.size, left, func(buf []byte, from int) error {
		// The last block may be short, so it is no item of a split.
		if count := (len(buf) - from) / blockSize; bulk.Splits(r, count, blockSize) {
			if err := bulk.Read(r, count, blockSize, func() *atomic.Bool { return &finite }, func(finite *atomic.Bool, part io.Reader, lo, hi int) error {
				return a.readBlocks(part, buf[:from+hi*blockSize], from+lo*blockSize, finite)
			}); err != nil {
				return err
			}
			from += count * blockSize
		}
		return a.readBlocks(r, buf, from, &finite)
	})
	a.field.Finite = finite.Load()
	return cmp.Or(err, a.checkPadding(pad))
}

// readBlocks fills buf from the start of a block on, and checks each while it is still in the cache.
func (a *array) readBlocks(r io.Reader, buf []byte, from int, finite *atomic.Bool) error {
	const step = 16 * blockSize
	for ; from < len(buf); from += step {
		to := min(from+step, len(buf))
		if err := readFull(r, buf[from:to]); err != nil {
			return err
		}
		for at := from; at < to; at += blockSize {
			block := buf[at:min(at+blockSize, to)]
			if err := a.check(at/blockSize, block); err != nil {
				return err
			}
			if finite.Load() && !areFinite(block) {
				finite.Store(false)
			}
		}
	}
	return nil
}

func areFinite(data []byte) bool {
	values, _ := Values[float32](Field{Kind: Float32, Data: data})
	return simd.FirstNonFinite(values) < 0
}

// readGrowing returns size bytes, of which present are known to be there. Beyond those, its
// buffer grows only as they arrive, so a file that is cut short costs memory in proportion
// to what is left of it. It calls fill for the rest of each buffer, from the start of a block.
func readGrowing(size, present int, fill func(buf []byte, from int) error) ([]byte, error) {
	var head []byte
	if size > max(present, trusted) {
		var err error
		if head, err = readGrowing(size/8&^(blockSize-1), present, fill); err != nil {
			return nil, err
		}
	}
	buf := alignedBytes(size)
	return buf, fill(buf, copy(buf, head))
}

func readFull(r io.Reader, buf []byte) error {
	_, err := io.ReadFull(r, buf)
	return cut(err)
}

// cut turns an early end into errCut.
func cut(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return err
}

package container

import (
	"cmp"
	"errors"
	"fmt"
	"io"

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
	errTruncated FormatError = "the file is cut short"
	errDirectory FormatError = "the directory is damaged"
)

// maxUnverified is the most bytes that are allocated before they are known to be there.
const maxUnverified = 1 << 20

// Read reads one file and checks all of it. It reads nothing past the file's end.
func Read(r io.Reader) (*Record, error) {
	record, arrays, size, err := readDirectory(r)
	left := 0
	if err == nil && size > maxUnverified {
		left, err = BytesLeft(r)
	}
	for i := 0; i < len(arrays) && err == nil; i++ {
		err = arrays[i].read(r, left)
		left -= arrays[i].pad + arrays[i].size
	}
	if err != nil {
		return nil, err
	}
	return record, nil
}

// read reads the array from r, which is known to hold left bytes.
func (a *array) read(r io.Reader, left int) (err error) {
	pad := make([]byte, a.pad)
	if err := readFull(r, pad); err != nil {
		return err
	}
	a.field.Finite = a.field.Kind == Float32
	a.field.Data, err = readGrowing(a.size, left, func(buf []byte, from int) error { return a.readBlocks(r, buf, from) })
	return cmp.Or(err, a.checkPadding(pad))
}

// readBlocks fills buf from the start of a block on, and checks each while it is still in the cache.
func (a *array) readBlocks(r io.Reader, buf []byte, from int) error {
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
			a.field.Finite = a.field.Finite && areFinite(block)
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
	if size > max(present, maxUnverified) {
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
	return truncated(err)
}

// truncated turns an early EOF into errTruncated.
func truncated(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

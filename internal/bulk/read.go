// Package bulk moves large arrays between files and memory.
package bulk

import (
	"bytes"
	"context"
	"io"
	"math"
	"os"

	"github.com/marginal/marginal/internal/work"
)

const (
	// A task fills a hugePage, so that two cores seldom wait for the same fault.
	hugePage = 2 << 20
	// Beyond sharedBytes, a second core saves more than it costs to wake.
	sharedBytes = 4 << 20
)

// fewWorkers are enough to take what memory can give.
var fewWorkers = work.WithWorkers(context.Background(), 4)

// Left returns how many bytes r has yet to give, or 0 if it cannot tell.
func Left(r io.Reader) (int, error) {
	switch r := r.(type) {
	case *bytes.Buffer: // the Len of another type may mean anything
		return r.Len(), nil
	case io.Seeker:
		if here, err := r.Seek(0, io.SeekCurrent); err == nil { // a pipe cannot seek
			if end, err := r.Seek(0, io.SeekEnd); err == nil {
				_, err = r.Seek(here, io.SeekStart)
				return int(min(max(end-here, 0), math.MaxInt)), err
			}
		}
	}
	return 0, nil
}

// Ranges calls do for count items of size bytes each: once, or if they are many, for several
// ranges on a few cores. Of several errors it returns that of the first range.
func Ranges(count, size int, do func(lo, hi int) error) error {
	if count <= sharedBytes/size {
		return do(0, count)
	}
	return work.Ranges(fewWorkers, count, hugePage/size, do)
}

// Splits reports whether [Read] is faster than reading the items in order: they are many, and r
// holds them in memory. It goes by the concrete type, since a reader that embeds
// a file, to count or decrypt what it reads, inherits a ReadAt that would pass it by.
func Splits(r io.Reader, count, size int) bool {
	if count <= sharedBytes/size {
		return false
	}
	switch r := r.(type) {
	case *os.File:
		return seemsCached(r, int64(count)*int64(size))
	case *bytes.Reader:
		return true
	}
	return false
}

// seemsCached reports whether the next n bytes of a file are in memory, going by a few of them.
// A disk is best read in order, which lets the system read ahead.
func seemsCached(f *os.File, n int64) bool {
	const probes = 4
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	here, err := f.Seek(0, io.SeekCurrent)
	n = min(n, info.Size()-here)
	for i := int64(probes); i > 0; i-- {
		if err != nil || !isCached(f, here+n/probes*i-1) {
			return false
		}
	}
	return true
}

// Read is [Ranges] over the next items of a reader that [Splits], which it leaves after them.
// A part holds the items from lo up to hi. Each goroutine has its own scratch.
func Read[S any](r io.Reader, count, size int, scratch func() S, read func(s S, part io.Reader, lo, hi int) error) error {
	file, _ := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	end, err := file.Seek(int64(count)*int64(size), io.SeekCurrent)
	if err != nil {
		return err
	}
	grain := max(hugePage/size, 1)
	return work.ForWith(fewWorkers, (count+grain-1)/grain, scratch, func(s S, i int) error {
		lo, hi := i*grain, min((i+1)*grain, count)
		return read(s, io.NewSectionReader(file, end-int64(count-lo)*int64(size), int64(hi-lo)*int64(size)), lo, hi)
	})
}

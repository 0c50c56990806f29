package container

import (
	"bytes"
	"io"
	"math"
)

// BytesLeft returns how many bytes r has yet to give, or 0 if it cannot tell.
// Readers use it to allocate at once without trusting a size in a header.
func BytesLeft(r io.Reader) (int, error) {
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

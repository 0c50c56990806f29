package parse

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/marginal/marginal"
)

// NPYMagic starts an .npy file.
const NPYMagic = "\x93NUMPY"

// SignatureBytes is the length of the longest signature.
const SignatureBytes = 10

var signatures = []struct {
	at            int
	bytes, advice string
}{
	{0, "\x1f\x8b\x08", "it is compressed with gzip; read it through gzip.NewReader"},
	{4, "1AY&SY", "it is compressed with bzip2; read it through bzip2.NewReader"},
	{0, "\xfd7zXZ", "it is compressed with xz; decompress it first"},
	{0, "\x28\xb5\x2f\xfd", "it is compressed with zstd; decompress it first"},
	{0, "PK\x03\x04", "it is a zip archive; open an .npz with archive/zip, and save an .xlsx as CSV"},
	{0, "\xd0\xcf\x11\xe0", "it is an .xls workbook; save it as CSV"},
	{0, NPYMagic, "it is an .npy file; use dataset.ReadNPY"},
}

// Foreign says what to do with a file that starts like one of another format.
// It returns nil for any other.
func Foreign(start []byte) error {
	for _, s := range signatures {
		if bytes.HasPrefix(start[min(s.at, len(start)):], []byte(s.bytes)) {
			return fmt.Errorf("%w: %s", marginal.ErrFormat, s.advice)
		}
	}
	return nil
}

// Cut turns the end of the input into an ErrFormat, and keeps other errors.
func Cut(err error, where string) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it is cut short %s", marginal.ErrFormat, where)
	}
	return fmt.Errorf("%s: %w", where, err)
}

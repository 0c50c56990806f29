package dataset

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// ReadIDX reads an IDX file, the format of MNIST, as rows of features: an image
// becomes one row. Values are not scaled, so pixels run from 0 to 255.
func ReadIDX(r io.Reader) (marginal.Dense, error) {
	a, err := readArray[float32](r, readIDXHeader, asFeatures)
	return result("idx", denseOf(a), err)
}

// ReadIDXArray reads an IDX file with its shape. The file's type need not be T, but
// a value that T cannot hold exactly is a [marginal.ErrValue]. Read labels as int
// and hand their Data to [marginal.NewClasses].
func ReadIDXArray[T Number](r io.Reader) (Array[T], error) {
	a, err := readArray[T](r, readIDXHeader, asArray)
	return result("idx", a, err)
}

// WriteIDXArray writes a as an IDX file. The format has the types uint8, int8,
// int16, int32, float32 and float64; any other T is a [marginal.ErrUnsupported].
func WriteIDXArray[T Number](w io.Writer, a Array[T]) error {
	return prefixed("idx", writeIDX(w, a))
}

// An IDX file is two zero bytes, the code of its element, the number of axes, a
// 32-bit length for each, and the numbers. All of it is big-endian.
var idxElements = map[byte]element{
	0x08: {'u', 1, true},
	0x09: {'i', 1, true},
	0x0b: {'i', 2, true},
	0x0c: {'i', 4, true},
	0x0d: {'f', 4, true},
	0x0e: {'f', 8, true},
}

func readIDXHeader(r io.Reader) (layout, error) {
	var magic [4]byte
	if _, err := io.ReadFull(r, magic[:]); err != nil {
		return layout{}, parse.Cut(err, "in the header")
	}
	e, known := idxElements[magic[2]]
	if magic[0] != 0 || magic[1] != 0 || !known {
		more, _ := io.ReadAll(io.LimitReader(r, int64(parse.SignatureBytes-len(magic)))) // only to explain the failure
		return layout{}, cmp.Or(parse.Foreign(append(magic[:], more...)), fmt.Errorf("%w: it starts with % x, not with two zeros and a type", marginal.ErrFormat, magic))
	}
	lengths := make([]int32, magic[3])
	if err := binary.Read(r, binary.BigEndian, lengths); err != nil {
		return layout{}, parse.Cut(err, "in the header")
	}
	l := layout{element: e, shape: make([]int, len(lengths))}
	for i, n := range lengths {
		l.shape[i] = int(n)
	}
	return l, nil
}

func writeIDX[T Number](w io.Writer, a Array[T]) error {
	shape, err := a.checkedShape()
	if err != nil {
		return err
	}
	e := elementOf[T]()
	e.bigEndian = true
	header := []byte{0, 0, 0, byte(len(shape))}
	for code, known := range idxElements {
		if known == e {
			header[2] = code
		}
	}
	if header[2] == 0 {
		return fmt.Errorf("%w: the format has no %T; use uint8, int8, int16, int32, float32 or float64", marginal.ErrUnsupported, T(0))
	}
	for _, n := range shape {
		if n > math.MaxInt32 {
			return fmt.Errorf("%w: an axis of length %d, and the limit is %d", marginal.ErrTooLarge, n, math.MaxInt32)
		}
		header = binary.BigEndian.AppendUint32(header, uint32(n))
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	return writeElements(w, a.Data, e)
}

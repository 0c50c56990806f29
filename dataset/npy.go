package dataset

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// ReadNPY reads a NumPy array of floats, integers or booleans as rows of
// features. The first axis counts the rows and the others are flattened, so an
// array with one axis has one feature. Floats are rounded to float32 and must
// then be finite; an integer that float32 cannot hold, such as a long ID, is a
// [marginal.ErrValue]. The array must be all that r holds.
func ReadNPY(r io.Reader) (marginal.Dense, error) {
	a, err := readArray[float32](r, readNPYHeader, asFeatures)
	return result("npy", denseOf(a), err)
}

// ReadNPYArray reads a NumPy array with its shape. The file's type need not be T,
// but a value that T cannot hold exactly is a [marginal.ErrValue].
func ReadNPYArray[T Number](r io.Reader) (Array[T], error) {
	a, err := readArray[T](r, readNPYHeader, asArray)
	return result("npy", a, err)
}

// NPYBatches reads what [ReadNPY] does, so many rows at a time; the last batch may
// have fewer. The caller may keep the batches. An error ends the sequence. An
// array in Fortran order is read whole before the first batch.
func NPYBatches(r io.Reader, rows int) iter.Seq2[marginal.Dense, error] {
	return batches("npy", rows, func() (batchReader, error) { return arrayBatches(r, readNPYHeader) })
}

// WriteNPY writes x as a NumPy array of float32 with two axes.
func WriteNPY(w io.Writer, x marginal.Dense) error {
	a, err := arrayOf(x)
	if err != nil {
		return prefixed("npy", err)
	}
	return WriteNPYArray(w, a)
}

// WriteNPYArray writes a as a little-endian NumPy array of type T, in C order.
func WriteNPYArray[T Number](w io.Writer, a Array[T]) error {
	shape, err := a.checkedShape()
	if err != nil {
		return prefixed("npy", err)
	}
	if _, err := w.Write(npyHeader(elementOf[T](), shape)); err != nil {
		return prefixed("npy", err)
	}
	return prefixed("npy", writeElements(w, a.Data, elementOf[T]()))
}

// An .npy file (NEP 1) is the magic, a major and a minor version, the length of
// the header in 2 bytes (version 1) or 4, the header and the numbers. The header
// is a Python dict, padded so that the numbers start at a multiple of 64.
const (
	npyPreamble  = len(parse.NPYMagic) + 4
	npyAlignment = 64
	npyMaxHeader = 1 << 16
)

var (
	npyDescr   = regexp.MustCompile(`['"]descr['"]\s*:\s*(\[|['"][^'"]*['"])`)
	npyOrder   = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(((?:\s*\d+L?\s*,)*(?:\s*\d+L?)?)\s*\)`)
	npyElement = regexp.MustCompile(`^['"]([<>|=]?)([fiub])([1248])['"]$`)
	npyLength  = regexp.MustCompile(`\d+`)
)

func npyHeader(e element, shape []int) []byte {
	order := '<'
	if e.size == 1 {
		order = '|'
	}
	axes := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	if len(shape) == 1 {
		axes += ","
	}
	dict := fmt.Sprintf("{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%s), }", order, e.kind, e.size, axes)
	dict += strings.Repeat(" ", npyAlignment-1-(npyPreamble+len(dict))%npyAlignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(parse.NPYMagic+"\x01\x00"), uint16(len(dict))), dict...)
}

func readNPYHeader(r io.Reader) (layout, error) {
	var start [npyPreamble + 2]byte
	n, err := io.ReadFull(r, start[:npyPreamble])
	if n >= len(parse.NPYMagic) && !bytes.HasPrefix(start[:], []byte(parse.NPYMagic)) {
		return layout{}, cmp.Or(parse.Foreign(start[:n]), fmt.Errorf("%w: it starts with %q, not %q", marginal.ErrFormat, start[:len(parse.NPYMagic)], parse.NPYMagic))
	}
	if err == nil {
		switch major, minor := start[6], start[7]; {
		case major < 1 || major > 3 || minor != 0:
			return layout{}, fmt.Errorf("%w: format version %d.%d", marginal.ErrUnsupported, major, minor)
		case major > 1:
			_, err = io.ReadFull(r, start[npyPreamble:])
		}
	}
	if err != nil {
		return layout{}, parse.Cut(err, "in the header")
	}
	length := binary.LittleEndian.Uint32(start[8:])
	if length > npyMaxHeader {
		return layout{}, fmt.Errorf("%w: a header of %d bytes, and the limit is %d", marginal.ErrTooLarge, length, npyMaxHeader)
	}
	dict := make([]byte, length)
	if _, err := io.ReadFull(r, dict); err != nil {
		return layout{}, parse.Cut(err, "in the header")
	}
	return parseNPYHeader(string(dict))
}

func parseNPYHeader(dict string) (layout, error) {
	descr, order, shape := npyDescr.FindStringSubmatch(dict), npyOrder.FindStringSubmatch(dict), npyShape.FindStringSubmatch(dict)
	if descr == nil || order == nil || shape == nil {
		return layout{}, fmt.Errorf("%w: the header %.100q needs a descr, a fortran_order and a shape", marginal.ErrFormat, strings.TrimSpace(dict))
	}
	l := layout{columnMajor: order[1] == "True", shape: []int{}}
	for _, digits := range npyLength.FindAllString(shape[1], -1) {
		n, err := strconv.Atoi(digits)
		if err != nil {
			return layout{}, fmt.Errorf("%w: an axis of length %.40s", marginal.ErrTooLarge, digits)
		}
		l.shape = append(l.shape, n)
	}
	var err error
	l.element, err = parseNPYElement(descr[1])
	return l, err
}

func parseNPYElement(descr string) (element, error) {
	if descr == "[" {
		descr = "a record"
	}
	if m := npyElement.FindStringSubmatch(descr); m != nil {
		e := element{kind: m[2][0], size: int(m[3][0] - '0'), bigEndian: m[1] == ">" || m[1] != "<" && hostIsBigEndian}
		if e.kind == 'b' && e.size == 1 {
			e.kind = 'u'
		}
		if converterFor[float32](e) != nil {
			return e, nil
		}
	}
	return element{}, fmt.Errorf("%w: the dtype is %.40s; save floats, integers or booleans", marginal.ErrUnsupported, descr)
}

package vision

import (
	"encoding/binary"
	"fmt"
	"image"

	"github.com/marginal/marginal"
)

// Tags of TIFF 6.0.
const (
	tagCompression = 259
	tagPhotometric = 262
	tagFillOrder   = 266
	tagOrientation = 274
	tagSamples     = 277
	tagPlanar      = 284
	tagT4Options   = 292
)

// tiffValue returns the integer that a tag has in the first directory, or 0 if it has none.
// The entries are a tag, a type, a count and a value. Later directories describe thumbnails or other pages.
func tiffValue(tiff []byte, tag uint16) uint32 {
	const oneByte, long, entrySize = 1, 4, 12
	var order binary.ByteOrder
	switch {
	case len(tiff) < 8:
		return 0
	case string(tiff[:4]) == "II*\x00":
		order = binary.LittleEndian
	case string(tiff[:4]) == "MM\x00*":
		order = binary.BigEndian
	default:
		return 0
	}
	directory := dropBytes(tiff, uint64(order.Uint32(tiff[4:])))
	if len(directory) < 2 {
		return 0
	}
	entries := takeBytes(directory[2:], entrySize*uint64(order.Uint16(directory)))
	for ; len(entries) >= entrySize; entries = entries[entrySize:] {
		if order.Uint16(entries) != tag {
			continue
		}
		switch order.Uint16(entries[2:]) {
		case oneByte:
			return uint32(entries[8])
		case long:
			return order.Uint32(entries[8:])
		}
		return uint32(order.Uint16(entries[8:]))
	}
	return 0
}

// isFax reports whether a TIFF file is compressed by CCITT Group 3 or 4.
func isFax(tiff []byte) bool {
	compression := tiffValue(tiff, tagCompression)
	return compression == 3 || compression == 4
}

// checkTIFF refuses the layouts whose tags the decoder ignores, and so would misread.
func checkTIFF(tiff []byte) error {
	switch {
	case tiffValue(tiff, tagPlanar) == 2 && tiffValue(tiff, tagSamples) > 1:
		return fmt.Errorf("%w: a TIFF image with a plane for each colour", marginal.ErrUnsupported)
	case tiffValue(tiff, tagCompression) == 3 && tiffValue(tiff, tagT4Options)&1 != 0:
		return fmt.Errorf("%w: a TIFF image in two-dimensional Group 3 coding", marginal.ErrUnsupported)
	case tiffValue(tiff, tagFillOrder) == 2 && !isFax(tiff):
		return fmt.Errorf("%w: a TIFF image with the bits of each byte reversed", marginal.ErrUnsupported)
	}
	return nil
}

// correctFax flips the samples of a fax that is not marked WhiteIsZero. A "white" run
// codes zeros whatever they stand for, but the decoder then gives ones.
func correctFax(img image.Image, tiff []byte) {
	const whiteIsZero = 0
	if !isFax(tiff) || tiffValue(tiff, tagPhotometric) == whiteIsZero {
		return
	}
	switch m := img.(type) {
	case *image.Gray:
		stretch(m.Pix, 0, 255, -1)
	case *image.Paletted:
		stretch(m.Pix, 0, 1, -1)
	}
}

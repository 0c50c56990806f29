package vision

import (
	"bytes"
	"encoding/binary"
)

// Exif data are a TIFF file inside the image's own. Only the orientation is read.
// As in viewers, damaged metadata do not keep sound pixels from being shown.

const exifPrefix = "Exif\x00\x00"

// exifOrientation returns the orientation that a file of the given format states.
func exifOrientation(file []byte, format string) orientation {
	var exif []byte
	switch format {
	case "jpeg":
		exif = jpegExif(file)
	case "png":
		exif = pngChunk(file, "eXIf")
	case "webp":
		exif = webpChunk(file, "EXIF")
	case "tiff":
		exif = file
	}
	exif = bytes.TrimPrefix(exif, []byte(exifPrefix)) // some writers keep JPEG's prefix elsewhere
	if value := tiffValue(exif, tagOrientation); value < uint32(len(exifOrientations)) {
		return exifOrientations[value]
	}
	return orientation{}
}

// dropBytes returns data without its first n bytes, or nothing if it is shorter.
func dropBytes(data []byte, n uint64) []byte { return data[min(n, uint64(len(data))):] }

// takeBytes returns the first n bytes of data, or all if it is shorter.
func takeBytes(data []byte, n uint64) []byte { return data[:min(n, uint64(len(data)))] }

// jpegExif walks the segments before the pixels. Each is 0xff, a marker, a length that
// counts itself, and data. Fill bytes and stray bytes may lie between them.
func jpegExif(file []byte) []byte {
	const app1, startOfScan, firstRestart, startOfImage = 0xe1, 0xda, 0xd0, 0xd8
	for len(file) >= 4 {
		marker, end := file[1], 2+uint64(binary.BigEndian.Uint16(file[2:]))
		switch data := dropBytes(takeBytes(file, end), 4); {
		case file[0] != 0xff || marker == 0xff || marker == 0 || firstRestart <= marker && marker <= startOfImage:
			end = 1
		case marker == startOfScan:
			return nil
		case marker == app1 && bytes.HasPrefix(data, []byte(exifPrefix[:5])):
			return dropBytes(data, uint64(len(exifPrefix)))
		}
		file = dropBytes(file, end)
	}
	return nil
}

// pngChunk finds a chunk. Each is a length, a name, data and a checksum.
func pngChunk(file []byte, name string) []byte {
	for file = dropBytes(file, 8); len(file) >= 8; {
		size := uint64(binary.BigEndian.Uint32(file))
		if string(file[4:8]) == name {
			return takeBytes(file[8:], size)
		}
		file = dropBytes(file, 12+size)
	}
	return nil
}

// webpChunk finds a chunk. Each is a name, a length, and data padded to an even length.
func webpChunk(file []byte, name string) []byte {
	for file = dropBytes(file, 12); len(file) >= 8; {
		size := uint64(binary.LittleEndian.Uint32(file[4:]))
		if string(file[:4]) == name {
			return takeBytes(file[8:], size)
		}
		file = dropBytes(file, 8+size+size%2)
	}
	return nil
}

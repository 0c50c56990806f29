package vision

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"math"

	"github.com/marginal/marginal"
)

// A marshalled fingerprint is this header, five float32 for each keypoint, a byte for each value
// of the descriptors and of the thumbnail, and the CRC-32 of all that. Numbers are little-endian.
type fingerprintHeader struct {
	Version                         uint32
	Width, Height                   uint32
	ThumbnailWidth, ThumbnailHeight uint32
	Keypoints                       uint32
}

const fingerprintVersion = 1

// MarshalBinary returns bytes that every later version can read, for the payload of an item, say.
func (f *Fingerprint) MarshalBinary() ([]byte, error) {
	size, thumbnail := f.features.Size, &f.thumbnail
	header := fingerprintHeader{fingerprintVersion, uint32(size.X), uint32(size.Y), uint32(thumbnail.width), uint32(thumbnail.height), uint32(len(f.features.Keypoints))}
	data, err := binary.Append(nil, binary.LittleEndian, header)
	if err == nil {
		data, err = binary.Append(data, binary.LittleEndian, f.features.Keypoints)
	}
	data = append(data, roundToBytes(f.features.Descriptors.Data, descriptorSteps)...)
	data = append(data, roundToBytes(thumbnail.pix, 255)...)
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), named(err)
}

// UnmarshalBinary sets f from the result of MarshalBinary. Other bytes are [marginal.ErrFormat].
func (f *Fingerprint) UnmarshalBinary(data []byte) error {
	read, err := readFingerprint(data)
	if err != nil {
		return named(fmt.Errorf("%w: not a fingerprint: %v", marginal.ErrFormat, err)) //nolint:errorlint // its sentinel would blame the caller's values
	}
	*f = read
	return nil
}

func readFingerprint(data []byte) (f Fingerprint, err error) {
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return f, fmt.Errorf("%d bytes fail their checksum", len(data))
	}
	var h fingerprintHeader
	n, err := binary.Decode(data[:end], binary.LittleEndian, &h)
	if err != nil {
		return f, err
	}
	data = data[n:end]
	f.features.Size = image.Pt(int(h.Width), int(h.Height))
	if err := checkSize(f.features.Size, math.MaxInt); err != nil {
		return f, err
	}
	length := int64(h.Keypoints)*int64(binary.Size(Keypoint{})+descriptorDim) + int64(h.ThumbnailWidth)*int64(h.ThumbnailHeight)
	if h.Version != fingerprintVersion || h.ThumbnailWidth-1 >= h.Width || h.ThumbnailHeight-1 >= h.Height || length != int64(len(data)) {
		return f, fmt.Errorf("the header is %+v, with %d bytes after it", h, len(data))
	}
	f.features.Keypoints = make([]Keypoint, h.Keypoints)
	if n, err = binary.Decode(data, binary.LittleEndian, f.features.Keypoints); err != nil {
		return f, err
	}
	descriptors := make([]float32, h.Keypoints*descriptorDim)
	f.features.Descriptors = marginal.Dense{Data: descriptors, Dim: descriptorDim}
	f.thumbnail.reshape(int(h.ThumbnailWidth), int(h.ThumbnailHeight))
	setFromBytes(descriptors, data[n:][:len(descriptors)], descriptorSteps)
	setFromBytes(f.thumbnail.pix, data[n+len(descriptors):], 255)
	return f, f.features.Validate()
}

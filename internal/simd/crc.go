package simd

import "hash/crc32"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// CRC32C returns the checksum of data by Castagnoli's polynomial. Its argument escapes.
func CRC32C(data []byte) (crc uint32) {
	const group = 256
	for len(data) >= group {
		n := min(len(data)/group*group, 4*maxSpan)
		crc, data = crcUpdate(crc, data[:n]), data[n:]
	}
	return crcUpdateGeneric(crc, data)
}

func crcUpdateGeneric(crc uint32, data []byte) uint32 { return crc32.Update(crc, castagnoli, data) }

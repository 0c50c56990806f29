package simd

import (
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCRC32C(t *testing.T) {
	data := make([]byte, 8*maxSpan+300)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	eachPlacement(t, func(t *testing.T, p placement) {
		place := guarded[byte](t, p, len(data))
		require.Equal(t, uint32(0xE3069283), CRC32C(place([]byte("123456789")))) // the published check value
		for _, n := range []int{0, 1, 255, 256, 257, 511, 512, 768, 1000, 16 << 10, len(data)} {
			require.Equal(t, crc32.Checksum(data[:n], castagnoli), CRC32C(place(data[:n])), n)
		}
	})
}

func BenchmarkCRC32C(b *testing.B) {
	data := make([]byte, 16<<10)
	EachPath(b, func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		b.ReportAllocs()
		for b.Loop() {
			CRC32C(data)
		}
	})
}

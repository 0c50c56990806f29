package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
)

func init() {
	register("crc", kernel{name: "crcUpdate", signature: "(crc uint32, data []byte) (sum uint32)", avx512: crcX86, avx512Needs: "vpclmulqdq"})
}

// crcX86 folds at least one group of four vectors, and only whole groups, with carry-less
// products (Gopal et al., 2009, "Fast CRC computation for generic polynomials using PCLMULQDQ").
// Moving 128 bits d bits on multiplies them by x^d, which leaves the CRC the same modulo P.
func crcX86(x *x86) {
	const vectors, xorOfThree = 4, 0x96
	p, n, crc := x.base("data"), x.length("data"), x.GP64()
	factors := func(bytes int) vector {
		return x.broadcast128(x.table(powerOfX(8*bytes+31), 0, powerOfX(8*bytes-33), 0))
	}
	fold := func(v, by vector, onto op) {
		high := x.vector()
		x.VPCLMULQDQ(imm(0x11), by, v, high)
		x.VPCLMULQDQ(imm(0x00), by, v, v)
		x.VPTERNLOGQ(operand.U8(xorOfThree), onto, high, v)
	}
	var sums [vectors]vector
	for i := range sums {
		sums[i] = x.load(at(p, i*x.bytes), nil)
	}
	start := x.zeros(1)[0]
	x.MOVL(x.param("crc"), crc.As32())
	x.NOTL(crc.As32())
	x.VMOVD(crc.As32(), start.AsX())
	x.VPXORQ(start, sums[0], sums[0])
	x.SUBQ(imm(vectors*x.bytes), n)
	far, near := factors(vectors*x.bytes), factors(x.bytes)
	x.loop(n, vectors*x.bytes, func() {
		x.advance(vectors*x.bytes, p)
		for i, v := range sums {
			fold(v, far, at(p, i*x.bytes))
		}
	})
	for _, v := range sums[1:] {
		fold(sums[0], near, v)
	}
	last := x.AllocLocal(x.bytes)
	x.store(sums[0], nil, last)
	x.XORL(crc.As32(), crc.As32())
	for offset := 0; offset < x.bytes; offset += 8 {
		x.CRC32Q(last.Offset(offset), crc)
	}
	x.NOTL(crc.As32())
	x.MOVL(crc.As32(), x.result("sum"))
}

// powerOfX returns xⁿ modulo Castagnoli's polynomial, with its bits reversed as the CRC has them.
func powerOfX(n int) uint32 {
	const polynomial = 0x1EDC6F41
	power := uint32(1)
	for range n {
		power = power<<1 ^ power>>31*polynomial
	}
	return bits.Reverse32(power)
}

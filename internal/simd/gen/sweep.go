package main

import (
	"math"
	"strings"
)

// A sweeper emits a kernel that computes in float64, one element at a time, for any
// instruction set. Operands come destination first. The kernel has the int parameters
// rows and n. Its float32 arrays hold rows of n values, and its float64 arrays hold n
// values that serve every row. Lanes beyond the end load as 0 and are not stored.
type sweeper interface {
	array(param string, p precision) sweptArray
	// sweep emits the loops. A row's value of the []float64 perRow, if that is named, is in factor.
	sweep(perRow string, body func(factor vreg))
	splatParam(param string) vreg
	returnSum(v vreg)

	vector() vreg
	bits(pattern uint64) vreg
	load(a sweptArray) vreg
	store(a sweptArray, v vreg) // may overwrite v if a is of float32
	do(o doubleOp, dst, a, b vreg)
}

type sweptArray struct {
	pointer   int
	precision precision
}

type doubleOp int

const (
	addDouble doubleOp = iota
	subtractDouble
	multiplyDouble
	divideDouble
	maxDouble
	minDouble
	addProductDouble      // dst += a·b
	subtractProductDouble // dst −= a·b
	andBits
	orBits
	addBits
	subtractBits
	rootDouble       // of a
	toExponentBits   // a << 52
	fromExponentBits // a >> 52
)

const doubleFractionBits = 52

func doubleConstant(s sweeper, v float64) vreg { return s.bits(math.Float64bits(v)) }

// sweeping returns the kernel that body emits on every machine.
func sweeping(name, params, results string, body func(sweeper)) kernel {
	onX86 := func(x *x86) { body(&x86Sweeper{x: x}) }
	return kernel{
		name: name, signature: strings.TrimSpace("(" + params + ", rows, n int) " + results),
		avx512: onX86, avx2: onX86, neon: func(a *neon) { body(&neonSweeper{a: a}) },
	}
}

// x86Sweeper ends a row with a mask under AVX-512, and one value at a time under AVX2.
type x86Sweeper struct {
	x        *x86
	v        []vector
	pointers []gp
	arrays   []sweptArray
	column   gp
	tail     bool
	mask     mask
}

func (s *x86Sweeper) keep(v vector) vreg { s.v = append(s.v, v); return vreg(len(s.v) - 1) }
func (s *x86Sweeper) vector() vreg       { return s.keep(s.x.vector()) }
func (s *x86Sweeper) returnSum(v vreg)   { s.x.returnSum([]vector{s.v[v]}, double) }

func (s *x86Sweeper) splat(src mem) vreg {
	v := s.vector()
	s.x.VBROADCASTSD(src, s.v[v])
	return v
}

func (s *x86Sweeper) splatParam(param string) vreg { return s.splat(s.x.param(param)) }

func (s *x86Sweeper) bits(pattern uint64) vreg {
	return s.splat(s.x.table(uint32(pattern), uint32(pattern>>32)))
}

func (s *x86Sweeper) array(param string, p precision) sweptArray {
	a := sweptArray{len(s.pointers), p}
	s.pointers, s.arrays = append(s.pointers, s.x.base(param)), append(s.arrays, a)
	return a
}

func (s *x86Sweeper) sweep(perRow string, body func(factor vreg)) {
	x, lanes := s.x, s.x.lanes/2
	n, factors := x.integer("n"), gp(nil)
	if perRow != "" {
		factors = x.base(perRow)
	}
	if x.avx512 {
		left := x.copyOf(n)
		x.ANDQ(imm(lanes-1), left)
		s.mask = x.firstLanes(left)
	}
	x.loop(x.integer("rows"), 1, func() {
		var factor vreg
		if perRow != "" {
			factor = s.splat(at(factors, 0))
			x.advance(8, factors)
		}
		left := x.copyOf(n)
		s.column, s.tail = x.number(0), false
		x.loop(left, lanes, func() { body(factor); x.advance(lanes, s.column) })
		if s.tail = true; x.avx512 {
			x.ifAtLeast(left, 1, func() { body(factor) })
		} else {
			x.loop(left, 1, func() { body(factor); x.advance(1, s.column) })
		}
		for _, a := range s.arrays {
			if p := s.pointers[a.pointer]; a.precision == single {
				x.LEAQ(indexed(p, n, 4), p)
			}
		}
	})
}

func (s *x86Sweeper) load(a sweptArray) vreg {
	x, src, v := s.x, indexed(s.pointers[a.pointer], s.column, int(a.precision)), s.x.vector()
	switch wide := a.precision == double; {
	case !s.tail && wide:
		x.VMOVUPD(src, v)
	case !s.tail:
		x.VCVTPS2PD(src, v)
	case x.avx512 && wide:
		x.VMOVUPD_Z(src, s.mask, v)
	case x.avx512:
		x.VCVTPS2PD_Z(src, s.mask, v)
	case wide:
		x.VXORPS(v, v, v) // tells avo that the whole register is set here
		x.VMOVSD(src, v.AsX())
	default:
		x.VMOVSS(src, v.AsX())
		x.VCVTPS2PD(v.AsX(), v)
	}
	return s.keep(v)
}

func (s *x86Sweeper) store(a sweptArray, r vreg) {
	x, dst, v := s.x, indexed(s.pointers[a.pointer], s.column, int(a.precision)), s.v[r]
	switch wide, half := a.precision == double, x.YMM(); {
	case wide && !s.tail:
		x.VMOVUPD(v, dst)
	case wide && x.avx512:
		x.VMOVUPD(v, s.mask, dst)
	case wide:
		x.VMOVSD(v.AsX(), dst)
	case x.avx512:
		if x.VCVTPD2PS(v, half); s.tail {
			x.VMOVUPS(half, s.mask, dst)
		} else {
			x.VMOVUPS(half, dst)
		}
	default:
		if x.VCVTPD2PSY(v, half.AsX()); s.tail {
			x.VMOVSS(half.AsX(), dst)
		} else {
			x.VMOVUPS(half.AsX(), dst)
		}
	}
}

func (s *x86Sweeper) do(o doubleOp, dst, a, b vreg) {
	switch x := s.x; o {
	case rootDouble:
		x.VSQRTPD(s.v[a], s.v[dst])
	case toExponentBits:
		x.VPSLLQ(imm(doubleFractionBits), s.v[a], s.v[dst])
	case fromExponentBits:
		x.VPSRLQ(imm(doubleFractionBits), s.v[a], s.v[dst])
	default:
		[]binary{
			x.VADDPD, x.VSUBPD, x.VMULPD, x.VDIVPD, x.VMAXPD, x.VMINPD, x.VFMADD231PD, x.VFNMADD231PD,
			x.VANDPD, x.VORPD, x.VPADDQ, x.VPSUBQ,
		}[o](s.v[b], s.v[a], s.v[dst])
	}
}

// neonSweeper hands out vector registers as a stack. Array i starts at Ri.
type neonSweeper struct {
	a      *neon
	v      int
	arrays []sweptArray
	tail   bool
}

// The general registers of a sweep.
const sweepRows, sweepLength, sweepLeft, sweepColumn, sweepFactors, sweepAddress = 10, 11, 12, 13, 14, 15

func (s *neonSweeper) vector() vreg {
	if s.v++; s.v > 32 {
		panic("out of NEON registers")
	}
	return vreg(s.v - 1)
}

// splat returns a register that has a MOVD's source in both lanes.
func (s *neonSweeper) splat(format string, source any) vreg {
	v := s.vector()
	s.a.emit(format+", R25", source)
	s.a.emit("VDUP R25, V%d.D2", v)
	return v
}

func (s *neonSweeper) splatParam(param string) vreg { return s.splat("MOVD %s", s.a.param(param)) }
func (s *neonSweeper) bits(pattern uint64) vreg     { return s.splat("MOVD $%d", int64(pattern)) }

func (s *neonSweeper) returnSum(v vreg) {
	s.a.op("faddp.d", int(v), int(v), int(v))
	s.a.emit("FMOVD F%d, %s", v, s.a.result("sum"))
}

func (s *neonSweeper) array(param string, p precision) sweptArray {
	a := sweptArray{len(s.arrays), p}
	s.a.base(param, a.pointer)
	s.arrays = append(s.arrays, a)
	return a
}

func (s *neonSweeper) sweep(perRow string, body func(factor vreg)) {
	a := s.a
	a.integer("rows", sweepRows)
	a.integer("n", sweepLength)
	if perRow != "" {
		a.base(perRow, sweepFactors)
	}
	a.loop(sweepRows, 1, func() {
		var factor vreg
		if perRow != "" {
			factor = s.splat("MOVD.P 8(R%d)", sweepFactors)
		}
		a.emit("MOVD R%d, R%d", sweepLength, sweepLeft)
		a.emit("MOVD ZR, R%d", sweepColumn)
		for _, step := range []int{2, 1} {
			free := s.v
			s.tail = step == 1
			a.loop(sweepLeft, step, func() { body(factor); a.emit("ADD $%d, R%d", step, sweepColumn) })
			s.v = free
		}
		for _, array := range s.arrays {
			if array.precision == single {
				a.emit("ADD R%d<<2, R%d", sweepLength, array.pointer)
			}
		}
	})
}

// locate points sweepAddress at the current values of an array, and returns the instruction that moves them.
func (s *neonSweeper) locate(a sweptArray) string {
	s.a.emit("ADD R%d<<%d, R%d, R%d", sweepColumn, 1+a.precision/4, a.pointer, sweepAddress)
	size := 2 * a.precision
	if s.tail {
		size = a.precision
	}
	return map[precision]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}[size]
}

func (s *neonSweeper) load(a sweptArray) vreg {
	v := s.vector()
	s.a.emit("%s (R%d), F%d", s.locate(a), sweepAddress, v)
	if a.precision == single {
		s.a.op("fcvtl", int(v), int(v))
	}
	return v
}

func (s *neonSweeper) store(a sweptArray, v vreg) {
	if a.precision == single {
		s.a.op("fcvtn", int(v), int(v))
	}
	s.a.emit("%s F%d, (R%d)", s.locate(a), v, sweepAddress)
}

func (s *neonSweeper) do(o doubleOp, dst, a, b vreg) {
	switch o {
	case rootDouble:
		s.a.op("fsqrt.d", int(dst), int(a))
	case toExponentBits:
		s.a.emit("VSHL $%d, V%d.D2, V%d.D2", doubleFractionBits, a, dst)
	case fromExponentBits:
		s.a.emit("VUSHR $%d, V%d.D2, V%d.D2", doubleFractionBits, a, dst)
	default:
		s.a.op([]string{
			"fadd.d", "fsub.d", "fmul.d", "fdiv.d", "fmax.d", "fmin.d", "fmla.d", "fmls.d", "and.b", "orr.b", "add.d", "sub.d",
		}[o], int(dst), int(a), int(b))
	}
}

func init() {
	for name, word := range map[string]uint32{
		"fmul.d": 0x6e60dc00, "fdiv.d": 0x6e60fc00, "fmax.d": 0x4e60f400, "fmin.d": 0x4ee0f400,
		"fmls.d": 0x4ee0cc00, "add.d": 0x4ee08400, "sub.d": 0x6ee08400,
	} {
		encodings[name] = encoding{word, "2d 2d 2d"}
	}
	encodings["orr.b"] = encoding{0x4ea01c00, "16b 16b 16b"}
	encodings["fsqrt.d"] = encoding{0x6ee1f800, "2d 2d"}
	encodings["fcvtn"] = encoding{0x0e616800, "2s 2d"}
}

package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

// A machine emits code for any of the instruction sets, so that a kernel on
// whole vectors can be written once. Operands come destination first.
type machine interface {
	lanes() int
	// scope frees the registers that body takes.
	scope(body func())
	vector() vreg
	constant(value float32) vreg

	pointer(param string) greg
	integer(param string) greg
	copyOf(src greg) greg
	bytes(param string) greg // four times an int parameter
	add(dst, src greg)
	subtract(dst, src greg)
	advance(bytes int, pointers ...greg)
	// loop emits: for ; n >= step; n -= step { body }, with body in a scope.
	loop(n greg, step int, body func())

	prefetch(pointers ...greg) // never faults
	load(p greg, offset int) vreg
	splat(p greg, offset int) vreg // one value in every lane
	splatParam(param string) vreg
	store(p greg, offset int, v vreg)
	storeFirst(p greg, v vreg)
	setResult(name string, v vreg) // to the first lane

	move(dst, src vreg)
	do(o operation, dst, a, b vreg)
	// across sets every lane of v to the fold of them all.
	across(o operation, v vreg)
	// The exponent field of a float32 starts at bit 23.
	toExponent(dst, src vreg)   // src << 23
	fromExponent(dst, src vreg) // src >> 23, signed
	toFloat(dst, src vreg)
}

// Registers of a machine.
type (
	vreg int
	greg int
)

type operation int

const (
	plus operation = iota
	minus
	times
	over
	greater // NaN if b is
	lesser
	addProduct // dst += a·b
	minusInt
	bitAnd
	equal // all ones or zero
)

// everywhere returns the kernel that body emits on every machine.
func everywhere(name, signature string, body func(machine)) kernel {
	onX86 := func(x *x86) { body(&x86Machine{x: x}) }
	return kernel{
		name: name, signature: signature, avx512: onX86, avx2: onX86,
		neon: func(a *neon) { body(&neonMachine{a: a}) },
	}
}

type x86Machine struct {
	x *x86
	v []vector
	g []gp
}

func (m *x86Machine) keep(v vector) vreg { m.v = append(m.v, v); return vreg(len(m.v) - 1) }
func (m *x86Machine) hold(g gp) greg     { m.g = append(m.g, g); return greg(len(m.g) - 1) }

func (m *x86Machine) lanes() int                         { return m.x.lanes }
func (m *x86Machine) scope(body func())                  { body() } // avo allocates
func (m *x86Machine) vector() vreg                       { return m.keep(m.x.vector()) }
func (m *x86Machine) constant(value float32) vreg        { return m.keep(m.x.constant(value)) }
func (m *x86Machine) pointer(param string) greg          { return m.hold(m.x.base(param)) }
func (m *x86Machine) integer(param string) greg          { return m.hold(m.x.integer(param)) }
func (m *x86Machine) copyOf(src greg) greg               { return m.hold(m.x.copyOf(m.g[src])) }
func (m *x86Machine) bytes(param string) greg            { return m.hold(m.x.byteStride(param)) }
func (m *x86Machine) add(dst, src greg)                  { m.x.ADDQ(m.g[src], m.g[dst]) }
func (m *x86Machine) subtract(dst, src greg)             { m.x.SUBQ(m.g[src], m.g[dst]) }
func (m *x86Machine) loop(n greg, step int, body func()) { m.x.loop(m.g[n], step, body) }
func (m *x86Machine) load(p greg, offset int) vreg       { return m.keep(m.x.load(at(m.g[p], offset), nil)) }
func (m *x86Machine) splat(p greg, offset int) vreg      { return m.keep(m.x.broadcast(at(m.g[p], offset))) }
func (m *x86Machine) splatParam(param string) vreg       { return m.keep(m.x.broadcast(m.x.param(param))) }
func (m *x86Machine) store(p greg, offset int, v vreg)   { m.x.VMOVUPS(m.v[v], at(m.g[p], offset)) }
func (m *x86Machine) storeFirst(p greg, v vreg)          { m.x.VMOVSS(m.v[v].AsX(), at(m.g[p], 0)) }
func (m *x86Machine) setResult(name string, v vreg)      { m.x.VMOVSS(m.v[v].AsX(), m.x.result(name)) }
func (m *x86Machine) move(dst, src vreg)                 { m.x.VMOVAPS(m.v[src], m.v[dst]) }
func (m *x86Machine) toExponent(dst, src vreg)           { m.x.VPSLLD(imm(fractionBits), m.v[src], m.v[dst]) }
func (m *x86Machine) fromExponent(dst, src vreg)         { m.x.VPSRAD(imm(fractionBits), m.v[src], m.v[dst]) }
func (m *x86Machine) toFloat(dst, src vreg)              { m.x.VCVTDQ2PS(m.v[src], m.v[dst]) }

func (m *x86Machine) advance(bytes int, pointers ...greg) {
	for _, p := range pointers {
		m.x.advance(bytes, m.g[p])
	}
}

func (m *x86Machine) prefetch(pointers ...greg) {
	for _, p := range pointers {
		m.x.PREFETCHT0(at(m.g[p], 0))
	}
}

func (m *x86Machine) do(o operation, dst, a, b vreg) {
	x := m.x
	switch {
	case o != equal:
		[]binary{x.VADDPS, x.VSUBPS, x.VMULPS, x.VDIVPS, x.VMAXPS, x.VMINPS, x.VFMADD231PS, x.VPSUBD, x.VANDPS}[o](m.v[b], m.v[a], m.v[dst])
	case x.avx512:
		k := x.K()
		x.VCMPPS(imm(0), m.v[b], m.v[a], k)
		x.VPMOVM2D(k, m.v[dst])
	default:
		x.VCMPPS(imm(0), m.v[b], m.v[a], m.v[dst])
	}
}

func (m *x86Machine) across(o operation, v vreg) {
	const swapHalves, swapNeighbours = 0x4e, 0xb1
	x, other := m.x, m.vector()
	if x.avx512 {
		for _, order := range []uint8{swapHalves, swapNeighbours} {
			x.VSHUFF32X4(operand.U8(order), m.v[v], m.v[v], m.v[other])
			m.do(o, v, v, other)
		}
	} else {
		x.VPERM2F128(imm(1), m.v[v], m.v[v], m.v[other])
		m.do(o, v, v, other)
	}
	for _, order := range []uint8{swapHalves, swapNeighbours} {
		x.VPSHUFD(operand.U8(order), m.v[v], m.v[other])
		m.do(o, v, v, other)
	}
}

// neonMachine hands out registers as a stack.
type neonMachine struct {
	a    *neon
	v, g int // the next free ones
}

func (m *neonMachine) lanes() int { return 4 }

func (m *neonMachine) scope(body func()) {
	v, g := m.v, m.g
	body()
	m.v, m.g = v, g
}

func (m *neonMachine) vector() vreg {
	if m.v++; m.v > 32 {
		panic("out of NEON registers")
	}
	return vreg(m.v - 1)
}

// general returns a new general register that set has filled.
func (m *neonMachine) general(set func(string, int), param string) greg {
	if m.g++; m.g > 18 {
		panic("out of arm64 registers")
	}
	set(param, m.g-1)
	return greg(m.g - 1)
}

func (m *neonMachine) constant(value float32) vreg {
	v := m.vector()
	m.a.constant(math.Float32bits(value), int(v))
	return v
}

func (m *neonMachine) pointer(param string) greg { return m.general(m.a.base, param) }
func (m *neonMachine) integer(param string) greg { return m.general(m.a.integer, param) }
func (m *neonMachine) bytes(param string) greg   { return m.general(m.a.byteStride, param) }
func (m *neonMachine) add(dst, src greg)         { m.a.emit("ADD R%d, R%d", src, dst) }
func (m *neonMachine) subtract(dst, src greg)    { m.a.emit("SUB R%d, R%d", src, dst) }

func (m *neonMachine) copyOf(src greg) greg {
	return m.general(func(_ string, r int) { m.a.emit("MOVD R%d, R%d", src, r) }, "")
}

func (m *neonMachine) advance(bytes int, pointers ...greg) {
	for _, p := range pointers {
		m.a.emit("ADD $%d, R%d", bytes, p)
	}
}

func (m *neonMachine) loop(n greg, step int, body func()) {
	m.a.loop(int(n), step, func() { m.scope(body) })
}

func (m *neonMachine) prefetch(pointers ...greg) {
	for _, p := range pointers {
		m.a.emit("PRFM (R%d), PLDL1KEEP", p)
	}
}

func (m *neonMachine) load(p greg, offset int) vreg {
	v := m.vector()
	m.a.emit("FMOVQ %d(R%d), F%d", offset, p, v)
	return v
}

func (m *neonMachine) splat(p greg, offset int) vreg {
	v := m.vector()
	m.a.emit("ADD $%d, R%d, R25", offset, p)
	m.a.emit("VLD1R (R25), [V%d.S4]", v)
	return v
}

func (m *neonMachine) splatParam(param string) vreg {
	v := m.vector()
	m.a.emit("MOVWU %s, R25", m.a.param(param))
	m.a.emit("VDUP R25, V%d.S4", v)
	return v
}

func (m *neonMachine) store(p greg, offset int, v vreg) { m.a.emit("FMOVQ F%d, %d(R%d)", v, offset, p) }
func (m *neonMachine) storeFirst(p greg, v vreg)        { m.a.emit("FMOVS F%d, (R%d)", v, p) }
func (m *neonMachine) setResult(name string, v vreg)    { m.a.emit("FMOVS F%d, %s", v, m.a.result(name)) }
func (m *neonMachine) move(dst, src vreg)               { m.a.emit("VMOV V%d.B16, V%d.B16", src, dst) }
func (m *neonMachine) toExponent(dst, src vreg) {
	m.a.emit("VSHL $%d, V%d.S4, V%d.S4", fractionBits, src, dst)
}
func (m *neonMachine) fromExponent(dst, src vreg) { m.a.op("sshr.23", int(dst), int(src)) }
func (m *neonMachine) toFloat(dst, src vreg)      { m.a.op("scvtf", int(dst), int(src)) }

func (m *neonMachine) do(o operation, dst, a, b vreg) {
	names := []string{"fadd", "fsub", "fmul", "fdiv", "fmax", "fmin", "fmla", "sub.s", "and.b", "fcmeq"}
	m.a.op(names[o], int(dst), int(a), int(b))
}

func (m *neonMachine) across(o operation, v vreg) {
	for range 2 {
		m.a.op(map[operation]string{plus: "faddp", greater: "fmaxp", lesser: "fminp"}[o], int(v), int(v), int(v))
	}
}

func init() {
	encodings["sshr.23"] = encoding{0x4f000400 | (64-fractionBits)<<16, "4s 4s"}
	encodings["sub.s"] = encoding{0x6ea08400, "4s 4s 4s"}
	encodings["and.b"] = encoding{0x4e201c00, "16b 16b 16b"}
}

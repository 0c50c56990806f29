package main

func init() {
	register("pixels",
		onPixels("weighByteRows", "(dst, weights []float32, matrix []uint8, stride, rows, n int)", weighByteRowsKernel),
		onPixels("luma", "(dst []float32, rgba []uint8, n int)", lumaKernel),
		onPixels("rgbBins", "(dst []int32, rgba []uint8, n int, first, second, third float32)", func(m pixelMachine) { binsKernel(m, rgbLevels) }),
		onPixels("hsvBins", "(dst []int32, rgba []uint8, n int, first, second, third float32)", func(m pixelMachine) { binsKernel(m, hsvLevels) }),
	)
	encodings["fcvtns"] = encoding{0x4e21a800, "4s 4s"}
	encodings["uqxtn.h"] = encoding{0x2e614800, "4h 4s"}
	encodings["uqxtn.b"] = encoding{0x2e214800, "8b 8h"}
}

// A pixelMachine adds to a machine what kernels on images need.
type pixelMachine interface {
	machine
	squareRoot(v vreg)
	truncate(v vreg) // to an int32
	// byteOf returns byte k of each lane as a float32.
	byteOf(src vreg, k int) vreg
	loadBytes(p greg, offset int) vreg // as float32 values
	// storeBytes rounds lanes from 0 to 32767, caps them at 255, and may overwrite v.
	storeBytes(p greg, offset int, v vreg)
	// element returns the address of the float32 after base whose number is the int32 at index.
	element(base, index greg) greg
}

func onPixels(name, signature string, body func(pixelMachine)) kernel {
	return everywhere(name, signature, func(m machine) { body(m.(pixelMachine)) })
}

// resultOf returns a new register set to o(a, b).
func resultOf(m machine, o operation, a, b vreg) vreg {
	v := m.vector()
	m.do(o, v, a, b)
	return v
}

func (m *x86Machine) squareRoot(v vreg) { m.x.VSQRTPS(m.v[v], m.v[v]) }
func (m *x86Machine) truncate(v vreg)   { m.x.VCVTTPS2DQ(m.v[v], m.v[v]) }

func (m *x86Machine) byteOf(src vreg, k int) vreg {
	v := m.vector()
	if k < 3 {
		m.x.VPSLLD(imm(24-8*k), m.v[src], m.v[v])
		src = v
	}
	m.x.VPSRLD(imm(24), m.v[src], m.v[v])
	m.toFloat(v, v)
	return v
}

func (m *x86Machine) loadBytes(p greg, offset int) vreg {
	v := m.vector()
	m.x.VPMOVZXBD(at(m.g[p], offset), m.v[v])
	m.toFloat(v, v)
	return v
}

func (m *x86Machine) storeBytes(p greg, offset int, r vreg) {
	x, v := m.x, m.v[r]
	if x.VCVTPS2DQ(v, v); x.avx512 {
		x.VPMOVUSDB(v, at(m.g[p], offset))
		return
	}
	packed := x.XMM()
	x.VEXTRACTI128(imm(1), v, packed)
	x.VPACKUSDW(packed, v.AsX(), packed)
	x.VPACKUSWB(packed, packed, packed)
	x.VMOVQ(packed, at(m.g[p], offset))
}

func (m *x86Machine) element(base, index greg) greg {
	p := m.x.GP64()
	m.x.MOVLQSX(at(m.g[index], 0), p)
	m.x.LEAQ(indexed(m.g[base], p, 4), p)
	return m.hold(p)
}

func (m *neonMachine) squareRoot(v vreg) { m.a.op("fsqrt", int(v), int(v)) }
func (m *neonMachine) truncate(v vreg)   { m.a.op("fcvtzs", int(v), int(v)) }

func (m *neonMachine) byteOf(src vreg, k int) vreg {
	v := m.vector()
	if k < 3 {
		m.a.emit("VSHL $%d, V%d.S4, V%d.S4", 24-8*k, src, v)
		src = v
	}
	m.a.emit("VUSHR $24, V%d.S4, V%d.S4", src, v)
	m.toFloat(v, v)
	return v
}

func (m *neonMachine) loadBytes(p greg, offset int) vreg {
	v := m.vector()
	m.a.emit("FMOVS %d(R%d), F%d", offset, p, v)
	m.a.emit("VUXTL V%d.B8, V%[1]d.H8", v)
	m.a.emit("VUXTL V%d.H4, V%[1]d.S4", v)
	m.toFloat(v, v)
	return v
}

func (m *neonMachine) storeBytes(p greg, offset int, v vreg) {
	for _, name := range []string{"fcvtns", "uqxtn.h", "uqxtn.b"} {
		m.a.op(name, int(v), int(v))
	}
	m.a.emit("FMOVS F%d, %d(R%d)", v, offset, p)
}

func (m *neonMachine) element(base, index greg) greg {
	return m.general(func(_ string, r int) {
		m.a.emit("MOVW (R%d), R%d", index, r)
		m.a.emit("ADD R%d<<2, R%d, R%[1]d", r, base)
	}, "")
}

func weighByteRowsKernel(m pixelMachine) {
	dst, matrix, stride, n, zero := m.pointer("dst"), m.pointer("matrix"), m.integer("stride"), m.integer("n"), m.constant(0)
	for _, width := range []int{8, 2, 1} {
		m.loop(n, width*m.lanes(), func() {
			sums, row, weights := make([]vreg, width), m.copyOf(matrix), m.pointer("weights")
			for j := range sums {
				sums[j] = m.vector()
				m.move(sums[j], zero)
			}
			m.loop(m.integer("rows"), 1, func() {
				weight := m.splat(weights, 0)
				for j, sum := range sums {
					m.do(addProduct, sum, weight, m.loadBytes(row, j*m.lanes()))
				}
				m.add(row, stride)
				m.advance(4, weights)
			})
			for j, sum := range sums {
				m.store(dst, 4*j*m.lanes(), sum)
			}
			m.advance(width*m.lanes(), matrix)
			m.advance(4*width*m.lanes(), dst)
		})
	}
}

// eachPixel stores what body makes of the red, green and blue of each pixel, laid on white.
func eachPixel(m pixelMachine, body func(r, g, b vreg) vreg) {
	dst, src, opaque := m.pointer("dst"), m.pointer("rgba"), m.constant(255)
	m.loop(m.integer("n"), m.lanes(), func() {
		pixels := m.load(src, 0)
		white := m.byteOf(pixels, 3)
		m.do(minus, white, opaque, white)
		var c [3]vreg
		for k := range c {
			c[k] = m.byteOf(pixels, k)
			m.do(plus, c[k], c[k], white)
			m.do(lesser, c[k], c[k], opaque)
		}
		m.store(dst, 0, body(c[0], c[1], c[2]))
		m.advance(4*m.lanes(), dst, src)
	})
}

func lumaKernel(m pixelMachine) {
	red, green, blue := m.constant(0.299/255), m.constant(0.587/255), m.constant(0.114/255)
	eachPixel(m, func(r, g, b vreg) vreg {
		m.do(times, r, r, red)
		m.do(addProduct, r, g, green)
		m.do(addProduct, r, b, blue)
		return r
	})
}

// binsKernel takes a function that turns a colour into its level on each of three axes, before rounding down.
func binsKernel(m pixelMachine, prepare func(m pixelMachine, counts [3]vreg) func(r, g, b vreg) [3]vreg) {
	counts := [3]vreg{m.splatParam("first"), m.splatParam("second"), m.splatParam("third")}
	levelsOf := prepare(m, counts)
	eachPixel(m, func(r, g, b vreg) vreg {
		levels := levelsOf(r, g, b)
		for k, level := range levels {
			m.truncate(level)
			m.toFloat(level, level)
			if k > 0 {
				m.do(addProduct, level, levels[k-1], counts[k])
			}
		}
		m.truncate(levels[2])
		return levels[2]
	})
}

func rgbLevels(m pixelMachine, counts [3]vreg) func(r, g, b vreg) [3]vreg {
	var scales [3]vreg
	for k, count := range counts {
		scales[k] = resultOf(m, times, count, m.constant(1.0/256))
	}
	return func(r, g, b vreg) [3]vreg {
		return [3]vreg{resultOf(m, times, r, scales[0]), resultOf(m, times, g, scales[1]), resultOf(m, times, b, scales[2])}
	}
}

// hsvLevels works on whole numbers up to each division, so its levels are exact.
func hsvLevels(m pixelMachine, counts [3]vreg) func(r, g, b vreg) [3]vreg {
	zero, one, perByte := m.constant(0), m.constant(1), m.constant(1.0/256)
	return func(r, g, b vreg) [3]vreg {
		value, chroma, mask := resultOf(m, greater, r, g), resultOf(m, lesser, r, g), m.vector()
		m.do(greater, value, value, b)
		m.do(lesser, chroma, chroma, b)
		m.do(minus, chroma, value, chroma)

		// The hue runs up to 6·chroma, from red by way of green at 2·chroma and blue at 4·chroma.
		hue, third := resultOf(m, minus, r, g), resultOf(m, plus, chroma, chroma)
		replaceIfGreatest := func(channel, other vreg) {
			m.do(equal, mask, channel, value)
			m.do(minus, other, other, hue)
			m.do(bitAnd, other, other, mask)
			m.do(plus, hue, hue, other)
		}
		m.do(plus, hue, hue, third)
		replaceIfGreatest(g, resultOf(m, minus, b, r))
		m.do(plus, hue, hue, third)
		replaceIfGreatest(r, resultOf(m, minus, g, b))
		circle := resultOf(m, plus, third, third)
		m.do(plus, circle, circle, third)
		m.do(greater, mask, hue, zero)
		m.do(equal, mask, mask, hue)
		m.do(bitAnd, mask, mask, circle)
		m.do(plus, hue, hue, circle)
		m.do(minus, hue, hue, mask)
		m.do(times, hue, hue, counts[0])
		m.do(greater, circle, circle, one)
		m.do(over, hue, hue, circle)

		saturation := resultOf(m, times, chroma, counts[1])
		m.do(over, saturation, saturation, resultOf(m, greater, value, one))
		m.do(lesser, saturation, saturation, resultOf(m, minus, counts[1], one))

		m.do(times, value, value, counts[2])
		m.do(times, value, value, perByte)
		return [3]vreg{hue, saturation, value}
	}
}

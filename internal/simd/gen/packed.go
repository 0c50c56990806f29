package main

// packPanel transposes 4×4 squares, one in each 128-bit part of a vector.
func init() {
	register("packed", kernel{
		name: "packPanel", signature: "(panel, b []float32, depth, stride int)",
		avx512: packPanelX86, avx2: packPanelX86, neon: packPanelNEON,
	})
}

func packPanelX86(x *x86) {
	panel, rows := x.base("panel"), x.strided(x.base("b"), x.byteStride("stride"), panelWidth)
	insert := func(src mem, part int, v vector) { x.VINSERTF128(imm(part), src, v, v) }
	if x.avx512 {
		insert = func(src mem, part int, v vector) { x.VINSERTF32X4(imm(part), src, v, v) }
	}
	x.loop(x.integer("depth"), 4, func() {
		for first := 0; first < panelWidth; first += x.lanes {
			var square [4]vector
			for i := range square {
				square[i] = x.broadcast128(rows.row(first + i))
				for part := 1; part < x.lanes/4; part++ {
					insert(rows.row(first+4*part+i), part, square[i])
				}
			}
			low01, high01 := x.interleave(square[0], square[1], single)
			low23, high23 := x.interleave(square[2], square[3], single)
			square[0], square[1] = x.interleave(low01, low23, double)
			square[2], square[3] = x.interleave(high01, high23, double)
			for k, v := range square {
				x.store(v, nil, at(panel, k*panelLine+4*first))
			}
		}
		x.advance(4*panelLine, panel)
		x.advance(16, rows.pointers...)
	})
}

// interleave alternates lanes of a and b, from the low and from the high half
// of each 128-bit part.
func (x *x86) interleave(a, b vector, p precision) (low, high vector) {
	low, high = x.vector(), x.vector()
	if p == single {
		x.VUNPCKLPS(b, a, low)
		x.VUNPCKHPS(b, a, high)
	} else {
		x.VUNPCKLPD(b, a, low)
		x.VUNPCKHPD(b, a, high)
	}
	return low, high
}

func packPanelNEON(a *neon) {
	const panel, b, depth, stride, row = 0, 1, 2, 3, 4
	const square, pairs, lines = 16, 20, 0
	a.base("panel", panel)
	a.base("b", b)
	a.integer("depth", depth)
	a.byteStride("stride", stride)
	interleave := func(arrangement string, u, v, low, high int) {
		a.emit("VZIP1 V%d.%s, V%d.%[2]s, V%[4]d.%[2]s", v, arrangement, u, low)
		a.emit("VZIP2 V%d.%s, V%d.%[2]s, V%[4]d.%[2]s", v, arrangement, u, high)
	}
	a.loop(depth, 4, func() {
		a.emit("MOVD R%d, R%d", b, row)
		for part := range 4 {
			for i := range 4 {
				a.emit("VLD1.P (R%d)(R%d), %s", row, stride, list(square+i, 1))
			}
			interleave("S4", square, square+1, pairs, pairs+1)
			interleave("S4", square+2, square+3, pairs+2, pairs+3)
			interleave("D2", pairs, pairs+2, lines+part, lines+4+part)
			interleave("D2", pairs+1, pairs+3, lines+8+part, lines+12+part)
		}
		for k := range 4 {
			a.store(lines+4*k, panelWidth, panel)
		}
		a.emit("ADD $16, R%d", b)
	})
}

func init() {
	register("packed", everywhere("packLines", "(panel, b []float32, depth, stride int)", func(m machine) {
		const lineBytes = 64
		panel, b, stride := m.pointer("panel"), m.pointer("b"), m.bytes("stride")
		m.loop(m.integer("depth"), 1, func() {
			for offset := 0; offset < lineBytes; offset += 4 * m.lanes() {
				m.store(panel, offset, m.load(b, offset))
			}
			m.advance(lineBytes, panel)
			m.add(b, stride)
		})
	}))
}

package simd

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

// A path is a set of instructions that kernels may use.
type path struct {
	name string

	avx2   bool // with FMA and POPCNT
	avx512 bool // F, BW, DQ and VL, with BMI2; implies avx2
	neon   bool

	vnni      bool // AVX-512 integer dot products
	vpopcntdq bool // AVX-512 population counts
	dotProd   bool // NEON integer dot products
}

var (
	// paths lists what this CPU can run, fastest first.
	paths = supportedPaths()
	// active is the path in use. Only EachPath changes it.
	active = paths[0]
)

func supportedPaths() []path {
	var found []path
	x86 := &cpu.X86
	switch {
	case purego:
	case runtime.GOARCH == "amd64" && x86.HasAVX2 && x86.HasFMA && x86.HasPOPCNT:
		if x86.HasAVX512F && x86.HasAVX512BW && x86.HasAVX512DQ && x86.HasAVX512VL && x86.HasBMI2 {
			if x86.HasAVX512VNNI || x86.HasAVX512VPOPCNTDQ {
				found = append(found, path{
					name: "avx512", avx2: true, avx512: true,
					vnni: x86.HasAVX512VNNI, vpopcntdq: x86.HasAVX512VPOPCNTDQ,
				})
			}
			found = append(found, path{name: "avx512-base", avx2: true, avx512: true})
		}
		found = append(found, path{name: "avx2", avx2: true})
	case runtime.GOARCH == "arm64": // Go requires NEON of every arm64 CPU.
		if cpu.ARM64.HasASIMDDP {
			found = append(found, path{name: "neon", neon: true, dotProd: true})
		}
		found = append(found, path{name: "neon-base", neon: true})
	}
	return append(found, path{name: "portable"})
}

// Path names the instructions in use: "avx512", "avx2", "neon" or "portable".
// The suffix "-base" marks a CPU without the optional integer extensions.
func Path() string { return active.name }

// EachPath runs f as a subtest or sub-benchmark of t, a *testing.T or a
// *testing.B, once under every path that the CPU has. It switches the whole
// process, so neither the test that calls it nor f may be parallel.
func EachPath[T interface{ Run(string, func(T)) bool }](t T, f func(T)) {
	defer func(before path) { active = before }(active)
	for _, active = range paths {
		t.Run(active.name, f)
	}
}

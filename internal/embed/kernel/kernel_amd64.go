package kernel

import "golang.org/x/sys/cpu"

// accelerated lists the sets that this processor runs, fastest first.
func accelerated() []routines {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	avx2 := routines{"avx2", tileAVX2, geluAVX2, softmaxAVX2, addNormAVX2}
	if !cpu.X86.HasAVX512F {
		return []routines{avx2}
	}
	avx512 := avx2
	avx512.name, avx512.tile = "avx512", tileAVX512
	return []routines{avx512, avx2}
}

//go:noescape
func tileAVX512(c []float32, cStride int, a []float32, aStride int, panel, bias []float32, ahead, step int)

//go:noescape
func tileAVX2(c []float32, cStride int, a []float32, aStride int, panel, bias []float32, ahead, step int)

//go:noescape
func geluAVX2(x []float32)

//go:noescape
func softmaxAVX2(x []float32)

//go:noescape
func addNormAVX2(x, y, gain, bias []float32, epsilon float32)

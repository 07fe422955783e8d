package kernel

import (
	"slices"

	"golang.org/x/sys/cpu"
)

// accelerated lists the sets that this processor runs, fastest first.
func accelerated() []routines {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	set := routines{
		name: "avx2", mulPanel: mulPanelAVX2, rowsPerPass: 4, bounds: boundsAVX2, quantize: quantizeAVX2,
		tile: tileAVX2, gelu: geluAVX2, softmax: softmaxAVX2, addNorm: addNormAVX2, dot: dotAVX2,
	}
	sets := []routines{set}
	if cpu.X86.HasAVXVNNI {
		set.name, set.mulPanel = "avx-vnni", mulPanelAVXVNNI
		sets = append(sets, set)
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW {
		set = routines{
			name: "avx512", mulPanel: mulPanelAVX512, rowsPerPass: 8, bounds: boundsAVX512, quantize: quantizeAVX512,
			tile: tileAVX512, gelu: geluAVX512, softmax: softmaxAVX512, addNorm: addNormAVX512, dot: dotAVX2,
		}
		sets = append(sets, set)
		if cpu.X86.HasAVX512VNNI {
			set.name, set.mulPanel = "avx512-vnni", mulPanelAVX512VNNI
			sets = append(sets, set)
		}
	}
	slices.Reverse(sets)
	return sets
}

//go:noescape
func mulPanelAVX512VNNI(c []float32, cStride int, a []uint8, rows []rowScale, panel []int8, columns *panelColumns, step int)

//go:noescape
func mulPanelAVX512(c []float32, cStride int, a []uint8, rows []rowScale, panel []int8, columns *panelColumns, step int)

//go:noescape
func mulPanelAVXVNNI(c []float32, cStride int, a []uint8, rows []rowScale, panel []int8, columns *panelColumns, step int)

//go:noescape
func mulPanelAVX2(c []float32, cStride int, a []uint8, rows []rowScale, panel []int8, columns *panelColumns, step int)

//go:noescape
func boundsAVX2(x []float32) (low, high float32)

//go:noescape
func quantizeAVX2(dst []uint8, x []float32, factor float32, zero int32)

//go:noescape
func tileAVX512(c []float32, cStride int, a []float32, aStride int, panel, bias []float32)

//go:noescape
func tileAVX2(c []float32, cStride int, a []float32, aStride int, panel, bias []float32)

//go:noescape
func geluAVX2(x []float32)

//go:noescape
func softmaxAVX2(x []float32)

//go:noescape
func addNormAVX2(x, y, gain, bias []float32, epsilon float32)

//go:noescape
func boundsAVX512(x []float32) (low, high float32)

//go:noescape
func quantizeAVX512(dst []uint8, x []float32, factor float32, zero int32)

//go:noescape
func geluAVX512(x []float32)

//go:noescape
func softmaxAVX512(x []float32)

//go:noescape
func addNormAVX512(x, y, gain, bias []float32, epsilon float32)

//go:noescape
func dotAVX2(x, y []float32) float32

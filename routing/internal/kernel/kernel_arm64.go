package kernel

import "golang.org/x/sys/cpu"

// accelerated lists the sets that this processor runs, fastest first. Every
// arm64 processor has NEON.
func accelerated() []routines {
	neon := routines{
		name: "neon", mulPanel: mulPanelNEON, rowsPerPass: 4, bounds: boundsNEON, quantize: quantizeNEON,
		tile: tileNEON, gelu: geluNEON, softmax: softmaxNEON, addNorm: addNormGo, dot: dotNEON,
	}
	if !cpu.ARM64.HasASIMDDP {
		return []routines{neon}
	}
	dot := neon
	dot.name, dot.mulPanel = "neon-dotprod", mulPanelDotProd
	return []routines{dot, neon}
}

//go:noescape
func mulPanelDotProd(c []float32, cStride int, a []uint8, rows []rowScale, panel []int8, columns *panelColumns, step int)

//go:noescape
func mulPanelNEON(c []float32, cStride int, a []uint8, rows []rowScale, panel []int8, columns *panelColumns, step int)

//go:noescape
func boundsNEON(x []float32) (low, high float32)

//go:noescape
func quantizeNEON(dst []uint8, x []float32, factor float32, zero int32)

//go:noescape
func tileNEON(c []float32, cStride int, a []float32, aStride int, panel, bias []float32)

//go:noescape
func geluNEON(x []float32)

//go:noescape
func softmaxNEON(x []float32)

//go:noescape
func dotNEON(x, y []float32) float32

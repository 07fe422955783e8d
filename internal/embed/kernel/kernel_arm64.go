package kernel

// accelerated has one set, as every arm64 processor has NEON.
func accelerated() []routines {
	neon := portable
	neon.name, neon.tile = "neon", tileNEON
	return []routines{neon}
}

//go:noescape
func tileNEON(c []float32, cStride int, a []float32, aStride int, panel, bias []float32, ahead, step int)

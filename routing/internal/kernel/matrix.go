package kernel

// Matrix is the right-hand side of a float product, laid out in panels of
// TileCols columns so that a tile reads it in order. The zero value is ready to
// be set, and setting it again reuses its memory.
type Matrix struct {
	rows, cols int // cols is a multiple of TileCols.
	panels     []float32
}

func (m *Matrix) resize(rows, cols int) {
	m.rows, m.cols = rows, RoundUp(cols, TileCols)
	if size := m.rows * m.cols; size > len(m.panels) {
		m.panels = make([]float32, size)
	}
}

// Set copies a matrix whose rows start stride elements apart in src.
// cols is a multiple of TileCols.
func (m *Matrix) Set(src []float32, stride, rows, cols int) {
	m.resize(rows, cols)
	for col := 0; col < cols; col += TileCols {
		for row := range rows {
			copy(m.panels[col*rows+row*TileCols:][:TileCols], src[row*stride+col:])
		}
	}
}

// SetTransposed copies a matrix whose columns start stride elements apart in
// src. Columns of zeros pad it to a multiple of TileCols.
func (m *Matrix) SetTransposed(src []float32, stride, rows, cols int) {
	m.resize(rows, cols)
	clear(m.panels[(m.cols-TileCols)*rows : m.cols*rows])
	column := func(col int) []float32 { return src[col*stride:][:rows] }
	target := func(col int) []float32 { return m.panels[col/TileCols*TileCols*rows+col%TileCols:] }
	col := 0
	for ; col+4 <= cols; col += 4 { // Four columns at a time share their bounds checks.
		dst, c0, c1, c2, c3 := target(col), column(col), column(col+1), column(col+2), column(col+3)
		for row := range c0 {
			four := (*[4]float32)(dst[row*TileCols:])
			four[0], four[1], four[2], four[3] = c0[row], c1[row], c2[row], c3[row]
		}
	}
	for ; col < cols; col++ {
		dst := target(col)
		for row, v := range column(col) {
			dst[row*TileCols] = v
		}
	}
}

// Mul sets n rows of c to those of a·m, each plus bias. Rows start cStride and
// aStride elements apart. Mul works in whole tiles: it reads and writes n rows
// rounded up to TileRows, and m's padding columns. A row of c depends on no
// other row of a.
func (m *Matrix) Mul(c []float32, cStride int, a []float32, aStride, n int, bias []float32) {
	n = RoundUp(n, TileRows)
	size := m.rows * TileCols
	for col := 0; col < m.cols; col += TileCols {
		panel := m.panels[col*m.rows:][:size]
		for row := 0; row < n; row += TileRows {
			active.tile(
				c[row*cStride+col:][:(TileRows-1)*cStride+TileCols], cStride,
				a[row*aStride:][:(TileRows-1)*aStride+m.rows], aStride,
				panel, bias[col:][:TileCols])
		}
	}
}

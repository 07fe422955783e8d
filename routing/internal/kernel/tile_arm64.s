#include "textflag.h"

// The tile takes two passes of 16 columns. Each keeps its sums in V0 to V23,
// four for each of six rows, and the panel's current row in V24 to V27.
//
//	R0 to R5 the six rows of a
//	R6, R7   c, and its stride in bytes
//	R8, R9   the panel's current row, and its end
//	R10      bias
//	R13      the offset of the current half, in bytes
//	R14      the size of a panel's row in bytes

// ROW adds the next element of a row of a, times the weights, to its sums.
#define ROW(row, tmp, sum0, sum1, sum2, sum3) \
	VLD1R.P 4(row), [tmp.S4]        \
	VFMLA   V24.S4, tmp.S4, sum0.S4 \
	VFMLA   V25.S4, tmp.S4, sum1.S4 \
	VFMLA   V26.S4, tmp.S4, sum2.S4 \
	VFMLA   V27.S4, tmp.S4, sum3.S4

TEXT ·tileNEON(SB), NOSPLIT, $0-112
	MOVD $0, R13
	MOVD $128, R14

half:
	MOVD a_base+32(FP), R0
	MOVD aStride+56(FP), R7
	ADD  R7<<2, R0, R1
	ADD  R7<<2, R1, R2
	ADD  R7<<2, R2, R3
	ADD  R7<<2, R3, R4
	ADD  R7<<2, R4, R5
	MOVD c_base+0(FP), R6
	MOVD cStride+24(FP), R7
	LSL  $2, R7
	MOVD panel_base+64(FP), R8
	MOVD panel_len+72(FP), R9
	ADD  R9<<2, R8, R9
	MOVD bias_base+88(FP), R10
	ADD  R13, R6
	ADD  R13, R8
	ADD  R13, R10

	VLD1 (R10), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1 (R10), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1 (R10), [V8.S4, V9.S4, V10.S4, V11.S4]
	VLD1 (R10), [V12.S4, V13.S4, V14.S4, V15.S4]
	VLD1 (R10), [V16.S4, V17.S4, V18.S4, V19.S4]
	VLD1 (R10), [V20.S4, V21.S4, V22.S4, V23.S4]

loop:
	VLD1.P (R8)(R14), [V24.S4, V25.S4, V26.S4, V27.S4]
	ROW(R0, V28, V0, V1, V2, V3)
	ROW(R1, V29, V4, V5, V6, V7)
	ROW(R2, V30, V8, V9, V10, V11)
	ROW(R3, V28, V12, V13, V14, V15)
	ROW(R4, V29, V16, V17, V18, V19)
	ROW(R5, V30, V20, V21, V22, V23)
	CMP    R9, R8
	BLO    loop

	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], (R6)(R7)
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], (R6)(R7)
	VST1.P [V8.S4, V9.S4, V10.S4, V11.S4], (R6)(R7)
	VST1.P [V12.S4, V13.S4, V14.S4, V15.S4], (R6)(R7)
	VST1.P [V16.S4, V17.S4, V18.S4, V19.S4], (R6)(R7)
	VST1.P [V20.S4, V21.S4, V22.S4, V23.S4], (R6)(R7)
	EOR    $64, R13
	CBNZ   R13, half
	RET

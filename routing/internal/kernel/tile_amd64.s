#include "textflag.h"

// A tile keeps its sums in twelve vector registers, two for each of six rows.
//
//	DI, R8   c, and its stride in bytes
//	SI, R9   rows 0 to 2 of a, and its stride in bytes
//	DX       rows 3 to 5 of a
//	BX, CX   the panel's current row, and its end
//	AX       bias

#define ARGUMENTS \
	MOVQ c_base+0(FP), DI      \
	MOVQ cStride+24(FP), R8    \
	SHLQ $2, R8                \
	MOVQ a_base+32(FP), SI     \
	MOVQ aStride+56(FP), R9    \
	SHLQ $2, R9                \
	LEAQ (SI)(R9*2), DX        \
	ADDQ R9, DX                \
	MOVQ panel_base+64(FP), BX \
	MOVQ panel_len+72(FP), CX  \
	LEAQ (BX)(CX*4), CX        \
	MOVQ bias_base+88(FP), AX

// START sets a row's sums to the bias. width is a register's size in bytes.
#define START(width, sum0, sum1) \
	VMOVUPS (AX), sum0 \
	VMOVUPS width(AX), sum1

// ROW adds one element of a, times the weights w0 and w1, to a row's sums.
#define ROW(element, tmp, w0, w1, sum0, sum1) \
	VBROADCASTSS element, tmp  \
	VFMADD231PS  w0, tmp, sum0 \
	VFMADD231PS  w1, tmp, sum1

// NEXT moves to the panel's next row and compares it with the end.
#define NEXT \
	ADDQ       $4, SI   \
	ADDQ       $4, DX   \
	ADDQ       $128, BX \
	CMPQ       BX, CX

#define STORE(width, sum0, sum1) \
	VMOVUPS sum0, (DI)      \
	VMOVUPS sum1, width(DI) \
	ADDQ    R8, DI

// SWEEP computes six rows of two registers each, down the whole panel.
#define SWEEP(width, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, w0, w1, tmp) \
	START(width, s0, s1)                    \
	START(width, s2, s3)                    \
	START(width, s4, s5)                    \
	START(width, s6, s7)                    \
	START(width, s8, s9)                    \
	START(width, s10, s11)                  \
	PCALIGN $64                             \
loop:                                    \
	VMOVUPS (BX), w0                        \
	VMOVUPS width(BX), w1                   \
	ROW((SI), tmp, w0, w1, s0, s1)          \
	ROW((SI)(R9*1), tmp, w0, w1, s2, s3)    \
	ROW((SI)(R9*2), tmp, w0, w1, s4, s5)    \
	ROW((DX), tmp, w0, w1, s6, s7)          \
	ROW((DX)(R9*1), tmp, w0, w1, s8, s9)    \
	ROW((DX)(R9*2), tmp, w0, w1, s10, s11)  \
	NEXT                                    \
	JB loop                                 \
	STORE(width, s0, s1)                    \
	STORE(width, s2, s3)                    \
	STORE(width, s4, s5)                    \
	STORE(width, s6, s7)                    \
	STORE(width, s8, s9)                    \
	STORE(width, s10, s11)

TEXT ·tileAVX512(SB), NOSPLIT, $0-112
	ARGUMENTS
	SWEEP(64, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7, Z8, Z9, Z10, Z11, Z12, Z13, Z14)
	VZEROUPPER
	RET

// With registers half as wide, the tile takes two passes. R12 is the offset of
// the current half, in bytes.
TEXT ·tileAVX2(SB), NOSPLIT, $0-112
	XORQ R12, R12

half:
	ARGUMENTS
	ADDQ R12, DI
	ADDQ R12, BX
	ADDQ R12, AX
	SWEEP(32, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y9, Y10, Y11, Y12, Y13, Y14)
	XORQ $64, R12
	JNZ  half
	VZEROUPPER
	RET

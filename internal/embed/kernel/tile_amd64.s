#include "textflag.h"

// A tile keeps its sums in twelve vector registers, two for each of six rows.
//
//	DI, R8   c, and its stride in bytes
//	SI, R9   rows 0 to 2 of a, and its stride in bytes
//	DX       rows 3 to 5 of a
//	BX, CX   the panel's current row, and its end
//	AX       bias
//	R10, R11 the address to prefetch, and its step in bytes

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
	MOVQ bias_base+88(FP), AX  \
	MOVQ ahead+112(FP), R10    \
	LEAQ (BX)(R10*4), R10      \
	MOVQ step+120(FP), R11     \
	SHLQ $2, R11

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
	PREFETCHT1 (R10)    \
	ADDQ       R11, R10 \
	ADDQ       $4, SI   \
	ADDQ       $4, DX   \
	ADDQ       $128, BX \
	CMPQ       BX, CX

#define STORE(width, sum0, sum1) \
	VMOVUPS sum0, (DI)      \
	VMOVUPS sum1, width(DI) \
	ADDQ    R8, DI

TEXT ·tileAVX512(SB), NOSPLIT, $0-128
	ARGUMENTS
	START(64, Z0, Z1)
	START(64, Z2, Z3)
	START(64, Z4, Z5)
	START(64, Z6, Z7)
	START(64, Z8, Z9)
	START(64, Z10, Z11)

	PCALIGN $64

loop:
	VMOVUPS (BX), Z12
	VMOVUPS 64(BX), Z13
	ROW((SI), Z14, Z12, Z13, Z0, Z1)
	ROW((SI)(R9*1), Z14, Z12, Z13, Z2, Z3)
	ROW((SI)(R9*2), Z14, Z12, Z13, Z4, Z5)
	ROW((DX), Z14, Z12, Z13, Z6, Z7)
	ROW((DX)(R9*1), Z14, Z12, Z13, Z8, Z9)
	ROW((DX)(R9*2), Z14, Z12, Z13, Z10, Z11)
	NEXT
	JB      loop

	STORE(64, Z0, Z1)
	STORE(64, Z2, Z3)
	STORE(64, Z4, Z5)
	STORE(64, Z6, Z7)
	STORE(64, Z8, Z9)
	STORE(64, Z10, Z11)
	VZEROUPPER
	RET

// With registers half as wide, the tile takes two passes. R12 is the offset of
// the current half, in bytes.
TEXT ·tileAVX2(SB), NOSPLIT, $0-128
	XORQ R12, R12

half:
	ARGUMENTS
	ADDQ R12, DI
	ADDQ R12, BX
	ADDQ R12, AX
	START(32, Y0, Y1)
	START(32, Y2, Y3)
	START(32, Y4, Y5)
	START(32, Y6, Y7)
	START(32, Y8, Y9)
	START(32, Y10, Y11)

	PCALIGN $64

loop:
	VMOVUPS (BX), Y12
	VMOVUPS 32(BX), Y13
	ROW((SI), Y14, Y12, Y13, Y0, Y1)
	ROW((SI)(R9*1), Y14, Y12, Y13, Y2, Y3)
	ROW((SI)(R9*2), Y14, Y12, Y13, Y4, Y5)
	ROW((DX), Y14, Y12, Y13, Y6, Y7)
	ROW((DX)(R9*1), Y14, Y12, Y13, Y8, Y9)
	ROW((DX)(R9*2), Y14, Y12, Y13, Y10, Y11)
	NEXT
	JB      loop

	STORE(32, Y0, Y1)
	STORE(32, Y2, Y3)
	STORE(32, Y4, Y5)
	STORE(32, Y6, Y7)
	STORE(32, Y8, Y9)
	STORE(32, Y10, Y11)
	XORQ $64, R12
	JNZ  half
	VZEROUPPER
	RET

#include "go_asm.h"
#include "textflag.h"

// These routines are mulPanel. A vector register holds the 32-bit sums of
// adjacent columns for one row, and each row has two such registers.
//
//	DI, R8   the current row of c, and the stride in bytes
//	SI, R9   the current row of a, and the stride in bytes
//	R12      three times that stride
//	DX       four rows further on in a
//	R13, R14 the current row's rowScale, and the number of rows left
//	BX, CX   the panel's current group of weights, and its end
//	AX       the panelColumns
//	R10, R11 the address to prefetch, and its step

#define ARGUMENTS \
	MOVQ c_base+0(FP), DI      \
	MOVQ cStride+24(FP), R8    \
	SHLQ $2, R8                \
	MOVQ a_base+32(FP), SI     \
	MOVQ rows_base+56(FP), R13 \
	MOVQ rows_len+64(FP), R14  \
	MOVQ panel_base+80(FP), BX \
	MOVQ panel_len+88(FP), R9  \
	LEAQ (BX)(R9*1), CX        \
	SHRQ $5, R9                \
	LEAQ (R9)(R9*2), R12       \
	MOVQ columns+104(FP), AX   \
	MOVQ CX, R10               \
	MOVQ step+112(FP), R11

// NEXT moves to the panel's next group and compares it with the end.
#define NEXT \
	PREFETCHT1 (R10)    \
	ADDQ       R11, R10 \
	ADDQ       $4, SI   \
	ADDQ       $128, BX \
	CMPQ       BX, CX

// REWIND goes back to the panel's start, and on to the fifth row of a.
#define REWIND \
	SUBQ panel_len+88(FP), BX \
	ADDQ R12, SI

// FINISH removes the zero point from one register of sums, scales them, adds
// the bias and stores them. It does not fuse the last two steps, so that it
// rounds as mulPanelGo does. at is the offset of the first column in bytes.
#define FINISH(at, sum, zero, scale, tmp) \
	VPMULLD   (panelColumns_sum+at)(AX), zero, tmp    \
	VPSUBD    tmp, sum, sum                           \
	VCVTDQ2PS sum, sum                                \
	VMULPS    (panelColumns_scale+at)(AX), scale, tmp \
	VMULPS    tmp, sum, sum                           \
	VADDPS    (panelColumns_bias+at)(AX), sum, sum    \
	VMOVUPS   sum, at(DI)

// STORE finishes a row and moves to the next. width is a register's size.
#define STORE(width, sum0, sum1, zero, scale, tmp) \
	VPBROADCASTD rowScale_zero(R13), zero    \
	VBROADCASTSS rowScale_scale(R13), scale  \
	FINISH(0, sum0, zero, scale, tmp)        \
	FINISH(width, sum1, zero, scale, tmp)    \
	ADDQ         $rowScale__size, R13        \
	ADDQ         R8, DI

// AVX-512 takes eight rows at a time, and four at the end. The sums are in Z0
// to Z15, the weights in Z16 and Z17, and four bytes of a in each lane of Z18.

#define ROW512(bytes, sum0, sum1) \
	VPBROADCASTD bytes, Z18 \
	DOT(Z16, sum0)          \
	DOT(Z17, sum1)

#define ROWS512(a, s0, s1, s2, s3, s4, s5, s6, s7) \
	ROW512((a), s0, s1)       \
	ROW512((a)(R9*1), s2, s3) \
	ROW512((a)(R9*2), s4, s5) \
	ROW512((a)(R12*1), s6, s7)

#define STORE512(s0, s1, s2, s3, s4, s5, s6, s7) \
	STORE(64, s0, s1, Z16, Z17, Z18) \
	STORE(64, s2, s3, Z16, Z17, Z18) \
	STORE(64, s4, s5, Z16, Z17, Z18) \
	STORE(64, s6, s7, Z16, Z17, Z18)

// CLEAR takes the lower parts of registers, and clears the whole of them.
#define CLEAR(s0, s1, s2, s3, s4, s5, s6, s7) \
	VPXOR s0, s0, s0 \
	VPXOR s1, s1, s1 \
	VPXOR s2, s2, s2 \
	VPXOR s3, s3, s3 \
	VPXOR s4, s4, s4 \
	VPXOR s5, s5, s5 \
	VPXOR s6, s6, s6 \
	VPXOR s7, s7, s7

#define PANEL512 \
	ARGUMENTS                                       \
rows:                                               \
	CLEAR(X0, X1, X2, X3, X4, X5, X6, X7)           \
	CMPQ      R14, $4                               \
	JE        four                                  \
	CLEAR(X8, X9, X10, X11, X12, X13, X14, X15)     \
	LEAQ      (SI)(R9*4), DX                        \
	PCALIGN   $64                                   \
eight:                                              \
	VMOVDQU32 (BX), Z16                             \
	VMOVDQU32 64(BX), Z17                           \
	ROWS512(SI, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7)       \
	ROWS512(DX, Z8, Z9, Z10, Z11, Z12, Z13, Z14, Z15) \
	ADDQ      $4, DX                                \
	NEXT                                            \
	JB        eight                                 \
	STORE512(Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7)        \
	STORE512(Z8, Z9, Z10, Z11, Z12, Z13, Z14, Z15)  \
	MOVQ      DX, SI                                \
	REWIND                                          \
	SUBQ      $8, R14                               \
	JNZ       rows                                  \
	VZEROUPPER                                      \
	RET                                             \
	PCALIGN   $64                                   \
four:                                               \
	VMOVDQU32 (BX), Z16                             \
	VMOVDQU32 64(BX), Z17                           \
	ROWS512(SI, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7)     \
	NEXT                                            \
	JB        four                                  \
	STORE512(Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7)        \
	VZEROUPPER                                      \
	RET

// DOT adds the products of four bytes of a and four weights to each sum.
#define DOT(weights, sum) VPDPBUSD weights, Z18, sum

TEXT ·mulPanelAVX512VNNI(SB), NOSPLIT, $0-120
	PANEL512

// Without VNNI the products are added in pairs, and the pairs are added by
// multiplying them with ones. weightScale keeps the first step from saturating.
#undef DOT
#define DOT(weights, sum) \
	VPMADDUBSW weights, Z18, Z19 \
	VPMADDWD   Z20, Z19, Z19     \
	VPADDD     Z19, sum, sum

TEXT ·mulPanelAVX512(SB), NOSPLIT, $0-120
	MOVL         $0x00010001, AX
	VPBROADCASTD AX, Z20
	PANEL512

// With registers half as wide, the panel is done in two halves, four rows at a
// time. DX is the offset of the current half in bytes. The sums are in Y0 to
// Y7, the weights in Y8 and Y9, and four bytes of a in each lane of Y10.

#define PANEL256 \
	XORQ    DX, DX                        \
half:                                     \
	ARGUMENTS                             \
	ADDQ    DX, DI                        \
	ADDQ    DX, BX                        \
	ADDQ    DX, AX                        \
rows:                                     \
	CLEAR(X0, X1, X2, X3, X4, X5, X6, X7) \
	PCALIGN $64                           \
four:                                     \
	VMOVDQU (BX), Y8                      \
	VMOVDQU 32(BX), Y9                    \
	ROW256((SI), Y0, Y1, 0)               \
	ROW256((SI)(R9*1), Y2, Y3, 2)         \
	ROW256((SI)(R9*2), Y4, Y5, 4)         \
	ROW256((SI)(R12*1), Y6, Y7, 6)        \
	NEXT                                  \
	JB      four                          \
	STORE(32, Y0, Y1, Y8, Y9, Y10)        \
	STORE(32, Y2, Y3, Y8, Y9, Y10)        \
	STORE(32, Y4, Y5, Y8, Y9, Y10)        \
	STORE(32, Y6, Y7, Y8, Y9, Y10)        \
	REWIND                                \
	SUBQ    $4, R14                       \
	JNZ     rows                          \
	XORQ    $64, DX                       \
	JNZ     half                          \
	VZEROUPPER                            \
	RET

// VEXDOT is VPDPBUSD Y(8+weights), Y10, Y(sum) in its VEX encoding. Go's
// assembler has only the EVEX encoding, which needs AVX-512.
#define VEXDOT(weights, sum) \
	LONG $0x502dc2c4 \
	BYTE $(0xc0 | (sum)<<3 | (weights))

// ROW256 adds to the sums of one row. number is that of the register sum0.
#define ROW256(bytes, sum0, sum1, number) \
	VPBROADCASTD bytes, Y10 \
	VEXDOT(0, number)       \
	VEXDOT(1, number+1)

TEXT ·mulPanelAVXVNNI(SB), NOSPLIT, $0-120
	PANEL256

#undef ROW256
#define ROW256(bytes, sum0, sum1, number) \
	VPBROADCASTD bytes, Y10      \
	VPMADDUBSW   Y8, Y10, Y11    \
	VPMADDUBSW   Y9, Y10, Y12    \
	VPMADDWD     Y13, Y11, Y11   \
	VPMADDWD     Y13, Y12, Y12   \
	VPADDD       Y11, sum0, sum0 \
	VPADDD       Y12, sum1, sum1

TEXT ·mulPanelAVX2(SB), NOSPLIT, $0-120
	VPCMPEQW Y13, Y13, Y13
	VPSRLW   $15, Y13, Y13 // Every 16-bit lane is now one.
	PANEL256

#include "go_asm.h"
#include "textflag.h"
#include "neon_arm64.h"

// These routines are mulPanel. They do the panel in two halves of 16 columns,
// four rows at a time. NEON multiplies signed bytes only, so they take 128 from
// each byte of a, and from its zero point.
//
//	V0 to V15  the sums, four registers for each row
//	V16 to V19 one group of weights
//	V20 to V23 the next 16 bytes of each row of a
//	V31        128 in every byte
//	R0 to R3   the four rows of a
//	R4         the stride of a
//	R5, R15    the current row's rowScale, and the number of rows left
//	R6, R7     the current row of c, and the stride in bytes
//	R8, R9     the panel's current group of weights, and its end
//	R10        the panelColumns
//	R11, R12   the address to prefetch, and its step
//	R13        the offset of the current half in bytes
//	R14        the size of a group in bytes

#define CLEAR(s0, s1, s2, s3) \
	VMOVI $0, s0.B16 \
	VMOVI $0, s1.B16 \
	VMOVI $0, s2.B16 \
	VMOVI $0, s3.B16

#define LOAD(row, bytes) \
	VLD1.P 16(row), [bytes.B16] \
	VEOR   V31.B16, bytes.B16, bytes.B16

// GROUP multiplies the next group of weights with one lane of each row's bytes.
#define GROUP(lane) \
	VLD1.P (R8)(R14), [V16.B16, V17.B16, V18.B16, V19.B16] \
	ROW(V20, 20, lane, 0)                                  \
	ROW(V21, 21, lane, 4)                                  \
	ROW(V22, 22, lane, 8)                                  \
	ROW(V23, 23, lane, 12)                                 \
	PRFM   (R11), PLDL2KEEP                                \
	ADD    R12, R11

// FINISH removes the zero point from one register of sums, scales them and
// adds the bias, rounding as mulPanelGo does. The columns' sums are in V16 to
// V19, their scales in V20 to V23 and their biases in V24 to V27.
#define FINISH(sum, i) \
	VMLA(28, 16+i, sum+i)   \
	VSCVTF(sum+i, sum+i)    \
	VFMUL(29, 20+i, 30)     \
	VFMUL(30, sum+i, sum+i) \
	VFADD(24+i, sum+i, sum+i)

// STORE finishes a row and moves to the next. number is that of the register s0.
#define STORE(number, s0, s1, s2, s3) \
	MOVW   rowScale_zero(R5), R19   \
	SUB    R19, R14, R19            \
	VDUP   R19, V28.S4              \
	MOVWU  rowScale_scale(R5), R19  \
	VDUP   R19, V29.S4              \
	ADD    $rowScale__size, R5      \
	FINISH(number, 0)               \
	FINISH(number, 1)               \
	FINISH(number, 2)               \
	FINISH(number, 3)               \
	VST1.P [s0.S4, s1.S4, s2.S4, s3.S4], (R6)(R7)

#define PANEL \
	MOVD  $0, R13                                 \
	MOVD  $128, R14                               \
	VMOVI $128, V31.B16                           \
half:                                             \
	MOVD  c_base+0(FP), R6                        \
	MOVD  cStride+24(FP), R7                      \
	LSL   $2, R7                                  \
	MOVD  a_base+32(FP), R0                       \
	MOVD  rows_base+56(FP), R5                    \
	MOVD  rows_len+64(FP), R15                    \
	MOVD  panel_base+80(FP), R8                   \
	MOVD  panel_len+88(FP), R4                    \
	ADD   R4, R8, R9                              \
	LSR   $5, R4                                  \
	MOVD  columns+104(FP), R10                    \
	MOVD  R9, R11                                 \
	MOVD  step+112(FP), R12                       \
	ADD   R13, R6                                 \
	ADD   R13, R8                                 \
	ADD   R13, R10                                \
rows:                                             \
	ADD   R4, R0, R1                              \
	ADD   R4, R1, R2                              \
	ADD   R4, R2, R3                              \
	CLEAR(V0, V1, V2, V3)                         \
	CLEAR(V4, V5, V6, V7)                         \
	CLEAR(V8, V9, V10, V11)                       \
	CLEAR(V12, V13, V14, V15)                     \
groups:                                           \
	LOAD(R0, V20)                                 \
	LOAD(R1, V21)                                 \
	LOAD(R2, V22)                                 \
	LOAD(R3, V23)                                 \
	GROUP(0)                                      \
	GROUP(1)                                      \
	GROUP(2)                                      \
	GROUP(3)                                      \
	CMP   R9, R8                                  \
	BLO   groups                                  \
	ADD   $panelColumns_sum, R10, R19             \
	VLD1  (R19), [V16.S4, V17.S4, V18.S4, V19.S4] \
	ADD   $panelColumns_scale, R10, R19           \
	VLD1  (R19), [V20.S4, V21.S4, V22.S4, V23.S4] \
	ADD   $panelColumns_bias, R10, R19            \
	VLD1  (R19), [V24.S4, V25.S4, V26.S4, V27.S4] \
	STORE(0, V0, V1, V2, V3)                      \
	STORE(4, V4, V5, V6, V7)                      \
	STORE(8, V8, V9, V10, V11)                    \
	STORE(12, V12, V13, V14, V15)                 \
	MOVD  R3, R0                                  \
	SUB   R4<<5, R8                               \
	SUB   $4, R15                                 \
	CBNZ  R15, rows                               \
	EOR   $64, R13                                \
	CBNZ  R13, half                               \
	RET

// ROW adds one lane of a row's bytes, times the weights, to the four registers
// from number sum on. number is that of the register bytes.
#define ROW(bytes, number, lane, sum) \
	VSDOT(number, lane, 16, sum)   \
	VSDOT(number, lane, 17, sum+1) \
	VSDOT(number, lane, 18, sum+2) \
	VSDOT(number, lane, 19, sum+3)

TEXT ·mulPanelDotProd(SB), NOSPLIT, $0-120
	PANEL

// Without the dot-product extension, the products are added in pairs twice.
// The first sums fit 16 bits, as no weight is -128.
#define DOT(weights, sum) \
	VSMULL(24, weights, 25)       \
	VSMULL2(24, weights, 26)      \
	VADDP V26.H8, V25.H8, V25.H8  \
	VSADALP(25, sum)

#undef ROW
#define ROW(bytes, number, lane, sum) \
	VDUP bytes.S[lane], V24.S4 \
	DOT(16, sum)               \
	DOT(17, sum+1)             \
	DOT(18, sum+2)             \
	DOT(19, sum+3)

TEXT ·mulPanelNEON(SB), NOSPLIT, $0-120
	PANEL

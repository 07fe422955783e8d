#include "textflag.h"

// These routines follow their AVX2 forms. Each walks x 32 elements at a time:
// SI is x, CX its length and AX the index.

#define FIRST (SI)(AX*4)
#define SECOND 64(SI)(AX*4)

// SPLAT sets every lane of z to a constant.
#define SPLAT(value, z) \
	VMOVSS       value, X0 \
	VBROADCASTSS X0, z

// REDUCE sets every lane of z to op over all its lanes.
#define REDUCE(op, z, tmp) \
	VSHUFF32X4 $0x4e, z, z, tmp \
	op         tmp, z, z        \
	VSHUFF32X4 $0xb1, z, z, tmp \
	op         tmp, z, z        \
	VPERMILPS  $0x4e, z, tmp    \
	op         tmp, z, z        \
	VPERMILPS  $0xb1, z, tmp    \
	op         tmp, z, z

#define REPEAT(label) \
	ADDQ $32, AX \
	CMPQ AX, CX  \
	JB   label

// HORNER takes one step of a polynomial for two vectors. Their arguments are in
// Z2 and Z3, and their values in Z4 and Z5.
#define HORNER(coefficient) \
	VFMADD213PS coefficient, Z2, Z4 \
	VFMADD213PS coefficient, Z3, Z5

#define SQUARE \
	VMULPS Z4, Z4, Z4 \
	VMULPS Z5, Z5, Z5

// This differs from geluGo in using a reciprocal of 14 bits, which is ample
// for a result that is then rounded to 8.
TEXT ·geluAVX512(SB), NOSPLIT, $0-24
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	SPLAT($0.70710678, Z16)
	SPLAT($0.0000430638, Z17)
	SPLAT($0.0002765672, Z18)
	SPLAT($0.0001520143, Z19)
	SPLAT($0.0092705272, Z20)
	SPLAT($0.0422820123, Z21)
	SPLAT($0.0705230784, Z22)
	SPLAT($1.0, Z23)
	MOVL         $0x7fffffff, AX
	VPBROADCASTD AX, Z24         // It has every bit but the sign.
	VPXORD       Z25, Z25, Z25
	XORQ         AX, AX

loop:
	VPANDD       FIRST, Z24, Z2
	VPANDD       SECOND, Z24, Z3
	VMULPS       Z16, Z2, Z2     // t
	VMULPS       Z16, Z3, Z3
	VMOVAPS      Z17, Z4         // p
	VMOVAPS      Z17, Z5
	HORNER(Z18)
	HORNER(Z19)
	HORNER(Z20)
	HORNER(Z21)
	HORNER(Z22)
	HORNER(Z23)
	SQUARE
	SQUARE
	SQUARE
	SQUARE
	VRCP14PS     Z4, Z4
	VRCP14PS     Z5, Z5
	VMULPS       Z16, Z2, Z2     // |x|/2
	VMULPS       Z16, Z3, Z3
	VMAXPS       FIRST, Z25, Z0
	VMAXPS       SECOND, Z25, Z1
	VFNMADD231PS Z4, Z2, Z0
	VFNMADD231PS Z5, Z3, Z1
	VMOVUPS      Z0, FIRST
	VMOVUPS      Z1, SECOND
	REPEAT(loop)
	VZEROUPPER
	RET

// SPLIT finds n and r for the elements less their maximum, which is in Z6.
#define SPLIT(elements, n, r) \
	VMOVUPS      elements, r \
	VSUBPS       Z6, r, r    \
	VMAXPS       Z16, r, r   \
	VMULPS       Z17, r, n   \
	VRNDSCALEPS  $0, n, n    \
	VFNMADD231PS Z18, n, r

TEXT ·softmaxAVX512(SB), NOSPLIT, $0-24
	MOVQ    x_base+0(FP), SI
	MOVQ    x_len+8(FP), CX
	SPLAT($-60.0, Z16)       // This floor keeps clear of slow subnormals.
	SPLAT($1.44269504, Z17)  // 1/ln 2
	SPLAT($0.69314718, Z18)  // ln 2
	SPLAT($0.00138889, Z19)  // 1/6!
	SPLAT($0.00833333, Z20)
	SPLAT($0.04166667, Z21)
	SPLAT($0.16666667, Z22)
	SPLAT($0.5, Z23)
	SPLAT($1.0, Z24)
	VMOVUPS (SI), Z6
	XORQ    AX, AX

top:
	VMAXPS FIRST, Z6, Z6
	VMAXPS SECOND, Z6, Z6
	REPEAT(top)
	REDUCE(VMAXPS, Z6, Z0)
	VPXORD Z7, Z7, Z7      // sum
	XORQ   AX, AX

exp:
	SPLIT(FIRST, Z0, Z2)
	SPLIT(SECOND, Z1, Z3)
	VMOVAPS   Z19, Z4
	VMOVAPS   Z19, Z5
	HORNER(Z20)
	HORNER(Z21)
	HORNER(Z22)
	HORNER(Z23)
	HORNER(Z24)
	HORNER(Z24)
	VSCALEFPS Z0, Z4, Z4
	VSCALEFPS Z1, Z5, Z5
	VMOVUPS   Z4, FIRST
	VMOVUPS   Z5, SECOND
	VADDPS    Z4, Z5, Z4
	VADDPS    Z4, Z7, Z7
	REPEAT(exp)
	REDUCE(VADDPS, Z7, Z0)
	VDIVPS    Z7, Z24, Z7
	XORQ      AX, AX

scale:
	VMULPS  FIRST, Z7, Z0
	VMULPS  SECOND, Z7, Z1
	VMOVUPS Z0, FIRST
	VMOVUPS Z1, SECOND
	REPEAT(scale)
	VZEROUPPER
	RET

#define ADD(at, sum) \
	VMOVUPS at(SI)(AX*4), Z0     \
	VADDPS  at(DI)(AX*4), Z0, Z0 \
	VMOVUPS Z0, at(SI)(AX*4)     \
	VADDPS  Z0, sum, sum

#define DEVIATE(at, squares) \
	VSUBPS      at(SI)(AX*4), Z1, Z0 \
	VFMADD231PS Z0, Z0, squares

#define SCALE(at) \
	VMOVUPS     at(SI)(AX*4), Z0     \
	VSUBPS      Z1, Z0, Z0           \
	VMULPS      at(R8)(AX*4), Z3, Z2 \
	VFMADD213PS at(R9)(AX*4), Z2, Z0 \
	VMOVUPS     Z0, at(SI)(AX*4)

TEXT ·addNormAVX512(SB), NOSPLIT, $0-100
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	MOVQ         y_base+24(FP), DI
	MOVQ         gain_base+48(FP), R8
	MOVQ         bias_base+72(FP), R9
	SPLAT($1.0, Z5)
	VBROADCASTSS epsilon+96(FP), Z6
	VCVTSI2SSQ   CX, X5, X7
	VBROADCASTSS X7, Z7               // length
	VPXORD       Z1, Z1, Z1           // Z1 and Z2 share the sum. Z1 becomes the mean.
	VPXORD       Z2, Z2, Z2
	VPXORD       Z3, Z3, Z3           // Z3 and Z4 share the squares. Z3 becomes the scale.
	VPXORD       Z4, Z4, Z4
	XORQ         AX, AX

add:
	ADD(0, Z1)
	ADD(64, Z2)
	REPEAT(add)
	VADDPS Z2, Z1, Z1
	REDUCE(VADDPS, Z1, Z0)
	VDIVPS Z7, Z1, Z1
	XORQ   AX, AX

deviate:
	DEVIATE(0, Z3)
	DEVIATE(64, Z4)
	REPEAT(deviate)
	VADDPS  Z4, Z3, Z3
	REDUCE(VADDPS, Z3, Z0)
	VDIVPS  Z7, Z3, Z3
	VADDPS  Z6, Z3, Z3
	VSQRTPS Z3, Z3
	VDIVPS  Z3, Z5, Z3
	XORQ    AX, AX

scale:
	SCALE(0)
	SCALE(64)
	REPEAT(scale)
	VZEROUPPER
	RET

TEXT ·boundsAVX512(SB), NOSPLIT, $0-32
	MOVQ   x_base+0(FP), SI
	MOVQ   x_len+8(FP), CX
	VPXORD Z0, Z0, Z0       // low
	VPXORD Z1, Z1, Z1       // high
	XORQ   AX, AX

loop:
	VMOVUPS FIRST, Z2
	VMOVUPS SECOND, Z3
	VMINPS  Z2, Z3, Z4
	VMAXPS  Z2, Z3, Z5
	VMINPS  Z4, Z0, Z0
	VMAXPS  Z5, Z1, Z1
	REPEAT(loop)
	REDUCE(VMINPS, Z0, Z2)
	REDUCE(VMAXPS, Z1, Z2)
	VMOVSS  X0, low+24(FP)
	VMOVSS  X1, high+28(FP)
	VZEROUPPER
	RET

#define QUANTIZE(elements, at) \
	VMULPS    elements, Z4, Z0 \
	VCVTPS2DQ Z0, Z0           \
	VPADDD    Z5, Z0, Z0       \
	VPMAXSD   Z6, Z0, Z0       \
	VPMOVUSDB Z0, at(DI)(AX*1)

TEXT ·quantizeAVX512(SB), NOSPLIT, $0-56
	MOVQ         dst_base+0(FP), DI
	MOVQ         x_base+24(FP), SI
	MOVQ         x_len+32(FP), CX
	VBROADCASTSS factor+48(FP), Z4
	MOVL         zero+52(FP), AX
	VPBROADCASTD AX, Z5
	VPXORD       Z6, Z6, Z6
	XORQ         AX, AX

loop:
	QUANTIZE(FIRST, 0)
	QUANTIZE(SECOND, 16)
	REPEAT(loop)
	VZEROUPPER
	RET

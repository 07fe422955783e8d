#include "textflag.h"

// Each routine walks x eight elements at a time: SI is x, CX its length and AX
// the index.

// SPLAT sets every lane of y to a constant. x is the lower half of y.
#define SPLAT(value, x, y) \
	VMOVSS       value, x \
	VBROADCASTSS x, y

// REDUCE sets every lane of y to op over all its lanes.
#define REDUCE(op, y, tmp) \
	VPERM2F128 $1, y, y, tmp \
	op         tmp, y, y     \
	VPERMILPS  $0x4e, y, tmp \
	op         tmp, y, y     \
	VPERMILPS  $0xb1, y, tmp \
	op         tmp, y, y

#define REPEAT(label) \
	ADDQ $8, AX \
	CMPQ AX, CX \
	JB   label

// The formula is that of geluGo.
TEXT ·geluAVX2(SB), NOSPLIT, $0-24
	MOVQ x_base+0(FP), SI
	MOVQ x_len+8(FP), CX
	SPLAT($0.70710678, X5, Y5)
	SPLAT($0.0000430638, X6, Y6)
	SPLAT($0.0002765672, X7, Y7)
	SPLAT($0.0001520143, X8, Y8)
	SPLAT($0.0092705272, X9, Y9)
	SPLAT($0.0422820123, X10, Y10)
	SPLAT($0.0705230784, X11, Y11)
	SPLAT($1.0, X12, Y12)
	SPLAT($0.5, X13, Y13)
	VPCMPEQD Y14, Y14, Y14
	VPSRLD   $1, Y14, Y14  // It has every bit but the sign.
	XORQ     AX, AX

loop:
	VMOVUPS     (SI)(AX*4), Y0
	VANDPS      Y14, Y0, Y1    // abs
	VMULPS      Y5, Y1, Y2     // t
	VMOVAPS     Y6, Y3         // p
	VFMADD213PS Y7, Y2, Y3
	VFMADD213PS Y8, Y2, Y3
	VFMADD213PS Y9, Y2, Y3
	VFMADD213PS Y10, Y2, Y3
	VFMADD213PS Y11, Y2, Y3
	VFMADD213PS Y12, Y2, Y3
	VMULPS      Y3, Y3, Y3
	VMULPS      Y3, Y3, Y3
	VMULPS      Y3, Y3, Y3
	VMULPS      Y3, Y3, Y3
	VDIVPS      Y3, Y1, Y3
	VADDPS      Y1, Y0, Y0
	VSUBPS      Y3, Y0, Y0
	VMULPS      Y13, Y0, Y0
	VMOVUPS     Y0, (SI)(AX*4)
	REPEAT(loop)
	VZEROUPPER
	RET

// e^x is 2^n · e^r, with n the integer nearest to x/ln 2 and e^r from its
// Taylor series.
TEXT ·softmaxAVX2(SB), NOSPLIT, $0-24
	MOVQ x_base+0(FP), SI
	MOVQ x_len+8(FP), CX
	SPLAT($-60.0, X5, Y5)       // This floor keeps clear of slow subnormals.
	SPLAT($1.44269504, X6, Y6)  // 1/ln 2
	SPLAT($0.69314718, X7, Y7)  // ln 2
	SPLAT($0.00138889, X8, Y8)  // 1/6!
	SPLAT($0.00833333, X9, Y9)
	SPLAT($0.04166667, X10, Y10)
	SPLAT($0.16666667, X11, Y11)
	SPLAT($0.5, X12, Y12)
	SPLAT($1.0, X13, Y13)
	VMOVUPS (SI), Y4
	XORQ    AX, AX

top:
	VMAXPS (SI)(AX*4), Y4, Y4
	REPEAT(top)
	REDUCE(VMAXPS, Y4, Y0)
	VXORPS Y3, Y3, Y3         // the sum
	XORQ   AX, AX

exp:
	VMOVUPS      (SI)(AX*4), Y0
	VSUBPS       Y4, Y0, Y0
	VMAXPS       Y5, Y0, Y0
	VMULPS       Y6, Y0, Y1
	VCVTPS2DQ    Y1, Y1         // n
	VCVTDQ2PS    Y1, Y2
	VFNMADD231PS Y7, Y2, Y0     // r
	VMOVAPS      Y8, Y2
	VFMADD213PS  Y9, Y0, Y2
	VFMADD213PS  Y10, Y0, Y2
	VFMADD213PS  Y11, Y0, Y2
	VFMADD213PS  Y12, Y0, Y2
	VFMADD213PS  Y13, Y0, Y2
	VFMADD213PS  Y13, Y0, Y2
	VPSLLD       $23, Y1, Y1
	VPADDD       Y1, Y2, Y2     // This adds n to the exponent.
	VADDPS       Y2, Y3, Y3
	VMOVUPS      Y2, (SI)(AX*4)
	REPEAT(exp)
	REDUCE(VADDPS, Y3, Y0)
	VDIVPS       Y3, Y13, Y3
	XORQ         AX, AX

scale:
	VMULPS  (SI)(AX*4), Y3, Y0
	VMOVUPS Y0, (SI)(AX*4)
	REPEAT(scale)
	VZEROUPPER
	RET

TEXT ·addNormAVX2(SB), NOSPLIT, $0-100
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	MOVQ         y_base+24(FP), DI
	MOVQ         gain_base+48(FP), R8
	MOVQ         bias_base+72(FP), R9
	SPLAT($1.0, X5, Y5)
	VBROADCASTSS epsilon+96(FP), Y6
	VCVTSI2SSQ   CX, X5, X7
	VBROADCASTSS X7, Y7               // the length
	VXORPS       Y1, Y1, Y1           // the sum, then the mean
	VXORPS       Y2, Y2, Y2           // the sum of squares, then the scale
	XORQ         AX, AX

add:
	VMOVUPS (SI)(AX*4), Y0
	VADDPS  (DI)(AX*4), Y0, Y0
	VMOVUPS Y0, (SI)(AX*4)
	VADDPS  Y0, Y1, Y1
	REPEAT(add)
	REDUCE(VADDPS, Y1, Y0)
	VDIVPS  Y7, Y1, Y1
	XORQ    AX, AX

centre:
	VMOVUPS     (SI)(AX*4), Y0
	VSUBPS      Y1, Y0, Y0
	VMOVUPS     Y0, (SI)(AX*4)
	VFMADD231PS Y0, Y0, Y2
	REPEAT(centre)
	REDUCE(VADDPS, Y2, Y0)
	VDIVPS      Y7, Y2, Y2
	VADDPS      Y6, Y2, Y2
	VSQRTPS     Y2, Y2
	VDIVPS      Y2, Y5, Y2
	XORQ        AX, AX

scale:
	VMULPS      (SI)(AX*4), Y2, Y0
	VMOVUPS     (R9)(AX*4), Y3
	VFMADD231PS (R8)(AX*4), Y0, Y3
	VMOVUPS     Y3, (SI)(AX*4)
	REPEAT(scale)
	VZEROUPPER
	RET

TEXT ·boundsAVX2(SB), NOSPLIT, $0-32
	MOVQ   x_base+0(FP), SI
	MOVQ   x_len+8(FP), CX
	VXORPS Y0, Y0, Y0       // low
	VXORPS Y1, Y1, Y1       // high
	XORQ   AX, AX

loop:
	VMOVUPS (SI)(AX*4), Y2
	VMOVUPS 64(SI)(AX*4), Y3
	VMINPS  32(SI)(AX*4), Y2, Y4
	VMAXPS  32(SI)(AX*4), Y2, Y2
	VMINPS  96(SI)(AX*4), Y3, Y5
	VMAXPS  96(SI)(AX*4), Y3, Y3
	VMINPS  Y4, Y5, Y4
	VMAXPS  Y2, Y3, Y2
	VMINPS  Y4, Y0, Y0
	VMAXPS  Y2, Y1, Y1
	ADDQ    $32, AX
	CMPQ    AX, CX
	JB      loop
	REDUCE(VMINPS, Y0, Y2)
	REDUCE(VMAXPS, Y1, Y2)
	VMOVSS  X0, low+24(FP)
	VMOVSS  X1, high+28(FP)
	VZEROUPPER
	RET

#define ROUND(at, y) \
	VMULPS    at(SI)(AX*4), Y4, y \
	VCVTPS2DQ y, y

TEXT ·quantizeAVX2(SB), NOSPLIT, $0-56
	MOVQ         dst_base+0(FP), DI
	MOVQ         x_base+24(FP), SI
	MOVQ         x_len+32(FP), CX
	VBROADCASTSS factor+48(FP), Y4
	MOVL         zero+52(FP), AX
	VMOVD        AX, X5
	VPBROADCASTW X5, Y5

	// Packing works within each half of a register. Y6 restores the order.
	MOVQ      $0x0703060205010400, AX
	VMOVQ     AX, X6
	VPMOVZXBD X6, Y6
	XORQ      AX, AX

loop:
	ROUND(0, Y0)
	ROUND(32, Y1)
	ROUND(64, Y2)
	ROUND(96, Y3)
	VPACKSSDW Y1, Y0, Y0
	VPACKSSDW Y3, Y2, Y2
	VPADDW    Y5, Y0, Y0
	VPADDW    Y5, Y2, Y2
	VPACKUSWB Y2, Y0, Y0
	VPERMD    Y0, Y6, Y0
	VMOVDQU   Y0, (DI)(AX*1)
	ADDQ      $32, AX
	CMPQ      AX, CX
	JB        loop
	VZEROUPPER
	RET

#define PRODUCT(at, sum) \
	VMOVUPS     at(SI)(AX*4), Y4 \
	VFMADD231PS at(DI)(AX*4), Y4, sum

TEXT ·dotAVX2(SB), NOSPLIT, $0-52
	MOVQ   x_base+0(FP), SI
	MOVQ   x_len+8(FP), CX
	MOVQ   y_base+24(FP), DI
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	VXORPS Y2, Y2, Y2
	VXORPS Y3, Y3, Y3
	XORQ   AX, AX

loop:
	PRODUCT(0, Y0)
	PRODUCT(32, Y1)
	PRODUCT(64, Y2)
	PRODUCT(96, Y3)
	ADDQ   $32, AX
	CMPQ   AX, CX
	JB     loop
	VADDPS Y1, Y0, Y0
	VADDPS Y3, Y2, Y2
	VADDPS Y2, Y0, Y0
	REDUCE(VADDPS, Y0, Y1)
	VMOVSS X0, ret+48(FP)
	VZEROUPPER
	RET

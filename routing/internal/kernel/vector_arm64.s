#include "textflag.h"
#include "neon_arm64.h"

// Each routine walks x from start to end. R0 is the current element, and R1
// the number of elements left.

// SPLAT sets every lane of v to a constant.
#define SPLAT(value, v) \
	FMOVS value, F0 \
	VDUP  V0.S[0], v.S4

// HORNER sets next to p·t + coefficient.
#define HORNER(coefficient, t, p, next) \
	VMOV  coefficient.B16, next.B16 \
	VFMLA t.S4, p.S4, next.S4

#define REPEAT(elements, label) \
	SUB  $elements, R1 \
	CBNZ R1, label

// The formula is that of geluGo.
TEXT ·geluNEON(SB), NOSPLIT, $0-24
	MOVD x_base+0(FP), R0
	MOVD x_len+8(FP), R1
	SPLAT($0.70710678, V16)
	SPLAT($0.0000430638, V17)
	SPLAT($0.0002765672, V18)
	SPLAT($0.0001520143, V19)
	SPLAT($0.0092705272, V20)
	SPLAT($0.0422820123, V21)
	SPLAT($0.0705230784, V22)
	SPLAT($1.0, V23)
	SPLAT($0.5, V24)

loop:
	VLD1   (R0), [V0.S4]
	VFABS(0, 1)
	VFMUL(16, 1, 2)          // t
	HORNER(V18, V2, V17, V4)
	HORNER(V19, V2, V4, V3)
	HORNER(V20, V2, V3, V4)
	HORNER(V21, V2, V4, V3)
	HORNER(V22, V2, V3, V4)
	HORNER(V23, V2, V4, V3)  // p
	VFMUL(3, 3, 3)
	VFMUL(3, 3, 3)
	VFMUL(3, 3, 3)
	VFMUL(3, 3, 3)
	VFDIV(3, 1, 3)
	VFADD(1, 0, 0)
	VFSUB(3, 0, 0)
	VFMUL(24, 0, 0)
	VST1.P [V0.S4], 16(R0)
	REPEAT(4, loop)
	RET

#define RESTART \
	MOVD x_base+0(FP), R0 \
	MOVD x_len+8(FP), R1

// e^x is 2^n · e^r, with n the integer nearest to x/ln 2 and e^r from its
// Taylor series.
TEXT ·softmaxNEON(SB), NOSPLIT, $0-24
	SPLAT($-60.0, V16)      // This floor keeps n within an exponent's range.
	SPLAT($1.44269504, V17) // 1/ln 2
	SPLAT($0.69314718, V18) // ln 2
	SPLAT($0.00138889, V19) // 1/6!
	SPLAT($0.00833333, V20)
	SPLAT($0.04166667, V21)
	SPLAT($0.16666667, V22)
	SPLAT($0.5, V23)
	SPLAT($1.0, V24)
	RESTART
	VLD1 (R0), [V4.S4]

top:
	VLD1.P 16(R0), [V0.S4]
	VFMAX(0, 4, 4)
	REPEAT(4, top)
	VFMAXV(4, 4)
	VDUP   V4.S[0], V4.S4
	VMOVI  $0, V5.B16      // the sum
	RESTART

exp:
	VLD1   (R0), [V0.S4]
	VFSUB(4, 0, 0)
	VFMAX(16, 0, 0)
	VFMUL(17, 0, 1)
	VFCVTNS(1, 1)               // n
	VSCVTF(1, 2)
	VFMLS  V18.S4, V2.S4, V0.S4 // r
	HORNER(V20, V0, V19, V3)
	HORNER(V21, V0, V3, V2)
	HORNER(V22, V0, V2, V3)
	HORNER(V23, V0, V3, V2)
	HORNER(V24, V0, V2, V3)
	HORNER(V24, V0, V3, V2)
	VSHL   $23, V1.S4, V1.S4
	VADD   V1.S4, V2.S4, V2.S4  // This adds n to the exponent.
	VFADD(2, 5, 5)
	VST1.P [V2.S4], 16(R0)
	REPEAT(4, exp)
	VFADDP(5, 5, 5)
	VFADDP(5, 5, 5)
	VFDIV(5, 24, 5)
	RESTART

scale:
	VLD1   (R0), [V0.S4]
	VFMUL(5, 0, 0)
	VST1.P [V0.S4], 16(R0)
	REPEAT(4, scale)
	RET

TEXT ·boundsNEON(SB), NOSPLIT, $0-32
	MOVD  x_base+0(FP), R0
	MOVD  x_len+8(FP), R1
	VMOVI $0, V0.B16       // low
	VMOVI $0, V1.B16       // high

loop:
	VLD1.P 32(R0), [V2.S4, V3.S4]
	VFMIN(2, 3, 4)
	VFMAX(2, 3, 5)
	VFMIN(4, 0, 0)
	VFMAX(5, 1, 1)
	REPEAT(8, loop)
	VFMINV(0, 0)
	VFMAXV(1, 1)
	FMOVS  F0, low+24(FP)
	FMOVS  F1, high+28(FP)
	RET

#define ROUND(v) \
	VFMUL(4, v, v) \
	VFCVTNS(v, v)

TEXT ·quantizeNEON(SB), NOSPLIT, $0-56
	MOVD  dst_base+0(FP), R2
	MOVD  x_base+24(FP), R0
	MOVD  x_len+32(FP), R1
	FMOVS factor+48(FP), F4
	VDUP  V4.S[0], V4.S4
	MOVW  zero+52(FP), R3
	VDUP  R3, V5.H8

loop:
	VLD1.P 64(R0), [V0.S4, V1.S4, V2.S4, V3.S4]
	ROUND(0)
	ROUND(1)
	ROUND(2)
	ROUND(3)
	VSQXTN(0, 0)
	VSQXTN2(1, 0)
	VSQXTN(2, 2)
	VSQXTN2(3, 2)
	VADD   V5.H8, V0.H8, V0.H8
	VADD   V5.H8, V2.H8, V2.H8
	VSQXTUN(0, 0)
	VSQXTUN2(2, 0)
	VST1.P [V0.B16], 16(R2)
	REPEAT(16, loop)
	RET

TEXT ·dotNEON(SB), NOSPLIT, $0-52
	RESTART
	MOVD  y_base+24(FP), R2
	VMOVI $0, V0.B16
	VMOVI $0, V1.B16
	VMOVI $0, V2.B16
	VMOVI $0, V3.B16

loop:
	VLD1.P 64(R0), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1.P 64(R2), [V16.S4, V17.S4, V18.S4, V19.S4]
	VFMLA  V4.S4, V16.S4, V0.S4
	VFMLA  V5.S4, V17.S4, V1.S4
	VFMLA  V6.S4, V18.S4, V2.S4
	VFMLA  V7.S4, V19.S4, V3.S4
	REPEAT(16, loop)
	VFADD(1, 0, 0)
	VFADD(3, 2, 2)
	VFADD(2, 0, 0)
	VFADDP(0, 0, 0)
	VFADDP(0, 0, 0)
	FMOVS  F0, ret+48(FP)
	RET

// Go's assembler lacks these NEON instructions, so they are encoded here. The
// operands are register numbers, with the destination last as in Go's syntax.
// The encodings are those of the Arm A64 instruction set reference:
// https://developer.arm.com/documentation/ddi0602/latest/SIMD-FP-Instructions

#define ENCODE(opcode, m, n, d) WORD $((opcode) | (m)<<16 | (n)<<5 | (d))

// These work on four 32-bit lanes.
#define VFADD(m, n, d) ENCODE(0x4e20d400, m, n, d)
#define VFSUB(m, n, d) ENCODE(0x4ea0d400, m, n, d)
#define VFMUL(m, n, d) ENCODE(0x6e20dc00, m, n, d)
#define VFDIV(m, n, d) ENCODE(0x6e20fc00, m, n, d)
#define VFMAX(m, n, d) ENCODE(0x4e20f400, m, n, d)
#define VFMIN(m, n, d) ENCODE(0x4ea0f400, m, n, d)
#define VFADDP(m, n, d) ENCODE(0x6e20d400, m, n, d)
#define VMLA(m, n, d) ENCODE(0x4ea09400, m, n, d)
#define VFABS(n, d) ENCODE(0x4ea0f800, 0, n, d)
#define VFMAXV(n, d) ENCODE(0x6e30f800, 0, n, d)
#define VFMINV(n, d) ENCODE(0x6eb0f800, 0, n, d)
#define VSCVTF(n, d) ENCODE(0x4e21d800, 0, n, d)
#define VFCVTNS(n, d) ENCODE(0x4e21a800, 0, n, d)

// These narrow with saturation: from 32 bits to 16, and from 16 to unsigned 8.
#define VSQXTN(n, d) ENCODE(0x0e614800, 0, n, d)
#define VSQXTN2(n, d) ENCODE(0x4e614800, 0, n, d)
#define VSQXTUN(n, d) ENCODE(0x2e212800, 0, n, d)
#define VSQXTUN2(n, d) ENCODE(0x6e212800, 0, n, d)

// These multiply signed bytes into 16 bits, and add pairs of those to 32 bits.
#define VSMULL(m, n, d) ENCODE(0x0e20c000, m, n, d)
#define VSMULL2(m, n, d) ENCODE(0x4e20c000, m, n, d)
#define VSADALP(n, d) ENCODE(0x4e606800, 0, n, d)

// VSDOT adds to each lane of d the products of the four signed bytes in that
// lane of n with those in one given lane of m.
#define VSDOT(m, lane, n, d) ENCODE(0x4f80e000 | ((lane)&1)<<21 | ((lane)>>1)<<11, m, n, d)

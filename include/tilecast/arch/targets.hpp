// Every target, one a line. The tile headers, the generator and CMake all read this table, so another chip
// of a generation in generations/ needs only its line.
//
//   generation   its header in generations/, and its row in the generator's targets.py
//   registers    of a SIMD, for each lane; on RDNA, 1536 where LLVM gives the chip Feature1_5xVGPRs
//   granule      by which they are dealt out to waves: LLVM's getVGPRAllocGranule
//   the rest     TargetFigures in table.hpp, from the data sheet of the GPU that is named
//
// On RDNA, a unit is what HIP counts: a pair of compute units.
#pragma once

// clang-format off
//                          generation  registers  granule  flops/us  fp32  bytes/us  units  a chiplet
#define TILECAST_TARGET_gfx90a  cdna2,        512,       8,   1.74e6,    4,    1.6e6,   110,    0  // MI250X, one die
#define TILECAST_TARGET_gfx942  cdna3,        512,       8,    4.3e6,    8,    5.3e6,   304,   38  // MI300X
#define TILECAST_TARGET_gfx950  cdna4,        512,       8,    9.8e6,   16,    8.0e6,   256,   32  // MI355X
#define TILECAST_TARGET_gfx1100 rdna3,       1536,      24,   2.56e6,    2,   0.96e6,    48,    0  // RX 7900 XTX
#define TILECAST_TARGET_gfx1101 rdna3,       1536,      24,   2.49e6,    2,  0.624e6,    30,    0  // RX 7800 XT
#define TILECAST_TARGET_gfx1102 rdna3,       1024,      16,   2.72e6,    2,  0.288e6,    16,    0  // RX 7600
#define TILECAST_TARGET_gfx1103 rdna3,       1024,      16,   2.76e6,    2,   0.12e6,     6,    0  // 780M, LPDDR5X-7500
#define TILECAST_TARGET_gfx1150 rdna3,       1024,      16,   2.97e6,    2,  0.128e6,     8,    0  // 890M, LPDDR5X-8000
#define TILECAST_TARGET_gfx1151 rdna3,       1536,      24,   2.97e6,    2,  0.256e6,    20,    0  // 8060S
#define TILECAST_TARGET_gfx1200 rdna4,       1536,      24,   6.41e6,    4,   0.32e6,    16,    0  // RX 9060 XT
#define TILECAST_TARGET_gfx1201 rdna4,       1536,      24,    6.1e6,    4,   0.64e6,    32,    0  // RX 9070 XT
#define TILECAST_TARGET_sm_80   ampere,       512,       8,    2.9e6,   16,    2.0e6,   108,    0  // A100
#define TILECAST_TARGET_sm_90a  hopper,       512,       8,    7.5e6, 14.8,   3.18e6,   132,    0  // H100
// clang-format on

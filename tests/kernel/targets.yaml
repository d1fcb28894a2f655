# Every matrix instruction of the AMD targets beside gfx942, every way to widen, and gfx950's `async`. The
# fallbacks add instructions of 32x32. The tiles are small, to keep the emulator's time down.
version: 1
instances:
  - {targets: gfx90a, dtype: fp16, block_tile: 32x32x16, warp_tile: 16x16x16, pipeline: basic}
  - {targets: gfx90a, dtype: bf16, block_tile: 32x32x32, warp_tile: 16x16x16, pipeline: compute}
  - {targets: gfx90a, dtype: int8_int8_bf16, block_tile: 32x32x64, warp_tile: 16x16x16, pipeline: memory}
  - {targets: gfx90a, dtype: fp8, block_tile: 64x32x16, warp_tile: 32x32x8, layout: rrr}

  - {targets: gfx950, dtype: fp16, block_tile: 32x16x48, warp_tile: 16x16x16, pipeline: basic}
  - {targets: gfx950, dtype: bf16, block_tile: 32x32x24, warp_tile: 32x32x8, pipeline: compute}
  - {targets: gfx950, dtype: fp16, block_tile: 16x32x384, stages: 2}  # more than 64 KiB of LDS
  - {targets: gfx950, dtype: [fp8, bf8], block_tile: 32x32x32, warp_tile: 16x16x32, pipeline: basic}
  - {targets: gfx950, dtype: fp8, block_tile: 32x16x128, warp_tile: 16x16x128, layout: crr}
  - {targets: gfx950, dtype: bf8, block_tile: 32x32x64, warp_tile: 32x32x64, pipeline: memory}
  - {targets: gfx950, dtype: int8i4, block_tile: 32x32x64, warp_tile: 16x16x64}

  - &async {targets: gfx950, dtype: fp8, pipeline: async, block_tile: 32x64x128, warps: 1x2x1, stages: 3}
  - {<<: *async, block_tile: 32x32x32, warps: 2x1x1, stages: 2, dtype: bf16, epilogue: direct}
  - {<<: *async, block_tile: 32x32x96, warps: 1x1x3, stages: 4, dtype: bf16}
  - {<<: *async, block_tile: 16x16x128, warps: 1x1x1, stages: 8, dtype: bf8}
  - {<<: *async, block_tile: 64x32x64, warps: 2x1x1, dtype: fp16, layout: rrr}
  - {<<: *async, block_tile: 48x32x32, warps: 1x1x1, warp_tile: 16x16x16, stages: 2, dtype: bf16, layout: ccr}
  - {<<: *async, block_tile: 32x64x128, warps: 1x4x2, dtype: bf16, layout: crr, scheduler: pingpong}
  - {<<: *async, block_tile: 256x128x32, warps: 2x2x1, warp_tile: 16x16x32, stages: 2, dtype: bf16}  # spreads its loads
  - {<<: *async, block_tile: 32x32x256, warps: 2x2x2, stages: 2, dtype: fp16, scheduler: pingpong}

  - {targets: &rdna [gfx1100, gfx1201], dtype: fp16, block_tile: 128x128x32, warps: 4x2x1, warp_tile: 16x16x16}  # CK's
  - {targets: *rdna, dtype: bf16, block_tile: 64x32x48, pipeline: basic, layout: crc}
  - {targets: *rdna, dtype: int8, block_tile: 32x16x64, warp_tile: 16x16x32, stages: 2, epilogue: direct}
  - {targets: gfx1100, dtype: [e4m3fnuz, e5m2fnuz], block_tile: 32x32x32, pipeline: memory, layout: ccr}
  - {targets: gfx1201, dtype: fp8, block_tile: 32x32x32, layout: rrr}
  - {targets: gfx1151, dtype: fp16, block_tile: 32x32x64}

  # fp32: CDNA 2 keeps its subnormals, and RDNA has no matrix instruction for it.
  - {targets: gfx90a, dtype: fp32, block_tile: 32x32x8, warps: 1x1x1, layout: rrr}
  - {targets: gfx1151, dtype: fp32, block_tile: 32x64x16, layout: [rcr, ccr]}

  # A preshuffled B.
  - {targets: [gfx950, gfx1201], dtype: bf16, block_tile: 32x32x32, warps: 2x1x1, warp_tile: 16x16x32, pipeline: preshuffle}
  - {targets: *rdna, dtype: bf8i4, block_tile: 32x32x64, warps: 2x1x1, pipeline: preshuffle}

  # Block and group scales.
  - {<<: *async, block_tile: 32x32x64, warps: 2x1x1, scales: block}
  - {targets: *rdna, dtype: fp8, block_tile: 32x32x64, scales: block}
  - {targets: *rdna, dtype: fp16i4, block_tile: 32x32x64, scales: group32}
  - {targets: [gfx950, gfx1100, gfx1201], dtype: bf16i4, block_tile: 16x32x128, warps: 1x2x1, scales: group32, pipeline: memory}

  # 4-bit floats. These two targets flush subnormals, and so apply MXFP4's scales to their accumulators.
  - {targets: [gfx90a, gfx1100], dtype: bf16mxfp4, block_tile: 32x32x128, warps: 1x2x2, pipeline: memory}
  - {targets: gfx1100, dtype: bf16nvfp4, block_tile: 16x32x128, warps: 1x2x1, pipeline: memory}
  - {targets: gfx1201, dtype: bf16mxfp8, block_tile: 32x32x64}

  # The scaled MFMA, with five of them along one K tile.
  - {targets: gfx950, dtype: mxfp4, block_tile: 16x32x640, warps: 1x1x1, warp_tile: 16x16x128}
  - {targets: gfx950, dtype: mxfp8, block_tile: 32x32x128, warps: 1x1x2, pipeline: memory, layout: rcc}
  - {<<: *async, dtype: mxfp8mxfp4, block_tile: 32x32x256, warps: 2x1x1, warp_tile: 16x16x128, stages: 2}

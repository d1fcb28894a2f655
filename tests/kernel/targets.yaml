# Every matrix instruction of the AMD targets beside gfx942, in `basic` and `compute`, and gfx950's `async`. The
# tiles are small, to keep the emulator's time down.
version: 1
instances:
  - {targets: gfx90a, dtype: fp16, block_tile: 64x32x16, warp_tile: 32x32x8, pipeline: compute}
  - {targets: gfx90a, dtype: bf16, block_tile: 32x64x16, warp_tile: 32x32x8, pipeline: basic}
  - {targets: gfx90a, dtype: fp16, block_tile: 32x32x16, warp_tile: 16x16x16, pipeline: basic}
  - {targets: gfx90a, dtype: bf16, block_tile: 32x32x32, warp_tile: 16x16x16, pipeline: compute}

  - {targets: gfx950, dtype: fp16, block_tile: 64x32x32, warp_tile: 32x32x16, pipeline: compute}
  - {targets: gfx950, dtype: bf16, block_tile: 32x64x32, warp_tile: 32x32x32, pipeline: basic}
  - {targets: gfx950, dtype: fp16, block_tile: 32x32x32, warp_tile: 16x16x32, pipeline: basic}
  - {targets: gfx950, dtype: bf16, block_tile: 32x32x64, warp_tile: 16x16x32, pipeline: compute}
  - {targets: gfx950, dtype: bf16, block_tile: 32x32x24, warp_tile: 32x32x8, pipeline: compute}
  - {targets: gfx950, dtype: fp16, block_tile: 32x16x48, warp_tile: 16x16x16, pipeline: basic}
  - {targets: gfx950, dtype: fp16, block_tile: 16x32x384, stages: 2}  # more than 64 KiB of LDS

  - &async {targets: gfx950, dtype: fp16, pipeline: async, block_tile: 32x64x64, warps: 1x2x1, stages: 3}
  - {<<: *async, block_tile: 32x32x32, warps: 2x1x1, stages: 2, dtype: bf16, epilogue: direct}
  - {<<: *async, block_tile: 32x32x96, warps: 1x1x3, stages: 4, dtype: bf16}
  - {<<: *async, block_tile: 16x16x32, warps: 1x1x1, stages: 8}

  - {targets: &rdna [gfx1100, gfx1201], dtype: fp16, block_tile: 32x64x32, pipeline: compute}
  - {targets: *rdna, dtype: bf16, block_tile: 64x32x48, pipeline: basic}
  - {targets: *rdna, dtype: bf16, block_tile: 32x16x64, warp_tile: 16x16x32, pipeline: compute, stages: 2}

  # A preshuffled B. The fallbacks add gfx950's 32x32x16.
  - {targets: [gfx950, gfx1100, gfx1201], dtype: bf16, block_tile: 32x32x32, warps: 2x1x1, warp_tile: 16x16x32, pipeline: preshuffle}

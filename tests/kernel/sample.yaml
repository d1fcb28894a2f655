# Instances that scripts/lib/sample.py drew at random: nobody chose them.
version: 1
instances:
  # From wide.yaml.
  - {targets: gfx1100, dtype: e4m3_e4m3_bf16, layout: rrr, block_tile: 64x64x48, pipeline: basic, warps: 4x4x1, warp_tile: 16x16x16, stages: 1, epilogue: direct}
  - {targets: sm_80, dtype: fp16_fp16_fp32, layout: rcc, block_tile: 16x64x256, pipeline: async, warps: 1x2x1, warp_tile: 16x8x32, stages: 3, epilogue: direct}
  - {targets: sm_90a, dtype: e5m2fnuzi4, layout: ccc, block_tile: 80x48x128, pipeline: preshuffle, warps: 5x1x1, warp_tile: 16x8x64, stages: 2, epilogue: direct}
  - {targets: gfx942, dtype: e5m2fnuzi4, layout: rcc, block_tile: 48x192x192, pipeline: memory, warps: 1x2x1, warp_tile: 16x16x64, stages: 1}
  - {targets: gfx90a, dtype: bf16_int4_fp16, layout: ccc, block_tile: 48x192x64, pipeline: compute, warps: 1x4x1, warp_tile: 16x16x16, stages: 1}
  - {targets: gfx1201, dtype: fp16_int4_bf16, layout: rcr, block_tile: 160x48x32, pipeline: compute, warps: 2x3x1, warp_tile: 16x16x32, stages: 1, epilogue: direct}
  - {targets: gfx950, dtype: e4m3_e4m3_bf16, layout: rcr, block_tile: 256x32x256, pipeline: async, warps: 2x2x2, warp_tile: 16x16x64, stages: 2}
  - {targets: gfx1201, dtype: e5m2fnuz, layout: rcc, block_tile: 128x32x96, pipeline: basic, warps: 2x2x1, warp_tile: 16x16x16, stages: 1, epilogue: direct}
  - {targets: gfx950, dtype: e5m2, layout: rrr, block_tile: 96x128x112, pipeline: memory, warps: 1x4x1, warp_tile: 32x32x16, stages: 1, epilogue: direct}
  - {targets: gfx942, dtype: e5m2fnuzi4, layout: rcc, block_tile: 192x64x128, pipeline: preshuffle, warps: 2x1x1, warp_tile: 32x32x64, stages: 2, epilogue: direct}
  - {targets: gfx90a, dtype: e4m3i4, layout: rcr, block_tile: 96x224x128, pipeline: preshuffle, warps: 3x1x1, warp_tile: 16x16x32, stages: 2, epilogue: direct}
  - {targets: sm_90a, dtype: e4m3, layout: rcc, block_tile: 32x192x128, pipeline: async, warps: 1x1x1, warp_tile: 32x64x32, stages: 8, epilogue: direct}
  - {targets: gfx1100, dtype: bf16_bf16_fp16, layout: rcr, block_tile: 160x48x48, pipeline: memory, warps: 5x3x1, warp_tile: 16x16x16, stages: 1, epilogue: direct}
  - {targets: sm_80, dtype: e5m2i4, layout: ccc, block_tile: 96x64x128, pipeline: basic, warps: 3x2x2, warp_tile: 16x8x32, stages: 1}

  # From Composable Kernel's config files.
  - {targets: gfx950, dtype: e4m3, layout: rcr, block_tile: 256x256x32, pipeline: compute, warps: 1x4x1, warp_tile: 32x32x32, stages: 2}
  - {targets: gfx1100, dtype: e5m2fnuzi4, layout: ccr, block_tile: 64x64x64, pipeline: preshuffle, warps: 2x2x1, warp_tile: 16x16x32, stages: 2, epilogue: direct}
  - {targets: gfx90a, dtype: e4m3fnuz, layout: rrc, block_tile: 64x64x64, pipeline: memory, warps: 2x2x1, warp_tile: 32x32x32, stages: 1, scheduler: interwave, epilogue: direct}
  - {targets: gfx942, dtype: bf16, layout: rcc, block_tile: 64x64x64, pipeline: compute, warps: 2x2x1, warp_tile: 32x32x16, stages: 2}
  - {targets: gfx1201, dtype: fp16, layout: rcr, block_tile: 256x128x32, pipeline: compute, warps: 4x4x1, warp_tile: 16x16x16, stages: 2}
  - {targets: gfx90a, dtype: e5m2i4, layout: rcr, block_tile: 192x128x32, pipeline: compute, warps: 4x4x1, warp_tile: 16x16x16, stages: 1}

# A cover of the portable pipelines. Each K loop (basic, memory, compute with one and two stages) meets each
# layout, epilogue and instruction, each width of element, and each kind of odd tile.
version: 1
instances:
  # Several waves.
  - &both {targets: [gfx942, sm_80], dtype: fp16, pipeline: basic, layout: ccr, block_tile: 64x64x64, epilogue: direct}
  - {<<: *both, pipeline: memory, layout: crr, block_tile: 64x64x32, epilogue: staged, dtype: int8}
  - {<<: *both, pipeline: compute, stages: 1, layout: rrc, block_tile: 32x64x128, dtype: bf16}
  - {<<: *both, pipeline: compute, stages: 2, layout: rcr, block_tile: 64x64x64, dtype: bf16i4}

  # Sides and counts of waves that are no powers of two.
  - &odd {targets: [gfx942, sm_80], dtype: fp16, pipeline: basic, layout: crr, block_tile: 48x80x48, warps: 3x1x1}
  - {<<: *odd, pipeline: memory, layout: rrr, block_tile: 32x96x32, warps: 1x3x1, epilogue: direct}
  - {<<: *odd, pipeline: compute, stages: 1, layout: ccc, block_tile: 96x32x48, dtype: bf16}
  - {<<: *odd, pipeline: compute, stages: 2, layout: rrr, block_tile: 48x48x64, warps: 1x3x1, dtype: fp8}

  # One slice a step.
  - &slice {targets: [gfx942, sm_80], dtype: bf16, pipeline: basic, layout: rrr, block_tile: 32x32x16, warps: 2x2x1}
  - {<<: *slice, pipeline: memory, layout: rcc, epilogue: direct, block_tile: 32x32x32, dtype: int8}
  - {<<: *slice, pipeline: compute, stages: 1, layout: crr}
  - {<<: *slice, pipeline: compute, stages: 2, layout: ccr, block_tile: 64x64x16}

  # One wave.
  - &wave {targets: [gfx942, sm_80], dtype: bf16i4, pipeline: basic, layout: rcr, block_tile: 16x48x32, warps: 1x1x1}
  - {<<: *wave, pipeline: memory, layout: ccr, block_tile: 16x16x32, dtype: fp8i4}
  - {<<: *wave, pipeline: compute, stages: 1, layout: crr, block_tile: 32x32x32, epilogue: direct, dtype: &wide bf16_bf16_fp32}
  - {<<: *wave, targets: gfx942, layout: crr, block_tile: 32x32x128, dtype: fp16}
  - {<<: *wave, pipeline: compute, stages: 2, layout: crc, block_tile: 48x16x32, dtype: bf8}

  # Warps along K.
  - &along_k {targets: [gfx942, sm_80], dtype: int8, pipeline: basic, layout: rrr, block_tile: 32x32x96, warps: 1x1x3}
  - {<<: *along_k, pipeline: memory, layout: rcc, block_tile: 16x32x256, warps: 1x2x4, dtype: *wide}
  - {<<: *along_k, pipeline: compute, stages: 1, layout: rcr, block_tile: 64x32x64, warps: 2x1x2, dtype: fp8i4}
  - {<<: *along_k, pipeline: compute, stages: 2, layout: ccr, block_tile: 32x32x64, warps: 2x2x2, dtype: fp16}

  # fp32.
  - {targets: [gfx942, sm_80], dtype: fp32, pipeline: compute, layout: crr, block_tile: 32x48x12, warps: 2x3x1}
  - {targets: [gfx942, sm_80], dtype: fp32, pipeline: memory, layout: rcc, block_tile: 16x32x32, warps: 1x2x2}
  - {targets: sm_80, dtype: fp32, pipeline: async, block_tile: 64x64x16, epilogue: direct}

  # Waves that alternate.
  - &interwave {targets: gfx942, dtype: fp16, pipeline: memory, scheduler: interwave, layout: rrr, block_tile: 32x32x64}
  - {<<: *interwave, layout: ccr, block_tile: 64x32x64, warps: 2x1x1, epilogue: direct, dtype: fp8}
  - {<<: *interwave, layout: crr, block_tile: 32x32x16, warps: 1x1x2, warp_tile: 32x32x8}
  - {targets: gfx942, dtype: bf16, pipeline: compute, scheduler: pingpong, block_tile: 32x64x128}
  - {targets: gfx942, dtype: fp8, pipeline: compute, scheduler: pingpong, layout: crr, block_tile: 32x32x64, warps: 2x2x2, scales: block}

  # Asynchronous copies, which gfx942 lacks: targets.yaml has gfx950's.
  - &async {targets: sm_80, dtype: fp16, pipeline: async, block_tile: 128x128x64, stages: 3}
  - {<<: *async, block_tile: 64x64x32, stages: 2, dtype: bf16, epilogue: direct}
  - {<<: *async, block_tile: 48x96x48, stages: 4, warps: 3x1x1, layout: rcc}
  - {<<: *async, block_tile: 16x32x32, stages: 8, warps: 1x1x1, dtype: int8}
  - {<<: *async, block_tile: 16x32x256, warps: 1x2x4, dtype: bf16}

  # A preshuffled B.
  - &shuffled {targets: [gfx942, sm_80], dtype: fp16, pipeline: preshuffle, layout: ccr, block_tile: 64x64x32, warps: 2x2x1}
  - {<<: *shuffled, layout: rcr, block_tile: 16x96x64, warps: 1x3x1, epilogue: direct, dtype: fp8}
  - {<<: *shuffled, layout: rcc, block_tile: 16x32x256, warps: 1x1x2, dtype: bf16i4}
  - {<<: *shuffled, layout: rcr, block_tile: 32x32x128, dtype: fp8i4}
  - {<<: *shuffled, layout: ccr, block_tile: 32x32x64, dtype: int8}
  - {targets: sm_80, dtype: fp16, pipeline: preshuffle, block_tile: [16x64x128, 64x64x64]}

  # Block scales, with a block of K in one, two and four steps.
  - &block {targets: [gfx942, sm_80], dtype: fp8, scales: block, pipeline: basic, layout: crc, block_tile: 32x32x64}
  - {<<: *block, pipeline: memory, layout: rcr, block_tile: 32x48x32, warps: 1x3x1, epilogue: direct, dtype: int8_int8_fp32}
  - {<<: *block, pipeline: compute, layout: rcr, block_tile: 32x32x128, warps: 1x2x2}
  - {<<: *block, pipeline: preshuffle, layout: rcr, block_tile: 16x32x128}
  - {<<: *block, targets: sm_80, pipeline: async, layout: rcr, block_tile: 64x64x64, dtype: int8_int8_fp32}

  # Several blocks of K in a K tile, and results that are scaled while later MMAs run.
  - {<<: *block, targets: gfx942, pipeline: memory, layout: rcr, block_tile: 16x16x512, warps: 1x1x2}
  - {<<: *block, targets: sm_80, pipeline: basic, layout: rcr, block_tile: 16x32x256, warps: 1x4x1}
  - {<<: *block, targets: gfx942, pipeline: compute, layout: rcr, block_tile: 48x48x128, warps: 1x1x1, warp_tile: 16x16x128}

  # Group scales, with groups shorter and longer than a step.
  - &group {targets: [gfx942, sm_80], dtype: bf16i4, scales: group32, pipeline: basic, layout: ccc, block_tile: 32x32x64}
  - {<<: *group, pipeline: memory, layout: rcr, block_tile: 16x48x96, warps: 1x1x3}
  - {<<: *group, pipeline: compute, layout: rcr, block_tile: 32x32x32, scales: group128, dtype: fp16i4}
  - {<<: *group, pipeline: preshuffle, layout: rcr, block_tile: 16x32x128, scales: group64}

  # An int4 B that stays packed in shared memory.
  - {<<: *group, targets: gfx942, pipeline: memory, layout: rcr, block_tile: 16x32x512, warps: 1x1x2, warp_tile: 16x16x64}
  - {targets: gfx942, dtype: fp8i4, pipeline: memory, layout: ccc, block_tile: 32x32x64, warps: 1x1x1}

  # 4-bit floats. With fp16, MXFP4's scales go to the accumulators.
  - &float4 {targets: [gfx942, sm_80], dtype: bf16mxfp4, pipeline: compute, block_tile: 32x32x64}
  - {<<: *float4, dtype: bf16nvfp4, pipeline: memory, block_tile: 16x32x256, warps: 1x2x1}
  - {<<: *float4, dtype: fp16nvfp4, pipeline: preshuffle, block_tile: 16x32x128}
  - {<<: *float4, dtype: fp16mxfp4, block_tile: 32x48x32, warps: 1x1x1, layout: ccr, pipeline: basic}

  # 8-bit weights with 16-bit activations.
  - {<<: *float4, dtype: bf16_int8_bf16, layout: rrr}
  - {<<: *float4, dtype: bf16_fp8_bf16, scales: block, pipeline: memory}

  # Functors.
  - &functor {targets: [gfx942, sm_80], dtype: fp16, block_tile: 32x32x32, functor: {name: "tests::Stamp", header: functors.hpp}}
  - {<<: *functor, layout: rcc, epilogue: direct, functor: {name: "tests::Tilt", header: functors.hpp}}

  # The tiles of CK's GEMM example.
  - &ck {targets: gfx942, dtype: fp16, pipeline: basic, block_tile: 256x256x64, warps: 2x2x1, warp_tile: 32x32x16}
  - {<<: *ck, pipeline: memory, scheduler: interwave, block_tile: 128x32x64, warps: 4x1x1, warp_tile: 32x32x8}
  - {<<: *ck, pipeline: compute, block_tile: 128x128x64, warp_tile: 16x16x32}
  - {<<: *ck, pipeline: compute, block_tile: 256x256x32}
  - {<<: *ck, pipeline: compute, block_tile: 128x128x32, warps: 4x2x1, warp_tile: 16x16x16}
  - {<<: *ck, pipeline: compute, block_tile: 128x128x32, warps: 1x1x2}
  - {<<: *ck, pipeline: preshuffle, block_tile: [16x64x128, 128x128x64], warps: 1x4x1, warp_tile: 16x16x32}

# A cover of Hopper's own pipelines: each way to lay out their warps, operands, cluster and stores.
version: 1
instances:
  - &async {targets: sm_90a, dtype: bf16, block_tile: 128x128x64, cluster: 2x2, layout: crr}
  - {<<: *async, block_tile: 256x192x64, cluster: 1x2, layout: rcr}  # too large to defer its stores
  - {<<: *async, block_tile: 128x64x128, cluster: 4x1, layout: rrr, stages: 2}
  - {<<: *async, block_tile: 192x80x64, cluster: 1x1, layout: ccr, warps: 1x2x1}  # a stack of three
  - {<<: *async, block_tile: 64x128x64, cluster: 1x1, layout: rcr, stages: 4}  # two to a multiprocessor
  - {<<: *async, block_tile: 128x80x64, cluster: 2x1, layout: rcc}
  - {<<: *async, block_tile: 128x256x64, cluster: 2x1, layout: rrr, dtype: bf16_bf16_fp32}
  - {<<: *async, block_tile: 64x48x64, cluster: 1x1, layout: rcc, epilogue: direct}
  - {<<: *async, block_tile: 192x144x64, cluster: 1x1, layout: rcr, pipeline: async, warps: 3x1x1}

  # 8-bit types.
  - &narrow {targets: sm_90a, dtype: fp8, block_tile: 256x128x128, cluster: 1x2}
  - {<<: *narrow, block_tile: 128x72x256, cluster: 1x1, dtype: bf8, layout: rcc}
  - {<<: *narrow, block_tile: 128x256x128, cluster: 2x1, dtype: int8}
  - {<<: *narrow, block_tile: 24x64x512, cluster: 1x1, dtype: int8_int8_bf16}

  # An int4 B.
  - &int4 {targets: sm_90a, dtype: bf16i4, block_tile: 16x64x512}
  - {<<: *int4, block_tile: 128x256x64, cluster: 2x2, layout: ccr}
  - {<<: *int4, block_tile: 64x128x128, layout: rcc, dtype: fp16i4}

  # Swapped.
  - &swapped {targets: sm_90a, dtype: {a: fp16, b: fp16, c: bf16}, block_tile: 8x64x256, stages: 3}
  - {<<: *swapped, block_tile: 88x256x64, cluster: 2x1, layout: rrr}
  - {<<: *swapped, block_tile: 40x128x64, layout: rcc}
  - {<<: *swapped, block_tile: 176x256x64}  # the widest

  # Block scales.
  - &block {targets: sm_90a, dtype: fp8_fp8_bf16, scales: block, block_tile: 128x128x128, cluster: 2x1}
  - {<<: *block, block_tile: 64x256x128, cluster: 1x2, warps: 1x2x1, dtype: int8_int8_fp32}
  - {<<: *block, block_tile: 64x64x256, cluster: 1x1, layout: rcc, epilogue: direct}
  - {<<: *block, block_tile: 24x128x256, cluster: 1x1}  # swapped
  - {<<: *block, block_tile: 192x128x128, cluster: 1x1, pipeline: async, warps: 3x1x1, stages: 4}  # C waits in shared memory
  - {<<: *block, block_tile: 128x256x128, cluster: 1x1, stages: 3}  # a table has two K tiles
  - {<<: *block, block_tile: 128x192x256, layout: rcc}  # a K tile has two blocks, and there are two stages
  # Each of these shares out the loads of its scales in another way.
  - {<<: *block, block_tile: 64x64x128, cluster: 1x1, stages: 2}
  - {<<: *block, block_tile: 16x64x512, cluster: 1x1}

  # Group scales.
  - &group {targets: sm_90a, dtype: bf16i4, scales: group32, block_tile: 16x64x256}
  - {<<: *group, block_tile: 128x128x64, cluster: 2x1, scales: group128}
  - {<<: *group, block_tile: 64x128x64, layout: rcc, scales: group64, dtype: fp16i4}
  - {<<: *group, block_tile: 8x128x256, epilogue: direct, scales: group64, dtype: fp16i4}
  - {<<: *group, block_tile: 96x192x128, pipeline: async, warps: 1x3x1, scales: group128, stages: 4}

  # 4-bit floats.
  - {targets: sm_90a, dtype: bf16mxfp4, block_tile: 32x128x256}
  - {targets: sm_90a, dtype: fp16nvfp4, block_tile: 64x64x64, layout: rcc}
  - {targets: sm_90a, dtype: [bf16mxfp4, bf16nvfp4], block_tile: 8x32x256, pipeline: stream}

  # A preshuffled B.
  - &shuffled {targets: sm_90a, dtype: bf16, pipeline: preshuffle, block_tile: 128x176x64, warp_tile: 64x176x16, cluster: 2x1}
  - {<<: *shuffled, block_tile: 128x32x128, warp_tile: 64x32x16, warps: 1x1x1, cluster: 1x2, layout: rcc, dtype: fp16}
  - {targets: sm_90a, dtype: bf16, pipeline: preshuffle, block_tile: 16x48x512, warp_tile: 8x16x16, warps: 1x3x4}

  # The stream pipeline.
  - &stream {targets: sm_90a, dtype: bf16i4, scales: group128, pipeline: stream, block_tile: 16x32x1024}
  - {<<: *stream, block_tile: 8x48x256, warps: 1x3x1, stages: 5, scales: group32, dtype: fp16i4}
  - {<<: *stream, block_tile: 24x64x256, scales: none, dtype: {a: bf16, b: int4, c: fp32}}
  - {<<: *stream, block_tile: 8x32x512, scales: block, dtype: fp8_fp8_bf16}
  - {<<: *stream, block_tile: 16x16x128, scales: none, dtype: bf8, stages: 2}
  - {<<: *stream, block_tile: 32x32x256, scales: none, dtype: bf16}

  # A functor.
  - &functor {targets: sm_90a, dtype: fp16, block_tile: 128x128x64, functor: {name: "tests::Stamp", header: functors.hpp}}
  - {<<: *functor, block_tile: 16x64x64, layout: rcc}
  - {<<: *functor, block_tile: 8x16x256, pipeline: stream}

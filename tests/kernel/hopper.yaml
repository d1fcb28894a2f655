# A cover of Hopper's async pipeline: each way to lay out its warpgroups, operands, cluster and stores.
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
  # Each of these shares out the loads of its scales in another way.
  - {<<: *block, block_tile: 64x64x128, cluster: 1x1, stages: 2}
  - {<<: *block, block_tile: 16x64x512, cluster: 1x1}

  # Group scales.
  - &group {targets: sm_90a, dtype: bf16i4, scales: group32, block_tile: 16x64x256}
  - {<<: *group, block_tile: 128x128x64, cluster: 2x1, scales: group128}
  - {<<: *group, block_tile: 64x128x64, layout: rcc, scales: group64, dtype: fp16i4}
  - {<<: *group, block_tile: 8x128x256, epilogue: direct, scales: group64, dtype: fp16i4}

  # A functor.
  - &functor {targets: sm_90a, dtype: fp16, block_tile: 128x128x64, functor: {name: "tests::Stamp", header: functors.hpp}}
  - {<<: *functor, block_tile: 16x64x64, layout: rcc}

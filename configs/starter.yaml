# A handful of kernels for each target: what scripts/run builds. docs/config.md describes every key.
version: 1
instances:
  - targets: [gfx942, sm_80]
    dtype: [fp16, bf16]
    block_tile: 128x128x32
    pipeline: basic

  - targets: [gfx942, sm_80]
    dtype: [fp16, bf16]
    block_tile: 128x128x64
    pipeline: compute

  - targets: sm_90a
    dtype: [fp16, bf16]
    block_tile: 128x128x64
    pipeline: [basic, async]

  - targets: sm_90a
    dtype: [fp16, bf16]
    block_tile: 128x256x64
    pipeline: async
    cluster: 2x1x1

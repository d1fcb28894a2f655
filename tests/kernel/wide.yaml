# Sweeps over all that the generator offers, for scripts/lib/sample.py to draw from. They are far too large to
# generate. With no `targets`, each entry is for all of them.
version: 1
instances:
  # Any tile, with the default warps, warp tile and stages.
  - &everything
    dtype:
      - {a: fp16, b: [fp16, int4], c: [fp16, bf16, fp32]}
      - {a: bf16, b: [bf16, int4], c: [bf16, fp16, fp32]}
      - {a: int8, b: [int8, int4], c: [int32, fp16, bf16, fp32]}
      - {a: fp8, b: [fp8, int4], c: [fp16, bf16, fp32]}
      - {a: bf8, b: [bf8, int4], c: [fp16, bf16, fp32]}
      # Each encoding by name, so that it also meets the targets that must widen it.
      - {a: e4m3, b: [e4m3, int4]}
      - {a: e5m2, b: [e5m2, int4]}
      - {a: e4m3fnuz, b: [e4m3fnuz, int4]}
      - {a: e5m2fnuz, b: [e5m2fnuz, int4]}
    layout: [rcr, rrr, crr, ccr, rcc, rrc, crc, ccc]
    block_tile:
      m: {min: 8, max: 320, step: 8}
      n: {min: 8, max: 320, step: 8}
      k: [{min: 8, max: 128, step: 8}, {min: 160, max: 256, step: 32}, 512]
    pipeline: [basic, memory, compute, preshuffle, async]
    scheduler: [intrawave, interwave, pingpong]
    epilogue: [staged, direct]

  # The usual tiles, with any warps, those along K included, and any warp tile.
  - <<: *everything
    block_tile: {m: &usual [16, 32, 64, 128, 256], n: *usual, k: *usual}
    warps: {m: [1, 2, 4, 8], n: [1, 2, 4, 8], k: [1, 2, 4]}
    warp_tile: &warp_tiles
      - {m: 32, n: 32, k: [8, 16, 32, 64, 128]}
      - {m: 16, n: 16, k: [16, 32, 64, 128]}
      - {m: 16, n: 8, k: [16, 32, 64]}

  # Odd tiles on odd counts of warps.
  - <<: *everything
    block_tile: {m: &odd [48, 64, 80, 96, 160, 192, 224], n: *odd, k: [32, 48, 64, 96, 128, 192]}
    warps: {m: [1, 2, 3, 5, 7], n: [1, 2, 3, 5], k: [1, 2, 3]}
    warp_tile: *warp_tiles

  # Stages.
  - <<: *everything
    block_tile: {m: &sixteens {min: 16, max: 256, step: 16}, n: *sixteens, k: *usual}
    pipeline: [compute, async]
    scheduler: [intrawave, pingpong]
    stages: {min: 1, max: 8}

  # Hopper's warpgroups and clusters, with the instruction either way round.
  - <<: *everything
    targets: sm_90a
    block_tile:
      - {m: &rows [64, 128, 192, 256], n: &widths {min: 8, max: 256, step: 8}, k: &deep [64, 128, 256, 512]}
      - {m: *widths, n: *rows, k: *deep}
    pipeline: async
    scheduler: intrawave
    warps: [1x1x1, 2x1x1, 1x2x1, 3x1x1, 1x3x1]
    cluster: {m: [1, 2, 4], n: [1, 2, 4]}

  # Hopper's stream pipeline.
  - targets: sm_90a
    dtype: [fp16, bf16, fp8, bf8_bf8_bf16, bf16i4, fp16i4]
    scales: [none, block, group32, group128]
    block_tile: {m: [8, 16, 24, 32], n: [16, 32, 48, 64, 128], k: [64, 128, 256, 512, 1024]}
    pipeline: stream
    warps: {m: 1, n: [1, 2, 3, 4], k: [1, 2, 4, 8]}
    stages: [2, 3, 4, 8]

  # Block and group scales.
  - dtype: [fp8, bf8_bf8_bf16, int8_int8_fp32, bf16i4, fp16i4]
    scales: [block, group32, group64, group128]
    layout: [rcr, rrr, crr, ccr, rcc]
    block_tile: {m: {min: 8, max: 256, step: 8}, n: *sixteens, k: *usual}
    pipeline: [basic, memory, compute, preshuffle, async]
    epilogue: [staged, direct]

  # 4-bit floats, MXFP8, and 8-bit weights with 16-bit activations.
  - &weights
    dtype: [bf16mxfp4, fp16mxfp4, bf16nvfp4, fp16_nvfp4_fp32, bf16mxfp8, fp16_int8_fp16, bf16_bf8_bf16, mxfp4, mxfp8, mxfp8mxfp4]
    layout: [rcr, ccr, rcc]
    block_tile: {m: [8, 16, 32, 48, 64, 128], n: [16, 32, 48, 64, 96, 128, 256], k: [32, 64, 96, 128, 256, 512]}
    pipeline: [basic, memory, compute, preshuffle, async, stream]
  - <<: *weights
    warps: {m: [1, 2], n: [1, 2, 3, 4], k: [1, 2, 4]}
    epilogue: [staged, direct]

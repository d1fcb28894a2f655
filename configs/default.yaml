# What a plain build contains. docs/config.md describes every key.
version: 1
instances:
  # Hopper, large M. Several widths, so that one of them fills the last wave of tiles.
  - targets: sm_90a
    dtype: [fp16, bf16]
    block_tile: {m: 128, n: [96, 128, 144, 160, 176, 208, 256], k: 64}
    cluster: 2x1
  - {targets: sm_90a, dtype: [fp16, bf16], block_tile: [128x128x64, 128x64x64], cluster: 1x2}
  - {targets: sm_90a, dtype: [fp16, bf16], block_tile: [{m: 128, n: [64, 96, 128, 192, 256], k: 64}, 64x128x64]}

  # Hopper, small M or few tiles: narrow tiles with deep K tiles keep every multiprocessor streaming.
  - targets: sm_90a
    dtype: [fp16, bf16]
    block_tile: [64x16x256, {m: 64, n: [32, 48, 56, 64, 80, 96], k: 128}]

  # Hopper, groups of around 64 rows, most of which would spill into a second tile of 64.
  - {targets: sm_90a, dtype: [fp16, bf16], block_tile: 96x128x128}

  # Hopper, short kernels: with half of the shared memory free, the next one starts early.
  - {targets: sm_90a, dtype: [fp16, bf16], layout: [rcr, rrr], block_tile: 64x64x64, stages: 6}

  # Hopper, the other layouts.
  - targets: sm_90a
    dtype: [fp16, bf16]
    layout: [rrr, crr, ccr]
    block_tile: [128x256x64, 128x192x64]
    cluster: 2x1
  - targets: sm_90a
    dtype: [fp16, bf16]
    layout: [rrr, crr, ccr]
    block_tile: [128x128x64, 128x64x128, 64x64x128]
  - {targets: sm_90a, dtype: [fp16, bf16], layout: rrr, block_tile: [128x192x64, 64x128x64, 32x64x128, 16x64x128]}

  # Hopper, 8-bit types.
  - {targets: sm_90a, dtype: [fp8, bf8, int8], block_tile: 256x128x128, cluster: 1x2}
  - {targets: sm_90a, dtype: [fp8, bf8, int8], block_tile: 64x64x256}
  - {targets: sm_90a, dtype: &scaled [&fp8 {a: fp8, b: fp8, c: bf16}, {a: int8, b: int8, c: bf16}], block_tile: 256x128x128, cluster: 1x2}
  - {targets: sm_90a, dtype: *scaled, block_tile: [128x128x256, 64x64x256, 64x32x256]}
  - {targets: sm_90a, dtype: *fp8, scales: [none, block], block_tile: [128x192x128, 128x128x256], cluster: 2x1}
  - {targets: sm_90a, dtype: *fp8, block_tile: [128x64x128, 64x48x256, 64x112x256]}
  - {targets: sm_90a, dtype: *fp8, scales: block, block_tile: 256x128x128, cluster: 1x2}
  - {targets: sm_90a, dtype: *fp8, scales: block, block_tile: 128x192x128, stages: 4}
  - {targets: sm_90a, dtype: *fp8, scales: block, block_tile: 128x256x128}
  - {targets: sm_90a, dtype: *fp8, scales: block, block_tile: [256x128x128, 128x128x256, 128x64x256, 32x64x512, 16x64x512, 16x128x256]}
  - {targets: sm_90a, dtype: *fp8, scales: block, block_tile: {m: 64, n: [32, 64, 96, 128], k: 256}}
  - {targets: sm_90a, dtype: *fp8, scales: block, pipeline: async, block_tile: 192x128x128, warps: 3x1x1, stages: 4}

  # Hopper, an int4 B.
  - {targets: sm_90a, dtype: &weights [fp16i4, bf16i4], block_tile: 16x64x256, stages: 6}
  - {targets: sm_90a, dtype: *weights, scales: group128, block_tile: 16x64x512, stages: 3}
  - {targets: sm_90a, dtype: *weights, scales: group32, block_tile: 16x64x256, stages: 5}
  - {targets: sm_90a, dtype: *weights, scales: group128, block_tile: [32x64x256, 32x128x256, 64x64x256, 96x128x256]}
  - {targets: sm_90a, dtype: *weights, scales: group128, block_tile: [96x256x128, 128x128x128, 192x128x128]}
  - {targets: sm_90a, dtype: *weights, scales: group128, pipeline: async, block_tile: [64x192x128, 96x192x128, 128x192x128], warps: 1x3x1, stages: 4}
  - {targets: sm_90a, dtype: *weights, scales: [none, group32, group128], block_tile: 64x128x256}
  - {targets: sm_90a, dtype: *weights, scales: [none, group32, group128], block_tile: 256x128x64, cluster: 1x2}
  - {targets: sm_90a, dtype: *weights, layout: ccr, block_tile: 256x128x64, cluster: 1x2}

  # Hopper, 4-bit floats. The tiles are tuned for MXFP4.
  - {targets: sm_90a, dtype: &floats [bf16mxfp4, bf16nvfp4], block_tile: 16x64x256, stages: 5}
  - {targets: sm_90a, dtype: *floats, block_tile: [32x128x256, 64x128x256, 128x128x128]}
  - {targets: sm_90a, dtype: bf16mxfp4, block_tile: [32x64x256, 64x64x256, 160x128x128, 192x128x128]}
  - {targets: sm_90a, dtype: bf16mxfp4, pipeline: async, block_tile: [24x192x256, 32x192x256, 128x192x128], warps: 1x3x1, stages: 4}
  - {targets: sm_90a, dtype: *floats, block_tile: 256x128x64, cluster: 1x2}

  # Hopper, up to 16 rows: `stream` starts sooner, and its many warps hide the widening of B.
  - &stream {targets: sm_90a, dtype: [fp16, bf16], pipeline: stream, block_tile: 8x16x512}
  - {<<: *stream, block_tile: 16x16x256, warps: 1x1x4, stages: 4}
  - {<<: *stream, block_tile: 8x32x256, warps: 1x1x4}
  - {<<: *stream, dtype: *fp8, scales: block, block_tile: 8x16x512, warps: 1x1x4, stages: 4}
  - {<<: *stream, dtype: *fp8, scales: block, block_tile: 8x64x256, warps: 1x2x2, stages: 4}
  - {<<: *stream, dtype: *weights, scales: [group32, group128], block_tile: [8x32x512, 16x32x512], warps: 1x1x4}
  - {<<: *stream, dtype: *weights, scales: group128, block_tile: 8x16x1024, warps: 1x1x8}
  - {<<: *stream, dtype: *weights, scales: group128, block_tile: 16x32x1024, warps: 1x1x8, stages: 4}
  - {<<: *stream, dtype: *weights, scales: group128, block_tile: 16x64x256, warps: 1x2x1, stages: 2}
  - {<<: *stream, dtype: *weights, scales: group128, block_tile: [8x64x256, 16x64x256], warps: 1x2x2}
  - {<<: *stream, dtype: bf16mxfp4, block_tile: [8x32x512, 16x32x512], warps: 1x1x4}
  - {<<: *stream, dtype: bf16mxfp4, block_tile: [8x64x256, 16x64x256], warps: 1x2x2}
  - {<<: *stream, dtype: bf16nvfp4, block_tile: 16x32x256, warps: 1x2x2}

  # Hopper, a preshuffled B. The warp tile selects wgmma, or the kernel of `stream`.
  - &shuffled {targets: sm_90a, dtype: [fp16, bf16], pipeline: preshuffle, block_tile: 8x16x512, warp_tile: 8x16x16}
  - {<<: *shuffled, block_tile: 16x16x256, warps: 1x1x4, stages: 4}
  - {<<: *shuffled, block_tile: 64x32x256, warp_tile: 64x32x16}
  - {<<: *shuffled, block_tile: 64x48x128, warp_tile: 64x48x16}
  - {<<: *shuffled, block_tile: 64x112x128, warp_tile: 64x112x16}
  - {<<: *shuffled, block_tile: 128x128x128, warp_tile: 64x128x16}
  - {<<: *shuffled, block_tile: 128x192x64, warp_tile: 64x192x16}
  - {<<: *shuffled, block_tile: 128x256x64, warp_tile: 64x256x16, cluster: 2x1}

  # Hopper, what `async` does not take.
  - {targets: sm_90a, dtype: &bytes [fp8, bf8, int8], layout: [rrr, ccr], block_tile: 128x128x32, warps: 4x2x1}
  - {targets: sm_90a, dtype: *bytes, layout: crr, block_tile: 128x64x32, warps: 4x2x1}
  - {targets: sm_90a, dtype: [fp8i4, bf8i4], layout: [rcr, ccr], block_tile: 128x128x32, warps: 4x2x1}

  # Ampere. These tiles are not tuned.
  - {targets: sm_80, dtype: &halves [fp16, bf16], block_tile: [128x128x64, 64x64x64]}
  - {targets: sm_80, dtype: *halves, layout: &layouts [rcr, rrr, crr, ccr], block_tile: 128x128x32}
  - {targets: sm_80, dtype: *halves, block_tile: [16x64x128, 32x64x128], pipeline: memory}
  - {targets: sm_80, dtype: *halves, block_tile: [128x256x32, 128x128x32, 64x128x64, 32x64x128], pipeline: async}
  - {targets: sm_80, dtype: *bytes, layout: *layouts, block_tile: 128x64x32, warps: 4x2x1}
  - {targets: sm_80, dtype: &int4 [fp16i4, bf16i4, fp8i4, bf8i4], layout: [rcr, ccr], block_tile: 128x64x32, warps: 4x2x1}
  - {targets: sm_80, dtype: [fp8, int8, fp16i4, bf16i4], block_tile: 16x64x128, pipeline: memory}
  - {targets: sm_80, dtype: int8, block_tile: 128x256x64, pipeline: async}
  - {targets: sm_80, dtype: *scaled, block_tile: 128x64x32, warps: 4x2x1}
  - {targets: sm_80, dtype: *fp8, scales: block, block_tile: 64x64x64, warps: 4x2x1}
  - {targets: sm_80, dtype: *weights, scales: group32, block_tile: 128x64x32, warps: 4x2x1}
  - {targets: sm_80, dtype: *fp8, scales: [none, block], block_tile: 16x64x128, pipeline: memory}
  - {targets: sm_80, dtype: *weights, scales: group32, block_tile: 16x64x128, pipeline: memory}
  - {targets: sm_80, dtype: *floats, block_tile: 128x64x32, warps: 4x2x1}
  - {targets: sm_80, dtype: *floats, block_tile: 16x64x128, pipeline: memory}

  # NVIDIA, a preshuffled B.
  - {targets: &nvidia [sm_80, sm_90a], dtype: *halves, layout: [rcr, ccr], block_tile: 32x64x64, pipeline: preshuffle}
  - {targets: *nvidia, dtype: *halves, block_tile: 64x128x64, pipeline: preshuffle}
  - {targets: *nvidia, dtype: *halves, block_tile: 16x32x256, warps: 1x4x2, pipeline: preshuffle}
  - {targets: *nvidia, dtype: &narrow [fp8, bf8, int8, fp16i4, bf16i4, fp8i4, bf8i4], layout: [rcr, ccr], block_tile: 32x64x128, pipeline: preshuffle}

  # AMD's tiles are chosen by their machine code, as docs/amd.md explains. None has been timed.

  # CDNA 2 and 3, large M. AMD advises 16x16 MFMAs, and a K tile of 128 bytes is a whole cache line.
  - {targets: &cdna23 [gfx90a, gfx942], dtype: *halves, block_tile: [256x256x64, 256x128x64, 128x128x64, 128x64x64], warps: 2x2x1, warp_tile: 16x16x16}
  - {targets: gfx942, dtype: *halves, layout: &transposed [rrr, crr, ccr], block_tile: 128x128x64, warp_tile: 16x16x16}
  - {targets: gfx942, dtype: *scaled, block_tile: 256x256x128, warps: 2x2x1, warp_tile: 16x16x32}
  - {targets: gfx942, dtype: &unscaled_and_scaled [fp8, bf8, int8, *fp8, {a: int8, b: int8, c: bf16}], block_tile: 128x128x128, warp_tile: 16x16x32}
  - {targets: gfx942, dtype: [fp8, bf8, int8, *fp8], layout: *transposed, block_tile: 128x128x128, warp_tile: 16x16x32}
  - {targets: gfx90a, dtype: *halves, layout: *transposed, block_tile: 128x128x64}
  - {targets: gfx90a, dtype: *unscaled_and_scaled, block_tile: 128x128x64}
  - {targets: gfx90a, dtype: *bytes, layout: *transposed, block_tile: 128x128x64}

  # CDNA 4, large M. The hardware copies to LDS, and transposes as it reads.
  - {targets: gfx950, dtype: *halves, layout: *layouts, block_tile: 256x256x64, warps: 2x2x1, warp_tile: 16x16x32, pipeline: async, stages: 2}
  - {targets: gfx950, dtype: *halves, block_tile: [256x128x64, 128x128x64], warps: 2x2x1, warp_tile: 16x16x32, pipeline: async}
  - {targets: gfx950, dtype: *halves, layout: *layouts, block_tile: 128x64x64, warp_tile: 16x16x32, pipeline: async}
  - {targets: gfx950, dtype: *fp8, block_tile: [256x256x128, 256x128x128], warps: 2x2x1, warp_tile: 16x16x128, pipeline: async}
  - {targets: gfx950, dtype: &int8 {a: int8, b: int8, c: bf16}, block_tile: [256x256x128, 256x128x128], warps: 2x2x1, warp_tile: 16x16x64, pipeline: async}
  - {targets: gfx950, dtype: [fp8, bf8, *fp8], block_tile: 128x128x128, warp_tile: 16x16x128, pipeline: async}
  - {targets: gfx950, dtype: [int8, *int8], block_tile: 128x128x128, warp_tile: 16x16x64, pipeline: async}
  - {targets: gfx950, dtype: [fp8, bf8, *fp8], layout: *transposed, block_tile: 128x128x128, warp_tile: 16x16x128}
  - {targets: gfx950, dtype: int8, layout: *transposed, block_tile: 128x128x128, warp_tile: 16x16x64}

  # CDNA, tiles of 32x32 MFMAs, for `tilecast tune` to try against those.
  - {targets: *cdna23, dtype: *halves, block_tile: 256x256x64, warps: 2x2x1}
  - {targets: *cdna23, dtype: *halves, block_tile: 256x256x32, scheduler: pingpong}
  - {targets: gfx942, dtype: *scaled, block_tile: 256x256x64, scheduler: pingpong}
  - {targets: gfx950, dtype: *halves, block_tile: [256x256x64, 256x128x64], pipeline: async, scheduler: pingpong}
  - {targets: gfx950, dtype: *scaled, block_tile: 256x128x128, pipeline: async, scheduler: pingpong}

  # CDNA, decoding. Narrow tiles with waves along K give every compute unit a block without split-K.
  - {targets: &cdna [gfx90a, gfx942, gfx950], dtype: *halves, block_tile: 16x16x256, warps: 1x1x4, pipeline: memory}
  - {targets: *cdna, dtype: *halves, block_tile: 32x32x128, warps: 2x1x2, warp_tile: 16x16x32, pipeline: memory}
  - {targets: *cdna, dtype: *halves, block_tile: [16x64x128, 64x64x64], warp_tile: 16x16x32, pipeline: memory}
  - {targets: *cdna, dtype: &decoded [fp8, int8, *fp8], block_tile: 16x32x256, warps: 1x2x2, pipeline: memory}
  - {targets: *cdna, dtype: *int8, block_tile: 16x32x256, warps: 1x2x2, pipeline: memory}
  - {targets: &cdna34 [gfx942, gfx950], dtype: *fp8, block_tile: 64x64x128, warp_tile: 16x16x128, pipeline: memory}
  - {targets: *cdna, dtype: *weights, scales: [none, group32], block_tile: 16x32x512, warps: 1x1x4, warp_tile: 16x16x128, pipeline: memory}
  - {targets: *cdna, dtype: *weights, scales: group32, block_tile: [16x64x256, 32x64x256], warps: 1x2x2, warp_tile: 16x16x128, pipeline: memory}

  # CDNA, an int4 B and large M. An instance for groups of 32 takes every larger group too.
  - {targets: *cdna, dtype: *weights, layout: [rcr, ccr], block_tile: 128x128x64, warp_tile: 16x16x32}
  - {targets: *cdna, dtype: [fp8i4, bf8i4], layout: [rcr, ccr], block_tile: 128x128x64}
  - {targets: *cdna, dtype: *weights, scales: group32, block_tile: 128x128x64, warp_tile: 16x16x32}

  # CDNA, 4-bit floats. gfx90a applies MXFP4's scales to its accumulators, which eight waves keep in VGPRs.
  - {targets: *cdna34, dtype: *floats, block_tile: 128x128x64, warp_tile: 16x16x32}
  - {targets: *cdna34, dtype: *floats, block_tile: 16x64x256, warps: 1x2x2, warp_tile: 16x16x128, pipeline: memory}
  - {targets: *cdna34, dtype: *floats, block_tile: 32x64x256, warps: 1x4x2, warp_tile: 16x16x128, pipeline: memory}
  - {targets: gfx90a, dtype: *floats, block_tile: 128x128x64, warps: 4x2x1, warp_tile: 16x16x32}
  - {targets: gfx90a, dtype: bf16nvfp4, block_tile: 16x64x256, warps: 1x2x2, warp_tile: 16x16x128, pipeline: memory}
  - {targets: gfx90a, dtype: bf16mxfp4, block_tile: 16x64x128, warp_tile: 16x16x32, pipeline: memory}

  # CDNA 4, MXFP4 and MXFP8 on both sides. In `async`, a wait for their scales would drain the ring.
  - {targets: gfx950, dtype: mxfp4, block_tile: [256x128x256, 128x128x256], warps: 2x2x1, warp_tile: 16x16x128, stages: 2}
  - {targets: gfx950, dtype: [mxfp8, mxfp8mxfp4], block_tile: 128x128x128, warps: 2x2x1, warp_tile: 16x16x128, stages: 2}
  - {targets: gfx950, dtype: [mxfp4, mxfp8, mxfp8mxfp4], block_tile: 16x64x256, warp_tile: 16x16x128, pipeline: memory}

  # CDNA, block scales. With eight waves the accumulators lie in VGPRs, where the scales are applied. With a warp tile
  # of 128, each MMA's result is scaled while the next ones run.
  - {targets: gfx90a, dtype: *fp8, scales: block, block_tile: 128x128x128, warps: 4x2x1}
  - {targets: gfx90a, dtype: *fp8, scales: block, block_tile: 32x64x128, pipeline: memory}
  - {targets: gfx942, dtype: *fp8, scales: block, block_tile: [256x128x128, 128x128x128], warps: 4x2x1, warp_tile: 16x16x128}
  - {targets: gfx950, dtype: *fp8, scales: block, block_tile: [256x128x128, 128x128x128], warps: 4x2x1, warp_tile: 16x16x128, stages: 2}
  - {targets: *cdna34, dtype: *fp8, scales: block, block_tile: 16x32x256, warps: 1x2x2, warp_tile: 16x16x128, pipeline: memory}
  - {targets: *cdna34, dtype: *fp8, scales: block, block_tile: [16x64x256, 32x64x256], warps: 1x4x2, warp_tile: 16x16x128, pipeline: memory}
  - {targets: *cdna34, dtype: *fp8, scales: block, block_tile: 64x64x128, warps: 4x2x1, warp_tile: 16x16x128, pipeline: memory}
  - {targets: *cdna34, dtype: *fp8, scales: block, block_tile: [16x64x256, 64x128x256], warps: 1x4x2, warp_tile: 16x16x128, pipeline: preshuffle}
  - {targets: *cdna34, dtype: *fp8, scales: block, block_tile: 128x128x128, warps: 2x4x1, warp_tile: 16x16x128, pipeline: preshuffle}

  # RDNA. A lane of RDNA 3 holds twice as much of A and B, so it takes more waves or a shallower K tile.
  # No block has more than 8 waves, so a lane may have 256 registers even on the chips that have fewest.
  - {targets: rdna4, dtype: *halves, block_tile: [128x128x64, 64x64x64]}
  - {targets: rdna4, dtype: *halves, layout: *transposed, block_tile: 128x128x32}
  - {targets: rdna3, dtype: *halves, block_tile: [128x128x32, 64x64x64], warps: 4x2x1}
  - {targets: rdna3, dtype: *halves, layout: *transposed, block_tile: 128x64x32, warps: 4x2x1}
  - {targets: &rdna [rdna3, rdna4], dtype: *unscaled_and_scaled, block_tile: 128x64x64, warps: 4x2x1}
  - {targets: *rdna, dtype: *bytes, layout: *transposed, block_tile: 128x64x32, warps: 4x2x1}
  - {targets: *rdna, dtype: *int4, layout: [rcr, ccr], block_tile: 128x64x32, warps: 4x2x1}
  - {targets: rdna3, dtype: *weights, scales: group32, block_tile: 128x64x32, warps: 4x2x1}
  - {targets: rdna4, dtype: *weights, scales: group32, block_tile: 128x128x64, warps: 4x2x1}
  - {targets: *rdna, dtype: *floats, block_tile: 128x64x32, warps: 4x2x1}
  - {targets: *rdna, dtype: *fp8, scales: block, block_tile: 64x64x64, warps: 4x2x1}

  # RDNA, decoding.
  - {targets: *rdna, dtype: *halves, block_tile: [16x64x128, 32x64x128], warps: 1x4x2, pipeline: memory}
  - {targets: *rdna, dtype: *decoded, block_tile: 16x64x128, warps: 1x4x2, pipeline: memory}
  - {targets: *rdna, dtype: *fp8, scales: block, block_tile: 16x64x128, warps: 1x4x2, pipeline: memory}
  - {targets: *rdna, dtype: *weights, scales: [none, group32], block_tile: 16x64x256, warps: 1x2x4, pipeline: memory}
  - {targets: rdna4, dtype: *floats, block_tile: 16x64x256, warps: 1x2x4, pipeline: memory}
  - {targets: rdna3, dtype: bf16nvfp4, block_tile: 16x64x256, warps: 1x2x4, pipeline: memory}
  - {targets: rdna3, dtype: bf16mxfp4, block_tile: 16x64x128, warps: 1x4x2, pipeline: memory}

  # 8-bit weights, as checkpoints store them, with bf16 activations. Block scales are for the targets that have no fp8 instructions.
  - {dtype: &narrow_weights [&fp8_weights bf16_e4m3_bf16, bf16_int8_bf16], block_tile: 128x64x32, warps: 4x2x1}
  - {dtype: *narrow_weights, block_tile: 16x64x128, pipeline: memory}
  - {targets: &without_fp8 [gfx90a, rdna3, sm_80], dtype: *fp8_weights, scales: block, block_tile: 64x64x64, warps: 4x2x1}
  - {targets: *without_fp8, dtype: *fp8_weights, scales: block, block_tile: 16x64x128, warps: 1x4x2, pipeline: memory}

  # AMD, a preshuffled B.
  - {targets: [gfx90a, gfx942, gfx950, rdna3, rdna4], dtype: *halves, layout: [rcr, ccr], block_tile: 32x64x64, pipeline: preshuffle}
  - {targets: *cdna, dtype: *halves, block_tile: [16x64x256, 128x128x64], warp_tile: 16x16x32, pipeline: preshuffle}
  - {targets: rdna4, dtype: *halves, block_tile: 64x128x64, pipeline: preshuffle}
  - {targets: rdna3, dtype: *narrow, layout: [rcr, ccr], block_tile: 16x64x64, pipeline: preshuffle}
  - {targets: [gfx90a, gfx942, gfx950, rdna4], dtype: *narrow, layout: [rcr, ccr], block_tile: 32x64x128, pipeline: preshuffle}

  # fp32. CDNA has matrix instructions for it, and the other targets use multiply-adds.
  - {targets: *cdna, dtype: fp32, layout: *layouts, block_tile: 128x128x32}
  - {targets: *cdna, dtype: fp32, block_tile: 16x32x128, warps: 1x2x2, pipeline: memory}
  - {targets: *rdna, dtype: fp32, layout: *layouts, block_tile: 128x64x16, warps: 4x2x1}
  - {targets: *rdna, dtype: fp32, block_tile: 16x64x64, warps: 1x4x2, pipeline: memory}
  - {targets: *nvidia, dtype: fp32, layout: *layouts, block_tile: 128x128x16, warps: 4x2x1}
  - {targets: *nvidia, dtype: fp32, block_tile: [64x64x16, 16x64x64]}

  # What tile_example_gemm_basic runs. For other types and layouts it runs the fallback, which is `basic` too.
  - {dtype: [fp16, bf16, fp8, bf8], block_tile: 128x64x32, pipeline: basic}

  # What tile_example_mixed_prec_flatmm runs, on the targets for which CK has it.
  - {targets: *cdna34, dtype: bf16mxfp4, block_tile: 32x64x128, pipeline: preshuffle}
  - {targets: *cdna34, dtype: fp16mxfp4, block_tile: 16x64x128, warp_tile: 16x16x32, pipeline: memory}

  # Attention on Hopper. The tiles of 64 rows are for decoding, and for prompts that would leave multiprocessors idle.
  - {op: attention, targets: sm_90a, dtype: *halves, head_size: 64, block_tile: [256x64, 192x128, 128x128, 64x128]}
  - {op: attention, targets: sm_90a, dtype: *halves, head_size: 128, block_tile: [192x64, 128x128, 64x64]}
  - {op: attention, targets: sm_90a, dtype: *halves, head_size: 192, value_size: 128, block_tile: [192x64, 64x64]}
  - {op: attention, targets: sm_90a, dtype: *halves, head_size: 256, block_tile: [128x64, 64x32]}

  # Elsewhere: a tile for prefill and one for decoding, at each head size. These tiles are not tuned.
  - &attention {op: attention, targets: [cdna2, cdna3, cdna4, rdna3, rdna4, sm_80], dtype: *halves, head_size: [64, 128, 256]}
  - {<<: *attention, head_size: 192, value_size: 128}
  - {<<: *attention, head_size: [64, 128], block_tile: 16x64}
  - {<<: *attention, head_size: 192, value_size: 128, block_tile: 16x32}
  - {<<: *attention, head_size: 256, block_tile: 16x32}

# Each family of matrix instructions, each length of a tile of keys, and Q both in registers and in LDS.
version: 1
instances:
  - {op: attention, targets: gfx90a, dtype: fp16, head_size: 64, block_tile: 32x128, warps: 1x2, warp_tile: 16x16x16}
  - {op: attention, targets: gfx942, dtype: bf16, head_size: 128, block_tile: [128x64, 16x64]}
  - {op: attention, targets: gfx942, dtype: fp16, head_size: 256, block_tile: 16x32}
  - {op: attention, targets: gfx950, dtype: bf16, head_size: 192, value_size: 128, warps: 4x1}
  - {op: attention, targets: gfx950, dtype: fp16, head_size: 192, value_size: 128, block_tile: 16x32}
  - {op: attention, targets: gfx1100, dtype: bf16, head_size: 128}
  - {op: attention, targets: gfx1201, dtype: fp16, head_size: 64, block_tile: 64x64, warps: 2x2}

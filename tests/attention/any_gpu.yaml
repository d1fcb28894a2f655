# A tile for prefill and one for decoding, on any target.
version: 1
instances:
  - {op: attention, dtype: bf16, head_size: 128}
  - {op: attention, dtype: bf16, head_size: 128, block_tile: 16x64}
  - {op: attention, dtype: fp16, head_size: 192, value_size: 128}
  - {op: attention, dtype: fp16, head_size: 256, block_tile: 16x32}

  # Hopper's own kernel: each number of warpgroups, Q in registers, and tiles of keys that are no power of two.
  - {op: attention, targets: sm_90a, dtype: bf16, head_size: 128, block_tile: [64x48, 128x112], stages: 3}
  - {op: attention, targets: sm_90a, dtype: fp16, head_size: 64}
  - {op: attention, targets: sm_90a, dtype: fp16, head_size: 256, block_tile: 128x64}

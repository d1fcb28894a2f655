# A tile for prefill and one for decoding, on any target.
version: 1
instances:
  - {op: attention, dtype: bf16, head_size: 128}
  - {op: attention, dtype: bf16, head_size: 128, block_tile: 16x64}
  - {op: attention, dtype: fp16, head_size: 192, value_size: 128}
  - {op: attention, dtype: fp16, head_size: 256, block_tile: 16x32}

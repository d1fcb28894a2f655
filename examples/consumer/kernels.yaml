version: 1
instances:
  - {dtype: fp16, block_tile: 64x64x32, pipeline: basic}

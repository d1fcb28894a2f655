# The kernels of my_gemms. Edit this file and build again.
# tilecast adds a fallback for each data type, which takes any size and layout.
version: 1
instances:
  - dtype: fp16
    block_tile: 64x64x32
    pipeline: basic

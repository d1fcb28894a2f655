# What configs/starter.yaml lacks: MXFP4 in a preshuffled B and on both sides, and scales of e4m3.
version: 1
instances:
  - {dtype: bf16mxfp4, block_tile: 16x16x128, warps: 1x1x1, pipeline: preshuffle}
  - {dtype: [mxfp4, bf16nvfp4], block_tile: 16x16x128, warps: 1x1x1, pipeline: basic}

# One small instance for each kind of call that the binding can state, on any target.
version: 1
instances:
  - {dtype: bf16, block_tile: 64x64x64}
  - {dtype: fp32, block_tile: 32x32x16}
  - {dtype: bf16, block_tile: 64x64x64, functor: {name: "tests::Stamp", header: ../kernel/functors.hpp}}
  - {dtype: bf16, block_tile: 32x64x64, pipeline: preshuffle}
  - {dtype: [fp8_fp8_bf16, int8_int8_bf16], block_tile: 32x32x64, pipeline: basic}
  - {dtype: fp8_fp8_bf16, block_tile: 32x32x128, pipeline: basic, scales: block}
  - {dtype: bf16i4, block_tile: 32x32x128, pipeline: [basic, preshuffle], scales: group32}
  - {dtype: [bf16mxfp4, bf16nvfp4, bf16mxfp8, bf16_fp8_bf16, bf16_int8_bf16], block_tile: 32x32x64, pipeline: basic}
  - {dtype: bf16nvfp4, block_tile: 32x32x128, pipeline: preshuffle}
  - {op: attention, dtype: bf16, head_size: 64, block_tile: 16x32}

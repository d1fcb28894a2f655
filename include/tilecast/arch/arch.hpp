// The primitives of the target that TILECAST_TARGET names. Every generation provides, in tilecast::arch:
//
//   wave_size, kernel_address, thread_id, block_id, uniform    launch and identity
//   has_chiplets                                               whether blocks go to several L2 caches
//   staggers_k, spreads_loads                                  how main loops suit the memory system
//   barrier, wave_barrier                                      ordering accesses to shared memory only
//   grid_dependency_wait                                       waiting for the previous kernel
//   shuffle                                                    reading another lane's register
//   pace_waves, with_priority                                  wave scheduling; they order no memory
//   allocate_shared, load_shared, store_shared                 shared memory, by 32-bit address
//   read_phase_lanes                                           the bank conflicts that swizzles must avoid
//   load_global, load_uniform, store_global, BufferResource    global memory
//   discard_line                                               a hint to the cache
//   pack, pack_numbers, pack_all, unpack                       between fp32 and 16 bits
//   multiply, multiply_add, maximum, exp2, log2, reciprocal    fp32 arithmetic
//   pick_bytes, multiply_pairs, subtract_pairs                 transposing and converting in registers
//   has_float8_to_fp32, float8_to_fp32                         the same, where an instruction does it
//   rounds_to_bf16, has_bf16_arithmetic                        whether pack and the pairs are in hardware
//   interleave, keep_order, pin, settle, reread                hints to the compiler
//   in_scalar_register, settle_scalar, add_in_order            more hints
//   takes_hints                                                whether the compiler heeds them
//   end_multiply_adds                                          a hint for arch/fma.hpp
//   CommonInstruction<T>                                       a warp's MMA for 16-bit T, with M and K of 16
//   FastestInstruction<T, Width>                               the same, or wgmma of that width on Hopper
//
// sm_80 and gfx950 add begin_copies, copy_async, copy_async_or_zero, end_copy_group and wait_for_copies,
// which copy from global to shared memory.
//
// Each MMA instruction is a type, with these members:
//
//   shape, warps, multiply                 its M, N and K; how many warps issue it together; the instruction
//   Element, A, B, Accumulators            its input type, and a lane's registers for each operand
//   operand_row, operand_group             which row of A and B a lane holds, and which part of K
//   lane_groups, loads_by_matrix           how many parts K has; whether ldmatrix's layout applies
//   values, sum_row, sum_column            how many accumulators a lane has, and where each one lies
//   run                                    how many of them are neighbours in a row, and stored together
//   lane_rows, lane_row                    how many rows they lie in, and which of those a value is in
//   row_lanes                              the bits of the lane number in which the lanes of a row differ
//   as_operand, operand_run                see AccumulatorTile::as_operand
#pragma once

#ifndef TILECAST_TARGET
#error "define TILECAST_TARGET, for example as gfx942, before including the tile headers"
#endif

#include <tilecast/arch/targets.hpp>

// Each step lets the preprocessor expand one name: the target's, then its row's.
#define TILECAST_HEADER_OF_TARGET(target) TILECAST_HEADER_OF_NAME(target)
#define TILECAST_HEADER_OF_NAME(name) TILECAST_HEADER_OF_ROW(TILECAST_TARGET_##name)
#define TILECAST_HEADER_OF_ROW(...) TILECAST_HEADER_OF_GENERATION(__VA_ARGS__)
// clang-format off
// NOLINTNEXTLINE(bugprone-macro-parentheses): a header's name takes none
#define TILECAST_HEADER_OF_GENERATION(generation, ...) <tilecast/arch/generations/generation.hpp>
// clang-format on
#include TILECAST_HEADER_OF_TARGET(TILECAST_TARGET)

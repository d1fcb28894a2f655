// The stage of a block GEMM: one K tile of A and of B, swizzled for the Config's MMA.
#pragma once

#include <tilecast/block/stage.hpp>
#include <tilecast/core/matrix.hpp>
#include <tilecast/tile/transposed_tile.hpp>
#include <tilecast/tile/widen.hpp>

namespace tilecast {

/// The threads that multiply. With wgmma, a Config's `warps` counts warpgroups.
template <class Config>
inline constexpr int block_threads =
    Config::warps.m * Config::warps.n * Config::warps.k * Config::Instruction::warps * arch::wave_size;

/// Whether the hardware copies the operands, which then lie in shared memory as they do in global memory.
template <class Config>
inline constexpr bool copies_async = requires { requires Config::async; };

/// Whether B stays packed in shared memory, to be converted as a warp reads it.
template <class Config>
inline constexpr bool has_packed_stage = requires { requires Config::packed_stage; };

/// How many K tiles a main loop holds in registers on their way to shared memory.
template <class Config>
inline constexpr int prefetch_slots = 1;
template <class Config>
    requires(Config::prefetch > 0)
inline constexpr int prefetch_slots<Config> = Config::prefetch;

// It has a name because nvcc cannot mangle a requires-expression.
template <class Config>
inline constexpr bool takes_stored_types = requires { Config::Instruction::takes_stored_types; };

/// The type in which an MMA takes an operand that has the type `Stored` in global memory.
template <class Config, class Stored>
using OperandElement = Either<takes_stored_types<Config>, Stored, typename Config::Instruction::Element>;

/// The shared tile for an operand that has the type `Stored` in global memory. Its swizzle avoids bank
/// conflicts both when converted vectors are stored, and when the MMA's fragments are read.
///
/// A lane reads `Run` neighbouring vectors of a row. `Moves` says that the tile's address changes at run
/// time.
template <class Config, class Stored, int Rows, int Run = 1, bool Moves = (Config::stages > 1),
          class Element = OperandElement<Config, Stored>>
struct SwizzledTile {
    using Instruction = typename Config::Instruction;
    static constexpr int columns = Config::block_tile.k / values_in<Element>;
    static constexpr int row_vectors = columns * sizeof(Element) / vector_bytes;
    static constexpr int group_stride = Instruction::shape.m == 16 && Instruction::lane_groups > 1 ? Run : 0;

    static constexpr SwizzleMasks masks =
        SwizzleMasks::fit(row_vectors, read_phase(arch::read_phase_lanes, row_vectors, group_stride),
                          write_phase(growth<Stored, Element>));
    using Fitted =
        Either<Moves, InRing<FittedSwizzle<row_vectors, masks>>, FittedSwizzle<row_vectors, masks>>;
    using Type = SharedTile<Element, Rows, columns,
                            Either<Instruction::loads_by_matrix, RowSwizzle<row_vectors>, Fitted>>;
};

template <class Config, class Stored, int Rows, Major Contiguous, int Run = 1>
using StageTile = Either<copies_async<Config> && Contiguous != Major::k,
                         TransposedTile<typename Config::Instruction, Rows, Config::block_tile.k>,
                         typename SwizzledTile<Config, Stored, Rows, Run>::Type>;

/// Beside a packed B, a lane reads as much of A at once as a vector of B is converted to.
template <class Config>
inline constexpr int vectors_of_a = growth<typename Config::B, typename Config::Instruction::Element>;

template <class Config>
using StageTileA = StageTile<Config, typename Config::A, Config::block_tile.m, Config::a_major,
                             has_packed_stage<Config> ? vectors_of_a<Config> : 1>;
template <class Config>
using StageTileB = Either<has_packed_stage<Config>,
                          typename SwizzledTile<Config, typename Config::B, Config::block_tile.n, 1, false,
                                                typename Config::B>::Type,
                          StageTile<Config, typename Config::B, Config::block_tile.n, Config::b_major>>;

template <class Config>
using OperandStage = Stage<StageTileA<Config>, StageTileB<Config>>;
template <class Config>
using OperandRing = StageRing<OperandStage<Config>, Config::stages>;

}  // namespace tilecast

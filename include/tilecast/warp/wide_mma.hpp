// A warp's whole product with a tile in shared memory, which it reads 16 bytes a lane at a time.
#pragma once

#include <tilecast/warp/warp_gemm.hpp>

namespace tilecast {

/// How much of K such a read covers.
template <class Instruction>
inline constexpr int wide_depth =
    Instruction::shape.k * larger<int>(1, vector_bytes / sizeof(typename Instruction::A));
template <class Instruction>
using WideGemm = WarpGemm<Instruction, wide_depth<Instruction>, wide_depth<Instruction>>;

/// The lane groups for RowPairs to transpose a B that meets the result of AccumulatorTile::as_operand.
template <class Instruction>
inline constexpr int interleaved_groups = Instruction::operand_run == 4 ? Instruction::lane_groups : 1;

/// An A operand in shared memory, from the warp's `first_row` on.
template <class Instruction, int Down, class Tile>
struct SharedOperand {
    using Warp = WideGemm<Instruction>;
    using Registers = RegisterOperand<Instruction, Down, Tile::columns / Instruction::shape.k>;

    Tile tile;
    int first_row;

    TILECAST_DEVICE typename Warp::A fragment(int i, int step) const {
        typename Warp::A a;
        a.read(tile, first_row, i * Instruction::shape.m, step * wide_depth<Instruction>);
        return a;
    }

    TILECAST_DEVICE Registers read() const {
        Registers registers;
        for_each_known<Down * Tile::columns / wide_depth<Instruction>>([&](int at) TILECAST_INLINE {
            const int i = at % Down, step = at / Down;
            const typename Warp::A a = fragment(i, step);
            TILECAST_UNROLL
            for (int n = 0; n < Warp::count; ++n)
                registers.fragments[i][step * Warp::count + n] = a.operands[n];
        });
        return registers;
    }
};

template <class Operand>
inline constexpr bool is_shared_operand = requires { typename Operand::Registers; };

/// Adds a * transpose(b) to the tile, where `a` is a RegisterOperand or a SharedOperand. Unlike mma(), it
/// takes B's K in the order of a wide read. SharedOperand has that order, and `interleaved_groups` gives it.
template <class Instruction, int Down, int Across, class OperandA, class Tile>
TILECAST_DEVICE void wide_mma(AccumulatorTile<Instruction, Down, Across>& tile, const OperandA& a, Tile b) {
    using Warp = WideGemm<Instruction>;
    constexpr int reads = Tile::columns / wide_depth<Instruction> * Across;
    constexpr int ahead_bytes = 64, ahead = smaller<int>(reads, ahead_bytes / sizeof(typename Warp::B));

    typename Warp::A of_a[Down] = {};
    typename Warp::B of_b[ahead];
    const auto read = [&](int at) TILECAST_INLINE {
        of_b[at % ahead].read(b, tile.first_column, at % Across * Instruction::shape.n,
                              at / Across * wide_depth<Instruction>);
    };
    const auto take_a = [&](int i, int step) TILECAST_INLINE {
        if constexpr (is_shared_operand<OperandA>) {
            of_a[i] = a.fragment(i, step);
        } else {
            TILECAST_UNROLL
            for (int n = 0; n < Warp::count; ++n)
                of_a[i].operands[n] = a.fragments[i][step * Warp::count + n];
        }
    };

    for_each_known<ahead>(read);
    for_each_known<reads>([&](int at) TILECAST_INLINE {
        TILECAST_UNROLL
        for (int i = 0; i < Down; ++i) {
            if (at % Across == 0) take_a(i, at / Across);
            Warp::multiply(tile.sums(i, at % Across), of_a[i], of_b[at % ahead], 0);
        }
        if (at + ahead < reads) read(at + ahead);
        arch::keep_order();  // or clang reads all of B first, and spills
    });
}

}  // namespace tilecast

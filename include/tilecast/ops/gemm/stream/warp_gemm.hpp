// A warp's share of the product in the `stream` pipeline.
#pragma once

#include <tilecast/ops/gemm/preshuffled.hpp>
#include <tilecast/ops/gemm/stream/operands.hpp>
#include <tilecast/ops/gemm/stream/scales.hpp>
#include <tilecast/tile/accumulator_tile.hpp>

namespace tilecast {

/// B is mma.sync's first operand, so the accumulators are transposed, and 8 rows of A waste no work. A lane
/// takes whole vectors of B, and the values of A at the same places along K, in whatever order that gives.
template <class Config>
class StreamGemm
    : public AccumulatorTile<typename Config::Instruction, Config::block_tile.n / Config::warps.n / 16,
                             Config::block_tile.m / 8> {
    using Mma = typename Config::Instruction;
    using Tile = typename StreamGemm::AccumulatorTile;
    using A = typename Config::A;
    using B = typename Config::B;
    using Weights = WeightOperand<Config>;
    static constexpr bool scaled = has_group_scales<Config>, has_fast_path = scaled && Weights::has_fast_path;
    static constexpr bool preshuffled = reads_preshuffled_b<Config>;
    static_assert(!preshuffled || sizeof(B) == 2);
    static constexpr Shape block = Config::block_tile;
    static constexpr int a_vectors = growth<B, A>, vector_depth = vector_bytes * 8 / bits_of<B>;
    static constexpr int parts = groups_in_vector<B>;
    static constexpr int steps = block.k / Config::warps.k / (4 * vector_depth);

public:
    using Tile::across, Tile::down;
    using TileA =
        Either<preshuffled, SharedTile<A, block.m, block.k>, StreamTile<A, block.m, block.k, a_vectors>>;
    /// A preshuffled one has a row for each panel.
    using TileB =
        Either<preshuffled, StreamTile<B, block.n / 8, 8 * block.k>, StreamTile<B, block.n, block.k>>;
    using Scales = StreamScales<Config>;
    using OperandStage = Stage<TileA, TileB, Scales>;

    static constexpr bool has_outliers = scaled && Weights::has_outliers;

    const int k_warp;

    TILECAST_DEVICE explicit StreamGemm(int warp)
        : Tile{warp / Config::warps.k * down * Mma::shape.m, 0}, k_warp(warp % Config::warps.k) {}

    /// It calls `meanwhile()` once its first reads are on their way.
    template <bool Regular, class Meanwhile>
    TILECAST_DEVICE void multiply(OperandStage stage, const GemmOperand& b, Meanwhile meanwhile) {
        if constexpr (Regular) {
            multiply<has_fast_path>(stage, meanwhile);
        } else {
            meanwhile();
            takes_fast_path(b) ? multiply<has_fast_path>(stage, [] {}) : multiply<false>(stage, [] {});
        }
    }

    TILECAST_DEVICE void multiply_with_outliers(OperandStage stage) {
        TILECAST_NO_UNROLL
        for (int step = 0; step < steps; ++step)
            multiply_step<false, has_outliers>(*this, stage, k_warp * steps + step, [] {});
    }

    /// After the last K tile.
    template <bool Regular>
    TILECAST_DEVICE void finish([[maybe_unused]] const GemmOperand& b) {
        if constexpr (is_packed<B>) {
            constexpr float fast = Weights::template remaining_factor<scaled, has_fast_path>,
                            exact = Weights::template remaining_factor<scaled, false>;
            const float factor = Regular || takes_fast_path(b) ? fast : exact;
            this->map([&](float x) { return x * factor; });
        }
    }

private:
    static TILECAST_DEVICE bool takes_fast_path(const GemmOperand& b) {
        return has_fast_path && b.scales.zero_points == nullptr;
    }

    template <bool FastPath, class Meanwhile>
    TILECAST_DEVICE void multiply(OperandStage stage, Meanwhile meanwhile) {
        constexpr int together = has_block_scales<Config> ? scale_block / (4 * vector_depth) : 1;
        TILECAST_UNROLL
        for (int step = 0; step < steps; step += together) {
            Tile fresh{};
            TILECAST_UNROLL
            for (int i = step; i < step + together; ++i) {
                multiply_step<FastPath>(has_block_scales<Config> ? fresh : *this, stage, k_warp * steps + i,
                                        [&] {
                                            if (i == 0) meanwhile();
                                        });
            }
            if constexpr (has_block_scales<Config>)
                add_scaled(fresh, stage.template tile<2>(), (k_warp * steps + step) / together);
        }
    }

    template <bool FastPath, bool Corrects = false, class Meanwhile>
    TILECAST_DEVICE void multiply_step(Tile& into, OperandStage stage, int step, Meanwhile meanwhile) const {
        const int row = lane_id() / 4, vector = 4 * step + lane_id() % 4;
        Words<4> b[2 * down], a[across];
        typename Weights::Terms terms[2 * down][parts] = {};
        TILECAST_UNROLL
        for (int i = 0; i < 2 * down; ++i) {
            const int first = this->first_row;
            b[i] = arch::load_shared<Words<4>>(
                preshuffled ? stage.template tile<1>().at(first / 8 + i,
                                                          (step * arch::wave_size + lane_id()) * vector_bytes)
                            : stage.template tile<1>().at(first + row, vector * vector_bytes, 8 * i));
            if constexpr (scaled) {
                TILECAST_UNROLL
                for (int part = 0; part < parts; ++part)
                    terms[i][part] = stage.template tile<2>().read(
                        first + row + 8 * i, vector * vector_depth + part * scale_depth<Config>);
            }
        }
        // A pair is a register of an operand: two neighbours along K.
        const auto pair_of_b = [&](int i, int pair) {
            if constexpr (is_packed<B>) {
                const auto& own_terms = terms[i][2 * pair * parts / vector_depth];
                const unsigned converted =
                    Weights::template convert<scaled, FastPath>(b[i][pair / 4], pair % 4, own_terms);
                if constexpr (Corrects) return Weights::corrected(converted, own_terms);
                return converted;
            } else {
                return pair_of(b[i], pair);
            }
        };
        constexpr int a_pairs = vector_depth / a_vectors / 2;
        TILECAST_UNROLL
        for (int pair = 0; pair < vector_depth / 2; pair += 2) {
            TILECAST_UNROLL
            for (int j = 0; j < across && pair % a_pairs == 0; ++j) {
                const TileA tile = stage.template tile<0>();
                if constexpr (preshuffled) {
                    // A lane gets the same word of each of the four vectors, as it does of B.
                    a[j] = Mma::template load_matrices<Words<4>>(
                        tile.at(lane_id() % 8, (4 * step + lane_id() / 8) * vector_bytes, 8 * j));
                } else {
                    a[j] = arch::load_shared<Words<4>>(
                        tile.at(row, (vector * a_vectors + pair / a_pairs) * vector_bytes, 8 * j));
                }
            }
            if (pair == 0) meanwhile();
            TILECAST_UNROLL
            for (int at = 0; at < down * across; ++at) {
                const int i = at / across, j = at % across;
                Mma::multiply(into.sums(i, j),
                              {pair_of_b(2 * i, pair), pair_of_b(2 * i + 1, pair), pair_of_b(2 * i, pair + 1),
                               pair_of_b(2 * i + 1, pair + 1)},
                              {pair_of(a[j], pair % a_pairs), pair_of(a[j], pair % a_pairs + 1)});
            }
        }
    }

    /// Of a vector of A's type.
    static TILECAST_DEVICE unsigned pair_of(const Words<4>& vector, int pair) {
        if constexpr (is_float8<A>) {
            return arch::float8_to_fp16<A>(vector[pair / 2], pair % 2 != 0);
        } else {
            return vector[pair];
        }
    }

    TILECAST_DEVICE void add_scaled(const Tile& fresh, Scales scales, int block_of_k) {
        const int lane = lane_id();
        TILECAST_UNROLL
        for (int at = 0; at < down * across; ++at) {
            const int i = at / across, j = at % across;
            const Floats<2> of_a = scales.of_a(block_of_k, this->column(lane, j, 0));
            const float of_b = scales.of_b(block_of_k, this->row(lane, i, 0));
            TILECAST_UNROLL
            for (int value = 0; value < Mma::values; ++value) {
                float& sum = this->sums(i, j)[value];
                sum = arch::multiply_add(fresh.sums(i, j)[value], of_a[value % 2] * of_b, sum);
            }
        }
    }
};

}  // namespace tilecast

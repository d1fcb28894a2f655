// A Fusion's scales, bias, ReLU and SiLU, applied to a warpgroup's accumulators where they are, so that their
// stores can still be deferred.
#pragma once

#include <tilecast/core/work.hpp>
#include <tilecast/ops/gemm/epilogue/fused.hpp>
#include <tilecast/ops/gemm/epilogue/output_tile.hpp>
#include <tilecast/ops/gemm/hopper/block_gemm.hpp>
#include <tilecast/pipeline/mbarrier_ring.hpp>

namespace tilecast {

/// A table in shared memory has a factor for each row of the tile, and a scale and a bias for each column.
/// The spare warps beside the producer fill it: in a consumer, the branches and waits of that take a
/// microsecond.
template <class Config>
class BroadcastTable {
    using Gemm = HopperGemm<Config>;
    using Output = OutputTile<Config, Gemm>;
    using Instruction = typename Gemm::Instruction;
    using C = typename Config::C;
    using Accumulator = typename Gemm::Accumulator;
    static constexpr int rows = Output::shape.m, columns = Output::shape.n;
    static constexpr int fillers = arch::warpgroup_size - arch::wave_size;
    /// Then SiLU's slow instructions hide the table's reads. Other kernels lack the registers.
    static constexpr bool in_one_pass = Gemm::queues_a_k_tile && !Output::transposed &&
                                        Gemm::lane_values <= 128 && same_type<Accumulator, fp32>;

    struct alignas(8) Column {
        float scale, bias;
    };
    struct alignas(16) TwoColumns {
        Column each[2];
    };
    struct Table {
        static constexpr int bytes = columns * sizeof(Column) + rows * sizeof(float);

        unsigned base;
    };
    using Ring = MbarrierRing<Table, 1>;

public:
    /// The largest tiles have too few registers for a residual or SwiGLU after it.
    static constexpr FusionLevel highest =
        Gemm::is_crowded ? FusionLevel::broadcast : FusionLevel::residual_or_gated;
    static constexpr int shared_bytes = Ring::stage_bytes + Ring::barrier_bytes;

    TILECAST_DEVICE explicit BroadcastTable(unsigned shared) : ring_(shared, shared + Table::bytes) {}

    static TILECAST_DEVICE bool serves(const Fusion& fusion) {
        return fusion.has_broadcast && !needs_fused_output<Config>(fusion, highest);
    }

    TILECAST_DEVICE void init_barriers() const { ring_.init(fillers, Gemm::threads); }

    /// For each thread of the spare warps, which are numbered from 0.
    TILECAST_DEVICE void fill(const GemmArguments& arguments, const Work& work, int thread) {
        constexpr int row_passes = ceil_div(rows, fillers), column_passes = ceil_div(columns, fillers);
        const Fusion& fusion = arguments.fusion;
        const float factor = common_factor(fusion, work.batch);
        float factors[row_passes];
        Column terms[column_passes];
        TILECAST_UNROLL
        for (int i = 0; i < row_passes; ++i)
            factors[i] = scale(fusion.row_scales, work.batch,
                               smaller(work.row + thread + i * fillers, work.end_row - 1), 0);
        TILECAST_UNROLL
        for (int i = 0; i < column_passes; ++i)
            terms[i] = load_column(arguments, work.batch, work.column + thread + i * fillers);

        ring_.wait_until_empty();
        TILECAST_UNROLL
        for (int i = 0; i < row_passes; ++i) {
            if (thread + i * fillers < rows)
                arch::store_shared(row_at(thread + i * fillers), factor * factors[i]);
        }
        TILECAST_UNROLL
        for (int i = 0; i < column_passes; ++i) {
            if (fusion.bias.element_bytes == sizeof(C))
                terms[i].bias = arch::unpack<C>(bit_cast<unsigned>(terms[i].bias), false);
            if (thread + i * fillers < columns) arch::store_shared(column_at(thread + i * fillers), terms[i]);
        }
        ring_.full().arrive();
        ring_.advance();
    }

    /// For the warpgroups. Leaves each accumulator as the bits of an fp32.
    TILECAST_DEVICE void apply(Gemm& gemm, Activation activation) {
        ring_.wait_until_full();
        if (in_one_pass && activation == Activation::silu) {
            apply_then(gemm, [](float x) { return silu(x); });
        } else {
            apply_then(gemm, [](float x) { return x; });
            if (!in_one_pass && activation == Activation::silu)
                map_to_fp32(gemm, [](Accumulator sum) { return silu(bit_cast<float>(sum)); });
            if (activation == Activation::relu)
                map_to_fp32(gemm, [](Accumulator sum) { return relu(bit_cast<float>(sum)); });
        }
        ring_.template release<1, true>(0);
        ring_.advance();
    }

private:
    TILECAST_DEVICE unsigned column_at(int column) const {
        return ring_.stage().base + column * sizeof(Column);
    }
    TILECAST_DEVICE unsigned row_at(int row) const { return column_at(columns) + row * sizeof(float); }

    static TILECAST_DEVICE float scale(const Matrix& scales, int batch, int row, int column) {
        return scales.data != nullptr ? arch::load_global<float>(scales.at(batch, row, column)) : 1;
    }

    /// A 16-bit bias stays as its bits, so that nothing waits for the load yet.
    static TILECAST_DEVICE Column load_column(const GemmArguments& arguments, int batch, int column) {
        const Matrix& bias = arguments.fusion.bias;
        column = smaller(column, arguments.columns - 1);
        if (arguments.fusion.activation == Activation::swiglu) column = arguments.b.row_map()(column);
        Column terms{scale(arguments.fusion.column_scales, batch, 0, column), no_bias};
        if (bias.data == nullptr) return terms;
        const char* const address = bias.at(batch, 0, column);
        terms.bias = bias.element_bytes == sizeof(C)
                         ? bit_cast<float>(unsigned{arch::load_global<uint16_t>(address)})
                         : arch::load_global<float>(address);
        return terms;
    }

    /// Four values of a lane are two rows by two columns.
    template <class Activate>
    TILECAST_DEVICE void apply_then(Gemm& gemm, Activate activate) const {
        const int lane = arch::fresh_lane_id();
        TILECAST_UNROLL
        for (int i = 0; i < Gemm::down; ++i) {
            const auto corner = Output::position_at(gemm, lane, i * Instruction::values);
            Floats<2> factors;
            TwoColumns two;
            if constexpr (Output::transposed) {
                two = {arch::load_shared<Column>(column_at(corner.column)),
                       arch::load_shared<Column>(column_at(corner.column + 8))};
            } else {
                factors = {arch::load_shared<float>(row_at(corner.row)),
                           arch::load_shared<float>(row_at(corner.row + 8))};
            }
            TILECAST_UNROLL
            for (int first = 0; first < Instruction::values; first += 4) {
                if (first % 32 == 0) arch::wave_barrier();  // or ptxas reads so far ahead that it spills
                if constexpr (Output::transposed) {
                    factors = arch::load_shared<Floats<2>>(row_at(corner.row + 2 * first));
                } else {
                    two = arch::load_shared<TwoColumns>(column_at(corner.column + 2 * first));
                }
                TILECAST_UNROLL
                for (int v = 0; v < 4; ++v) {
                    const Column column = two.each[Output::transposed ? v / 2 : v % 2];
                    Accumulator& sum = gemm.sums(i, 0)[first + v];
                    sum = bit_cast<Accumulator>(activate(scaled_and_biased(
                        static_cast<float>(sum), factors[Output::transposed ? v % 2 : v / 2], column.scale,
                        column.bias)));
                }
            }
        }
    }

    Ring ring_;
};

}  // namespace tilecast
